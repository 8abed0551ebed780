"""Telegram, on aiogram."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import aiohttp
from aiogram import Bot, exceptions, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.utils.token import TokenValidationError
from pydantic import ValidationError

from unsnarl.errors import InputError
from unsnarl.exports.markup import placeholder
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.quoting import html_line
from unsnarl.schema import Message

log = logging.getLogger(__name__)

_POLL_SECONDS = 30
_MEDIA = {
    "photo": "image",
    "animation": "image",
    "video": "video",
    "video_note": "video",
    "document": "file",
    "voice": "audio",
    "audio": "audio",
    "sticker": "sticker",
    "poll": "poll",
    "location": "location",
}
_ADDRESSED_COMMAND = re.compile(r"(/\w+)@(\w+)", re.ASCII)


class TelegramAdapter(Adapter):
    """A chat is a group's id, or `ID/TOPIC` in a forum."""

    name = "telegram"
    prefix = "/"
    # Twenty messages a minute in a group.
    limits = Limits(size=4096, burst=4, interval=3.75)

    def __init__(self, token: str, api_url: str | None = None) -> None:
        server = TelegramAPIServer.from_base(api_url) if api_url else PRODUCTION
        try:
            self._bot = Bot(token, AiohttpSession(api=server))
        except TokenValidationError:
            raise InputError(
                "UNSNARL_TELEGRAM_TOKEN is no bot token; BotFather gives one like 123:ABC"
            ) from None
        self._username = ""

    async def listen(self, inbox: Inbox) -> None:
        try:
            with _translated():
                me = await self._bot.get_me()
                self._username = (me.username or "").lower()
                log.info("connected to Telegram as @%s", me.username)
                if not me.can_read_all_group_messages:
                    log.warning("privacy mode is on, so the bot can read only groups where it is an admin")
                # Telegram keeps an update until the next request asks for later ones.
                offset = None
                while True:
                    for update in await self._updates(offset):
                        if incoming := self._incoming(update, inbox):
                            inbox.receive(incoming)
                        offset = update.update_id + 1
        except UnconfirmedError as error:
            raise TryAgainError(str(error)) from None
        except RefusedError as error:
            raise InputError(f"Telegram refused the bot ({error}); check UNSNARL_TELEGRAM_TOKEN") from None
        finally:
            await self._bot.session.close()

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        chat, _, topic = (to.person or to.chat).partition("/")
        if to.person and chat.startswith("-"):
            raise RefusedError("an anonymous sender has no private chat")
        with _translated():
            await self._bot.send_message(
                int(chat),
                self.compose(lines),
                parse_mode="HTML",
                message_thread_id=int(topic) if topic else None,
                link_preview_options=types.LinkPreviewOptions(is_disabled=True),
            )

    async def is_admin(self, chat: str, sender: str) -> bool:
        group = chat.partition("/")[0]
        if sender.startswith("-"):
            # Anonymous admins write as the group itself.
            return sender == group
        with _translated():
            member = await self._bot.get_chat_member(int(group), int(sender))
        return member.status in ("creator", "administrator")

    def markup(self, line: Line) -> str:
        return html_line(line)

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str | None:
        # Only in supergroups do messages have an address.
        return f"https://t.me/c/{chat[4:]}/{message_id}" if re.match(r"-100\d{10}", chat) else None

    async def _updates(self, offset: int | None) -> list[types.Update]:
        try:
            return await self._bot.get_updates(
                offset,
                timeout=_POLL_SECONDS,
                allowed_updates=["message", "edited_message"],
                request_timeout=2 * _POLL_SECONDS,
            )
        except exceptions.ClientDecodeError as error:
            if not isinstance(error.data, dict) or not error.data.get("ok"):
                raise
            # One update from a newer API would otherwise be fetched again for ever, and block the rest.
            return [_readable(update) for update in error.data["result"]]

    def _incoming(self, update: types.Update, inbox: Inbox) -> Incoming | None:
        source = update.message or update.edited_message
        if source is None or not (author := source.sender_chat or source.from_user):
            return None
        text = (
            source.text or source.caption or ((kind := _MEDIA.get(source.content_type)) and placeholder(kind))
        )
        if not text:
            return None
        if command := _ADDRESSED_COMMAND.match(text):
            if command[2].lower() != self._username:
                return None
            text = command[1] + text[command.end() :]
        private = source.chat.type == "private"
        topic = source.message_thread_id if source.is_topic_message else None
        group = f"{source.chat.id}/{topic}" if topic else str(source.chat.id)
        # In a forum, a message that answers nothing points at the one that opened the topic.
        replied = source.reply_to_message
        message = Message(
            kind="edit" if update.edited_message else "message",
            group=group,
            id=str(source.message_id),
            sender=str(author.id),
            sender_name=author.full_name,
            text="/help" if private and text.startswith("/start") else text,
            time=source.date,
            reply_to=str(replied.message_id) if replied and replied.message_id != topic else None,
            mentions=tuple(_mentions(source, group, inbox)),
            bot=isinstance(author, types.User) and author.is_bot,
        )
        return Incoming(message, private, community=str(source.chat.id), handle=author.username)


def _readable(update: dict[str, object]) -> types.Update:
    try:
        return types.Update.model_validate(update)
    except ValidationError:
        log.warning("skipped an update that this release of aiogram cannot read")
        return types.Update.model_validate({"update_id": update["update_id"]})


def _mentions(source: types.Message, group: str, inbox: Inbox) -> Iterator[str]:
    for entity in source.entities or source.caption_entities or ():
        if entity.user:
            yield str(entity.user.id)
        elif entity.type == "mention":
            handle = entity.extract_from(source.text or source.caption or "")
            if sender := inbox.member(group, handle[1:]):
                yield sender


@contextmanager
def _translated() -> Iterator[None]:
    """aiogram's errors as ours. The text of a network error can hold the address, and so the token."""
    try:
        yield
    except exceptions.TelegramRetryAfter as error:
        raise TryAgainError("Telegram asks for a pause", after=error.retry_after) from None
    except exceptions.TelegramConflictError:
        raise TryAgainError("another program polls for this bot, or it has a webhook") from None
    except (
        exceptions.TelegramNetworkError,
        exceptions.TelegramServerError,
        exceptions.ClientDecodeError,
    ) as error:
        if isinstance(error.__cause__ or error.__context__, aiohttp.ClientConnectorError):
            raise TryAgainError("cannot reach Telegram") from None
        raise UnconfirmedError(f"no proper answer from Telegram ({type(error).__name__})") from None
    except exceptions.TelegramAPIError as error:
        raise RefusedError(error.message) from None
