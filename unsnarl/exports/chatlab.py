"""ChatLab's open format, as one JSON document or as JSON Lines."""

import re
from collections.abc import Iterator

from msgspec import Struct

from unsnarl.exports import json_stream
from unsnarl.exports.context import DELETED, ExportContext, ExportReader, Id, as_id
from unsnarl.exports.markup import placeholder
from unsnarl.exports.timestamps import TimestampParser
from unsnarl.files import File
from unsnarl.schema import Message

_LINES = re.compile(r'(?:[ \t]*(?:#.*)?\n)*[ \t]*\{.*"_type"\s*:\s*"(?:header|member|message)"')
_NOTICE, _RECALLED = 80, 81
_MEDIA: dict[float, str] = {
    1: "image",
    2: "audio",
    3: "video",
    4: "file",
    5: "sticker",
    8: "location",
    27: "contact",
}


class _Meta(Struct, rename="camel"):
    name: str | None = None
    group_id: Id | None = None


class _Member(Struct, rename="camel"):
    platform_id: Id = ""
    account_name: str | None = None
    group_nickname: str | None = None


class _Entry(Struct, rename="camel"):
    timestamp: float | str | None = None
    sender: Id | None = None
    type: int | float = 0
    content: str | None = None
    account_name: str | None = None
    group_nickname: str | None = None
    platform_message_id: Id | None = None
    reply_to_message_id: Id | None = None


def read_json(file: File, context: ExportContext) -> Iterator[Message]:
    """The single document."""
    group = _group(json_stream.first(file, "meta", _Meta) or _Meta(), file, context)
    members = {as_id(one.platform_id): one for one in json_stream.first(file, "members", list[_Member]) or ()}
    times = context.timestamps(file)
    for entry in json_stream.items(file, "messages.item", _Entry, context):
        yield from _message(entry, group, members, times, context)


def recognise_lines(file: File) -> ExportReader | None:
    """The reader for the JSON Lines, if the file is that."""
    return _read_lines if _LINES.match(file.head) else None


def _read_lines(file: File, context: ExportContext) -> Iterator[Message]:
    group, times = "", context.timestamps(file)
    members: dict[str, _Member] = {}
    for record in json_stream.records(file, context):
        match record.get("_type"):
            case "header":
                group = _group(json_stream.convert(record.get("meta"), _Meta, file) or _Meta(), file, context)
            case "member":
                if member := json_stream.convert(record, _Member, file):
                    members[as_id(member.platform_id)] = member
            case "message":
                group = group or context.file_group(file)
                if entry := json_stream.convert(record, _Entry, file, context):
                    yield from _message(entry, group, members, times, context)
            case _:
                context.leave_out("lines of an unknown `_type`")


def _group(meta: _Meta, file: File, context: ExportContext) -> str:
    name = meta.name or file.stem
    return context.group(("chatlab", as_id(meta.group_id) or (file.path, name)), name)


def _message(
    entry: _Entry, group: str, members: dict[str, _Member], times: TimestampParser, context: ExportContext
) -> Iterator[Message]:
    time = times.read(entry.timestamp)
    id = as_id(entry.platform_message_id) or context.new_id(group, time)
    sender = as_id(entry.sender)
    if entry.type == _NOTICE:
        context.leave_out_notice(group, id)
    elif entry.type == _RECALLED:
        context.leave_out(DELETED)
    else:
        member = members.get(sender) or _Member(sender)
        yield Message(
            group=group,
            id=id,
            sender=sender,
            sender_name=entry.group_nickname
            or member.group_nickname
            or entry.account_name
            or member.account_name,
            time=time,
            text=entry.content or (placeholder(_MEDIA.get(entry.type, "media")) if entry.type else ""),
            reply_to=as_id(entry.reply_to_message_id) or None,
        )
