"""Sending records so that they are known to be stored, in order."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer

from unsnarl.streams.connection import Connection, started
from unsnarl.streams.topics import MAX_STATE_BYTES, Outgoing

_BATCH_BYTES = 900_000
"""Under a broker's default limit of 1 MB."""


class Sender:
    """An idempotent producer that connects on first use, and afresh after a failure."""

    def __init__(self, connection: Connection) -> None:
        self._options = connection.options
        self._producer: AIOKafkaProducer | None = None
        self._open = AsyncExitStack()

    async def send(self, records: Sequence[Outgoing]) -> list[int]:
        """Return the offsets once all in-sync replicas hold the records. Waits for an absent broker."""
        if not records:
            return []
        try:
            producer = self._producer = self._producer or await self._connect()
            receipts = [await producer.send(*record) for record in records]
            return [receipt.offset for receipt in await asyncio.gather(*receipts)]
        except Exception:
            # A batch that was given up leaves a hole in the producer's sequence numbers.
            await self.aclose()
            raise

    async def aclose(self) -> None:
        """Disconnect."""
        self._producer = None
        await self._open.aclose()

    async def _connect(self) -> AIOKafkaProducer:
        producer = AIOKafkaProducer(
            **self._options,
            enable_idempotence=True,
            max_batch_size=_BATCH_BYTES,
            max_request_size=MAX_STATE_BYTES,
        )
        return await self._open.enter_async_context(started(producer))
