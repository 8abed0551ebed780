"""Reading Kafka by offset from the thread that does the work, while the event loop does the I/O."""

import asyncio
from bisect import bisect_left
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack
from operator import attrgetter
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from unsnarl.streams.connection import BrokerError, Connection, is_passing, started
from unsnarl.streams.journal_reading import ReloadError

_FETCH_BYTES = 256 * 1024
_PATIENCE_SECONDS = 30
_offset = attrgetter("offset")

T = TypeVar("T")


class OffsetReader:
    """A consumer that connects on first use, and fetches only what it is asked for."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._consumer: AIOKafkaConsumer | None = None
        self._open = AsyncExitStack()
        self._fetched: list[ConsumerRecord] = []
        """The latest fetch, which often holds the next record that is asked for."""

    def end(self, partition: TopicPartition) -> int:
        return self._wait(self.ends([partition]))[partition]

    def records(self, partition: TopicPartition, start: int, end: int) -> Iterator[ConsumerRecord]:
        while start < end:
            held = self._fetched
            if not (held and _holds(held, partition, start)):
                self._fetched = held = self._wait(self._fetch(partition, start, end))
            if not held:
                return
            yield from held[bisect_left(held, start, key=_offset) : bisect_left(held, end, key=_offset)]
            start = held[-1].offset + 1

    async def ends(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(await (await self._connected()).end_offsets(partitions))

    async def aclose(self) -> None:
        """Disconnect."""
        self._consumer, self._fetched = None, []
        await self._open.aclose()

    def _wait(self, call: Coroutine[Any, Any, T]) -> T:
        """Kafka's errors become ours, so that they are not taken for a model's failure on some input."""
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result(_PATIENCE_SECONDS)
        except TimeoutError:
            future.cancel()
            raise ReloadError("Kafka does not answer") from None
        except KafkaError as error:
            raise (ReloadError if is_passing(error) else BrokerError)(f"Kafka failed ({error})") from None

    async def _fetch(self, partition: TopicPartition, start: int, end: int) -> list[ConsumerRecord]:
        consumer = await self._connected()
        if consumer.assignment() != {partition}:
            consumer.assign([partition])
        consumer.seek(partition, start)
        consumer.resume(partition)
        try:
            while not (fetched := await consumer.getmany(timeout_ms=100)):
                if await consumer.position(partition) >= end:
                    return []
            return list(fetched[partition])
        finally:
            consumer.pause(partition)

    async def _connected(self) -> AIOKafkaConsumer:
        if self._consumer is None:
            consumer = self._connection.consumer(
                isolation_level="read_uncommitted", max_partition_fetch_bytes=_FETCH_BYTES
            )
            self._consumer = await self._open.enter_async_context(started(consumer))
        return self._consumer


class KafkaLog:
    """A `PartitionLog` on Kafka."""

    def __init__(self, reader: OffsetReader, topic: str, partition: int) -> None:
        self.topic = topic
        self.partition = partition
        self._reader = reader

    def end(self) -> int:
        return self._reader.end(TopicPartition(self.topic, self.partition))

    def records(self, start: int, end: int) -> Iterator[ConsumerRecord]:
        return self._reader.records(TopicPartition(self.topic, self.partition), start, end)


def _holds(records: list[ConsumerRecord], partition: TopicPartition, offset: int) -> bool:
    first, last = records[0], records[-1]
    return bool((first.topic, first.partition) == partition and first.offset <= offset <= last.offset)
