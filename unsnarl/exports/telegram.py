"""Telegram Desktop's `result.json`: one chat, or a whole account."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from msgspec import Struct, field

from unsnarl.exports import json_stream
from unsnarl.exports.context import ExportContext, Id, as_id
from unsnarl.exports.markup import nested_text, placeholder
from unsnarl.files import File
from unsnarl.schema import Message

DELETED_ACCOUNT = "Deleted Account"

_MEDIA = {
    "animation": "video",
    "audio_file": "audio",
    "sticker": "sticker",
    "video_file": "video",
    "video_message": "video",
    "voice_message": "audio",
}


class _Entity(Struct):
    text: object = ""
    user_id: Id | None = None


class _Poll(Struct):
    """A poll, a to-do list or an invoice."""

    question: object = None
    title: object = None


class TelegramEntry(Struct):
    """A message or a notice, as the JSON has it. The HTML reader gives the same."""

    id: Id | None = None
    date: str | None = None
    date_unixtime: str | None = None
    type: str = "message"
    name: str | None = field(default=None, name="from")
    from_id: Id | None = None
    actor: str | None = None
    actor_id: Id | None = None
    text: str | list[str | _Entity] | None = None
    text_entities: object = None
    caption: object = None
    rich_message: object = None
    reply_to_message_id: Id | None = None
    reply_to_peer_id: Id | None = None
    action: str | None = None
    title: str | None = None
    media_type: str | None = None
    photo: str | None = None
    file: str | None = None
    poll: _Poll | None = None
    todo_list: _Poll | None = None
    place_name: str | None = None
    game_title: str | None = None
    invoice_information: _Poll | None = None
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
    group = context.group(("telegram", id or file.path), name or context.file_name(file, file.stem))
    entries = json_stream.items(file, "messages.item", TelegramEntry, context)
    yield from chat_messages(group, entries, file, context)


def read_account(file: File, context: ExportContext) -> Iterator[Message]:
    """The export of an account: its chats, and those that it has left."""
    for path, chats in _chats(file).items():
        entries = json_stream.items(file, f"{path}.messages.item", TelegramEntry, context)
        for number, chat in enumerate(chats):
            name = chat.name or ("Saved Messages" if chat.type == "saved_messages" else DELETED_ACCOUNT)
            group = context.group(("telegram", chat.id or (file.path, path, number)), name)
            yield from chat_messages(group, islice(entries, chat.length), file, context)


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


def chat_messages(
    general: str, entries: Iterable[TelegramEntry], file: File, context: ExportContext
) -> Iterator[Message]:
    """The messages of one chat, in the group `general` or, in a forum, in a group for each topic."""
    times = context.timestamps(file)
    # A post in a forum's topic is written as a reply to the topic's creation, or to another post in it.
    topic_of = context.topics[general]
    for entry in entries:
        id = as_id(entry.id)
        parent = "" if entry.reply_to_peer_id else as_id(entry.reply_to_message_id)
        group = topic_of.get(parent, general)
        if entry.action == "topic_created":
            group = context.group((general, id), f"{general} / {entry.title or id}")
        if group != general:
            topic_of[id] = group
        text, mentions = _text(entry)
        if entry.type == "service" and not text:
            context.leave_out_notice(group, id)
            continue
        if entry.type == "unsupported":
            context.leave_out("messages that Telegram could not export")
            continue
        sender_name = entry.name or entry.actor or DELETED_ACCOUNT
        yield Message(
            group=group,
            id=id,
            sender=_user(entry.from_id or entry.actor_id) or sender_name,
            sender_name=sender_name,
            time=times.read(entry.date or entry.date_unixtime),
            text=text or _media(entry),
            reply_to=parent or None,
            mentions=mentions,
        )


def _text(entry: TelegramEntry) -> tuple[str, tuple[str, ...]]:
    parts = entry.text
    if not parts:
        return nested_text(entry.rich_message or entry.text_entities or entry.caption), ()
    if isinstance(parts, str):
        return parts, ()
    text = "".join(part if isinstance(part, str) else nested_text(part.text) for part in parts)
    return text, tuple(_user(part.user_id) for part in parts if not isinstance(part, str) and part.user_id)


def _user(id: Id | None) -> str:
    """Mentions, and the senders of old exports, lack the prefix."""
    user = as_id(id)
    return f"user{user}" if user.isdigit() else user


def _media(entry: TelegramEntry) -> str:
    if poll := entry.poll or entry.todo_list:
        return f"{placeholder('poll')} {nested_text(poll.question or poll.title)}"
    if entry.place_name:
        return f"{placeholder('location')} {entry.place_name}"
    if title := entry.game_title or (entry.invoice_information and entry.invoice_information.title):
        return f"{placeholder('media')} {nested_text(title)}"
    if entry.media_type or entry.file:
        return placeholder(_MEDIA.get(entry.media_type or "", "file"))
    if entry.location_information:
        return placeholder("location")
    if entry.contact_information:
        return placeholder("contact")
    return placeholder("image" if entry.photo else "media")
