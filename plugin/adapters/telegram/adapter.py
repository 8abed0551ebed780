"""What the bot does on Telegram."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aiogram import Bot, exceptions, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.utils.token import TokenValidationError
from pydantic import ValidationError

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.backfill import BRIEF_OUTAGE
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Limits, Line, Membership
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.proxy import proxy_for
from unsnarl.plugin.adapters.quoting import html_line
from unsnarl.plugin.adapters.successors import Successors, id_within, locate
from unsnarl.plugin.adapters.telegram.errors import translated
from unsnarl.plugin.adapters.telegram.joins import JoinLog, is_inside
from unsnarl.plugin.adapters.telegram.messages import incoming

log = logging.getLogger(__name__)

_POLL_SECONDS = 30
_UPDATES = ["message", "edited_message", "chat_member", "my_chat_member"]


class TelegramAdapter(Adapter):
    """A chat is a group's first id, or `ID/TOPIC` in a forum."""

    name = "telegram"
    prefix = "/"
    # Twenty messages a minute in a group.
    limits = Limits(size=4096, burst=4, interval=3.75)

    def __init__(self, token: str, api_url: str | None = None) -> None:
        server = TelegramAPIServer.from_base(api_url) if api_url else PRODUCTION
        try:
            self._bot = Bot(token, AiohttpSession(proxy_for(server.base), api=server))
        except TokenValidationError:
            raise InputError(
                "UNSNARL_TELEGRAM_TOKEN is no bot token; BotFather gives one like 123:ABC"
            ) from None
        self._inbox: Inbox | None = None
        self._names: Sequence[str] = ()
        # A server of one's own may be older than ephemeral messages, and would show them to everyone.
        self._has_ephemeral = api_url is None

    async def listen(self, inbox: Inbox) -> None:
        live_from = int(time.time()) - (BRIEF_OUTAGE if self._names else 0)
        self._inbox, joins = inbox, JoinLog(inbox)
        try:
            with translated():
                me = await self._bot.get_me()
                self._names = (me.username or me.first_name, me.first_name)
                await self._register_commands(inbox)
                log.info("connected to Telegram as @%s", me.username)
                if not me.can_read_all_group_messages:
                    log.warning("privacy mode is on, so the bot can read only groups where it is an admin")
                # Telegram keeps an update until the next request asks for later ones.
                offset, queued = None, True
                while True:
                    updates = await self._updates(offset, 0 if queued else _POLL_SECONDS)
                    joins.polled()
                    for update in updates:
                        self._take(inbox, update, live_from if queued else 0)
                        joins.take(update)
                        offset = update.update_id + 1
                    queued = queued and bool(updates)
        except UnconfirmedError as error:
            raise TryAgainError(str(error)) from None
        except RefusedError as error:
            raise InputError(f"Telegram refused the bot ({error}); check UNSNARL_TELEGRAM_TOKEN") from None
        finally:
            await self._bot.session.close()

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        if not to.person:
            await self._send_to_group(to, lines)
            return
        if to.person.startswith("-"):
            raise RefusedError("an anonymous sender has no private chat")
        try:
            with translated():
                await self._post(to.person, lines)
        except RefusedError:
            # Most members have never started a chat with the bot.
            if not (to.ephemeral and self._has_ephemeral):
                raise
            receiver = types.EphemeralMessageParameters(receiver_user_id=int(to.person))
            await self._send_to_group(to, lines, ephemeral_message_parameters=receiver)

    async def is_admin(self, chat: str, sender: str) -> bool:
        if sender.startswith("-"):
            return _is_anonymous_admin(chat, sender)
        with translated():
            # Unlike getChatMember, this is open to a bot that is no admin itself.
            admins = await self._bot.get_chat_administrators(self._current(chat))
        return any(str(admin.user.id) == sender for admin in admins)

    async def membership(self, chat: str, sender: str) -> Membership | None:
        if _is_anonymous_admin(chat, sender):
            return Membership(confirmed=False)
        group, member, about = self._current(chat), None, None
        with suppress(RefusedError), translated():
            about = await self._bot.get_chat(group)
            member = None if sender.startswith("-") else await self._bot.get_chat_member(group, int(sender))
        # A channel's readers can comment without joining its discussion group.
        comments = bool(about and about.linked_chat_id and not about.join_to_send_messages)
        if member and not is_inside(member) and not (comments and member.status == "left"):
            return None
        confirmed = bool(member and is_inside(member))
        is_open = about and (about.has_visible_history or about.username or about.linked_chat_id)
        # What came before a migration stays with those who were there.
        if is_open and group == chat.partition("/")[0]:
            return Membership(confirmed=confirmed)
        if member and member.status == "creator":
            return Membership()
        reported = bool(about and about.type == "group") or await self._is_admin_itself(group)
        joined = JoinLog(self._listening()).joined(chat, sender, reported=reported)
        return Membership(sees_history=False, joined=joined, confirmed=confirmed)

    async def chat_name(self, chat: str) -> str:
        _, slash, topic = chat.partition("/")
        with suppress(PlatformError), translated():
            return f"{(await self._bot.get_chat(self._current(chat))).title}{slash}{topic}"
        return chat

    def nicknames(self) -> Sequence[str]:
        return self._names

    def markup(self, line: Line) -> str:
        return html_line(line)

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str | None:
        first, slash, topic = chat.partition("/")
        group, own = locate(first, message_id)
        within = f"?thread={locate(first, thread_root)[1]}" if thread_root else ""
        # Only in supergroups do messages have an address.
        if not re.fullmatch(r"-100\d{10,}", group):
            return None
        return f"https://t.me/c/{group[4:]}{slash}{topic}/{own}{within}"

    def _listening(self) -> Inbox:
        if self._inbox is None:
            raise TryAgainError("not connected")
        return self._inbox

    def _current(self, chat: str) -> str:
        return Successors(self._listening()).current(chat.partition("/")[0])

    async def _is_admin_itself(self, group: str) -> bool:
        with suppress(RefusedError), translated():
            return (await self._bot.get_chat_member(group, self._bot.id)).status == "administrator"
        return False

    async def _register_commands(self, inbox: Inbox) -> None:
        english = [types.BotCommand(command=one.name, description=one.description) for one in inbox.menu()]
        chinese = [types.BotCommand(command=one.name, description=one.description_zh) for one in inbox.menu()]
        try:
            with translated():
                await self._bot.set_my_commands(english)
                await self._bot.set_my_commands(chinese, language_code="zh")
        except PlatformError as error:
            log.warning("cannot register the command menu: %s", error)

    async def _updates(self, offset: int | None, wait: int) -> list[types.Update]:
        try:
            return await self._bot.get_updates(
                offset, timeout=wait, allowed_updates=_UPDATES, request_timeout=2 * _POLL_SECONDS
            )
        except exceptions.ClientDecodeError as error:
            if not isinstance(error.data, dict) or not error.data.get("ok"):
                raise
            # One update from a newer API would otherwise be fetched again for ever, and block the rest.
            return [_readable(update) for update in error.data["result"]]

    def _take(self, inbox: Inbox, update: types.Update, live_from: float) -> None:
        if not (source := update.message or update.edited_message):
            return
        # Both the group and the supergroup that it becomes get a notice, in either order.
        if source.migrate_to_chat_id or source.migrate_from_chat_id:
            old, new = (
                source.migrate_from_chat_id or source.chat.id,
                source.migrate_to_chat_id or source.chat.id,
            )
            Successors(inbox).follow(str(old), str(new))
        backlog = source.date.timestamp() < live_from
        if found := incoming(source, "message" if update.message else "edit", inbox, self._names[0], backlog):
            inbox.receive(found)

    async def _send_to_group(self, to: Address, lines: Sequence[Line], **more: Any) -> None:
        first, _, topic = to.chat.partition("/")
        group = self._current(first)
        # Only a reply reaches the comments under a channel's post.
        if replied := id_within(first, group, to.reply_to or to.thread_root):
            more["reply_parameters"] = types.ReplyParameters(
                message_id=int(replied), allow_sending_without_reply=True
            )
        with translated():
            try:
                await self._post(group, lines, message_thread_id=int(topic) if topic else None, **more)
            except exceptions.TelegramMigrateToChat as error:
                Successors(self._listening()).follow(group, str(error.migrate_to_chat_id))
                if self._current(first) == group:
                    raise
                raise TryAgainError("the group has become a supergroup") from None

    async def _post(self, chat: str, lines: Sequence[Line], **more: Any) -> None:
        no_preview = types.LinkPreviewOptions(is_disabled=True)
        await self._bot.send_message(
            int(chat), self.compose(lines), parse_mode="HTML", link_preview_options=no_preview, **more
        )


def _is_anonymous_admin(chat: str, sender: str) -> bool:
    return sender.partition(" ")[0] == chat.partition("/")[0]


def _readable(update: dict[str, object]) -> types.Update:
    try:
        return types.Update.model_validate(update)
    except ValidationError:
        log.warning("skipped an update that this release of aiogram cannot read")
        return types.Update.model_validate({"update_id": update["update_id"]})
