"""One agent under Faust: it joins its consumer group, takes a step for each fetch, commits, and stops cleanly.

To follow a message, read `_agent` here, then `step` in consumer.py, then `process` in annotate.py.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import aclosing, suppress
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError

from unsnarl.streams import metrics
from unsnarl.streams.consumer import StatefulConsumer
from unsnarl.streams.faust_app import BatchApp
from unsnarl.streams.fetching import Fetched, fetch

_POLL_SECONDS = 0.5
_CHORE_POLL_SECONDS = 0.002
_COMMIT_SECONDS = 1
_READY_SECONDS = 20
"""An agent is not ready once it has gone this long without a fetch, or without a commit."""
_STOP_SECONDS = 12

T = TypeVar("T")


class AgentRunner:
    """Works on the partitions that the consumer group gives it."""

    def __init__(self, consumer: StatefulConsumer[Any]) -> None:
        self._consumer = consumer
        self._app = BatchApp(consumer.connection, consumer.consumer_group, consumer.source, self._fetch)
        self._app.agent(self._app.batches, name=consumer.NAME)(self._agent)
        self._app.on_partitions_revoked.connect(self._hand_over)
        self._assigned: Collection[int] = ()
        self._stepping = asyncio.Lock()
        self._step_done = asyncio.Event()
        self._committed_at = self._fetched_at = -float("inf")
        self._ended: asyncio.Future[BaseException | None] = asyncio.get_running_loop().create_future()
        metrics.ACTIVE_GROUPS.labels(consumer.SOURCE).set_function(lambda: len(consumer.groups))

    def is_ready(self) -> bool:
        """Whether it is in the group, has its partitions loaded and hears from Kafka."""
        loaded = set(self._assigned) == {source.partition for source in self._consumer.positions}
        recent = time.monotonic() - min(self._committed_at, self._fetched_at) < _READY_SECONDS
        return loaded and recent and not self._app.rebalancing and not self._ended.done()

    def stop(self, error: BaseException | None = None) -> None:
        """Make `run` finish the step in hand, then return, or raise the error."""
        if not self._ended.done():
            self._ended.set_result(error)

    async def run(self) -> None:
        """Work until `stop`."""
        tasks = [asyncio.create_task(job) for job in (self._app.serve(), self._keep_committing())]
        for task in tasks:
            task.add_done_callback(
                lambda task: self.stop(RuntimeError("cancelled") if task.cancelled() else task.exception())
            )
        async with aclosing(self._consumer):
            error = await self._ended
            await self._hand_over()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if error:
            raise error

    async def _agent(self, batches: faust.StreamT[Fetched]) -> None:
        async for fetched in batches:
            await self._alone(self._consumer.step, fetched)
            self._step_done.set()

    async def _fetch(self, assigned: Collection[int]) -> Fetched:
        """Fetch once the previous step is through, so that a backlog stays in Kafka."""
        consumer = self._consumer
        # Faust drops a batch that a rebalance overtakes, and then no step comes.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._step_done.wait()
        self._assigned = assigned
        await self._alone(consumer.own, assigned)
        self._step_done.clear()
        if rest := consumer.rest_seconds:
            consumer.rest_seconds = 0
            await asyncio.sleep(rest)
        self._fetched_at = time.monotonic()
        seconds = _CHORE_POLL_SECONDS if consumer.has_chores and assigned else _POLL_SECONDS
        return await self._app.ask(fetch, consumer.positions, seconds, consumer.PACE)

    async def _alone(self, work: Callable[[T], Awaitable[None]], argument: T) -> None:
        """Run to its end even if Faust cancels the caller, since the work's thread would go on regardless."""
        await asyncio.shield(self._guarded(work, argument))

    async def _guarded(self, work: Callable[[T], Awaitable[None]], argument: T) -> None:
        """An error ends the worker: Faust would restart the agent with state ahead of the journal."""
        try:
            async with self._stepping, self._consumer.recovering():
                if not self._ended.done():
                    await work(argument)
        except Exception as error:
            self.stop(error)

    async def _keep_committing(self) -> None:
        while True:
            await asyncio.sleep(_COMMIT_SECONDS)
            if not self._app.rebalancing:
                await self._commit()
                await self._measure_lag()

    async def _measure_lag(self) -> None:
        with suppress(KafkaError):
            ends = await self._app.ask(AIOKafkaConsumer.end_offsets, list(self._consumer.positions))
            lags = (max(0, ends.get(source, 0) - at) for source, at in self._consumer.positions.items())
            metrics.LAG.labels(self._consumer.SOURCE).set(sum(lags))

    async def _hand_over(self, *_signal: Any, **_details: Any) -> None:
        """Finish the step in hand and commit it, so that the next owner sends nothing twice."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS), self._stepping:
                await self._commit()

    async def _commit(self) -> None:
        """The journal has the position but for the last step, so a failed commit costs only redeliveries."""
        with suppress(KafkaError):
            if positions := self._consumer.positions:
                await self._app.ask(AIOKafkaConsumer.commit, positions)
            else:
                await self._app.ask(AIOKafkaConsumer.topics)  # Standing by: just see that Kafka answers.
            self._committed_at = time.monotonic()
