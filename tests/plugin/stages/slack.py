"""Slack's Web API and Socket Mode: envelopes that are sent until acknowledged, paged history, 429."""

import html
import time
from collections import defaultdict
from contextlib import suppress

from tests.plugin.running import wait_for
from tests.plugin.stages.base import ADMIN, PEOPLE, Said, WebStage

TOKENS = {"UNSNARL_SLACK_BOT_TOKEN": "xoxb-only-for-tests", "UNSNARL_SLACK_APP_TOKEN": "xapp-only-for-tests"}
_ME = {"user_id": "UBOT", "bot_id": "BBOT", "user": "unsnarl", "team_id": "T1", "url": "https://team.test/"}


def user(who):
    return f"U{PEOPLE.index(who)}"


class SlackStage(WebStage):
    can = frozenset(
        {"reply", "edit", "delete", "link", "throttle", "backlog", "amends", "history", "slash", "threads"}
    )

    def __init__(self, folder):
        super().__init__(folder)
        self.env = dict(TOKENS)
        self._unacknowledged = {}
        self._roots = {}
        self._history = defaultdict(dict)
        self._with_bot = set()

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

        async def respond(request):
            body, (chat, who) = await request.json(), request.match_info.values()
            self.heard[chat].append(
                _shown(body, only_for=who if body["response_type"] == "ephemeral" else None)
            )
            return web.Response(text="ok")

        hook = web.post("/respond/{chat}/{who}", respond)
        return [web.route("*", "/api/{method}", method), web.get("/link", link), hook]

    def arguments(self):
        return ["bot", "slack", "--api-url", f"{self.url}/api/"]

    def new_chat(self, with_bot=True):
        chat = f"C{next(self.numbers)}"
        if with_bot:
            self.invite(chat)
        return chat

    def title(self, chat):
        return f"#{chat.lower()}"

    def invite(self, chat):
        self._with_bot.add(chat)
        self.push(chat, subtype="channel_join", user="UBOT", text="joined", ts=f"{time.time():.6f}")

    def push(self, chat, **event):
        event = {"type": "message", "channel": chat, "channel_type": "channel"} | event
        if "ts" in event:
            self._history[chat][event["ts"]] = event
        if chat in self._with_bot or chat.startswith("D"):
            self._deliver("events_api", {"type": "event_callback", "team_id": "T1", "event": event})

    def slash(self, chat, who, name, words=""):
        payload = {"command": "/unsnarl", "text": f"{name} {words}", "channel_id": chat, "user_id": user(who)}
        payload |= {
            "trigger_id": f"t{next(self.numbers)}",
            "response_url": f"{self.url}/respond/{chat}/{who}",
        }
        self._deliver("slash_commands", payload)

    def mention(self, chat, who, text):
        self.push(chat, user=user(who), text=f"<@UBOT> {text}", ts=f"{time.time():.6f}")

    def _deliver(self, kind, payload):
        """What happens while the bot is stopped is not sent again."""
        envelope = {"type": kind, "envelope_id": str(next(self.numbers)), "payload": payload}

        async def push():
            self._unacknowledged[envelope["envelope_id"]] = envelope
            for socket in self.sockets:
                with suppress(ConnectionError):
                    await socket.send_json(envelope)

        if self.bot.running:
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
        self._history[chat][message_id]["text"] = text
        self.push(chat, subtype="message_changed", message=self._history[chat][message_id])

    def delete(self, chat, who, message_id):
        del self._history[chat][message_id]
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
        if name == "users.conversations":
            return _page(given, "channels", [{"id": chat} for chat in sorted(self._with_bot)])
        chat = given["channel"]
        if name.startswith("conversations."):
            return self._conversations(name, chat, given)
        if len(given["text"]) > 4000:
            return {"ok": False, "error": "msg_too_long"}
        only_for = PEOPLE[int(given["user"][1:])] if name == "chat.postEphemeral" else None
        thread = given.get("thread_ts")
        to = chat if chat.startswith("C") else PEOPLE[int(chat[1:])]
        self.heard[to].append(_shown(given, reply_to=thread, thread=thread, only_for=only_for))
        return {"ts": f"{time.time():.6f}"}

    def _conversations(self, name, chat, given):
        if name == "conversations.info":
            return {"channel": {"name": chat.lower()}}
        if name == "conversations.members":
            return _page(given, "members", [user(who) for who in PEOPLE if (chat, who) not in self.removed])
        if chat not in self._with_bot:
            return {"ok": False, "error": "not_in_channel"}
        events = sorted(self._history[chat].values(), key=lambda event: float(event["ts"]))
        if name == "conversations.replies":
            return _page(
                given, "messages", [e for e in events if given["ts"] in (e["ts"], e.get("thread_ts"))]
            )
        latest = {
            event["thread_ts"]: {"latest_reply": event["ts"]} for event in events if "thread_ts" in event
        }
        roots = [e for e in events if "thread_ts" not in e and float(e["ts"]) > float(given["oldest"])]
        return _page(given, "messages", [event | latest.get(event["ts"], {}) for event in reversed(roots)])


def _page(given, field, items):
    """Slack may give fewer than the limit."""
    start = int(given.get("cursor", 0))
    cursor = str(start + 4) if start + 4 < len(items) else ""
    return {field: items[start : start + 4], "response_metadata": {"next_cursor": cursor}}


def _shown(body, **more):
    [block] = body["blocks"]
    elements = block["elements"][0]["elements"]
    return Said(
        "".join(element["text"] for element in elements if element["type"] == "text"),
        tuple(element["url"] for element in elements if element["type"] == "link"),
        pings="<" in body["text"] or bool(body.get("link_names")),
        formatted=block["type"] != "rich_text",
        **more,
    )
