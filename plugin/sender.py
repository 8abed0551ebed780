"""Sends answers in order, at the platform's pace, repeating only what is safe to repeat."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from unsnarl.errors import UnsnarlError
from unsnarl.plugin.adapters.base import Adapter, Address, Line
from unsnarl.plugin.adapters.errors import TryAgainError, UnconfirmedError
from unsnarl.plugin.layout import Response, split
from unsnarl.plugin.limits import Backoff, TokenBucket

log = logging.getLogger(__name__)

PATIENCE = 300
"""Seconds after which a message that cannot be sent is given up."""

Progress = Callable[[int], None]


class WithdrawnError(UnsnarlError):
    """What an answer quotes was removed or edited while the answer waited."""

    def __init__(self, sent: int) -> None:
        super().__init__("an answer was withdrawn")
        self.sent = sent
        """How many of its messages are out."""


class RateLimitedSender:
    """The one way out to a platform. Where chats share a limit, their messages take turns."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._bucket = TokenBucket(adapter.limits.burst, adapter.limits.interval)
        self._recipients: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._lanes: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    async def say(
        self,
        to: Address,
        response: Response,
        key: str,
        *,
        is_current: Callable[[], bool] = lambda: True,
        skip: int = 0,
        progress: Progress = lambda _: None,
    ) -> None:
        """Send an answer but for its first `skip` messages, or raise a `PlatformError`.

        `is_current` is asked just before each message, and its no raises `WithdrawnError`.
        `progress` is told how many messages must never be sent again, should the process die now.
        """
        async with self._recipients.setdefault(to.person or to.chat, asyncio.Lock()):
            for index, lines in list(enumerate(split(response, self._adapter)))[skip:]:
                identity = f"{to.chat} {to.person} {key} {index}"
                token = hashlib.blake2s(identity.encode(), digest_size=12).hexdigest()
                address = replace(to, reply_to=None) if index else to
                await self._send(address, lines, token, index, progress, is_current)

    async def _send(
        self,
        to: Address,
        lines: list[Line],
        key: str,
        index: int,
        progress: Progress,
        is_current: Callable[[], bool],
    ) -> None:
        limits = self._adapter.limits
        lane = (to.person or to.chat) if limits.per_chat else None
        deadline = time.monotonic() + PATIENCE
        backoff = Backoff(longest=10)
        while True:
            async with self._lanes.setdefault(lane, asyncio.Lock()):
                while (current := is_current()) and (wait := self._bucket.wait(lane, time.monotonic())):
                    await asyncio.sleep(wait)
                if not current:
                    raise WithdrawnError(index)
                self._bucket.spend(lane, time.monotonic())
            if not limits.idempotent:
                progress(index + 1)
            try:
                await self._adapter.send(to, lines, key)
            except TryAgainError as error:
                progress(index)
                if time.monotonic() > deadline:
                    raise
                await backoff.pause(error.after)
                continue
            except UnconfirmedError as error:
                log.warning("a message may not have arrived: %s", error)
            progress(index + 1)
            return
