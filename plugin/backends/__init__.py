"""The two ways from the store's outbox to an engine and back: in this process, or through Kafka."""

import asyncio
from abc import ABC, abstractmethod

from unsnarl.plugin.store.outbox import Outbox, OutboxBatch


class Backend(ABC):
    """Gets every record in the outbox annotated, in order."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._arrived = asyncio.Event()

    def wake(self) -> None:
        """Say that the outbox has something new."""
        self._arrived.set()

    @abstractmethod
    async def run(self) -> None:
        """Work until cancelled."""

    async def _next_batch(self) -> OutboxBatch:
        while not (batch := self._outbox.next_batch()):
            self._arrived.clear()
            await self._arrived.wait()
        return batch
