"""Reads a Discord channel's history, with that of its public threads or forum posts."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import discord
from discord.utils import snowflake_time

from unsnarl.plugin.adapters.backfill import FetchedHistory, Gap
from unsnarl.plugin.adapters.base import Inbox, Incoming
from unsnarl.plugin.adapters.discord.messages import ChannelPlace, deletion, incoming

_FIRST_READ_THREADS = 50
_FIRST_READ_OF_THREAD = 100

Channel = discord.abc.GuildChannel | discord.Thread


def is_readable(channel: Channel) -> bool:
    """Without the permission, Discord gives an empty history and no error."""
    if not isinstance(channel, discord.abc.Messageable | discord.ForumChannel) or channel.guild.me is None:
        return False
    permissions = channel.permissions_for(channel.guild.me)
    return permissions.view_channel and permissions.read_message_history


async def fetch_history(
    channel: Channel, gap: Gap, inbox: Inbox, place_of: Callable[[Channel], ChannelPlace]
) -> FetchedHistory:
    """Raises discord.py's errors."""
    chat, me = place_of(channel).chat, channel.guild.me.id
    messages: list[Incoming] = []
    complete_from: dict[str | None, float] = {}

    async def read(source: discord.abc.Messageable, place: ChannelPlace, limit: int) -> None:
        since, count = gap.since, 0
        async for message in source.history(limit=limit):
            count += 1
            if (sent := message.created_at.timestamp()) < gap.since:
                break
            if count == limit:
                since = sent
            # Earlier releases kept a thread as a chat of its own, where this may have been forgotten since.
            stored_apart = place.thread and inbox.seen(f"{place.server}/{place.thread}", str(message.id))
            if not stored_apart and (found := incoming(message, place, me)):
                messages.append(found)
        complete_from[str(place.thread) if place.thread else None] = since

    if isinstance(channel, discord.abc.Messageable):
        await read(channel, place_of(channel), gap.limit)
    if isinstance(channel, discord.TextChannel | discord.ForumChannel):
        for thread in await _threads(channel, gap):
            if (place := place_of(thread)).chat == chat:
                with suppress(discord.NotFound, discord.Forbidden):
                    await read(thread, place, gap.limit if gap.known else _FIRST_READ_OF_THREAD)
        for root in await _deleted_threads(channel, gap, set(complete_from)):
            erase_thread(inbox, chat, root, is_post=isinstance(channel, discord.ForumChannel))
    return FetchedHistory(sorted(messages, key=lambda found: int(found.message.id)), complete_from)


def erase_thread(inbox: Inbox, chat: str, thread: str, *, is_post: bool) -> None:
    """Delete a public thread's messages. The one that it was opened on goes too only in a forum."""
    inbox.erase(chat, thread)
    if is_post:
        inbox.receive(deletion(chat, thread))


async def _threads(channel: discord.TextChannel | discord.ForumChannel, gap: Gap) -> list[discord.Thread]:
    """Those that were written in during the gap, the latest first."""
    since, limit = datetime.fromtimestamp(gap.since, UTC), None if gap.known else _FIRST_READ_THREADS
    threads = {thread.id: thread for thread in channel.threads}
    async for thread in channel.archived_threads(limit=limit):
        if thread.archive_timestamp < since:
            break
        threads[thread.id] = thread
    latest = {thread: thread.last_message_id or thread.id for thread in threads.values()}
    active = [thread for thread, last in latest.items() if snowflake_time(last) >= since]
    return sorted(active, key=latest.__getitem__, reverse=True)[:limit]


async def _deleted_threads(channel: Channel, gap: Gap, listed: set[str | None]) -> list[str]:
    deleted, is_forum = [], isinstance(channel, discord.ForumChannel)
    for root in {seen.thread_root or seen.id for seen in gap.known if seen.thread_root or is_forum} - listed:
        try:
            await channel.guild.fetch_channel(int(root))
        except discord.NotFound:
            deleted.append(root)
        except discord.Forbidden:
            continue
    return deleted
