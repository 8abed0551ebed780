"""Shares the worker's one thread between annotating, which comes first, and work that can wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import TypeVar

_TURN_SECONDS = 0.004
_SLOW_SECONDS = 0.02
"""A step this long means that messages are queuing, and that the next step is about to follow."""
_GAP_SECONDS = 0.02
_PATIENCE_SECONDS = 0.25
"""Spare work gets a turn this often, however busy the annotator is."""

T = TypeVar("T")


class Turns:
    """A lock with two kinds of holder."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._reserved_until = 0.0

    @asynccontextmanager
    async def step(self) -> AsyncIterator[None]:
        """Keep spare work out of the block, including its waits for Kafka."""
        async with self._lock:
            began = time.monotonic()
            yield
            if (now := time.monotonic()) - began > _SLOW_SECONDS:
                self._reserved_until = now + _GAP_SECONDS

    async def spare(self, work: Iterator[T]) -> AsyncIterator[T]:
        """Advance `work` for a few milliseconds between steps, and rest for as long after each turn."""
        while True:
            async with self._gap():
                began, done = time.monotonic(), []
                for item in work:
                    done.append(item)
                    if time.monotonic() - began > _TURN_SECONDS:
                        break
            if not done:
                return
            await asyncio.sleep(time.monotonic() - began)
            for item in done:
                yield item

    @asynccontextmanager
    async def _gap(self) -> AsyncIterator[None]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            async with self._lock:
                if time.monotonic() >= min(self._reserved_until, deadline):
                    yield
                    return
            await asyncio.sleep(_GAP_SECONDS)
