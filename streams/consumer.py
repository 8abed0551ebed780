"""What both agents do: hold a journal for each partition that they own, and work in steps.

The delivery promise rests on the order in `step`.
"""

import asyncio
import logging
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, Generic, TypeVar

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from unsnarl.errors import ModelError, StateError
from unsnarl.streams import metrics
from unsnarl.streams.active_groups import ActiveGroups, GroupCodec
from unsnarl.streams.connection import Connection, is_passing, started
from unsnarl.streams.fetching import Fetched, Pace, Positions
from unsnarl.streams.journal import Journal, LostEntryError
from unsnarl.streams.journal_reading import ReloadError
from unsnarl.streams.kafka_log import KafkaLog, OffsetReader
from unsnarl.streams.local_store import LocalStore
from unsnarl.streams.sender import Sender
from unsnarl.streams.topics import Layout, Outgoing

CANARY = "Does the printer on the second floor work? 二楼的打印机能用吗？"

_CHORE_SECONDS = 0.002
_CHORE_SECONDS_PER_RECORD = 50e-6
"""With the above, the CPU time that a step may spend on snapshots."""

S = TypeVar("S")
T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class StateLimits:
    """How long and how much an agent keeps."""

    idle_seconds: float
    """A group or a thread that is silent for this long loses its texts."""
    memory_bytes: int
    """For the state of active groups."""


class StatefulConsumer(ABC, Generic[S]):
    """Reads the topic `SOURCE`, and keeps each group's state, an `S`, in the topic `STATE`.

    Methods that are not coroutines run in a thread of their own, one at a time, and may wait there for Kafka.
    """

    NAME: ClassVar[str]
    SOURCE: ClassVar[str]
    STATE: ClassVar[str]
    GROUP_SUFFIX: ClassVar[str]
    PACE: ClassVar[Pace]

    def __init__(
        self, connection: Connection, layout: Layout, limits: StateLimits, codec: GroupCodec[S]
    ) -> None:
        self.connection = connection
        self.source = connection.topic(self.SOURCE)
        self.consumer_group = connection.prefix + self.GROUP_SUFFIX
        self.sender = Sender(connection)
        self.reader = OffsetReader(connection)
        self.journals: dict[int, Journal] = {}
        self.groups = ActiveGroups(codec, limits.memory_bytes, limits.idle_seconds)
        self.has_chores = False
        self.rest_seconds = 0.0
        """How long to let records gather before the next step."""
        self._n_homes = layout.n_homes
        self._stateless: dict[int, int] = {}
        """The position in each owned partition that has no journal."""
        self._lost: set[str] = set()
        self._thread = ThreadPoolExecutor(1, self.NAME)

    @abstractmethod
    def process(self, records: Sequence[ConsumerRecord]) -> list[Outgoing]:
        """Advance the groups, append to their journals, and return what to publish."""

    @abstractmethod
    def redo(self, journal: Journal) -> list[Outgoing]:
        """What follows from `journal.unpublished()`."""

    @abstractmethod
    def check_models(self) -> None:
        """Run the models on `CANARY`, which also loads whatever they load on first use."""

    async def before_journal(self) -> None:
        """Send what the journal will not hold."""

    def published(self, records: Sequence[Outgoing], offsets: Sequence[int]) -> None:
        """Told, on the event loop, where a step's records have landed."""

    async def step(self, fetched: Fetched) -> None:
        """Process, journal, publish, advance. A crash at any point loses nothing and contradicts nothing."""
        # 1. Process. Nothing has left the process, so a successor may answer differently.
        outgoing = await self.in_thread(lambda: self.work(fetched))
        await self.before_journal()
        # 2. Journal. From here on the answers are fixed: a successor sends these very bytes.
        await self._save()
        # 3. Publish, but not for a partition that another worker has written to meanwhile.
        await self._publish(outgoing)
        # 4. Advance. Only now may the offsets be committed, and the lines give way to a snapshot.
        for number, position in fetched.positions.items():
            if journal := self.journals.get(number):
                journal.position = max(journal.position, position)
            elif number in self._stateless:
                self._stateless[number] = max(self._stateless[number], position)

    @property
    def positions(self) -> dict[TopicPartition, int]:
        """Where to read on from. All before is journalled and published."""
        positions = self._stateless | {each.partition: each.position for each in list(self.journals.values())}
        return {TopicPartition(self.source, number): position for number, position in positions.items()}

    async def own(self, partitions: Collection[int]) -> None:
        """Hold the state of just these partitions.

        One that was kept through a rebalance may be out of date; its next write finds that out.
        """
        held = self.journals.keys() | self._stateless.keys()
        self._release(held - set(partitions))
        if not (missing := sorted(set(partitions) - held)):
            return
        began = time.monotonic()
        async with started(self.connection.consumer(group_id=self.consumer_group)) as consumer:
            sources = [TopicPartition(self.source, number) for number in missing]
            committed = [await consumer.committed(source) or 0 for source in sources]
            for number, position in zip(missing, committed, strict=True):
                await self._take(number, position)
            self._check_input(await consumer.beginning_offsets(sources), await consumer.end_offsets(sources))
        seconds = time.monotonic() - began
        n_groups = sum(self.journals[number].index.n_live for number in missing if number in self.journals)
        metrics.RECOVERY_SECONDS.labels(self.SOURCE).set(seconds)
        log.info("reading %s %s; %d groups loaded in %.1f s", self.source, missing, n_groups, seconds)

    def blame(self, what: str, error: Exception) -> None:
        """Put a failure down to one input, if the models work on another. If not, this raises.

        It logs where they failed, but not the error's own words, which may quote the chat.
        """
        try:
            self.check_models()
        except Exception as again:
            raise ModelError(f"the models fail on any input: {type(again).__name__}: {again}") from None
        metrics.MODEL_FAILURES.inc()
        frames = "".join(traceback.format_tb(error.__traceback__)[-3:]).rstrip()
        log.error("the models failed with %s on %s\n%s", type(error).__name__, what, frames)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Keep the event loop free for Kafka and /healthz meanwhile."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    @asynccontextmanager
    async def recovering(self) -> AsyncIterator[None]:
        """After a passing failure inside the block, let the journals be loaded afresh."""
        try:
            yield
        except (KafkaError, ReloadError) as error:
            if isinstance(error, KafkaError) and not is_passing(error):
                raise
            if isinstance(error, LostEntryError):
                self._lost.add(error.group)
            log.warning("%s; loading the state again", error)
            self._release(set(self.journals))
            await self.reader.aclose()
            await asyncio.sleep(1)

    async def aclose(self) -> None:
        """Disconnect."""
        await self.sender.aclose()
        await self.reader.aclose()

    def work(self, fetched: Fetched) -> list[Outgoing]:
        """The part of a step that sends nothing: some chores, and then the records."""
        records = list(self._unread(fetched))
        deadline = time.thread_time() + _CHORE_SECONDS + _CHORE_SECONDS_PER_RECORD * len(records)
        chores = self.groups.chores(list(self.journals.values()), fetched)
        self.has_chores = any(time.thread_time() > deadline for _ in chores)
        self.groups.shrink()
        for journal in self.journals.values():
            journal.maintain()
        return self.process(records)

    def _unread(self, fetched: Fetched) -> Iterator[ConsumerRecord]:
        """The records that lie ahead, in partitions that are still held."""
        for (_, number), position in self.positions.items():
            if number in self.journals and number in fetched.positions:
                self.journals[number].until = fetched.positions[number]
            yield from (record for record in fetched.records.get(number, ()) if record.offset >= position)

    async def _save(self) -> None:
        """Write what the journals have queued. One that met another writer is gone afterwards."""
        queues = {number: journal.outgoing() for number, journal in self.journals.items()}
        offsets = iter(await self.sender.send([record for queue in queues.values() for record in queue]))
        for number, queue in queues.items():
            if not self.journals[number].confirm(list(islice(offsets, len(queue)))):
                log.warning("another worker wrote to %s [%d]", self.connection.topic(self.STATE), number)
                metrics.FENCED.inc()
                self._release([number])

    async def _publish(self, outgoing: Sequence[Outgoing]) -> None:
        records = [record for record in outgoing if record.partition in self.journals]
        self.published(records, await self.sender.send(records))

    async def _take(self, number: int, committed: int) -> None:
        if number >= self._n_homes:
            self._stateless[number] = committed
            return
        state = KafkaLog(self.reader, self.connection.topic(self.STATE), number)
        journal = await self.in_thread(lambda: Journal(state, self._n_homes, LocalStore()))
        journal.position = max(journal.position, committed)
        self.journals[number] = journal
        for group in [group for group in self._lost if journal.index[group].last >= 0]:
            log.error("%s [%d] has lost entries of a group, which starts afresh", state.topic, number)
            journal.snapshot(group, dict.fromkeys(journal.index[group].pages, b""))
            self._lost.remove(group)
        await self._publish(await self.in_thread(lambda: self.redo(journal)))

    def _check_input(self, starts: Positions, ends: Positions) -> None:
        positions = self.positions
        for source, start in starts.items():
            if positions[source] > ends[source]:
                raise StateError(f"{source.topic} is shorter than what has been read of it; use a new prefix")
            if 0 < positions[source] < start:
                log.warning("%d records of %s [%d] expired unread", start - positions[source], *source)

    def _release(self, partitions: Collection[int]) -> None:
        for number in partitions:
            self._stateless.pop(number, None)
            if journal := self.journals.pop(number, None):
                self.groups.drop_partition(journal)
                journal.close()
