"""The Bot API: long polling with offsets, HTML messages of 4,096 units, 429 with `retry_after`."""

import asyncio
import html
import json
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
    can = frozenset({"reply", "edit", "link", "throttle", "block", "backlog", "newcomers"})

    def __init__(self, folder):
        super().__init__(folder)
        self.env = {"UNSNARL_TELEGRAM_TOKEN": TOKEN}
        self._updates = []
        self._polls = []
        self.menus = {}
        self.settings = {}
        """By chat, what `getChat` adds."""
        self._successors = {}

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

    def new_chat(self, visible_history=True):
        chat = str(-1001000000000 - next(self.numbers))
        self.settings[chat] = {"has_visible_history": visible_history}
        return chat

    def join_late(self, chat, who):
        # Telegram's dates are whole seconds.
        time.sleep(1.1)
        self.push("message", chat, who, new_chat_members=[user(who)])

    def new_basic_group(self):
        """One that the bot has just been added to."""
        chat = str(-next(self.numbers))
        change = {"chat": message(chat, 0)["chat"], "from": user(ADMIN), "date": int(time.time())}
        change |= {
            "old_chat_member": {"status": "left", "user": _ME},
            "new_chat_member": {"status": "member", "user": _ME},
        }
        self.loop.call(self._updates.append, {"update_id": next(self.numbers), "my_chat_member": change})
        return chat

    def migrate(self, chat):
        self._successors[chat] = successor = self.new_chat()
        self.push("message", chat, ADMIN, migrate_to_chat_id=int(successor))
        self.push("message", successor, ADMIN, migrate_from_chat_id=int(chat))
        return successor

    def mention(self, chat, who, text):
        return self.say(chat, who, f"@unsnarl_bot {text}")

    def push(self, kind, chat, who, **fields):
        sent = message(chat, next(self.numbers)) | {"from": user(who)} | fields
        self.loop.call(self._updates.append, {"update_id": next(self.numbers), kind: sent})
        return sent["message_id"]

    def say(self, chat, who, text, reply_to=None, **fields):
        chat, _, topic = chat.partition("/")
        if topic:
            fields |= {"message_thread_id": int(topic), "is_topic_message": True}
        if reply_to or topic:
            fields["reply_to_message"] = message(chat, reply_to or int(topic))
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
        for _ in range(int(form.get("timeout", 0)) * 50):
            if self._updates:
                break
            await asyncio.sleep(0.02)
        return 200, self._updates[:100]

    async def _setMyCommands(self, request, form):
        commands = json.loads(form["commands"])
        if not all(re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]) for command in commands):
            return _error(400, "Bad Request: BOT_COMMAND_INVALID")
        self.menus[form.get("language_code")] = {one["command"]: one["description"] for one in commands}
        return 200, True

    async def _getChat(self, request, form):
        gifts = (
            "unlimited_gifts",
            "limited_gifts",
            "unique_gifts",
            "premium_subscription",
            "gifts_from_channels",
        )
        about = {
            "title": form["chat_id"],
            "accent_color_id": 0,
            "max_reaction_count": 1,
            "accepted_gift_types": dict.fromkeys(gifts, False),
        }
        return 200, message(form["chat_id"], 0)["chat"] | about | self.settings.get(form["chat_id"], {})

    async def _getChatAdministrators(self, request, form):
        return 200, [{"status": "creator", "user": user(ADMIN), "is_anonymous": False}]

    async def _getChatMember(self, request, form):
        """Telegram promises an answer about others only to a bot that is an admin."""
        if int(form["user_id"]) == _ME["id"]:
            return 200, {"status": "member", "user": _ME}
        if self.settings.get(form["chat_id"], {}).get("has_hidden_members"):
            return _error(400, "Bad Request: CHAT_ADMIN_REQUIRED")
        who = PEOPLE[int(form["user_id"]) - 100]
        status = "left" if (form["chat_id"], who) in self.removed else "creator" if who == ADMIN else "member"
        return 200, {"status": status, "user": user(who), "is_anonymous": False}

    async def _sendMessage(self, request, form):
        if pause := self.throttled():
            return _error(429, "Too Many Requests", parameters={"retry_after": pause})
        chat = form["chat_id"]
        if successor := self._successors.get(chat):
            return _error(
                400, "Bad Request: group chat was upgraded", parameters={"migrate_to_chat_id": int(successor)}
            )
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
        replied = json.loads(form.get("reply_parameters", "{}")).get("message_id")
        receiver = json.loads(form.get("ephemeral_message_parameters", "{}")).get("receiver_user_id")
        pings, only_for = bool(re.search(r"@\w{4}", text)), receiver and PEOPLE[receiver - 100]
        self.heard[to].append(Said(text, links, pings, "<" in markup, replied, only_for=only_for))
        return 200, message(chat, next(self.numbers))


def message(chat, message_id):
    kind = "private" if int(chat) > 0 else "supergroup" if int(chat) < -(10**12) else "group"
    return {"message_id": message_id, "date": int(time.time()), "chat": {"id": int(chat), "type": kind}}


def _error(status, description, **more):
    return status, {"ok": False, "error_code": status, "description": description, **more}
