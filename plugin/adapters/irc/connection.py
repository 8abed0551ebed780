"""One connection to an IRC server: capabilities, SASL, joining. It mends what pydle gets wrong of these."""

import asyncio
import logging
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pydle
from pydle.features.ircv3.cap import NEGOTIATING

log = logging.getLogger(__name__)

PACE = 2
"""Seconds between lines: the rate that Libera.Chat allows."""
_SASL_CHUNK = 400
_JOIN_BYTES = 400
_MODES_SECONDS = 10
# pydle logs whole lines of chat when it dislikes them.
_SILENT = logging.Logger("pydle", logging.CRITICAL)


class SaslLogin(NamedTuple):
    """The services account to log in to."""

    account: str
    password: str


class IrcConnection(pydle.Client):  # type: ignore[misc]
    """It is not used again once `closed`."""

    RECONNECT_ON_ERROR = False
    READ_TIMEOUT = 90
    logger = property(lambda _self: _SILENT, lambda _self, _logger: None)

    def __init__(
        self, nick: str, realname: str, channels: Sequence[Sequence[str]], login: SaslLogin | None
    ) -> None:
        """Each channel is its name, and perhaps its key."""
        super().__init__(nick, username="unsnarl", realname=realname)
        self.closed = asyncio.Event()
        self.last_error = "no reason given"
        self.login_refused = False
        self.logged_in = False
        self._login = login
        self._wanted = list(channels)
        self._offered: list[str] = []
        self._forwarded_to: set[str] = set()
        self._modes_known: dict[str, asyncio.Event] = {}
        self._queries: asyncio.Queue[tuple[str, ...]] = asyncio.Queue()

    def has(self, capability: str) -> bool:
        return bool(self._capabilities.get(capability))

    def wants(self, channel: str) -> bool:
        return any(self.is_same_channel(name, channel) for name, *_ in self._wanted)

    async def join_all(self) -> None:
        """Ask for the channels that the bot is not in, in as few lines as hold them."""
        if not self.registered or (self._login and not self.logged_in):
            return
        batches: list[list[Sequence[str]]] = []
        # Keys go to the first channels of a list.
        for channel in sorted(self._wanted, key=len, reverse=True):
            if not self.in_channel(channel[0]):
                if not batches or len(str([*batches[-1], channel]).encode()) > _JOIN_BYTES:
                    batches.append([])
                batches[-1].append(channel)
        for batch in batches:
            keys = ",".join(channel[1] for channel in batch if len(channel) > 1)
            await self.rawmsg("JOIN", ",".join(channel[0] for channel in batch), *filter(None, [keys]))

    async def modes(self, channel: str) -> Any:
        """A channel's modes. The server is asked once after each join; pydle follows the changes."""
        if (known := self._modes_known.get(channel)) is None:
            known = self._modes_known[channel] = asyncio.Event()
            with suppress(OSError):
                await super().rawmsg("MODE", channel)
        with suppress(TimeoutError):
            await asyncio.wait_for(known.wait(), _MODES_SECONDS)
        known.set()
        return self.channels[channel]["modes"] if self.in_channel(channel) else {}

    async def on_raw_324(self, message: Any) -> None:
        try:
            await super().on_raw_324(message)
        finally:
            if known := self._modes_known.get(self.normalize(message.params[1])):
                known.set()

    async def rawmsg(self, command: str, *params: str, **more: Any) -> None:
        """Queue the questions that follow each join, which in many channels would be a flood."""
        if command == "MODE" and len(params) == 1:
            # pydle asks for a channel's modes on joining it. `modes` does so when they are needed.
            self._modes_known.pop(self.normalize(params[0]), None)
        elif command in ("WHO", "CHATHISTORY"):
            self._queries.put_nowait((command, *params))
        else:
            await super().rawmsg(command, *params, **more)

    async def whois(self, nickname: str) -> None:
        """Never ask. pydle would for each new nick, and hold back that person's first message meanwhile."""

    async def handle_forever(self) -> None:
        asking = asyncio.create_task(self._send_queries())
        try:
            with suppress(OSError, AttributeError):
                await super().handle_forever()
        finally:
            asking.cancel()
            # The last lines, which may give the reason, are handled in tasks of their own.
            await asyncio.sleep(0)
            self.closed.set()

    async def _send_queries(self) -> None:
        with suppress(OSError, AttributeError):
            while True:
                await super().rawmsg(*await self._queries.get())
                await asyncio.sleep(PACE)

    async def on_connect(self) -> None:
        if self._login and not self.logged_in:
            self.last_error = "the server offers no SASL"
            await self.quit()
            return
        await self.join_all()
        if isinstance(mode := self._isupport.get("BOT"), str):
            await self.rawmsg("MODE", self.nickname, f"+{mode}")

    async def on_raw_cap_ls(self, params: list[str]) -> None:
        """A long list comes in several lines, all but the last marked with `*`."""
        self._offered.append(params[-1])
        if len(params) == 1:
            offered, self._offered = " ".join(self._offered), []
            await super().on_raw_cap_ls([offered])

    async def _wanted_capability(self, value: str | None) -> bool:
        return True

    on_capability_server_time_available = on_capability_batch_available = _wanted_capability
    on_capability_draft_chathistory_available = _wanted_capability

    async def on_capability_sasl_available(self, value: str | None) -> bool:
        return self._login is not None and not self.logged_in

    async def on_capability_sasl_enabled(self) -> Any:
        """PLAIN. pydle's own needs another package, and goes on without the account if logging in fails."""
        await self.rawmsg("AUTHENTICATE", "PLAIN")
        return NEGOTIATING

    async def on_raw_authenticate(self, message: Any) -> None:
        answer = b64encode("\0".join(("", *(self._login or ()))).encode()).decode()
        for start in range(0, len(answer) + 1, _SASL_CHUNK):
            await self.rawmsg("AUTHENTICATE", answer[start : start + _SASL_CHUNK] or "+")

    async def on_raw_903(self, message: Any) -> None:
        self.logged_in = True
        await self._capability_negotiated("sasl")

    async def on_raw_904(self, message: Any) -> None:
        self.login_refused, self.last_error = True, message.params[-1]
        await self.quit()

    on_raw_902 = on_raw_905 = on_raw_904

    async def on_raw_error(self, message: Any) -> None:
        if self.last_error == "no reason given":
            self.last_error = message.params[-1]

    # A wrong password, and a ban.
    on_raw_464 = on_raw_465 = on_raw_error

    async def on_raw_470(self, message: Any) -> None:
        _, channel, other = message.params[:3]
        log.warning("%s sends the bot on to %s; it stays out of both until it reconnects", channel, other)
        self._wanted = [wanted for wanted in self._wanted if not self.is_same_channel(wanted[0], channel)]
        self._forwarded_to.add(self.normalize(other))

    async def on_join(self, channel: str, user: str) -> None:
        if not self.is_same_nick(user, self.nickname):
            return
        if self.wants(channel):
            log.info("joined %s as %s", channel, user)
        elif self.normalize(channel) in self._forwarded_to:
            await self.rawmsg("PART", channel)

    async def _cannot_join(self, message: Any) -> None:
        log.warning("cannot join %s", ": ".join(message.params[1:]))

    on_raw_403 = on_raw_405 = on_raw_471 = on_raw_473 = on_raw_474 = on_raw_475 = on_raw_477 = _cannot_join

    async def _cannot_send(self, message: Any) -> None:
        log.warning("cannot write to %s", ": ".join(message.params[1:]))

    on_raw_404 = on_raw_486 = on_raw_531 = on_raw_716 = _cannot_send
