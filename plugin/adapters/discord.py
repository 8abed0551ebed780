"""Discord, on discord.py."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from unsnarl.errors import InputError
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError
from unsnarl.plugin.adapters.quoting import LINK_LABEL, without_mentions
from unsnarl.schema import Message

log = logging.getLogger(__name__)

# A list or a heading needs the start of a line; "://" would become a link that shows these backslashes.
_MARKDOWN = re.compile(r"[\\*_~|`<>\[\]]|^[#-]|:(?=//)")
_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)


class DiscordAdapter(Adapter):
    """A chat is `SERVER/CHANNEL`. A thread is a channel, since it may have other members than its parent."""

    name = "discord"
    prefix = "!"
    limits = Limits(size=2000, burst=5, interval=1, idempotent=True)

    def __init__(self, token: str, api_url: str | None = None) -> None:
        self._token = token
        self._api_url = api_url
        self._client: _Client | None = None
        # The bot needs no voice support, whose absence discord.py would report.
        logging.getLogger("discord.client").setLevel(logging.ERROR)

    async def listen(self, inbox: Inbox) -> None:
        try:
            async with _Client(inbox) as client:
                with _translated():
                    if self._api_url:
                        Route.BASE = self._api_url.rstrip("/")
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
        client = self._connected()
        with _translated():
            channel: discord.abc.Messageable = (
                await client.create_dm(discord.Object(to.person))
                if to.person
                else client.get_partial_messageable(int(to.chat.partition("/")[2]))
            )
            await channel.send(
                self.compose(lines),
                nonce=key,
                allowed_mentions=discord.AllowedMentions.none(),
                suppress_embeds=True,
            )

    async def is_admin(self, chat: str, sender: str) -> bool:
        if (server := self._connected().get_guild(int(chat.partition("/")[0]))) is None:
            return False
        with _translated():
            return (await server.fetch_member(int(sender))).guild_permissions.manage_guild

    def markup(self, line: Line) -> str:
        link = f" [{LINK_LABEL}](<{line.url}>)" if line.url else ""
        return _MARKDOWN.sub(r"\\\g<0>", without_mentions(line.text)) + link

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str:
        return f"https://discord.com/channels/{chat}/{message_id}"

    def _connected(self) -> discord.Client:
        if self._client is None:
            raise TryAgainError("not connected")
        return self._client


class _Client(discord.Client):
    """Listens to raw events, since the others are sent only for messages in discord.py's cache."""

    def __init__(self, inbox: Inbox) -> None:
        intents = discord.Intents(guilds=True, messages=True, message_content=True)
        super().__init__(intents=intents, max_messages=None)
        self._inbox = inbox

    async def on_connect(self) -> None:
        log.info("connected to Discord as %s", self.user)

    async def on_message(self, source: discord.Message) -> None:
        self._take(source, edited=False)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self._take(event.message, edited=True)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, event.message_ids)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self._inbox.erase(f"{event.guild_id}/{event.thread_id}")

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._inbox.erase(f"{channel.guild.id}/{channel.id}")

    def _take(self, source: discord.Message, *, edited: bool) -> None:
        if source.author == self.user or source.type not in _SPOKEN:
            return
        server = str(source.guild.id) if source.guild else None
        # Forwards and pins have a reference too.
        reference = source.reference if source.type == discord.MessageType.reply else None
        message = Message(
            kind="edit" if edited else "message",
            group=f"{server or '@me'}/{source.channel.id}",
            id=str(source.id),
            sender=str(source.author.id),
            sender_name=source.author.display_name,
            text=source.clean_content or _media(source),
            time=source.created_at,
            reply_to=str(reference.message_id) if reference else None,
            mentions=tuple(map(str, source.raw_mentions)),
            bot=source.author.bot,
        )
        self._inbox.receive(Incoming(message, server is None, community=server, handle=source.author.name))

    def _delete(self, server: int | None, channel: int, ids: Iterable[int]) -> None:
        for message_id in ids:
            deletion = Message(kind="delete", group=f"{server}/{channel}", id=str(message_id))
            self._inbox.receive(Incoming(deletion, server is None, community=str(server)))


def _media(source: discord.Message) -> str:
    if source.attachments:
        return file_placeholder(source.attachments[0].filename)
    return placeholder("sticker") if source.stickers else ""


@contextmanager
def _translated() -> Iterator[None]:
    """discord.py waits out rate limits itself, and the nonce makes any other retry safe."""
    try:
        yield
    except discord.HTTPException as error:
        if error.status == 429 or error.status >= 500:
            after = float(error.response.headers.get("Retry-After", 0))
            raise TryAgainError(f"Discord answered {error.status}", after=after) from None
        raise RefusedError(f"Discord answered {error.status}, code {error.code}") from None
    except (aiohttp.ClientError, OSError) as error:
        raise TryAgainError(f"cannot reach Discord ({type(error).__name__})") from None
