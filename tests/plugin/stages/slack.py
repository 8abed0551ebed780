"""Slack's Web API and Socket Mode: envelopes that are sent until acknowledged, 429 with `Retry-After`."""

import html
import time

from tests.plugin.running import wait_for
from tests.plugin.stages.base import ADMIN, PEOPLE, Said, WebStage

TOKENS = {"UNSNARL_SLACK_BOT_TOKEN": "xoxb-only-for-tests", "UNSNARL_SLACK_APP_TOKEN": "xapp-only-for-tests"}
_ME = {"user_id": "UBOT", "bot_id": "BBOT", "user": "unsnarl", "team_id": "T1", "url": "https://team.test/"}


def user(who):
    return f"U{PEOPLE.index(who)}"


class SlackStage(WebStage):
    can = frozenset({"reply", "edit", "delete", "link", "throttle"})

    def __init__(self, folder):
        super().__init__(folder)
        self.env = dict(TOKENS)
        self.posts = []
        self._unacknowledged = {}
        self._roots = {}

    def routes(self, web):
        async def method(request):
            name = request.match_info["method"]
            token = TOKENS[f"UNSNARL_SLACK_{'APP' if name.startswith('apps.') else 'BOT'}_TOKEN"]
            if request.headers.get("Authorization") != f"Bearer {token}":
                return web.json_response({"ok": False, "error": "invalid_auth"})
            if name == "chat.postMessage" and (pause := self.throttled()):
                body = {"ok": False, "error": "ratelimited"}
                return web.json_response(body, status=429, headers={"Retry-After": str(pause)})
            is_json = request.content_type == "application/json" and request.can_read_body
            given = await request.json() if is_json else {**request.query, **await request.post()}
            return web.json_response({"ok": True} | self._method(name, given))

        async def link(request):
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            await socket.send_json({"type": "hello"})
            self.sockets[:] = [socket]
            for envelope in list(self._unacknowledged.values()):
                await socket.send_json(envelope)
            async for frame in socket:
                self._unacknowledged.pop(frame.json()["envelope_id"], None)
            return socket

        return [web.route("*", "/api/{method}", method), web.get("/link", link)]

    def arguments(self):
        return ["bot", "slack", "--api-url", f"{self.url}/api/"]

    def new_chat(self):
        return f"C{next(self.numbers)}"

    def push(self, chat, **event):
        event = {"type": "message", "channel": chat, "channel_type": "channel"} | event
        payload = {"type": "event_callback", "team_id": "T1", "event": event}
        envelope = {"type": "events_api", "envelope_id": str(next(self.numbers)), "payload": payload}

        async def push():
            self._unacknowledged[envelope["envelope_id"]] = envelope
            for socket in self.sockets:
                if not socket.closed:
                    await socket.send_json(envelope)

        self.loop.run(push())
        wait_for(lambda: not self._unacknowledged)

    def say(self, chat, who, text, reply_to=None, **fields):
        ts = f"{time.time():.6f}"
        if reply_to:
            fields["thread_ts"] = self._roots[ts] = self._roots.get(reply_to, reply_to)
        self.push(chat, **{"user": user(who), "text": html.escape(text, quote=False), "ts": ts} | fields)
        return ts

    def say_privately(self, who, text):
        self.say(f"D{PEOPLE.index(who)}", who, text, channel_type="im")

    def edit(self, chat, who, message_id, text):
        self.push(
            chat, subtype="message_changed", message={"user": user(who), "text": text, "ts": message_id}
        )

    def delete(self, chat, who, message_id):
        self.push(chat, subtype="message_deleted", deleted_ts=message_id)

    def interrupt(self):
        self.loop.run(self.sockets.pop().send_json({"type": "disconnect", "reason": "refresh_requested"}))

    def link(self, chat, message_id):
        return f"https://team.test/archives/{chat}/p{message_id.replace('.', '')}"

    def _method(self, name, given):
        if name == "auth.test":
            return _ME
        if name == "apps.connections.open":
            return {"url": self.url.replace("http", "ws") + "/link"}
        if name == "users.info":
            who = PEOPLE[int(given["user"][1:])]
            return {"user": {"name": who, "is_admin": who == ADMIN, "profile": {"display_name": who}}}
        assert name == "chat.postMessage"
        if len(given["text"]) > 4000:
            return {"ok": False, "error": "msg_too_long"}
        self.posts.append(given)
        [block] = given["blocks"]
        elements = block["elements"][0]["elements"]
        to = given["channel"] if given["channel"].startswith("C") else PEOPLE[int(given["channel"][1:])]
        said = Said(
            "".join(element["text"] for element in elements if element["type"] == "text"),
            tuple(element["url"] for element in elements if element["type"] == "link"),
            pings="<" in given["text"] or bool(given.get("link_names")),
            formatted=block["type"] != "rich_text" or given.get("mrkdwn") is not False,
        )
        self.heard[to].append(said)
        return {"ts": f"{time.time():.6f}"}
