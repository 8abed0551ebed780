"""Publish messages and follow the results. It loads neither the models nor Faust."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack
from typing import Self

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from unsnarl.schema import Event, Message, to_json
from unsnarl.streams.admin import ensure_topics
from unsnarl.streams.connection import BrokerError, Connection, started
from unsnarl.streams.sender import Sender
from unsnarl.streams.topics import ANNOTATED, MESSAGES, Outgoing, partition_of

__all__ = ["BrokerError", "Connection", "Publisher", "Subscriber"]

decode_event = msgspec.json.Decoder(Event).decode

log = logging.getLogger(__name__)


class Publisher:
    """Sends messages to the worker, inside `async with`. Failures are `BrokerError`s."""

    def __init__(self, connection: Connection, *, timeout: float | None = 60) -> None:
        """`timeout` is how many seconds a call waits for a broker that has gone away."""
        self._connection = connection
        self._timeout = timeout

    async def __aenter__(self) -> Self:
        self._partitions = (await ensure_topics(self._connection, [MESSAGES]))[MESSAGES]
        self._sender = Sender(self._connection)
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self._sender.aclose()

    async def publish(self, messages: Iterable[Message]) -> None:
        """Return once Kafka has them all. After an error some may have arrived; sending again is safe."""
        topic = self._connection.topic(MESSAGES)
        records = []
        for message in messages:
            key = message.group.encode()
            records.append(Outgoing(topic, to_json(message), key, partition_of(key, self._partitions)))
        with self._connection.explaining():
            await asyncio.wait_for(self._sender.send(records), self._timeout)


class Subscriber:
    """Follows one of our topics, inside `async with`. Failures are `BrokerError`s.

    It reads every partition, from a position that is fixed on entry. With a `name` it resumes where `commit`
    was last called under that name. A broker that goes away after entry only makes it wait.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str = ANNOTATED,
        *,
        name: str | None = None,
        from_start: bool = False,
    ) -> None:
        self._connection = connection
        self._topic = topic
        self._name = name
        self._from_start = from_start
        self._positions: dict[TopicPartition, int] = {}

    async def __aenter__(self) -> Self:
        count = (await ensure_topics(self._connection, [self._topic]))[self._topic]
        partitions = [TopicPartition(self._connection.topic(self._topic), number) for number in range(count)]
        self._consumer = consumer = self._connection.consumer(group_id=self._name)
        async with AsyncExitStack() as stack:
            stack.enter_context(self._connection.explaining())
            await stack.enter_async_context(started(consumer))
            consumer.assign(partitions)
            edges = await (consumer.beginning_offsets if self._from_start else consumer.end_offsets)(
                partitions
            )
            for partition, edge in edges.items():
                committed = await consumer.committed(partition) if self._name else None
                self._positions[partition] = edge if committed is None else committed
                consumer.seek(partition, self._positions[partition])
            await self.commit()
            self._open = stack.pop_all()
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self._open.aclose()

    async def __aiter__(self) -> AsyncIterator[Event]:
        """The annotated events, for ever. A redelivered one has the same `event_id`."""
        while True:
            for event in await self.events():
                yield event

    async def events(self, timeout: float = 1) -> list[Event]:
        """The next annotated events; none if `timeout` seconds pass first. Other records are passed over."""
        events = []
        for record in await self.records(timeout):
            try:
                events.append(decode_event(record.value or b""))
            except (msgspec.DecodeError, UnicodeDecodeError):
                log.warning(
                    "%s, partition %d, offset %d: not an event", record.topic, record.partition, record.offset
                )
        return events

    async def records(self, timeout: float = 1) -> list[ConsumerRecord]:
        """The next records of any topic, as Kafka holds them."""
        with self._connection.explaining():
            fetched = await self._consumer.getmany(timeout_ms=timeout * 1000, max_records=1000)
        self._positions.update((partition, records[-1].offset + 1) for partition, records in fetched.items())
        return [record for records in fetched.values() for record in records]

    async def commit(self, timeout: float = 30) -> None:
        """Record under the subscriber's name that all it has been given is dealt with."""
        if self._name:
            with self._connection.explaining():
                await asyncio.wait_for(self._consumer.commit(dict(self._positions)), timeout)

    async def lag(self, timeout: float = 30) -> int:
        """How many records the topic holds beyond those given out."""
        with self._connection.explaining():
            ends = await asyncio.wait_for(self._consumer.end_offsets(list(self._positions)), timeout)
        return sum(max(0, end - self._positions[partition]) for partition, end in ends.items())
