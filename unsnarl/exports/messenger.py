"""Messenger and Instagram, as the JSON of Meta's "Download your information"."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from unsnarl.exports import json_stream
from unsnarl.exports.context import DELETED, NOTICES, ExportContext
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.files import File, path_text
from unsnarl.schema import Message

_PAGE = re.compile(r"message(?:_\d+)?\.json")
_NOTICE_TYPES = {"Subscribe", "Unsubscribe", "Call"}
# Newer exports give no type. These sentences follow the actor's name; in other languages they stay messages.
_ACTION = re.compile(
    r"(?:(?:added .+ to|removed .+ from|left|joined|created) the (?:group|chat)|named the group .+"
    r"|changed the (?:group photo|(?:chat )?theme(?: to .+)?|group name to .+)"
    r"|(?:set|cleared) (?:the|your|his|her|their) (?:own )?(?:nickname|emoji|quick reaction)\b.*"
    r"|(?:un)?pinned a message|(?:started|joined) (?:an?|the) (?:video |audio )?(?:call|chat)"
    r"|(?:voted for|removed (?:his|her|their|your) vote for|changed (?:his|her|their|your) vote to) .+ poll\b.*"
    r")\."
)
_BOILERPLATE = re.compile(
    r"(?:Liked a message|(?:\S+ )?[Rr]eacted \S{1,12} to your message|The (?:video )?(?:call|chat) ended\."
    r"|You are now connected on Messenger\.?|Say hi to your new Facebook friend, .+)\s*"
)
_SENT_MEDIA = re.compile(r"sent (?:an attachment|a (?:link|photo|video|sticker|GIF|voice message))\.")
_MEDIA = {"photos": "image", "gifs": "image", "videos": "video", "audio_files": "audio", "files": "file"}


class _Share(Struct):
    link: str | None = None
    share_text: str | None = None


class _Attachment(Struct):
    uri: str = ""


class _Entry(Struct):
    sender_name: str | None = None
    timestamp_ms: float | None = None
    content: str | None = None
    type: str | None = None
    is_unsent: bool = False
    call_duration: object = None
    users: object = None
    share: _Share | None = None
    sticker: object = None
    photos: object = None
    gifs: object = None
    videos: object = None
    audio_files: object = None
    files: object = None
    # Chats with end-to-end encryption are exported apart, under these names.
    secure_sender: str | None = field(default=None, name="senderName")
    secure_is_unsent: bool = field(default=False, name="isUnsent")
    timestamp: float | None = None
    text: str | None = None
    media: list[_Attachment] | str | None = None
    # Instagram's, until 2020.
    sender: str | None = None
    created_at: str | None = None
    heart: str | None = None


class _Conversation(Struct):
    participants: list[str] = []
    conversation: list[Any] = []


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One file of one chat. A long chat has several, in one folder."""
    name = _repaired(json_stream.first(file, "title", str | None) or "")
    if not name:
        name = re.sub(r"_\d+$", "", json_stream.first(file, "threadName", str | None) or "")
    home = file.path.parent if _PAGE.fullmatch(file.path.name) else file.path
    path = json_stream.first(file, "thread_path", str | None)
    # A chat's older part may lie under `archived_threads` or `e2ee_cutover`.
    key = path.rpartition("/")[2] if path else home
    group = context.group(("messenger", key, name), name or path_text(home.stem))
    yield from _messages(json_stream.items(file, "messages.item", _Entry, context), group, file, context)


def read_conversations(file: File, context: ExportContext) -> Iterator[Message]:
    """Instagram's older export, with all chats in one file."""
    for number, chat in enumerate(json_stream.items(file, "item", _Conversation, context)):
        group = context.group((file.path, number), ", ".join(chat.participants) or "Instagram")
        entries = (json_stream.convert(one, _Entry, file, context) for one in chat.conversation)
        yield from _messages(filter(None, entries), group, file, context)


def _messages(entries: Iterator[_Entry], group: str, file: File, context: ExportContext) -> Iterator[Message]:
    times = context.timestamps(file)
    for entry in entries:
        name = entry.secure_sender or entry.sender or _repaired(entry.sender_name or "") or "Deleted Account"
        text = entry.text or entry.heart or _repaired(entry.content or "")
        action = _after_actor(text, name)
        if entry.is_unsent or entry.secure_is_unsent:
            context.leave_out(DELETED)
        elif (
            entry.type in _NOTICE_TYPES
            or entry.users
            or entry.call_duration is not None
            or _ACTION.fullmatch(action)
            or _BOILERPLATE.fullmatch(text)
        ):
            context.leave_out(NOTICES)
        else:
            time = times.read(entry.timestamp_ms or entry.timestamp or entry.created_at)
            text = _media(entry) if not text or _SENT_MEDIA.fullmatch(action) else text
            id = context.new_id(group, time)
            yield Message(group=group, id=id, sender=name, sender_name=name, time=time, text=text)


def _after_actor(text: str, name: str) -> str:
    """What follows the sender's own name at the start of a text."""
    actors = (f"{name} ", f"{name.partition(' ')[0]} ", "You ")
    return next((text.removeprefix(actor) for actor in actors if text.startswith(actor)), "")


def _media(entry: _Entry) -> str:
    if entry.share and (shared := f"{entry.share.share_text or ''}\n{entry.share.link or ''}".strip()):
        return _repaired(shared)
    if entry.media:
        return file_placeholder(entry.media if isinstance(entry.media, str) else entry.media[0].uri)
    kinds = (kind for key, kind in _MEDIA.items() if getattr(entry, key))
    return placeholder(next(kinds, "sticker" if entry.sticker else "media"))


def _repaired(text: str) -> str:
    """Meta writes each byte of UTF-8 as a character. A text that somebody has repaired already stays."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text
