"""From Telegram's messages to the bot's."""

import re
from collections.abc import Iterator

from aiogram import types

from unsnarl.exports.markup import placeholder
from unsnarl.plugin.adapters.base import Inbox, Incoming
from unsnarl.plugin.adapters.successors import Successors, stored_id
from unsnarl.schema import Kind, Message

_MEDIA = {
    "photo": "image",
    "animation": "image",
    "video": "video",
    "video_note": "video",
    "document": "file",
    "voice": "audio",
    "audio": "audio",
    "sticker": "sticker",
    "location": "location",
    "contact": "contact",
    "dice": "dice",
    "story": "story",
}
_ADDRESSED_COMMAND = re.compile(r"(/\w+)@(\w+)", re.ASCII)
_RICH_TEXT_FIELDS = ("summary", "text", "alternative_text", "expression")
_RICH_BLOCK_FIELDS = ("blocks", "items", "cells", "caption")


def incoming(
    source: types.Message, kind: Kind, inbox: Inbox, username: str, backlog: bool
) -> Incoming | None:
    """None for Telegram's notices and for commands to other bots."""
    if not (author := source.sender_chat or source.from_user) or not (text := _text(source)):
        return None
    if command := _ADDRESSED_COMMAND.match(text):
        if command[2].lower() != username.lower():
            return None
        text = command[1] + text[command.end() :]
    private = source.chat.type == "private"
    chat = str(source.chat.id)
    first = Successors(inbox).first(chat)
    topic = source.message_thread_id if source.is_topic_message else None
    group = f"{first}/{topic}" if topic else first
    post = _channel_post(source, inbox)
    # A message that answers nothing points at the one that opened its forum topic or its comments.
    replied = source.reply_to_message.message_id if source.reply_to_message else None
    # Anonymous admins all write as the group, and differ only in their titles.
    anonymous = author.id == source.chat.id and not private
    title = source.author_signature if anonymous else None
    message = Message(
        kind=kind,
        group=group,
        id=stored_id(first, chat, source.message_id) or "",
        sender=f"{first} {title or ''}".strip() if anonymous else str(author.id),
        sender_name=title or author.full_name,
        text="/help" if private and text.startswith("/start") else text,
        time=source.date,
        reply_to=None if replied in (topic, post) else stored_id(first, chat, replied),
        thread_root=stored_id(first, chat, post),
        mentions=tuple(_mentions(source, group, inbox)),
        bot=isinstance(author, types.User) and author.is_bot,
    )
    return Incoming(
        message,
        private,
        community=first,
        handle=author.username,
        addressed=command is not None,
        backlog=backlog,
        forwarded=source.forward_origin is not None,
        lookalike=first if title else None,
    )


def _text(source: types.Message) -> str:
    if text := source.text or source.caption:
        return text
    if source.rich_message:
        return _rich_text(source.rich_message).strip() or placeholder("image")
    if poll := source.poll:
        return f"{placeholder('poll')} {poll.question} {' / '.join(option.text for option in poll.options)}"
    if checklist := source.checklist:
        return f"{checklist.title}: {'; '.join(task.text for task in checklist.tasks)}"
    if venue := source.venue:
        return f"{placeholder('location')} {venue.title}, {venue.address}"
    return next((placeholder(kind) for field, kind in _MEDIA.items() if getattr(source, field)), "")


def _rich_text(node: object) -> str:
    """The words of a rich message, a line for each block."""
    if node is None or isinstance(node, str):
        return node or ""
    if isinstance(node, list):
        return "".join(map(_rich_text, node))
    inline = "".join(_rich_text(getattr(node, field, None)) for field in _RICH_TEXT_FIELDS)
    nested = "".join(_rich_text(getattr(node, field, None)) for field in _RICH_BLOCK_FIELDS)
    return inline + ("\n" if inline and not isinstance(node, types.RichText) else "") + nested


def _channel_post(source: types.Message, inbox: Inbox) -> int | None:
    """The post that a message comments on. Ordinary chains of replies have a thread id too."""
    if source.is_topic_message or not (thread := source.message_thread_id):
        return None
    note = f"channel post {source.chat.id} {thread}"
    if not inbox.recall(note) and source.reply_to_message and source.reply_to_message.is_automatic_forward:
        inbox.remember(note, "yes")
    return thread if inbox.recall(note) else None


def _mentions(source: types.Message, group: str, inbox: Inbox) -> Iterator[str]:
    for entity in source.entities or source.caption_entities or ():
        if entity.user:
            yield str(entity.user.id)
        elif entity.type == "mention":
            handle = entity.extract_from(source.text or source.caption or "")
            if sender := inbox.member(group, handle[1:]):
                yield sender
