"""The Bot API: long polling with offsets, HTML messages of 4,096 units, 429 with `retry_after`."""

import asyncio
import html
import re
import time

from tests.plugin.stages.base import ADMIN, PEOPLE, Said, WebStage

TOKEN = "42:only-for-tests"
_ME = {"id": 42, "is_bot": True, "first_name": "unsnarl", "username": "unsnarl_bot"}
_LINK = re.compile(r'<a href="([^"]+)">↗</a>')


def user(who):
    return {"id": 100 + PEOPLE.index(who), "is_bot": False, "first_name": who, "username": f"{who}_tg"}


class TelegramStage(WebStage):
    prefix = "/"
    can = frozenset({"reply", "edit", "link", "throttle", "block", "backlog"})

    def __init__(self, folder):
        super().__init__(folder)
        self.env = {"UNSNARL_TELEGRAM_TOKEN": TOKEN}
        self._updates = []
        self._polls = []

    def routes(self, web):
        async def method(request):
            if request.match_info["token"] != TOKEN:
                status, body = _error(401, "Unauthorized")
            else:
                status, body = await getattr(self, f"_{request.match_info['method']}")(
                    request, await request.post()
                )
            return web.json_response({"ok": True, "result": body} if status == 200 else body, status=status)

        return [web.post("/bot{token}/{method}", method)]

    def arguments(self):
        return ["bot", "telegram", "--api-url", self.url]

    def new_chat(self):
        return str(-1001000000000 - next(self.numbers))

    def push(self, kind, chat, who, **fields):
        message = _message(chat, next(self.numbers)) | {"from": user(who)} | fields
        self.loop.call(self._updates.append, {"update_id": next(self.numbers), kind: message})
        return message["message_id"]

    def say(self, chat, who, text, reply_to=None, **fields):
        chat, _, topic = chat.partition("/")
        if topic:
            fields |= {"message_thread_id": int(topic), "is_topic_message": True}
        if reply_to or topic:
            fields["reply_to_message"] = _message(chat, reply_to or int(topic))
        return self.push("message", chat, who, text=text, **fields)

    def say_privately(self, who, text):
        self.say(str(user(who)["id"]), who, text)

    def edit(self, chat, who, message_id, text):
        self.push("edited_message", chat, who, message_id=message_id, text=text, edit_date=int(time.time()))

    def interrupt(self):
        self.loop.call(lambda: [request.transport.abort() for request in self._polls if request.transport])

    def link(self, chat, message_id):
        return f"https://t.me/c/{chat.removeprefix('-100')}/{message_id}"

    async def _getMe(self, request, form):
        return 200, _ME | {"can_read_all_group_messages": True}

    async def _getUpdates(self, request, form):
        self._polls = [request]
        self._updates[:] = [u for u in self._updates if u["update_id"] >= int(form.get("offset", 0))]
        for _ in range(int(form["timeout"]) * 50):
            if self._updates:
                break
            await asyncio.sleep(0.02)
        return 200, self._updates[:100]

    async def _getChatMember(self, request, form):
        who = PEOPLE[int(form["user_id"]) - 100]
        return 200, {
            "status": "creator" if who == ADMIN else "member",
            "user": user(who),
            "is_anonymous": False,
        }

    async def _sendMessage(self, request, form):
        if pause := self.throttled():
            return _error(429, "Too Many Requests", parameters={"retry_after": pause})
        chat = form["chat_id"]
        to = PEOPLE[int(chat) - 100] if int(chat) > 0 else chat
        if to in self.blocked:
            return _error(403, "Forbidden: bot can't initiate conversation with a user")
        markup = (
            _LINK.sub("↗", form["text"]) if form.get("parse_mode") == "HTML" else html.escape(form["text"])
        )
        text = html.unescape(markup)
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return _error(400, "Bad Request: message is too long")
        if topic := form.get("message_thread_id"):
            to = f"{to}/{topic}"
        links = tuple(_LINK.findall(form["text"]))
        self.heard[to].append(Said(text, links, bool(re.search(r"@\w{4}", text)), "<" in markup))
        return 200, _message(chat, next(self.numbers))


def _message(chat, message_id):
    kind = "private" if int(chat) > 0 else "supergroup"
    return {"message_id": message_id, "date": int(time.time()), "chat": {"id": int(chat), "type": kind}}


def _error(status, description, **more):
    return status, {"ok": False, "error_code": status, "description": description, **more}
