"""A real NoneBot host that loads the plugin by name, and a OneBot v11 client that behaves like NapCat."""

import json
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from http.client import HTTPConnection

from deploy.local_kafka import free_port
from tests.plugin.running import is_listening, wait_for
from tests.plugin.stages.base import ADMIN, PEOPLE, Said, Stage

ACCOUNT = 10000
TOKEN = "only-for-tests"


def number(who):
    return 20000 + PEOPLE.index(who)


def at(account):
    """NapCat gives the number and no name."""
    return {"type": "at", "data": {"qq": str(account)}}


class QqStage(Stage):
    prefix = "/"
    can = frozenset({"reply", "delete", "block", "backlog", "history", "newcomers"})

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.blocked = set()
        self.env = {"HOST": "127.0.0.1", "PORT": str(self.port), "ONEBOT_ACCESS_TOKEN": TOKEN}
        self.env |= {"LOG_LEVEL": "WARNING"}
        self.env |= {"LOCALSTORE_DATA_DIR": str(folder / "localstore")}
        self.slow_lookups = 0
        """Seconds that `get_msg` takes."""
        self.unresolved = set()
        """People whose internal id the client cannot find."""
        self.resolves_once = None
        """Someone who becomes one of those after the next look-up."""
        self._history = defaultdict(list)
        self._with_bot = set()
        self._joined = {}

    def arguments(self):
        return ["nonebot"]

    def await_bot(self):
        self.bot.until(lambda: is_listening(self.port))
        self.connect()

    def connect(self, token=TOKEN):
        from websockets.sync.client import connect

        headers = {"X-Self-ID": str(ACCOUNT), "Authorization": f"Bearer {token}"}
        url = f"ws://127.0.0.1:{self.port}/onebot/v11/ws"
        self._socket = self.enter_context(
            connect(url, additional_headers=headers, proxy=None, open_timeout=120)
        )
        threading.Thread(target=self._answer_calls, args=[self._socket], daemon=True).start()

    def new_chat(self, with_bot=True, visible_history=False):
        chat = 30000 + next(self.numbers)
        if with_bot:
            self._with_bot.add(chat)
        return chat

    def title(self, chat):
        return f"room{chat}"

    def invite(self, chat):
        self._with_bot.add(chat)
        people = {"user_id": ACCOUNT, "operator_id": number(ADMIN)}
        self.push(
            post_type="notice", notice_type="group_increase", sub_type="invite", group_id=chat, **people
        )

    def join_late(self, chat, who):
        self._joined[chat, who] = int(time.time()) + 1
        time.sleep(1)

    def push(self, **event):
        event = {"time": int(time.time()), "self_id": ACCOUNT} | event
        if event.get("message_type") == "group":
            self._history[event["group_id"]].append(event)
        if self.bot.running and event.get("group_id") in (None, *self._with_bot):
            self._socket.send(json.dumps(event))

    def say(self, chat, who, text, reply_to=None, before=(), after=(), **fields):
        segments = [*before, {"type": "text", "data": {"text": text}}, *after]
        if reply_to:
            segments.insert(0, {"type": "reply", "data": {"id": str(reply_to)}})
        # Ids are in no order.
        message_id = next(self.numbers) * 2_654_435_761 % 2**32 - 2**31
        where = {"message_type": "group", "group_id": chat} if chat else {"message_type": "private"}
        event = {"post_type": "message", "sub_type": "normal", "message_id": message_id, "font": 0, **where}
        event |= {"user_id": number(who), "sender": {"card": who}, "message": segments, "raw_message": text}
        self.push(**event | fields)
        return message_id

    def mention(self, chat, who, text):
        return self.say(chat, who, f" {text}", before=[at(ACCOUNT)])

    def post_unsigned(self, chat, who, text):
        """Report a message on each of the host's HTTP routes, without credentials. Gives the statuses."""
        event = {"time": int(time.time()), "self_id": ACCOUNT, "post_type": "message", "sub_type": "normal"}
        event |= {"message_type": "group", "group_id": chat, "user_id": number(who), "sender": {}, "font": 0}
        event |= {"message_id": next(self.numbers), "message": text, "raw_message": text}
        statuses = set()
        for route in ("", "http", "http/"):
            with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
                connection.request("POST", f"/onebot/v11/{route}", json.dumps(event), {"X-Self-ID": ACCOUNT})
                statuses.add(connection.getresponse().status)
        return statuses

    def say_privately(self, who, text):
        self.say(None, who, text)

    def delete(self, chat, who, message_id):
        people = {"user_id": number(who), "operator_id": number(who)}
        self.push(
            post_type="notice", notice_type="group_recall", group_id=chat, message_id=message_id, **people
        )

    def interrupt(self):
        from websockets import InvalidHandshake

        def reconnected():
            # The host refuses a second connection until it has seen the first one end.
            with suppress(InvalidHandshake):
                return self.connect() or True

        self._socket.close()
        wait_for(reconnected)

    def _answer_calls(self, socket):
        from websockets import ConnectionClosed

        def answer(call):
            data = self._call(call["action"], call["params"])
            status = {"status": "failed", "retcode": 1200} if data is None else {"status": "ok", "retcode": 0}
            with suppress(ConnectionClosed):
                socket.send(json.dumps(status | {"data": data, "echo": call["echo"]}))

        with suppress(ConnectionClosed):
            for call in map(json.loads, socket):
                if call["action"] == "get_msg":
                    threading.Timer(self.slow_lookups, answer, [call]).start()
                else:
                    answer(call)

    def _call(self, action, given):
        chat, who = given.get("group_id"), given.get("user_id") and PEOPLE[given["user_id"] - 20000]
        if action == "send_msg":
            action, who = "send_group_msg", None
        match action:
            case "get_group_list":
                return [{"group_id": group} for group in list(self._with_bot)]
            case "get_group_info":
                return {"group_name": self.title(chat)}
            case "get_group_msg_history":
                return {"messages": self._history[chat][-given["count"] :]}
            case "get_group_member_info" if (chat, who) not in self.removed and who not in self.unresolved:
                if who == self.resolves_once:
                    self.unresolved.add(who)
                    self.resolves_once = None
                role = "owner" if who == ADMIN else "member"
                return {"role": role, "nickname": who, "join_time": self._joined.get((chat, who), 1)}
            case "send_private_msg" | "send_group_msg" if who not in self.blocked:
                # Where NapCat cannot resolve the person, it posts to the group that the call names.
                self.heard[chat if who is None or who in self.unresolved else who].append(
                    _shown(given["message"])
                )
                return {"message_id": next(self.numbers)}
        # As for `get_msg`, when the client no longer has the message that was replied to.
        return None


def _shown(segments):
    kinds = {segment["type"] for segment in segments} - {"reply"}
    text = "".join(segment["data"].get("text", "") for segment in segments)
    replied = segments[0]["data"].get("id")
    return Said(text, pings="at" in kinds, formatted=kinds != {"text"}, reply_to=replied and int(replied))
