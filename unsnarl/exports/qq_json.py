"""qq-chat-exporter's JSON: the current shape, version 4's, and the manifest with chunks in JSON Lines."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct, field

from unsnarl.errors import InputError
from unsnarl.exports import json_stream
from unsnarl.exports.context import DELETED, ExportContext, ExportReader, Id, as_id
from unsnarl.exports.markup import nested_text, placeholder
from unsnarl.files import File
from unsnarl.schema import Message

_CHUNK = re.compile(r'\s*\{(?=.*"sender"\s*:\s*\{)(?=.*"content"\s*:\s*\{)(?!.*"(?:messages|chatInfo)"\s*:)')
_REPLY_PREFIX = re.compile(r"\[回复(?:[^\[\]]|\[[^\[\]]*\])*\]\s*")
_MEDIA_NAME = re.compile(r"\[(图片|视频|语音)[:：][^\[\]]*\]")


class _User(Struct, rename="camel"):
    uid: Id | None = None
    uin: Id | None = None
    name: str | None = None
    nickname: str | None = None
    group_card: str | None = None

    def id(self) -> str:
        """The `uid` first, since mentions may have nothing else."""
        return as_id(self.uid or self.uin)


class _Reply(Struct, rename="camel"):
    referenced_message_id: Id | None = None
    message_id: Id | None = None
    sender_name: str | None = None
    content: str | None = None


class _Element(Struct):
    type: str = ""
    data: dict[str, Any] | None = None


class _Content(Struct):
    text: str | None = None
    elements: list[_Element] = []
    mentions: list[_User] = []
    reply: _Reply | None = None


class _Raw(Struct, rename="camel"):
    send_member_name: str | None = None


class _Entry(Struct, rename="camel"):
    timestamp: float | str | None = None
    sender: _User = field(default_factory=_User)
    content: _Content = field(default_factory=_Content)
    id: Id | None = None
    message_id: Id | None = None
    type: Id | None = None
    system: bool = False
    is_system_message: bool = False
    recalled: bool = False
    is_recalled: bool = False
    raw_message: _Raw | None = None


class _ChatInfo(Struct, rename="camel"):
    name: str | None = None
    peer_uid: Id | None = None


class _Chunk(Struct, rename="camel"):
    relative_path: str | None = None
    file: str | None = None
    file_name: str | None = None


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One chat, in the document itself or in the chunks that it lists."""
    chat = json_stream.first(file, "chatInfo", _ChatInfo) or _ChatInfo()
    group = context.group(("qq", as_id(chat.peer_uid) or file.path), chat.name or file.stem)
    if "messages" in json_stream.outline(file).keys:
        yield from _messages(json_stream.items(file, "messages.item", _Entry, context), group, file, context)
        return
    for listed in json_stream.first(file, "chunked.chunks", list[_Chunk]) or ():
        path = PurePosixPath(
            (listed.relative_path or listed.file or f"chunks/{listed.file_name}").replace("\\", "/")
        )
        inside = not path.is_absolute() and ".." not in path.parts
        chunk = context.folder.companion(file.path.parent / path) if inside else None
        if chunk is None:
            raise InputError(f"the chunk {path} is not in the manifest's folder")
        with chunk.named_in_errors():
            yield from _messages(_lines(chunk, context), group, chunk, context)


def recognise_chunk(file: File) -> ExportReader | None:
    """The reader for a chunk that comes without its manifest, if the file is one."""
    return _read_chunk if _CHUNK.match(file.head) else None


def _read_chunk(file: File, context: ExportContext) -> Iterator[Message]:
    return _messages(_lines(file, context), context.group(("qq", file.path.parent), "QQ"), file, context)


def _lines(chunk: File, context: ExportContext) -> Iterator[_Entry]:
    records = json_stream.records(chunk, context)
    return filter(None, (json_stream.convert(record, _Entry, chunk, context) for record in records))


def _messages(entries: Iterable[_Entry], group: str, file: File, context: ExportContext) -> Iterator[Message]:
    times = context.timestamps(file)
    for entry in entries:
        time = times.read(entry.timestamp)
        id = as_id(entry.id or entry.message_id) or context.new_id(group, time)
        if entry.recalled or entry.is_recalled:
            context.leave_out(DELETED)
            continue
        if entry.system or entry.is_system_message or entry.type == "system":
            context.leave_out_notice(group, id)
            continue
        content, sender = entry.content, entry.sender
        reply = content.reply or next(iter(_elements(content, "reply", _Reply, file)), None)
        parent = as_id(reply.referenced_message_id or reply.message_id) if reply else ""
        card = sender.group_card or (entry.raw_message.send_member_name if entry.raw_message else None)
        mentioned = (user.id() for user in content.mentions or _elements(content, "at", _User, file))
        yield Message(
            group=group,
            id=id,
            sender=sender.id() or sender.name or "",
            sender_name=card or sender.name or sender.nickname,
            time=time,
            text=_text(content.text or _typed(content), reply) or placeholder("media"),
            reply_to=parent if parent not in ("", "0") else None,
            mentions=tuple(user for user in mentioned if user not in ("all", "0")),
        )


def _elements(content: _Content, kind: str, shape: Any, file: File) -> list[Any]:
    found = (
        json_stream.convert(part.data or {}, shape, file) for part in content.elements if part.type == kind
    )
    return list(filter(None, found))


def _typed(content: _Content) -> str:
    return "".join(nested_text(part.data) for part in content.elements if part.type == "text")


def _text(text: str, reply: _Reply | None) -> str:
    if reply:
        quoted = f"[回复 {reply.sender_name}: {reply.content}]"
        if text.startswith(quoted):
            text = text.removeprefix(quoted).lstrip()
        elif prefix := _REPLY_PREFIX.match(text):
            text = text[prefix.end() :]
    return _MEDIA_NAME.sub(r"[\1]", text) if "[" in text else text
