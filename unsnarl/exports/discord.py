"""DiscordChatExporter's JSON and CSV."""

import re
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from unsnarl.exports import json_stream
from unsnarl.exports.context import NOTICES, ExportContext, ExportReader, Id, as_id
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.files import File
from unsnarl.schema import Message
from unsnarl.tables import Table

# Kinds that the exporter has no name for come as numbers: 20 and 23 are bots' answers to commands.
_SPOKEN = {"Default", "Reply", "ChatInputCommand", "ContextMenuCommand", "0", "19", "20", "23"}
_MENTION = re.compile(r"<@!?(\d+)>")
# The CSV has no kinds, but the exporter's own sentences give the notices away.
_NOTICE = re.compile(
    r"(?:Joined the server|Pinned a message|Started a thread|Left the group|Changed the channel icon"
    r"|Started a call that lasted [\d,]+ minutes)\.|Changed the channel name(?:\.|: .+)"
)
_FILE_SUFFIX = re.compile(r" \[\d+\].*")


class _Named(Struct):
    id: Id | None = None
    name: str | None = None


class _User(Struct, rename="camel"):
    id: Id
    name: str | None = None
    nickname: str | None = None
    is_bot: bool = False


class _Attachment(Struct, rename="camel"):
    file_name: str = ""


class _Embed(Struct):
    title: str | None = None
    description: str | None = None


class _Reference(Struct, rename="camel"):
    message_id: Id | None = None
    type: Id | None = None


class _Body(Struct, kw_only=True):
    content: str | None = None
    attachments: list[_Attachment] = []
    embeds: list[_Embed] = []
    stickers: list[object] = []


class _Entry(_Body, rename="camel"):
    id: Id
    timestamp: str
    author: _User
    type: Id = "Default"
    mentions: list[_User] = []
    reference: _Reference | None = None
    forwarded_message: _Body | None = None


def read_json(file: File, context: ExportContext) -> Iterator[Message]:
    """One channel or thread."""
    guild, channel = (json_stream.first(file, key, _Named) or _Named() for key in ("guild", "channel"))
    name = f"{guild.name or ''} #{channel.name or file.stem}".strip()
    group = context.group(("discord", as_id(channel.id) or name), name)
    times = context.timestamps()
    for entry in json_stream.items(file, "messages.item", _Entry):
        kind = as_id(entry.type)
        if kind not in _SPOKEN:
            context.leave_out_notice(group, as_id(entry.id))
            continue
        # Forwards, pins and cross-posts have a reference too.
        reference = entry.reference if kind in ("Reply", "19") else None
        parent = as_id(reference.message_id) if reference and reference.type != "Forward" else ""
        yield Message(
            group=group,
            id=as_id(entry.id),
            sender=as_id(entry.author.id),
            sender_name=entry.author.nickname or entry.author.name,
            time=times.read(entry.timestamp),
            text=_text(entry),
            reply_to=parent or None,
            mentions=tuple(as_id(user.id) for user in entry.mentions),
            bot=entry.author.is_bot,
        )


def recognise(file: File) -> ExportReader | None:
    """The reader for the CSV, if the file is one."""
    required = dict.fromkeys(("AuthorID", "Author", "Date", "Content"), ())
    table = Table.find(file, required, {"Attachments": ()})
    return partial(_read_csv, table) if table else None


def _read_csv(table: Table, file: File, context: ExportContext) -> Iterator[Message]:
    group = _FILE_SUFFIX.sub("", file.stem)
    times = context.timestamps(lambda: (row["Date"] for row in table.rows()))
    for row in table.rows():
        if _NOTICE.fullmatch(row["Content"]):
            context.leave_out(NOTICES)
            continue
        time = times.read(row["Date"])
        text = row["Content"] or (file_placeholder(row["Attachments"]) if row["Attachments"] else "")
        # A spreadsheet rounds the long AuthorID, and an account's name is unique too.
        yield Message(
            group=group,
            id=context.new_id(group, time),
            sender=row["Author"],
            sender_name=row["Author"],
            time=time,
            text=text or placeholder("media"),
        )


def _text(entry: _Entry) -> str:
    parts = (_shown(body) for body in (entry, entry.forwarded_message) if body)
    text = "\n".join(filter(None, parts)) or placeholder("media")
    if "<@" not in text:
        return text
    names = {as_id(user.id): f"@{user.nickname or user.name}" for user in entry.mentions}
    return _MENTION.sub(lambda mention: names.get(mention[1], mention[0]), text)


def _shown(body: _Body) -> str:
    if body.content:
        return body.content
    if body.attachments:
        return file_placeholder(body.attachments[0].file_name)
    if body.stickers:
        return placeholder("sticker")
    return "\n".join(part for embed in body.embeds for part in (embed.title, embed.description) if part)
