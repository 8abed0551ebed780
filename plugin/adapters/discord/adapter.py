"""What the bot does on Discord."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Limits, Line, Membership
from unsnarl.plugin.adapters.discord.errors import translated
from unsnarl.plugin.adapters.discord.gateway import PREFIX, DiscordGateway
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError
from unsnarl.plugin.adapters.proxy import proxy_for
from unsnarl.plugin.adapters.quoting import without_mentions

# A list or a heading needs the start of a line; "://" would become a link that shows these backslashes.
_MARKDOWN = re.compile(r"[\\*_~|`<>\[\]]|^[#-]|:(?=//)")
_NO_PINGS = discord.AllowedMentions.none()
_NONCE_SECONDS = 60
"""Discord remembers a nonce for "a few minutes"."""
_THREAD_NAME_CHARS = 100
_DIGEST_POST = "unsnarl digest"


class DiscordAdapter(Adapter):
    """A chat is `SERVER/CHANNEL`. Public threads and forum posts are threads of their channel."""

    name = "discord"
    prefix = PREFIX
    limits = Limits(size=2000, burst=5, interval=1, idempotent=True)
    opens_threads = True

    def __init__(self, token: str, api_url: str | None = None) -> None:
        self._token = token
        self._api_url = api_url
        self._client: DiscordGateway | None = None
        # The bot needs no voice support, whose absence discord.py would report.
        logging.getLogger("discord.client").setLevel(logging.ERROR)

    async def listen(self, inbox: Inbox) -> None:
        if self._api_url:
            Route.BASE = self._api_url.rstrip("/")
        try:
            async with DiscordGateway(inbox, proxy_for(Route.BASE)) as client:
                with translated():
                    await client.login(self._token)
                    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL((await client.http.get_bot_gateway())[1])
                    self._client = client
                    await client.connect()
        except (discord.LoginFailure, RefusedError):
            raise InputError("Discord refused the bot; check UNSNARL_DISCORD_TOKEN") from None
        except discord.PrivilegedIntentsRequired:
            raise InputError("turn on the Message Content intent in Discord's developer portal") from None
        except discord.ConnectionClosed as error:
            raise TryAgainError(f"Discord closed the connection with code {error.code}") from None
        finally:
            self._client = None
        raise TryAgainError("Discord closed the connection")

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        client, text = self._connected(), self.compose(lines)
        with translated():
            if interaction := client.interactions.get(to.interaction or ""):
                await interaction.followup.send(
                    text, ephemeral=True, allowed_mentions=_NO_PINGS, suppress_embeds=True
                )
            elif to.person:
                await _post(await client.create_dm(discord.Object(to.person)), text, key)
            else:
                await self._send_publicly(client, to, text, key)

    async def open_thread(self, chat: str, message_id: str, title: str) -> None:
        client = self._connected()
        # In a forum or a private thread, every message is in a thread already.
        if isinstance(channel := client.get_channel(_channel_id(chat)), discord.TextChannel):
            with translated():
                name = " ".join(title.split())[:_THREAD_NAME_CHARS]
                await channel.create_thread(name=name, message=discord.Object(message_id))

    async def is_admin(self, chat: str, sender: str) -> bool:
        if (server := self._connected().get_guild(int(chat.partition("/")[0]))) is None:
            return False
        with translated(), suppress(discord.NotFound):
            return (await server.fetch_member(int(sender))).guild_permissions.manage_guild
        return False

    async def membership(self, chat: str, sender: str) -> Membership | None:
        with translated(), suppress(discord.NotFound):
            if (channel := await self._connected().channel(_channel_id(chat))) is None:
                return None
            permissions = channel.permissions_for(await channel.guild.fetch_member(int(sender)))
            if not permissions.view_channel:
                return None
            if (
                isinstance(channel, discord.Thread)
                and channel.is_private()
                and not permissions.manage_threads
            ):
                await channel.fetch_member(int(sender))
            return Membership(sees_history=permissions.read_message_history)
        return None

    async def chat_name(self, chat: str) -> str:
        channel = self._connected().get_channel(_channel_id(chat))
        if isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            return f"{channel.guild.name} #{channel.name}"
        return chat

    def nicknames(self) -> Sequence[str]:
        if (client := self._client) is None or client.user is None:
            return ()
        return list({client.user.name, *(server.me.display_name for server in client.guilds if server.me)})

    def markup(self, line: Line) -> str:
        # A masked link whose label holds an emoji, as an arrow may be, is shown as plain text.
        link = f" [link](<{line.url}>)" if line.url else ""
        return _MARKDOWN.sub(r"\\\g<0>", without_mentions(line.text)) + link

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str:
        server, _, channel = chat.partition("/")
        if self._client and isinstance(self._client.get_channel(int(channel)), discord.ForumChannel):
            channel = message_id
        return f"https://discord.com/channels/{server}/{thread_root or channel}/{message_id}"

    def _connected(self) -> DiscordGateway:
        if self._client is None:
            raise TryAgainError("not connected")
        return self._client

    async def _send_publicly(self, client: DiscordGateway, to: Address, text: str, key: str) -> None:
        forum = None if to.thread_root else await client.channel(_channel_id(to.chat))
        if isinstance(forum, discord.ForumChannel) and not to.reply_to:
            await _post_in_forum(client, forum, text, key)
            return
        post = to.reply_to if isinstance(forum, discord.ForumChannel) else None
        channel = client.get_partial_messageable(int(to.thread_root or post or _channel_id(to.chat)))
        if not to.reply_to:
            await _post_once(client, channel, text, key)
            return
        reference = discord.MessageReference(
            message_id=int(to.reply_to), channel_id=channel.id, fail_if_not_exists=False
        )
        try:
            await _post(channel, text, key, reference=reference)
        except discord.HTTPException as error:
            # Replying takes Read Message History, which older invitations did not ask for.
            if error.status not in (400, 403):
                raise
            await _post(channel, text, key)


def _channel_id(chat: str) -> int:
    return int(chat.partition("/")[2])


async def _post(channel: discord.abc.Messageable, text: str, key: str, **more: Any) -> None:
    await channel.send(text, nonce=key, allowed_mentions=_NO_PINGS, suppress_embeds=True, **more)


async def _post_once(
    client: DiscordGateway, channel: discord.PartialMessageable, text: str, key: str
) -> None:
    """Post, unless an earlier attempt arrived so long ago that Discord has forgotten its nonce."""
    note = f"last post {channel.id}"
    last_key, _, tried = (client.inbox.recall(note) or "").partition(" ")
    if last_key != key:
        client.inbox.remember(note, f"{key} {time.time()}")
    elif time.time() - float(tried) > _NONCE_SECONDS:
        after = discord.Object(max(0, int((float(tried) - 5) * 1000) - discord.utils.DISCORD_EPOCH) << 22)
        with suppress(discord.Forbidden):
            async for message in channel.history(after=after):
                if message.author == client.user and message.content == text.strip():
                    return
    await _post(channel, text, key)


async def _post_in_forum(client: DiscordGateway, forum: discord.ForumChannel, text: str, key: str) -> None:
    """Nothing can be written in a forum itself, so its digests go to one post of the bot's."""
    note = f"digest post {forum.id}"
    if post := client.inbox.recall(note):
        with suppress(discord.NotFound):
            await _post_once(client, client.get_partial_messageable(int(post)), text, key)
            return
    tags = forum.available_tags[:1] if forum.flags.require_tag else []
    created = await forum.create_thread(
        name=_DIGEST_POST, content=text, allowed_mentions=_NO_PINGS, suppress_embeds=True, applied_tags=tags
    )
    client.inbox.remember(note, str(created.thread.id))
