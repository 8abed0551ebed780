"""From Discord's messages to the bot's."""

import re
from typing import NamedTuple

import discord

from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.plugin.adapters.base import Incoming
from unsnarl.schema import Kind, Message

_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)


class ChannelPlace(NamedTuple):
    """Where a Discord channel's messages belong."""

    chat: str
    thread: int | None = None
    """Set for a public thread, whose `chat` is its parent channel."""
    post_title: str | None = None

    @property
    def server(self) -> str | None:
        """None in a private chat."""
        server = self.chat.partition("/")[0]
        return None if server == "@me" else server


def incoming(
    source: discord.Message, place: ChannelPlace, me: int, kind: Kind = "message"
) -> Incoming | None:
    """None for the bot's own messages and for Discord's notices."""
    if source.author.id == me or source.type not in _SPOKEN:
        return None
    addressed = _strip_own_mention(source, me)
    text = source.clean_content or " ".join(map(_forwarded, source.message_snapshots)) or _media(source)
    if source.poll:
        choices = " / ".join(answer.text for answer in source.poll.answers)
        text = f"{placeholder('poll')} {source.poll.question} {choices}"
    # A forum post has the id of its first message.
    opens = source.id == place.thread
    title = place.post_title if opens else None
    # Forwards and pins have a reference too.
    reference = source.reference if source.type == discord.MessageType.reply else None
    message = Message(
        kind=kind,
        group=place.chat,
        id=str(source.id),
        sender=str(source.author.id),
        sender_name=source.author.display_name,
        text=f"{title}\n{text}".strip() if title and not text.startswith(title) else text,
        time=source.created_at,
        reply_to=str(reference.message_id) if reference and reference.message_id else None,
        thread_root=str(place.thread) if place.thread and not opens else None,
        mentions=tuple(map(str, source.raw_mentions)),
        bot=source.author.bot,
    )
    return Incoming(
        message,
        private=place.server is None,
        community=place.server,
        handle=source.author.name,
        addressed=addressed,
        forwarded=bool(source.message_snapshots),
        title=title,
    )


def deletion(chat: str, message_id: int | str) -> Incoming:
    server = ChannelPlace(chat).server
    return Incoming(Message(kind="delete", group=chat, id=str(message_id)), server is None, server)


def _strip_own_mention(source: discord.Message, me: int) -> bool:
    # The client offers the bot's role under the same name as the bot.
    role = source.guild and source.guild.self_role
    mention = rf"<@(?:!?{me}|&{role.id if role else me})>"
    source.content, count = re.subn(rf"\A\s*{mention}[\s,:，：]*|{mention}\s*\Z", "", source.content)
    source.content = source.content.strip()
    return count > 0


def _forwarded(snapshot: discord.MessageSnapshot) -> str:
    return snapshot.content or _media(snapshot)


def _media(source: discord.Message | discord.MessageSnapshot) -> str:
    """What stands for a message without text. Webhooks often write in embeds alone."""
    parts = [
        part
        for embed in source.embeds
        for part in (embed.title, embed.description, *(f"{f.name}: {f.value}" for f in embed.fields))
    ]
    if text := "\n".join(filter(None, parts)):
        return text
    if source.attachments:
        return file_placeholder(source.attachments[0].filename)
    return placeholder("sticker") if source.stickers else placeholder("embed") if source.embeds else ""
