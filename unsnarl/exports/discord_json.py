"""DiscordChatExporter's JSON."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from unsnarl.exports import json_stream
from unsnarl.exports.context import ExportContext, Id, as_id
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.files import File
from unsnarl.schema import Message

# Kinds that the exporter has no name for come as Discord's numbers: boosts, stage events and the like.
_NOTICES = {
    *("RecipientAdd", "RecipientRemove", "Call", "ChannelNameChange", "ChannelIconChange"),
    *("ChannelPinnedMessage", "GuildMemberJoin", "ThreadCreated"),
    *map(str, (*range(1, 19), 22, *range(24, 33), *range(36, 40), 44, 46)),
}
# 20 and 23 are bots' answers to commands.
_SPOKEN = {"Default", "Reply", "ChatInputCommand", "ContextMenuCommand", "0", "19", "20", "23"}
_MENTION = re.compile(r"<@!?(\d+)>")


class _Named(Struct):
    id: Id | None = None
    name: str | None = None


class _User(Struct, rename="camel"):
    id: Id | None = None
    name: str | None = None
    nickname: str | None = None
    is_bot: bool = False


class _Attachment(Struct, rename="camel"):
    file_name: str = ""


class _Field(Struct):
    name: str = ""
    value: str = ""


class _Embed(Struct):
    title: str | None = None
    description: str | None = None
    fields: list[_Field] = []


class _Reference(Struct, rename="camel"):
    message_id: Id | None = None
    type: Id | None = None


class _Body(Struct, kw_only=True):
    content: str | None = None
    attachments: list[_Attachment] = []
    embeds: list[_Embed] = []
    stickers: list[object] = []


class _Entry(_Body, rename="camel"):
    id: Id | None = None
    timestamp: str | None = None
    author: _User = field(default_factory=_User)
    type: Id = "Default"
    mentions: list[_User] = []
    reference: _Reference | None = None
    forwarded_message: _Body | None = None


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One channel or thread."""
    guild, channel = (json_stream.first(file, key, _Named) or _Named() for key in ("guild", "channel"))
    name = f"{guild.name or ''} #{channel.name or file.stem}".strip()
    group = context.group(("discord", as_id(channel.id) or file.path), name)
    times = context.timestamps(file)
    for entry in json_stream.items(file, "messages.item", _Entry, context):
        kind = as_id(entry.type)
        if kind in _NOTICES or not (kind in _SPOKEN or entry.content):
            context.leave_out_notice(group, as_id(entry.id))
            continue
        # Forwards, pins and cross-posts have a reference too.
        reference = entry.reference if kind in ("Reply", "19") else None
        parent = as_id(reference.message_id) if reference and reference.type != "Forward" else ""
        yield Message(
            group=group,
            id=as_id(entry.id),
            sender=as_id(entry.author.id) or entry.author.name or "",
            sender_name=entry.author.nickname or entry.author.name,
            time=times.read(entry.timestamp),
            text=_text(entry),
            reply_to=parent or None,
            mentions=tuple(as_id(user.id) for user in entry.mentions),
            bot=entry.author.is_bot,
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
    parts = [part for embed in body.embeds for part in (embed.title, embed.description) if part]
    return "\n".join(parts or (f"{one.name}\n{one.value}" for embed in body.embeds for one in embed.fields))
