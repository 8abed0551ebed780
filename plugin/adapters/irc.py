"""IRC, on pydle."""

import asyncio
import logging
import re
import ssl
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pydle

from unsnarl.errors import InputError
from unsnarl.exports.markup import irc_text
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.errors import TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.quoting import INVISIBLE
from unsnarl.schema import Message

log = logging.getLogger(__name__)

_NICK = re.compile(r"[A-Za-z0-9_\[\]\\`^{|}-]+")
_OPERATOR_MODES = "qaoh"
_REJOIN_EVERY = 60
# pydle logs whole lines of chat when it dislikes them.
_SILENT = logging.Logger("pydle", logging.CRITICAL)


class IrcAdapter(Adapter):
    """One network. Answers are notices, which other bots must not answer."""

    prefix = "!"
    # Of a line's 512 bytes, the server needs the rest for the sender's mask and the channel.
    limits = Limits(size=340, burst=5, interval=1, per_chat=False, multiline=False, page=2400)

    def __init__(
        self, server: str, port: int, nick: str, channels: Sequence[str], *, tls: bool, password: str | None
    ) -> None:
        """A channel may be followed by a space and its key."""
        if not _NICK.fullmatch(nick):
            raise InputError(f"the nick is {nick!r}; expected letters, digits and any of -_[]\\`^{{|}}")
        self.name = f"irc:{server.lower()}:{port}"
        self._nick = nick
        self._channels = [(name if name[0] in "#&+!" else f"#{name}").split()[:2] for name in channels]
        self._address = {
            "hostname": server,
            "port": port,
            "password": password,
            "tls": tls,
            "tls_verify": True,
        }
        self._client: _Client | None = None
        self._has_connected = False

    async def listen(self, inbox: Inbox) -> None:
        self._client = client = _Client(self._nick, inbox, self._channels)
        try:
            await client.connect(**self._address)
            self._has_connected = True
            while not client.closed.is_set():
                try:
                    await asyncio.wait_for(client.closed.wait(), _REJOIN_EVERY)
                except TimeoutError:
                    await client.join_all()
        except ssl.SSLError as error:
            if self._has_connected:
                raise TryAgainError(f"TLS to {self.name} failed ({error.reason})") from None
            advice = "check the server's name and port, or use --no-tls on a network that you trust"
            raise InputError(f"TLS to {self.name} failed ({error.reason}); {advice}") from None
        except OSError as error:
            raise TryAgainError(f"cannot reach {self.name}: {error}") from None
        finally:
            with suppress(OSError):
                if client.connected:
                    await client.quit()
        if "password" in client.last_error.lower():
            raise InputError(f"{self.name} says: {client.last_error}; check UNSNARL_IRC_PASSWORD")
        raise TryAgainError(f"{self.name} closed the connection ({client.last_error})")

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        client = self._client
        if not (client and client.connected and client.registered):
            raise TryAgainError("not connected")
        if client.is_channel(to.chat) and not client.in_channel(to.chat):
            raise TryAgainError("not in the channel")
        target = client.nick_of(to.person) if to.person else to.chat
        try:
            await client.rawmsg("NOTICE", target, self.compose(lines))
        except OSError as error:
            raise UnconfirmedError(type(error).__name__) from None

    async def is_admin(self, chat: str, sender: str) -> bool:
        if not (client := self._client) or not client.in_channel(chat):
            return False
        holders = (client.channels[chat]["modes"].get(mode) for mode in _OPERATOR_MODES)
        nicks = [nick for held in holders if isinstance(held, list) for nick in held]
        return any(client.is_same_nick(nick, client.nick_of(sender)) for nick in nicks)

    def markup(self, line: Line) -> str:
        """Break every word that is somebody's nick, since clients highlight those."""
        known = self._client.users if self._client else {}
        return _NICK.sub(lambda word: _unmarked(word[0], known), line.text)

    def measure(self, markup: str) -> int:
        return len(markup.encode())


def _unmarked(word: str, nicks: Any) -> str:
    def broken(nick: str) -> str:
        return nick[0] + INVISIBLE + nick[1:] if nick in nicks else nick

    # Clients also find "ann" in "[ann]" and "ann-marie".
    return broken(word) if word in nicks else re.sub(r"\w+", lambda part: broken(part[0]), word)


class _Client(pydle.Client):  # type: ignore[misc]
    """One connection."""

    RECONNECT_ON_ERROR = False
    READ_TIMEOUT = 90
    logger = property(lambda _self: _SILENT, lambda _self, _logger: None)

    def __init__(self, nick: str, inbox: Inbox, channels: list[list[str]]) -> None:
        super().__init__(nick, username="unsnarl", realname=f"unsnarl: say {IrcAdapter.prefix}help")
        self.closed = asyncio.Event()
        self.last_error = "no reason given"
        self._inbox = inbox
        self._wanted = channels
        self._senders: dict[str, str] = {}
        """By nick: the account, or the nick that they came with, so that an opt-out follows a rename."""

    def nick_of(self, sender: str) -> str:
        """The nick that last spoke as the sender."""
        return next((nick for nick, known in reversed(self._senders.items()) if known == sender), sender)

    async def join_all(self) -> None:
        for name, *key in self._wanted:
            if self.registered and not self.in_channel(name):
                await self.join(name, *key)

    async def whois(self, nickname: str) -> None:
        """Never ask. pydle would for each new nick, and hold back that person's first message meanwhile."""

    async def handle_forever(self) -> None:
        try:
            with suppress(OSError, AttributeError):
                await super().handle_forever()
        finally:
            self.closed.set()

    async def on_connect(self) -> None:
        await self.join_all()

    async def on_join(self, channel: str, user: str) -> None:
        if self.is_same_nick(user, self.nickname):
            log.info("joined %s as %s", channel, user)

    async def on_nick_change(self, old: str, new: str) -> None:
        old, new = self.normalize(old), self.normalize(new)
        self._senders[new] = self._senders.pop(old, old)

    async def on_quit(self, user: str, message: str | None = None) -> None:
        self._senders.pop(self.normalize(user), None)

    async def on_part(self, channel: str, user: str, message: str | None = None) -> None:
        # Out of sight, the nick may pass to someone else.
        if sum(user in joined["users"] for joined in self.channels.values()) <= 1:
            await self.on_quit(user)

    async def on_raw_error(self, message: Any) -> None:
        self.last_error = " ".join(message.params)

    async def _cannot_join(self, message: Any) -> None:
        log.warning("cannot join %s", ": ".join(message.params[1:]))

    on_raw_403 = on_raw_405 = on_raw_471 = on_raw_473 = on_raw_474 = on_raw_475 = on_raw_477 = _cannot_join

    async def on_raw_privmsg(self, message: Any) -> None:
        nick, (target, text), tags = self._parse_user(message.source)[0], message.params, message.tags
        if text.startswith("\x01ACTION "):
            text = f"* {nick} {text[8:]}"
        if text.startswith("\x01") or not nick or self.is_same_nick(nick, self.nickname):
            return
        private = self.is_same_nick(target, self.nickname)
        if not (private or self.in_channel(target)):
            return
        key = self.normalize(nick)
        known = self._senders.pop(key, key)
        self._senders[key] = self.normalize(_tag(tags, "account") or known)
        heard = Message(
            group=nick if private else self.normalize(target),
            id=_tag(tags, "msgid") or uuid.uuid4().hex[:16],
            sender=self._senders[key],
            sender_name=nick,
            text=irc_text(text),
            reply_to=_tag(tags, "+reply") or _tag(tags, "+draft/reply"),
            bot="bot" in tags or message.command == "NOTICE",
        )
        try:
            self._inbox.receive(Incoming(heard, private=private))
        except Exception as error:
            log.error("could not store a message: %s", type(error).__name__)

    on_raw_notice = on_raw_privmsg


def _tag(tags: dict[str, Any], name: str) -> str | None:
    value = tags.get(name)
    return value if isinstance(value, str) else None
