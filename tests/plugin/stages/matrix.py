"""A real Synapse, from the environment in UNSNARL_TEST_SYNAPSE, with an account for each person."""

import hmac
import html
import json
import os
import re
import time
import uuid
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from deploy.local_kafka import free_port
from tests.kafka import unavailable
from tests.plugin.running import ROOT, Process, Relay, is_listening, wait_for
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
    can = frozenset({"reply", "edit", "delete", "link", "backlog"})
    user = "@unsnarl:test"

    def __init__(self, folder):
        super().__init__(folder)
        self.synapse = Synapse(self, folder)
        self._relay = Relay(self.synapse.port)
        self.callback(self._relay.close)
        self._tokens = {who: self.synapse.register(who) for who in PEOPLE}
        self._members = set()
        self.env = {"UNSNARL_MATRIX_TOKEN": self.synapse.register("unsnarl")}

    def arguments(self):
        return ["bot", "matrix", "--homeserver", f"http://127.0.0.1:{self._relay.port}"]

    def call(self, who, method, path, body=None):
        return self.synapse.request(self._tokens[who], method, path, body)

    def new_chat(self, **more):
        room = self.call(
            ADMIN, "POST", "/createRoom", {"preset": "public_chat", "invite": [self.user], **more}
        )
        self.bot.until(lambda: f"joined {room['room_id']}" in self.bot.output)
        return room["room_id"]

    def send(self, chat, who, content):
        if (chat, who) not in self._members:
            self._members.add((chat, who))
            self.call(who, "POST", f"/join/{quote(chat)}", {})
        path = f"/rooms/{quote(chat)}/send/m.room.message/{uuid.uuid4()}"
        return self.call(who, "PUT", path, {"msgtype": "m.text"} | content)["event_id"]

    def say(self, chat, who, text, reply_to=None):
        if not reply_to:
            return self.send(chat, who, {"body": text})
        relation = {"m.in_reply_to": {"event_id": reply_to}}
        return self.send(chat, who, {"body": f"> <@x:test> fallback\n\n{text}", "m.relates_to": relation})

    def say_privately(self, who, text):
        self.say(self._direct_room(who), who, text)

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
        events = self.events(self._direct_room(chat), chat) if chat in PEOPLE else self.events(chat)
        return [_shown(event["content"]) for event in events]

    def _direct_room(self, who):
        if who not in self.heard:
            # Synapse answers a repeated sync from its cache, so each asks for another time-out.
            paths = (f"/sync?timeout={number}" for number in self.numbers)
            [room] = wait_for(lambda: self.call(who, "GET", next(paths)).get("rooms", {}).get("invite"))
            self.heard[who] = self.call(who, "POST", f"/join/{quote(room)}", {})["room_id"]
        return self.heard[who]


def _shown(content):
    markup = _LINK.sub("", content["formatted_body"]).replace("<br>", "\n")
    assert html.unescape(markup).split() == content["body"].split()
    pings = content["msgtype"] != "m.notice" or content.get("m.mentions") != {} or "@room" in content["body"]
    return Said(content["body"], tuple(_LINK.findall(content["formatted_body"])), pings, "<" in markup)
