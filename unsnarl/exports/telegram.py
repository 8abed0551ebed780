"""Telegram Desktop's `result.json`: one chat, or a whole account."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from msgspec import Struct, field

from unsnarl.exports import json_stream
from unsnarl.exports.context import ExportContext, Id, as_id
from unsnarl.exports.markup import placeholder
from unsnarl.files import File
from unsnarl.schema import Message

_MEDIA = {
    "animation": "video",
    "audio_file": "audio",
    "sticker": "sticker",
    "video_file": "video",
    "video_message": "video",
    "voice_message": "audio",
}


class _Entity(Struct):
    text: str = ""
    user_id: Id | None = None


class _Poll(Struct):
    question: str = ""


class _Entry(Struct):
    id: Id
    date: str = ""
    type: str = "message"
    name: str | None = field(default=None, name="from")
    from_id: Id | None = None
    text: str | list[str | _Entity] | None = None
    reply_to_message_id: Id | None = None
    reply_to_peer_id: Id | None = None
    action: str | None = None
    title: str | None = None
    media_type: str | None = None
    photo: str | None = None
    file: str | None = None
    poll: _Poll | None = None
    location_information: object = None
    contact_information: object = None


@dataclass
class _Chat:
    name: str = ""
    type: str = ""
    id: str = ""
    length: int = 0


def read_chat(file: File, context: ExportContext) -> Iterator[Message]:
    """The export of one chat."""
    name, id = (as_id(json_stream.first(file, key, Id | None)) for key in ("name", "id"))
    chat = _Chat(name=name or file.stem, id=id)
    yield from _messages(chat, json_stream.items(file, "messages.item", _Entry), context)


def read_account(file: File, context: ExportContext) -> Iterator[Message]:
    """The export of an account: its chats, and those that it has left."""
    for path, chats in _chats(file).items():
        entries = json_stream.items(file, f"{path}.messages.item", _Entry)
        for chat in chats:
            yield from _messages(chat, islice(entries, chat.length), context)


def _chats(file: File) -> dict[str, list[_Chat]]:
    """Each chat's name and length, from a pass of their own, since one chat may not fit in memory."""
    lists: dict[str, list[_Chat]] = {"chats.list.item": [], "left_chats.list.item": []}
    places = {
        f"{path}.{key}": (chats, key) for path, chats in lists.items() for key in ("name", "type", "id")
    }
    entries = {f"{path}.messages.item": chats for path, chats in lists.items()}
    for path, event, value in json_stream.events(file):
        if event == "start_map":
            if path in entries:
                entries[path][-1].length += 1
            elif path in lists:
                lists[path].append(_Chat())
        elif path in places:
            chats, key = places[path]
            setattr(chats[-1], key, as_id(value))
    return lists


def _messages(chat: _Chat, entries: Iterable[_Entry], context: ExportContext) -> Iterator[Message]:
    name = chat.name or ("Saved Messages" if chat.type == "saved_messages" else "Deleted Account")
    general = context.group(("telegram", chat.id or name), name)
    times = context.timestamps()
    # A post in a forum's topic is written as a reply to the topic's creation, or to another post in it.
    topic_of: dict[str, str] = {}
    for entry in entries:
        id = as_id(entry.id)
        parent = "" if entry.reply_to_peer_id else as_id(entry.reply_to_message_id)
        group = topic_of.get(parent, general)
        if entry.action == "topic_created":
            group = context.group((general, id), f"{general} / {entry.title or id}")
        if group != general:
            topic_of[id] = group
        if entry.type == "service":
            context.leave_out_notice(group, id)
            continue
        if entry.type == "unsupported":
            context.leave_out("messages that Telegram could not export")
            continue
        sender_name = entry.name or "Deleted Account"
        text, mentions = _text(entry.text or "")
        yield Message(
            group=group,
            id=id,
            sender=_user(entry.from_id) or sender_name,
            sender_name=sender_name,
            time=times.read(entry.date),
            text=text or _media(entry),
            reply_to=parent or None,
            mentions=mentions,
        )


def _text(parts: str | list[str | _Entity]) -> tuple[str, tuple[str, ...]]:
    if isinstance(parts, str):
        return parts, ()
    text = "".join(part if isinstance(part, str) else part.text for part in parts)
    return text, tuple(_user(part.user_id) for part in parts if not isinstance(part, str) and part.user_id)


def _user(id: Id | None) -> str:
    """Mentions, and the senders of old exports, lack the prefix."""
    user = as_id(id)
    return f"user{user}" if user.isdigit() else user


def _media(entry: _Entry) -> str:
    if entry.poll:
        return f"{placeholder('poll')} {entry.poll.question}"
    if entry.media_type or entry.file:
        return placeholder(_MEDIA.get(entry.media_type or "", "file"))
    if entry.location_information:
        return placeholder("location")
    if entry.contact_information:
        return placeholder("contact")
    return placeholder("image" if entry.photo else "media")
