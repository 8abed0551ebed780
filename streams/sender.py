"""Sending records so that they are known to be stored, in order."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer

from unsnarl.streams.connection import Connection, started
from unsnarl.streams.topics import MAX_BATCH_BYTES, Outgoing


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
        queues: dict[tuple[str, int], list[Outgoing]] = {}
        for record in records:
            queues.setdefault((record.topic, record.partition), []).append(record)
        try:
            producer = self._producer = self._producer or await self._connect()
            sent = await asyncio.gather(*(_send_in_order(producer, queue) for queue in queues.values()))
        except Exception:
            # A batch that was given up leaves a hole in the producer's sequence numbers.
            await self.aclose()
            raise
        offsets = dict(zip(queues, map(iter, sent), strict=True))
        return [next(offsets[record.topic, record.partition]) for record in records]

    async def aclose(self) -> None:
        """Disconnect."""
        self._producer = None
        await self._open.aclose()

    async def _connect(self) -> AIOKafkaProducer:
        producer = AIOKafkaProducer(**self._options, enable_idempotence=True, max_batch_size=MAX_BATCH_BYTES)
        return await self._open.enter_async_context(started(producer))


async def _send_in_order(producer: AIOKafkaProducer, records: Sequence[Outgoing]) -> list[int]:
    """Records of one partition. Whole batches cost a fraction of what a future for each record does."""
    topic, partition = records[0].topic, records[0].partition
    now = int(time.time() * 1000)
    offsets: list[int] = []
    while len(offsets) < len(records):
        batch = producer.create_batch()
        for _, value, key, _, timestamp, headers in records[len(offsets) :]:
            timestamp = now if timestamp is None else timestamp
            if batch.append(timestamp=timestamp, key=key, value=value, headers=headers or []) is None:
                break
        batch.close()
        first = (await (await producer.send_batch(batch, topic, partition=partition))).offset
        offsets += range(first, first + batch.record_count())
    return offsets
