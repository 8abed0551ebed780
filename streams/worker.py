"""The Faust worker: it joins the consumer group, hands each batch to the annotator, and stops cleanly.

To follow a message, read `_agent` here, then `step` in annotator.py, then journal.py.
"""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import aclosing, suppress
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError

from unsnarl.engine import Engine
from unsnarl.settings import Settings
from unsnarl.streams import metrics
from unsnarl.streams.annotator import Annotator
from unsnarl.streams.connection import Connection
from unsnarl.streams.describer import Describer
from unsnarl.streams.endpoints import serving
from unsnarl.streams.faust_app import BatchApp
from unsnarl.streams.fetching import Batch, Positions
from unsnarl.streams.intake import Intake
from unsnarl.streams.topics import CONFIGS, ensure_topics
from unsnarl.streams.turns import Turns
from unsnarl.threads import Narrator

_COMMIT_SECONDS = 1
_READY_SECONDS = 20
"""A worker is not ready once it has gone this long without a fetch, or without a commit."""
_STOP_SECONDS = 12

T = TypeVar("T")

log = logging.getLogger(__name__)


class Worker:
    """Annotates and describes the partitions that the consumer group gives it."""

    def __init__(
        self, connection: Connection, n_partitions: int, settings: Settings, idle_seconds: float
    ) -> None:
        engine = Engine(settings, probe=metrics.Probe())
        self._turns = Turns()
        intake = Intake(connection, n_partitions, settings.tz)
        self._annotator = Annotator(connection, idle_seconds, engine, intake)
        self._describer = Describer(connection, idle_seconds, Narrator(engine.library), self._turns)
        self._annotator.check_models()
        self._describer.check_models()
        self._app = BatchApp(connection, self._annotator.consumer_group, self._ready_for)
        self._app.agent(self._app.batches, name="annotate")(self._agent)
        self._app.on_partitions_revoked.connect(self._hand_over)
        self._assigned: Collection[int] = ()
        self._step_done = asyncio.Event()
        self._committed_at = self._fetched_at = -float("inf")
        self._ended: asyncio.Future[BaseException | None] = asyncio.get_running_loop().create_future()
        journals = self._annotator.journals
        metrics.GROUPS.set_function(lambda: sum(len(journal.groups) for journal in journals.values()))
        metrics.PARTITIONS.set_function(lambda: len(journals))
        metrics.READY.set_function(self.is_ready)

    def is_ready(self) -> bool:
        """Whether it is in the group, has its partitions loaded and hears from Kafka."""
        loaded = set(self._assigned) == set(self._annotator.journals)
        recent = time.monotonic() - min(self._committed_at, self._fetched_at) < _READY_SECONDS
        return loaded and recent and not self._app.rebalancing and not self._ended.done()

    def stop(self, error: BaseException | None = None) -> None:
        """Make `run` finish the step in hand, then return, or raise the error."""
        if not self._ended.done():
            self._ended.set_result(error)

    async def run(self) -> None:
        """Work until `stop`."""
        jobs = (self._app.serve(), self._describer.run(lambda: self._assigned), self._keep_committing())
        tasks = [asyncio.create_task(job) for job in jobs]
        for task in tasks:
            task.add_done_callback(
                lambda task: self.stop(RuntimeError("cancelled") if task.cancelled() else task.exception())
            )
        async with aclosing(self._annotator.sender), aclosing(self._describer.sender):
            error = await self._ended
            await self._hand_over()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if error:
            raise error

    async def _agent(self, batches: faust.StreamT[Batch]) -> None:
        async for batch in batches:
            await self._in_turn(self._annotator.step, batch)
            self._step_done.set()

    async def _ready_for(self, assigned: Collection[int]) -> Positions:
        """Where to fetch from, once the previous batch is through. So a backlog stays in Kafka."""
        # Faust drops a batch that a rebalance overtakes, and then no step comes.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._step_done.wait()
        self._step_done.clear()
        self._assigned = assigned
        await self._in_turn(self._annotator.own, assigned)
        self._fetched_at = time.monotonic()
        return self._annotator.positions

    async def _in_turn(self, work: Callable[[T], Awaitable[None]], argument: T) -> None:
        """An error ends the worker: Faust would restart the agent with state ahead of the journal."""
        try:
            async with self._turns.step(), self._annotator.recovering():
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
            partitions = [*self._annotator.positions, *self._describer.positions]
            ends = await self._app.ask(AIOKafkaConsumer.end_offsets, partitions)
            self._annotator.report_lag(ends)
            self._describer.report_lag(ends)

    async def _hand_over(self, *_signal: Any, **_details: Any) -> None:
        """Finish the step in hand and commit it, so that the next owner sends nothing twice."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS), self._turns.step():
                await self._commit()

    async def _commit(self) -> None:
        """The journal has the position but for the last step, so a failed commit costs only redeliveries."""
        with suppress(KafkaError):
            if positions := self._annotator.positions:
                await self._app.ask(AIOKafkaConsumer.commit, positions)
            else:
                await self._app.ask(AIOKafkaConsumer.topics)  # Standing by: just see that Kafka answers.
            self._committed_at = time.monotonic()


def run_worker(
    connection: Connection,
    settings: Settings,
    partitions: int | None,
    metrics_address: tuple[str, int | None],
    idle_seconds: float,
) -> None:
    """Create the missing topics, and work until SIGTERM or SIGINT."""

    async def main() -> None:
        n_partitions = await ensure_topics(connection, CONFIGS, partitions)
        worker = Worker(connection, n_partitions, settings, idle_seconds)
        # The models and libraries stay for good, and a collection that walks them stalls a step.
        gc.freeze()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, worker.stop)
        async with serving(*metrics_address, worker.is_ready):
            await worker.run()
        log.info("stopped")

    with connection.explaining():
        asyncio.run(main())
