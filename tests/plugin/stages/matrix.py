"""A real Synapse, from the environment in UNSNARL_TEST_SYNAPSE, with an account for each person."""

import hmac
import html
import json
import os
import re
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from deploy.local_kafka import free_port
from tests.kafka import unavailable
from tests.plugin.running import ROOT, Loop, Process, Relay, is_listening, wait_for
from tests.plugin.stages.base import ADMIN, PEOPLE, Said, Stage

_SECRET = "only for tests"
_FREE = {"per_second": 1000, "burst_count": 1000}
_LINK = re.compile(r'<a href="([^"]+)">↗</a>')


class Synapse:
    def __init__(self, stack, folder):
        python = (
            Path(os.environ.get("UNSNARL_TEST_SYNAPSE", ROOT / ".cache/synapse")).absolute() / "bin/python"
        )
        if not python.exists():
            unavailable(f"no Synapse: install matrix-synapse in the environment {python.parents[1]}")
        self.port = free_port()
        listener = {"port": self.port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        config = {
            "server_name": "test",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "signing_key": "ed25519 a_test " + "A" * 43,
            "registration_shared_secret": _SECRET,
            "macaroon_secret_key": _SECRET,
            "report_stats": False,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "presence": {"enabled": False},
            "push": {"enabled": False},
            "bcrypt_rounds": 4,
            "rc_message": _FREE,
            "rc_room_creation": _FREE,
            "rc_joins": {"local": _FREE},
            "rc_joins_per_room": _FREE,
            "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _FREE),
        }
        (folder / "synapse.yaml").write_text(json.dumps(config))
        server = Process(
            [python, "-m", "synapse.app.homeserver", "-c", "synapse.yaml"], folder / "synapse.log"
        )
        stack.callback(server.kill)
        server.until(lambda: is_listening(self.port))

    def request(self, token, method, path, body=None):
        path = path if path.startswith("/_") else f"/_matrix/client/v3{path}"
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}"}
        request = Request(f"http://127.0.0.1:{self.port}{path}", data, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)

    def register(self, name):
        """The access token of a new account, which may use the admin API."""
        path = "/_synapse/admin/v1/register"
        nonce = self.request("", "GET", path)["nonce"]
        mac = hmac.new(_SECRET.encode(), f"{nonce}\0{name}\0pw\0admin".encode(), "sha1").hexdigest()
        body = {"nonce": nonce, "username": name, "password": "pw", "admin": True, "mac": mac}
        return self.request("", "POST", path, body)["access_token"]


class MatrixStage(Stage):
    can = frozenset(
        {"reply", "edit", "delete", "link", "backlog", "amends", "history", "threads", "newcomers"}
    )
    user = "@unsnarl:test"

    def __init__(self, folder):
        super().__init__(folder)
        self.synapse = Synapse(self, folder)
        self._relay = Relay(self.synapse.port)
        self.callback(self._relay.close)
        self.tokens = {who: self.synapse.register(who) for who in PEOPLE}
        self._members = set()
        self._known_rooms = set()
        self._direct_rooms = defaultdict(list)
        self.env = {"UNSNARL_MATRIX_TOKEN": self.synapse.register("unsnarl")}

    def arguments(self):
        return ["bot", "matrix", "--homeserver", f"http://127.0.0.1:{self._relay.port}"]

    def call(self, who, method, path, body=None):
        return self.synapse.request(self.tokens[who], method, path, body)

    def new_chat(self, with_bot=True, visible_history=True, **more):
        hidden = {"type": "m.room.history_visibility", "content": {"history_visibility": "joined"}}
        settings = {"preset": "public_chat", "initial_state": [] if visible_history else [hidden]}
        chat = self.call(ADMIN, "POST", "/createRoom", settings | {"invite": [self.user] * with_bot} | more)[
            "room_id"
        ]
        if with_bot:
            self.await_join(chat)
        return chat

    def await_join(self, chat):
        self.bot.until(lambda: f"joined {chat}" in self.bot.output)

    def title(self, chat):
        self.call(
            ADMIN,
            "PUT",
            f"/rooms/{quote(chat)}/state/m.room.name",
            {"name": (name := f"room{next(self.numbers)}")},
        )
        return name

    def invite(self, chat):
        self.call(ADMIN, "POST", f"/rooms/{quote(chat)}/invite", {"user_id": self.user})
        self.await_join(chat)

    def join_late(self, chat, who):
        if (chat, who) not in self._members:
            self._members.add((chat, who))
            self.call(who, "POST", f"/join/{quote(chat)}", {})

    def remove(self, chat, who):
        self.call(ADMIN, "POST", f"/rooms/{quote(chat)}/kick", {"user_id": f"@{who}:test"})

    def mention(self, chat, who, text):
        return self.send(chat, who, {"body": f"unsnarl: {text}", "m.mentions": {"user_ids": [self.user]}})

    def send(self, chat, who, content):
        self.join_late(chat, who)
        path = f"/rooms/{quote(chat)}/send/m.room.message/{uuid.uuid4()}"
        return self.call(who, "PUT", path, {"msgtype": "m.text"} | content)["event_id"]

    def say(self, chat, who, text, reply_to=None):
        if not reply_to:
            return self.send(chat, who, {"body": text})
        relation = {"m.in_reply_to": {"event_id": reply_to}}
        return self.send(chat, who, {"body": f"> <@x:test> fallback\n\n{text}", "m.relates_to": relation})

    def say_privately(self, who, text):
        if not self.direct_rooms(who):
            room = self.call(who, "POST", "/createRoom", {"is_direct": True, "invite": [self.user]})[
                "room_id"
            ]
            self.await_join(room)
            self._direct_rooms[who].append(room)
        self.say(self._direct_rooms[who][-1], who, text)

    def edit(self, chat, who, message_id, text):
        relation = {"rel_type": "m.replace", "event_id": message_id}
        new = {"msgtype": "m.text", "body": text}
        return self.send(chat, who, {"body": f"* {text}", "m.new_content": new, "m.relates_to": relation})

    def delete(self, chat, who, message_id):
        self.call(who, "PUT", f"/rooms/{quote(chat)}/redact/{quote(message_id)}/{uuid.uuid4()}", {})

    def interrupt(self):
        self._relay.cut()

    def link(self, chat, message_id):
        return f"https://matrix.to/#/{chat}/{message_id}"

    def events(self, chat, who=ADMIN):
        only = quote(json.dumps({"senders": [self.user], "types": ["m.room.message"]}))
        return self.call(who, "GET", f"/rooms/{quote(chat)}/messages?dir=f&limit=200&filter={only}")["chunk"]

    def poll(self, chat):
        # Asking as often as `wait_for` does would keep the server busy.
        time.sleep(0.05)
        if chat not in PEOPLE:
            return [_shown(event["content"]) for event in self.events(chat)]
        rooms = self.direct_rooms(chat)
        return [_shown(event["content"]) for room in rooms for event in self.events(room, chat)]

    def direct_rooms(self, who):
        """Those that the person made, and those that the bot has invited them to."""
        made = self.synapse.request(self.env["UNSNARL_MATRIX_TOKEN"], "GET", "/joined_rooms")["joined_rooms"]
        for room in set(made) - self._known_rooms:
            members = self.call(ADMIN, "GET", f"/_synapse/admin/v1/rooms/{quote(room)}/state")["state"]
            # The invitation comes a moment after the room.
            if sum(event["type"] == "m.room.member" for event in members) > 1:
                self._known_rooms.add(room)
            for event in members:
                if event["sender"] == self.user and event["content"].get("is_direct"):
                    self.join_late(room, invited := event["state_key"][1:].partition(":")[0])
                    self._direct_rooms[invited].append(room)
        return self._direct_rooms[who]


class EncryptingClient(ExitStack):
    """A person's client with end-to-end encryption, on nio."""

    def __init__(self, stage, who):
        import nio

        super().__init__()
        self._loop, self._heard = Loop(), []
        self.callback(self._loop.close)
        url = f"http://127.0.0.1:{stage.synapse.port}"
        self._client = client = nio.AsyncClient(url, store_path=tempfile.mkdtemp(dir=stage.folder))
        self.callback(lambda: self._loop.run(client.close()))
        me = stage.call(who, "GET", "/account/whoami")
        client.add_event_callback(
            lambda room, event: self._heard.append((room, event)), nio.RoomMessageNotice
        )
        self._loop.call(client.restore_login, me["user_id"], me["device_id"], stage.tokens[who])
        self._sync()

    def say(self, chat, text):
        content = {"msgtype": "m.text", "body": text}
        self._loop.run(
            self._client.room_send(chat, "m.room.message", content, ignore_unverified_devices=True)
        )

    def hear(self, chat, words):
        """Wait for an encrypted answer in a room, or with None in any. Gives the room."""

        def heard():
            self._sync()
            answers = [(room.room_id, event.body) for room, event in self._heard if event.decrypted]
            return next((room for room, text in answers if words in text and chat in (None, room)), None)

        return wait_for(heard)

    @contextmanager
    def keys_held_back(self, chat):
        """Start a new session, whose key reaches the bot only after the messages, as over federation."""
        send, held = self._client._send, []

        async def hold(response_class, method, path, *more, **named):
            request = send(response_class, method, path, *more, **named)
            return held.append(request) if "/sendToDevice/" in path else await request

        self._client.invalidate_outbound_session(chat)
        self._client._send = hold
        yield
        self._client._send = send
        for request in held:
            self._loop.run(request)

    def _sync(self):
        async def sync(client):
            news = await client.sync(200, {"room": {"timeline": {"limit": 10}}})
            for room in news.rooms.invite:
                await client.join(room)
            if client.should_upload_keys:
                await client.keys_upload()
            if client.should_query_keys:
                await client.keys_query()

        self._loop.run(sync(self._client))


def _shown(content):
    markup = _LINK.sub("", content["formatted_body"]).replace("<br>", "\n")
    assert html.unescape(markup).split() == content["body"].split()
    pings = content["msgtype"] != "m.notice" or content.get("m.mentions") != {} or "@room" in content["body"]
    relation = content.get("m.relates_to", {})
    replied = None if relation.get("is_falling_back") else relation.get("m.in_reply_to", {}).get("event_id")
    links = tuple(_LINK.findall(content["formatted_body"]))
    return Said(content["body"], links, pings, "<" in markup, replied, relation.get("event_id"))
