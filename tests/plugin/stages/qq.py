"""A real NoneBot host that loads the plugin by name, and a OneBot v11 client that connects to it."""

import json
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

from deploy.local_kafka import free_port
from tests.plugin.running import is_listening, wait_for
from tests.plugin.stages.base import ADMIN, PEOPLE, Said, Stage

ACCOUNT = 10000
TOKEN = "only-for-tests"


def number(who):
    return 20000 + PEOPLE.index(who)


class QqStage(Stage):
    prefix = "/"
    can = frozenset({"reply", "delete", "block"})

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.blocked = set()
        self.env = {"HOST": "127.0.0.1", "PORT": str(self.port), "ONEBOT_ACCESS_TOKEN": TOKEN}
        self.env |= {"LOG_LEVEL": "WARNING"}
        self._fetched = set()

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

    def new_chat(self):
        return 30000 + next(self.numbers)

    def push(self, **event):
        self._socket.send(json.dumps({"time": int(time.time()), "self_id": ACCOUNT} | event))

    def say(self, chat, who, text, reply_to=None, before=(), after=()):
        segments = [*before, {"type": "text", "data": {"text": text}}, *after]
        if reply_to:
            segments.insert(0, {"type": "reply", "data": {"id": str(reply_to)}})
        # Ids are in no order.
        message_id = next(self.numbers) * 2_654_435_761 % 2**32 - 2**31
        where = {"message_type": "group", "group_id": chat} if chat else {"message_type": "private"}
        self.push(
            **{"post_type": "message", "sub_type": "normal", "message_id": message_id, "font": 0, **where},
            user_id=number(who),
            sender={"card": who},
            message=segments,
            raw_message=text,
        )
        if reply_to:
            wait_for(lambda: reply_to in self._fetched)
            self._fetched.discard(reply_to)
        return message_id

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

        with suppress(ConnectionClosed):
            for frame in socket:
                call = json.loads(frame)
                data = self._call(call["action"], call["params"])
                status = {"status": "ok", "retcode": 0} if data else {"status": "failed", "retcode": 1200}
                socket.send(json.dumps(status | {"data": data, "echo": call["echo"]}))
                if call["action"] == "get_msg":
                    self._fetched.add(call["params"]["message_id"])

    def _call(self, action, given):
        if action == "get_group_member_info":
            return {"role": "owner" if given["user_id"] == number(ADMIN) else "member"}
        if not action.startswith("send"):
            # As when the client no longer has the message that was replied to.
            return None
        to = PEOPLE[given["user_id"] - 20000] if action == "send_private_msg" else given["group_id"]
        if to in self.blocked:
            return None
        kinds = {segment["type"] for segment in given["message"]}
        text = "".join(segment["data"].get("text", "") for segment in given["message"])
        self.heard[to].append(Said(text, pings="at" in kinds, formatted=kinds != {"text"}))
        return {"message_id": next(self.numbers)}
