"""Element's JSON export: the Matrix events of one room."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from unsnarl.exports import json_stream
from unsnarl.exports.context import DELETED, ExportContext
from unsnarl.exports.markup import matrix_content, placeholder
from unsnarl.files import File
from unsnarl.schema import Message

_POSTS = {"m.room.message", "m.message", "m.sticker", "m.poll.start", "org.matrix.msc3381.poll.start"}


class _Edit(Struct):
    sender: str = ""
    content: dict[str, Any] = {}


class _Relations(Struct):
    latest_edit: _Edit | None = field(default=None, name="m.replace")


class _Unsigned(Struct):
    redacted_because: object = None
    prev_content: dict[str, Any] = {}
    relations: _Relations | None = field(default=None, name="m.relations")


class _Event(Struct):
    type: str = ""
    event_id: str = ""
    sender: str = ""
    origin_server_ts: float = 0
    room_id: str | None = None
    content: dict[str, Any] = {}
    unsigned: _Unsigned = field(default_factory=_Unsigned)
    state_key: str | None = None
    redacts: str | None = None


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One room."""
    room = json_stream.first(file, "room_name", str | None) or file.stem
    room_id = json_stream.first(file, "messages.item.room_id", str | None)
    group = context.group(("matrix", room_id or file.path), room)
    times = context.timestamps(file)
    names: dict[str, str] = {}
    for event in json_stream.items(file, "messages.item", _Event, context):
        if event.state_key is not None:
            if event.type == "m.room.member":
                for content in (event.unsigned.prev_content, event.content):
                    if isinstance(name := content.get("displayname"), str):
                        names[event.state_key] = name
                        context.names.setdefault((group, event.state_key), name)
            context.leave_out_notice(group, event.event_id)
        elif event.type == "m.room.redaction":
            yield Message(kind="delete", group=group, id=event.redacts or str(event.content.get("redacts")))
        elif event.unsigned.redacted_because or not event.content:
            context.leave_out(DELETED)
        elif event.type == "m.room.encrypted" or event.content.get("msgtype") == "m.bad.encrypted":
            context.leave_out("messages that Element could not decrypt")
        elif event.type in _POSTS or isinstance(event.content.get("body"), str):
            yield _post(event, group, names.get(event.sender), times.read(event.origin_server_ts / 1000))
        else:
            context.leave_out("reactions, calls and other events")


def _post(event: _Event, group: str, name: str | None, time: datetime | None) -> Message:
    content = matrix_content(event.content)
    edit = event.unsigned.relations and event.unsigned.relations.latest_edit
    latest = (
        matrix_content(edit.content) if edit and edit.content and edit.sender == event.sender else content
    )
    message = Message(
        group=group,
        id=event.event_id,
        sender=event.sender,
        sender_name=name,
        time=time,
        text=placeholder("sticker") if event.type == "m.sticker" else latest.text or placeholder("media"),
        reply_to=content.reply_to,
        thread_root=content.thread_root,
        mentions=latest.mentions,
        bot=event.content.get("msgtype") == "m.notice",
    )
    return replace(message, kind="edit", id=content.replaces) if content.replaces else message
