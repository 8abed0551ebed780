"""Faust, set up to pass each fetch to the agent as one event, and to leave the offsets to the journal.

Faust is slow for each event of a stream, it commits offsets whose output was never stored, and it
drops fetched records around a rebalance. Here one event holds hundreds of records, acks are off, and each
fetch starts where the agent has got to. Faust keeps the group membership, in a thread of its own, and runs
the agent. This is the only file that relies on its internals, which is why its version is pinned.
"""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar, cast

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import IllegalStateError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from unsnarl.streams.connection import Connection, close
from unsnarl.streams.fetching import Fetched

_METADATA_MS = 10_000
"""How soon partitions that are added to the topic are found."""
_LEAVE_SECONDS = 5
_FAUST_LOG = logging.getLogger("faust")
"""A subclass would otherwise tell of each start and stop under our name."""

T = TypeVar("T")


class BatchApp(faust.App):
    """Its topic `batches` gives what `fetch` returns, which is called again and again with the assigned partitions."""

    logger = _FAUST_LOG

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka_producer = False

    def __init__(
        self,
        connection: Connection,
        consumer_group: str,
        source: str,
        fetch: Callable[[Collection[int]], Awaitable[Fetched]],
    ) -> None:
        super().__init__(
            consumer_group,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            web_enabled=False,
        )
        self.connection = connection
        self.fetch = fetch
        self.transport.Consumer = _Consumer  # type: ignore[misc]
        self.batches = self.topic(source, acks=False, value_serializer="raw")

    async def on_first_start(self) -> None:
        """There are no tables, so no data folder is made."""

    async def serve(self) -> None:
        """Run until cancelled, then leave the group. Raises what crashes Faust."""
        try:
            await self.start()
            await self.wait_for_stopped()
            if self.crash_reason:
                raise self.crash_reason
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stop(), _LEAVE_SECONDS)

    async def ask(self, call: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Call with the group's aiokafka consumer as first argument, in the thread that it belongs to."""
        if not self.consumer_generation_id:
            raise IllegalStateError("the group has not been joined yet")
        thread = cast(_Consumer, self.consumer)._thread
        return cast(T, await thread.call_thread(call, thread._ensure_consumer(), *arguments))


class _Thread(driver.AIOKafkaConsumerThread):
    logger = _FAUST_LOG

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> AIOKafkaConsumer:
        app = cast(BatchApp, self.app)
        strategy = [RoundRobinPartitionAssignor]
        return app.connection.consumer(
            group_id=app.conf.id, partition_assignment_strategy=strategy, metadata_max_age_ms=_METADATA_MS
        )

    async def on_thread_stop(self) -> None:
        await self.method_queue.stop()
        if self._consumer:
            await close(self._consumer)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check for stalls goes by its own acks."""


class _Consumer(driver.Consumer):
    logger = _FAUST_LOG

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, ConsumerMessage]]:
        app = cast(BatchApp, self.app)
        await self.can_resume_flow.wait()
        batch = await app.fetch([tp.partition for tp in self.assignment()])
        if self.flow_active and (tp := min(self.assignment(), default=None)):
            # Faust drops an event whose offset is below the one before, so all have the same.
            message = ConsumerMessage(*tp, sys.maxsize, 0, 0, None, None, cast(bytes, batch), None, 0, 0, tp)
            message.generation_id = app.consumer_generation_id
            yield tp, message
