"""From annotated events to thread records.

It follows the annotated topic at its own pace and works in short turns between the annotator's steps, so that
under load the thread records fall behind and the events do not. Kafka holds the backlog.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from msgspec.structs import replace

from unsnarl.schema import Event, ThreadRecord, to_json
from unsnarl.streams import metrics
from unsnarl.streams.client import decode_event
from unsnarl.streams.connection import Connection, started
from unsnarl.streams.fetching import Batch, fetch
from unsnarl.streams.history import History
from unsnarl.streams.journal import ERASING_KINDS, Journal, Line
from unsnarl.streams.stage import CANARY, Stage
from unsnarl.streams.topics import ANNOTATED, OFFSET_HEADER, THREAD_STATE, THREADS, Outgoing
from unsnarl.streams.turns import Turns
from unsnarl.threads import Narrator

_ROUND_SECONDS = 1
_ROUND_RECORDS = 2000
_CALL_MESSAGES = 32
"""The narrator is handed threads until they have this many messages."""


class Job(NamedTuple):
    """Describe the threads of a group that its events from the offset `since` on have changed, and `more`."""

    journal: Journal
    group: str
    since: int
    more: Collection[str] = ()


class Describer(Stage):
    """Publishes a thread's record after each round in which it changed."""

    SOURCE, STATE, GROUP_SUFFIX = ANNOTATED, THREAD_STATE, ".threads"

    def __init__(self, connection: Connection, idle_seconds: float, narrator: Narrator, turns: Turns) -> None:
        super().__init__(connection, idle_seconds)
        self._narrator = narrator
        self._turns = turns
        self._threads = connection.topic(THREADS)
        self._newest: dict[str, int] = {}
        """For each group, the highest offset in the header of a record that may have been published."""

    async def run(self, owned: Callable[[], Collection[int]]) -> None:
        """Work until cancelled, on the partitions that `owned` names from time to time."""
        # The broker gathers a round's records, unless there are plenty.
        pace = {"fetch_min_bytes": 1 << 20, "fetch_max_wait_ms": _ROUND_SECONDS * 1000}
        while True:
            consumer = self.connection.consumer(group_id=self.consumer_group, **pace)
            async with self.recovering(), started(consumer):
                while True:
                    await self.own(owned())
                    await self._round(consumer)

    async def republish(self, journal: Journal) -> None:
        self._newest.update((group, saved.last) for group, saved in journal.groups.items())
        firsts = {group: lines[0][0] for group, lines in reversed(list(journal.unpublished()))}
        await self.sender.send(await self._describe(Job(journal, *first) for first in firsts.items()))

    def dump(self, journal: Journal, group: str) -> bytes:
        return _replayed(journal, group, None)[0].dump()

    def unload(self, groups: Iterable[str]) -> None:
        for group in groups:
            self._newest.pop(group, None)

    def check_models(self) -> None:
        opening = Event(event_id="", group="", id="0", sender="a", text=CANARY, thread="0")
        # Long enough to be parted into chapters, with a model of its own.
        self._narrator.records(replace(opening, id=str(n), text=f"{n} {CANARY}") for n in range(60))

    async def _round(self, consumer: AIOKafkaConsumer) -> None:
        """Describe, journal, publish, advance, as the annotator does; and audit what has been published."""
        outputs = [TopicPartition(self._threads, number) for number in self.journals]
        if consumer.assignment() != {*self.positions, *outputs}:
            consumer.assign([*self.positions, *outputs])
        batch = await fetch(consumer, self.positions, 2 * _ROUND_SECONDS, _ROUND_RECORDS)
        published = await consumer.getmany(*outputs) if outputs else {}
        overtaken = [job for records in published.values() for job in self._audit(records)]
        jobs = [job async for job in self._turns.spare(self._journal(batch))]
        outgoing = await self._describe(jobs + overtaken)
        await self.save()
        await self.sender.send([record for record in outgoing if record.partition in self.journals])
        self.advance(batch)
        async for _ in self._turns.spare(self.tidy()):
            pass
        positions = self.positions
        for output, records in published.items():
            if output.partition in self.journals:
                positions[output] = records[-1].offset + 1
            else:
                consumer.seek(output, records[0].offset)
        if positions:
            await consumer.commit(positions)

    def _journal(self, batch: Batch) -> Iterator[Job]:
        """Queue the events that are not redeliveries for the journal."""
        lines: dict[tuple[Journal, str], list[Line]] = {}
        for journal, record in self.unread(batch):
            if (offset := _offset_in(record)) is None or journal.has(group := record.key.decode(), offset):
                continue
            fresh = lines.setdefault((journal, group), [])
            if not fresh or offset > fresh[-1][0]:
                fresh.append((offset, record.value))
        for (journal, group), fresh in lines.items():
            journal.append(group, fresh, any(_kind_of(line).kind in ERASING_KINDS for _, line in fresh))
            yield Job(journal, group, fresh[0][0])

    def _audit(self, records: Iterable[ConsumerRecord]) -> Iterator[Job]:
        """Redo each thread whose record came out of order, from a worker that froze before sending it."""
        for record in records:
            if (offset := _offset_in(record)) is None:
                continue
            journal, (group, thread) = self.journals[record.partition], msgspec.json.decode(record.key)
            if saved := journal.groups.get(group):
                if offset < self._newest.get(group, offset):
                    yield Job(journal, group, saved.last + 1, [thread])
                else:
                    self._newest[group] = offset

    async def _describe(self, jobs: Iterable[Job]) -> list[Outgoing]:
        calls = (records for job in jobs for records in self._calls(job))
        return [record async for records in self._turns.spare(calls) for record in records]

    def _calls(self, job: Job) -> Iterator[list[Outgoing]]:
        history, changed = _replayed(job.journal, job.group, job.since)
        changed |= dict.fromkeys(name for name in job.more if name in history.threads)
        members = [name for pair in history.names.items() for name in pair]
        headers = [(OFFSET_HEADER, b"%d" % job.journal.groups[job.group].last)]
        partition = job.journal.partition
        names = list(reversed(changed))
        while names:
            threads: dict[str, list[Event]] = {}
            while names and sum(map(len, threads.values())) < _CALL_MESSAGES:
                threads[names[-1]] = history.threads[names[-1]].messages()
                names.pop()
            values: dict[str, bytes | None] = dict.fromkeys(threads)
            for record in self._narrate(job.group, [each for each in threads.values() if each], members):
                count = record.message_count + history.threads[record.thread].n_dropped
                values[record.thread] = to_json(replace(record, message_count=count))
            metrics.THREAD_RECORDS.inc(len(values))
            yield [
                Outgoing(self._threads, value, to_json([job.group, name]), partition, None, headers)
                for name, value in values.items()
            ]

    def _narrate(self, group: str, threads: Sequence[list[Event]], members: list[str]) -> list[ThreadRecord]:
        """A thread that the models fail on gets no record, which withdraws the one it had."""
        try:
            with metrics.MODEL_SECONDS.labels("narrator").time():
                return self._narrator.records([event for each in threads for event in each], {group: members})
        except Exception as error:
            if len(threads) > 1:
                return [record for each in threads for record in self._narrate(group, [each], members)]
            self.blame("a thread, which gets no record", error)
            return []


class _Kind(msgspec.Struct):
    kind: str


_kind_of = msgspec.json.Decoder(_Kind).decode


def _offset_in(record: ConsumerRecord) -> int | None:
    """None for a record that no worker wrote."""
    return next((int(value) for name, value in record.headers if name == OFFSET_HEADER), None)


def _replayed(journal: Journal, group: str, since: int | None) -> tuple[History, dict[str, None]]:
    """The group's history, and the threads that its events from the offset `since` on have changed."""
    saved = journal.groups[group]
    history = History.load(saved.snapshot)
    changed: dict[str, None] = {}
    for offset, line in saved.lines:
        names = history.add(decode_event(line))
        if since is not None and offset >= since:
            changed |= dict.fromkeys(names)
    return history, changed
