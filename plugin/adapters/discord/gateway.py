"""The connection to Discord: turns its events into the bot's records."""

import asyncio
import logging
import re
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

import discord

from unsnarl.plugin.adapters.backfill import Backfill, FetchedHistory, Gap
from unsnarl.plugin.adapters.base import Inbox, Incoming, MenuCommand
from unsnarl.plugin.adapters.discord.errors import translated
from unsnarl.plugin.adapters.discord.history import Channel, erase_thread, fetch_history, is_readable
from unsnarl.plugin.adapters.discord.messages import ChannelPlace, deletion, incoming
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError
from unsnarl.plugin.adapters.quoting import NOT_SERVED
from unsnarl.plugin.failures import log_failure
from unsnarl.schema import Kind, Message

log = logging.getLogger(__name__)

PREFIX = "!"
_MENTION = re.compile(r"<@!?(\d+)>")


class DiscordGateway(discord.Client):
    """Listens to raw events, since the others are sent only for messages in discord.py's cache."""

    def __init__(self, inbox: Inbox, proxy: str | None) -> None:
        intents = discord.Intents(guilds=True, messages=True, message_content=True)
        super().__init__(intents=intents, max_messages=None, proxy=proxy)
        self.inbox = inbox
        self.interactions: dict[str, discord.Interaction] = {}
        """The slash commands that can still be answered, by id."""
        self._backfill = Backfill(inbox, self._history)
        self._in_order = asyncio.Lock()

    async def setup_hook(self) -> None:
        self._backfill.spawn(self._register_commands())

    async def close(self) -> None:
        await self._backfill.close()
        await super().close()

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        if isinstance(error := sys.exception(), Exception):
            log_failure(event_method, error)

    async def on_connect(self) -> None:
        """A new session. A resumed one does not come here, and misses nothing."""
        self._backfill.connected()
        log.info("connected to Discord as %s", self.user)

    async def on_ready(self) -> None:
        present = {str(server.id) for server in self.guilds}
        for left in {chat.partition("/")[0] for chat in self.inbox.chats()} - present:
            log.warning("no longer in the server %s; its messages stay until they expire", left)
        self._read([channel for server in self.guilds for channel in (*server.channels, *server.threads)])

    async def on_guild_join(self, server: discord.Guild) -> None:
        self._read(server.channels)

    async def on_guild_channel_update(self, before: Channel, after: Channel) -> None:
        if is_readable(after) and not is_readable(before):
            self._backfill.reopen(self.place_of(after).chat)

    async def on_guild_remove(self, server: discord.Guild) -> None:
        for chat in self.inbox.chats():
            if chat.startswith(f"{server.id}/"):
                self.inbox.erase(chat)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        for chat in self.inbox.chats():
            if str(channel.id) in (chat.partition("/")[2], self.inbox.recall(f"parent {chat}")):
                self.inbox.erase(chat)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        async with self._turn(event.guild_id, event.parent_id) as parent:
            self.inbox.erase(f"{event.guild_id}/{event.thread_id}")
            is_post = isinstance(self.get_channel(event.parent_id), discord.ForumChannel)
            erase_thread(self.inbox, parent.chat, str(event.thread_id), is_post=is_post)

    async def on_message(self, source: discord.Message) -> None:
        await self._take(source, "message")

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        await self._take(event.message, "edit")

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, event.message_ids)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type != discord.InteractionType.application_command or not interaction.channel_id:
            return
        # Discord allows three seconds for this, and then fifteen minutes for the answer.
        await interaction.response.defer(ephemeral=True, thinking=True)
        self.interactions = {key: one for key, one in self.interactions.items() if not one.is_expired()}
        self.interactions[str(interaction.id)] = interaction
        async with self._turn(interaction.guild_id, interaction.channel_id) as place:
            if place.server is None or self.inbox.serves(place.chat, place.server):
                self.inbox.receive(self._command(interaction, place))
                return
        await interaction.followup.send(NOT_SERVED, ephemeral=True)

    async def channel(self, channel_id: int) -> Channel | None:
        """A server's channel or thread, if the bot can see it. Raises discord.py's errors."""
        with suppress(discord.NotFound, discord.Forbidden):
            found = self.get_channel(channel_id) or await self.fetch_channel(channel_id)
            return found if isinstance(found, Channel) else None
        return None

    def place_of(self, channel: Channel) -> ChannelPlace:
        """A private thread is a chat of its own, as is one that `--chat` names without its channel."""
        server, own = str(channel.guild.id), f"{channel.guild.id}/{channel.id}"
        if not isinstance(channel, discord.Thread):
            return ChannelPlace(own)
        parent = f"{server}/{channel.parent_id}"
        if not channel.is_private() and self.inbox.serves(parent, server):
            is_post = isinstance(channel.parent, discord.ForumChannel)
            return ChannelPlace(parent, channel.id, channel.name if is_post else None)
        if self.inbox.serves(own, server) and not self.inbox.recall(f"parent {own}"):
            self.inbox.remember(f"parent {own}", str(channel.parent_id))
        return ChannelPlace(own)

    @asynccontextmanager
    async def _turn(
        self, server: int | None, channel_id: int, message_id: str = ""
    ) -> AsyncIterator[ChannelPlace]:
        place = ChannelPlace(f"{server or '@me'}/{channel_id}")
        async with self._in_order:
            # Archived threads are not in discord.py's cache.
            with suppress(PlatformError), translated():
                if server and (channel := await self.channel(channel_id)):
                    place = self.place_of(channel)
        async with self._backfill.turn(place.chat, message_id, private=server is None):
            yield place

    async def _take(self, source: discord.Message, kind: Kind) -> None:
        if self.user is None or source.author.id == self.user.id:
            return
        server = source.guild.id if source.guild else None
        async with self._turn(server, source.channel.id, str(source.id)) as place:
            if kind == "edit":
                place = self._stored_place(place, source.id)
            if found := incoming(source, place, self.user.id, kind):
                self.inbox.receive(found)

    async def _delete(self, server: int | None, channel_id: int, ids: Iterable[int]) -> None:
        async with self._turn(server, channel_id) as place:
            for message_id in ids:
                self.inbox.receive(deletion(self._stored_place(place, message_id).chat, message_id))

    def _stored_place(self, place: ChannelPlace, message_id: int) -> ChannelPlace:
        """Earlier releases stored each thread as a chat of its own."""
        apart = ChannelPlace(f"{place.server}/{place.thread}")
        return apart if place.thread and self.inbox.seen(apart.chat, str(message_id)) else place

    def _command(self, interaction: discord.Interaction, place: ChannelPlace) -> Incoming:
        data: Any = interaction.data
        words = " ".join(str(option["value"]) for option in data.get("options", ()))
        named = _MENTION.sub(lambda m: f"@{self.inbox.display_name(place.chat, m[1]) or m[1]}", words)
        message = Message(
            group=place.chat,
            id=str(interaction.id),
            sender=str(interaction.user.id),
            sender_name=interaction.user.display_name,
            text=f"{PREFIX}{data['name']} {named}".strip(),
            thread_root=str(place.thread) if place.thread else None,
            mentions=tuple(_MENTION.findall(words)),
        )
        return Incoming(message, place.server is None, place.server, interaction=message.id)

    async def _register_commands(self) -> None:
        commands = [_slash_command(command) for command in self.inbox.menu()]
        try:
            with translated():
                await self.http.bulk_upsert_global_commands(self.application_id or 0, commands)
        except PlatformError as error:
            log.warning("cannot register the slash commands: %s", error)

    def _read(self, channels: Iterable[Channel]) -> None:
        chats = [self.place_of(channel).chat for channel in channels if is_readable(channel)]
        self._backfill.spawn(self._backfill.read(dict.fromkeys(chats)))

    async def _history(self, chat: str, gap: Gap) -> FetchedHistory:
        server, _, channel_id = chat.partition("/")
        if not self.inbox.serves(chat, server):
            return FetchedHistory((), {})
        with translated():
            if (channel := await self.channel(int(channel_id))) is None or not is_readable(channel):
                raise RefusedError("the bot lacks the permission Read Message History")
            return await fetch_history(channel, gap, self.inbox, self.place_of)


def _slash_command(command: MenuCommand) -> dict[str, Any]:
    words = {"type": discord.AppCommandOptionType.string.value, "name": "words"}
    return {
        "name": command.name,
        "description": command.description,
        "description_localizations": {"zh-CN": command.description_zh},
        "options": [words | {"description": command.argument}] if command.argument else [],
    }
