"""What annotating and describing have in common: a journal for each partition owned, loaded and saved."""

import asyncio
import logging
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import asynccontextmanager
from itertools import islice, takewhile

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError, OutOfOrderSequenceNumber, UnknownProducerId

from unsnarl.errors import ModelError, StateError
from unsnarl.streams import metrics
from unsnarl.streams.connection import Connection, started
from unsnarl.streams.fetching import Batch, Positions
from unsnarl.streams.journal import Journal
from unsnarl.streams.sender import Sender

CANARY = "Does the printer on the second floor work? 二楼的打印机能用吗？"

_PASSING = (KafkaTimeoutError, OutOfOrderSequenceNumber, UnknownProducerId)
"""Errors that a new producer gets past, though Kafka does not call them retriable."""

log = logging.getLogger(__name__)


class Stage(ABC):
    """Reads the topic `SOURCE`, and keeps its groups' state in the topic `STATE`."""

    SOURCE: str
    STATE: str
    GROUP_SUFFIX: str

    def __init__(self, connection: Connection, idle_seconds: float) -> None:
        self.connection = connection
        self.source = connection.topic(self.SOURCE)
        self.consumer_group = connection.prefix + self.GROUP_SUFFIX
        self.sender = Sender(connection)
        self.journals: dict[int, Journal] = {}
        self._idle_seconds = idle_seconds

    @abstractmethod
    async def republish(self, journal: Journal) -> None:
        """Publish what follows from `journal.unpublished()`."""

    @abstractmethod
    def dump(self, journal: Journal, group: str) -> bytes:
        """A snapshot of the group as it stands."""

    @abstractmethod
    def unload(self, groups: Iterable[str]) -> None:
        """Let go of whatever is held about these groups outside their journal."""

    @abstractmethod
    def check_models(self) -> None:
        """Run the models on `CANARY`, which also loads whatever they load on first use."""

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

    @property
    def positions(self) -> dict[TopicPartition, int]:
        """Where to read on from. All before is journalled and published."""
        return {TopicPartition(self.source, number): each.position for number, each in self.journals.items()}

    async def own(self, partitions: Collection[int]) -> None:
        """Hold the journals of just these partitions.

        One that was kept through a rebalance may be out of date; its next write finds that out.
        """
        self._release(set(self.journals) - set(partitions))
        if missing := sorted(set(partitions) - set(self.journals)):
            began = time.monotonic()
            async with started(self.connection.consumer(group_id=self.consumer_group)) as reader:
                loaded = await self._load(reader, missing)
            for journal in loaded:
                self.journals[journal.partition] = journal
                await self.republish(journal)
            seconds, n_groups = time.monotonic() - began, sum(len(journal.groups) for journal in loaded)
            metrics.RECOVERY_SECONDS.labels(self.SOURCE).set(seconds)
            log.info("reading %s %s; %d groups loaded in %.1f s", self.source, missing, n_groups, seconds)

    def unread(self, batch: Batch) -> Iterator[tuple[Journal, ConsumerRecord]]:
        """Begin a step: the batch's records that lie ahead, in partitions that are still held."""
        for number, records in batch.records.items():
            if journal := self.journals.get(number):
                journal.until = batch.positions[number]
                yield from ((journal, record) for record in records if record.offset >= journal.position)

    def advance(self, batch: Batch) -> None:
        """End a step: all that follows from the batch is published."""
        for number in batch.positions.keys() & self.journals.keys():
            journal = self.journals[number]
            journal.position = max(journal.position, batch.positions[number])

    def report_lag(self, ends: Positions) -> None:
        """Set the lag gauge, given where the partitions end."""
        lags = (max(0, ends.get(partition, 0) - position) for partition, position in self.positions.items())
        metrics.LAG.labels(self.SOURCE).set(sum(lags))

    async def save(self) -> None:
        """Write what the journals have queued. One that met another writer is gone afterwards."""
        queues = {number: journal.outgoing() for number, journal in self.journals.items()}
        offsets = iter(await self.sender.send([record for queue in queues.values() for record in queue]))
        for number, queue in queues.items():
            if not self.journals[number].confirm(list(islice(offsets, len(queue)))):
                log.warning("another worker wrote to %s [%d]", self.connection.topic(self.STATE), number)
                metrics.FENCED.inc()
                self._release([number])

    def tidy(self) -> Iterator[None]:
        """Expire idle groups and renew snapshots, one for each turn of a loop that may stop early."""
        cutoff = time.time() - self._idle_seconds
        for journal in self.journals.values():
            for group, _ in list(takewhile(lambda item: item[1].written < cutoff, journal.groups.items())):
                journal.replace(group, b"")
                self.unload([group])
                yield
        while waiting := [journal for journal in self.journals.values() if journal.due]:
            journal = max(waiting, key=lambda journal: len(journal.due))
            group = next(iter(journal.due))
            journal.replace(group, self.dump(journal, group))
            if group not in journal.groups:
                self.unload([group])
            yield

    @asynccontextmanager
    async def recovering(self) -> AsyncIterator[None]:
        """After a passing failure of Kafka inside the block, let the journals be loaded afresh."""
        try:
            yield
        except KafkaError as error:
            if not (error.retriable or isinstance(error, _PASSING)):
                raise
            log.warning("Kafka failed (%s); loading the state again", error)
            self._release(set(self.journals))
            await asyncio.sleep(1)

    def _release(self, partitions: Iterable[int]) -> None:
        for number in partitions:
            self.unload(self.journals.pop(number).groups)

    async def _load(self, reader: AIOKafkaConsumer, numbers: Collection[int]) -> list[Journal]:
        states = [TopicPartition(self.connection.topic(self.STATE), number) for number in numbers]
        sources = [TopicPartition(self.source, number) for number in numbers]
        reader.assign(states)
        ends = await reader.end_offsets(states)
        records: dict[TopicPartition, dict[bytes, tuple[int, bytes]]] = {state: {} for state in states}
        while any([await reader.position(state) < ends[state] for state in states]):
            for state, fetched in (await reader.getmany(timeout_ms=200)).items():
                for record in fetched:
                    if record.value is None:
                        records[state].pop(record.key, None)
                    else:
                        records[state][record.key] = record.offset, record.value
        journals = []
        for state, source in zip(states, sources, strict=True):
            journal = Journal(state.topic, state.partition, records.pop(state), await reader.position(state))
            journal.position = max(journal.position, await reader.committed(source) or 0)
            journals.append(journal)
        starts, ends = await reader.beginning_offsets(sources), await reader.end_offsets(sources)
        for journal, source in zip(journals, sources, strict=True):
            if journal.position > ends[source]:
                raise StateError(f"{source.topic} is shorter than what has been read of it; use a new prefix")
            if 0 < journal.position < (start := starts[source]):
                log.warning("%d records of %s [%d] expired unread", start - journal.position, *source)
        return journals
