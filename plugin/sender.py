"""Sends answers in order, at the platform's pace, repeating only what is safe to repeat."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable
from weakref import WeakValueDictionary

from unsnarl.plugin.adapters.base import Adapter, Address, Line
from unsnarl.plugin.adapters.errors import TryAgainError, UnconfirmedError
from unsnarl.plugin.layout import Response, split
from unsnarl.plugin.limits import Backoff, TokenBucket

log = logging.getLogger(__name__)

PATIENCE = 300
"""Seconds after which a message that cannot be sent is given up."""

Progress = Callable[[int], None]


class RateLimitedSender:
    """The one way out to a platform."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._bucket = TokenBucket(adapter.limits.burst, adapter.limits.interval)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def say(
        self, to: Address, answer: Response, key: str, *, skip: int = 0, progress: Progress = lambda _: None
    ) -> None:
        """Send an answer but for its first `skip` messages, or raise a `PlatformError`.

        `progress` is told how many of them must never be sent again, should the process die now.
        """
        recipient = to.person or to.chat
        async with self._turns.setdefault(recipient, asyncio.Lock()):
            for index, lines in list(enumerate(split(answer, self._adapter)))[skip:]:
                token = hashlib.blake2s(f"{to} {key} {index}".encode(), digest_size=12).hexdigest()
                await self._send(to, lines, token, index, progress)

    async def _send(self, to: Address, lines: list[Line], key: str, index: int, progress: Progress) -> None:
        limits = self._adapter.limits
        lane = (to.person or to.chat) if limits.per_chat else None
        deadline = time.monotonic() + PATIENCE
        backoff = Backoff(longest=10)
        while True:
            while wait := self._bucket.wait(lane, time.monotonic()):
                await asyncio.sleep(wait)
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
