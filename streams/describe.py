"""The agent that describes: from annotated events to thread records.

A step takes in all the events that wait, and describes each thread that they changed once. The longer a step
takes, the longer events gather for the next, so that under load the records cost less and come a little later.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord, TopicPartition
from msgspec.structs import replace

from unsnarl.isolation import isolate_failures
from unsnarl.models.registry import ModelRegistry
from unsnarl.schema import Event, ThreadRecord, to_json
from unsnarl.settings import Settings
from unsnarl.streams import metrics
from unsnarl.streams.active_groups import MANY_LINES
from unsnarl.streams.client import decode_event
from unsnarl.streams.connection import Connection
from unsnarl.streams.consumer import CANARY, StatefulConsumer, StateLimits
from unsnarl.streams.entries import V1_PAGE, Line
from unsnarl.streams.fetching import Fetched, Pace
from unsnarl.streams.journal import ERASING_KINDS, Journal
from unsnarl.streams.migrations import import_history
from unsnarl.streams.thread_archive import HeldThread, ThreadArchive
from unsnarl.streams.topics import ANNOTATED, OFFSET_HEADER, THREAD_STATE, THREADS, Layout, Outgoing
from unsnarl.threads import Narrator

MAX_THREAD_RECORD_BYTES = 256 * 1024
ROLL_KEY = to_json(["", ""])
"""Of no thread. A null under it lets Kafka close, and so compact, the last segment of a quiet partition."""
_CALL_MESSAGES = 1000
"""The narrator is handed threads until they have this many messages."""
_MIN_REST_SECONDS, _MAX_REST_SECONDS = 0.4, 4


class ChangedThread(NamedTuple):
    """A thread that wants a new record."""

    journal: Journal
    group: str
    name: str
    held: HeldThread
    members: list[str]


class ThreadCodec:
    """The `GroupCodec` of a `ThreadArchive`."""

    spare_lines = MANY_LINES

    def __init__(self, lifetime: float) -> None:
        self._lifetime = lifetime

    def restore(self, journal: Journal, group: str) -> ThreadArchive:
        archive = ThreadArchive(partial(journal.page, group))
        if stored := journal.page(group, V1_PAGE):
            import_history(archive, group, stored)
        return archive

    def replay(self, groups: Sequence[tuple[ThreadArchive, list[Line]]]) -> None:
        for archive, lines in groups:
            _take_in(archive, lines)

    def dump(self, state: ThreadArchive, expire: bool) -> dict[str, bytes]:
        if expire:
            state.expire_all()
        else:
            state.expire(time.time(), self._lifetime)
        return state.changed_pages()

    def release(self, state: ThreadArchive) -> None:
        """Nothing is held elsewhere."""

    def size_of(self, state: ThreadArchive) -> int:
        return 2000 + 200 * len(state.notes.names) + state.n_bytes


class DescribeAgent(StatefulConsumer[ThreadArchive]):
    """Publishes a thread's record after each step in which it changed."""

    NAME, SOURCE, STATE, GROUP_SUFFIX = "describe", ANNOTATED, THREAD_STATE, ".threads"
    PACE = Pace(max_records=20_000, max_bytes=16 << 20, top_up_ms=100)

    def __init__(
        self, connection: Connection, layout: Layout, limits: StateLimits, settings: Settings
    ) -> None:
        self._codec = ThreadCodec(limits.idle_seconds)
        super().__init__(connection, layout, limits, self._codec)
        self._narrator = Narrator(ModelRegistry(settings))
        self._threads = connection.topic(THREADS)
        self._ends: Mapping[TopicPartition, int] = {}
        self._audited: dict[Journal, int] = {}
        self._roll_every = layout.threads_roll_seconds / 4
        self._rolled = time.time() // self._roll_every

    async def step(self, fetched: Fetched) -> None:
        outputs = [TopicPartition(self._threads, number) for number in self.journals]
        self._ends = await self.reader.ends(outputs) if outputs else {}
        began = time.monotonic()
        await super().step(fetched)
        rest = min(max(_MIN_REST_SECONDS, 3 * (time.monotonic() - began)), _MAX_REST_SECONDS)
        self.rest_seconds = 0 if fetched.is_full or (self.has_chores and not fetched.records) else rest

    def process(self, records: Sequence[ConsumerRecord]) -> list[Outgoing]:
        outgoing = self._describe(self._changed(self._new_lines(records), self._audit()))
        if (period := time.time() // self._roll_every) != self._rolled:
            self._rolled = period
            outgoing += [Outgoing(self._threads, None, ROLL_KEY, number) for number in self.journals]
        for number in {record.partition for record in outgoing} & self.journals.keys():
            # Nothing is published without a write that shows this worker to be the owner still.
            self.journals[number].heartbeat()
        return outgoing

    def redo(self, journal: Journal) -> list[Outgoing]:
        firsts = {group: lines[0][0] for group, lines in reversed(list(journal.unpublished()))}
        return self._describe(
            each for first in firsts.items() for each in self._changed_since(journal, *first)
        )

    def check_models(self) -> None:
        opening = Event(event_id="", group="", id="0", sender="a", text=CANARY, thread="0")
        # Long enough to be parted into chapters, with a model of its own.
        self._narrator.records([replace(opening, id=str(n), text=f"{n} {CANARY}") for n in range(60)])

    def published(self, records: Sequence[Outgoing], offsets: Sequence[int]) -> None:
        """What the audit found is put right now, and our own records need none."""
        while self._audited:
            journal, end = self._audited.popitem()
            journal.audited = end
        for record, offset in zip(records, offsets, strict=True):
            journal = self.journals[record.partition]
            journal.audited += journal.audited == offset

    def _new_lines(self, records: Iterable[ConsumerRecord]) -> dict[tuple[Journal, str], list[Line]]:
        """The events that a worker wrote, without redeliveries."""
        lines: dict[tuple[Journal, str], list[Line]] = {}
        for record in records:
            offset = next((int(value) for name, value in record.headers if name == OFFSET_HEADER), None)
            journal = self.journals.get(record.partition)
            if offset is not None and journal and not journal.has(group := record.key.decode(), offset):
                new = lines.setdefault((journal, group), [])
                if not new or offset > new[-1][0]:
                    new.append((offset, record.value))
        return lines

    def _audit(self) -> dict[tuple[Journal, str], list[str]]:
        """The threads with a record that another worker sent, which may be stale: it may have been frozen."""
        foreign: dict[tuple[Journal, str], list[str]] = {}
        for output, end in self._ends.items():
            journal = self.journals[output.partition]
            for record in self.reader.records(output, journal.audited if journal.audited >= 0 else end, end):
                if any(name == OFFSET_HEADER for name, _ in record.headers):
                    group, thread = msgspec.json.decode(record.key)
                    if journal.index[group].last >= 0:
                        foreign.setdefault((journal, group), []).append(thread)
            self._audited[journal] = end
        return foreign

    def _changed(
        self, lines: Mapping[tuple[Journal, str], list[Line]], more: Mapping[tuple[Journal, str], list[str]]
    ) -> Iterator[ChangedThread]:
        """Take in the lines, one group at a time, so that a step over very many needs no more memory."""
        keys = list(dict.fromkeys([*lines, *more]))
        self.groups.prefetch({group: journal for journal, group in keys})
        for journal, group in keys:
            archive, changed = self.groups.load({group: journal})[group], list[str]()
            if new := lines.get((journal, group)):
                changed, erases = _take_in(archive, new)
                self.groups.append(group, new, erases)
            yield from _threads_of(journal, group, archive, [*changed, *more.get((journal, group), ())])
            self.groups.shrink()

    def _changed_since(self, journal: Journal, group: str, offset: int) -> Iterator[ChangedThread]:
        archive, lines = self._codec.restore(journal, group), journal.lines(group)
        _take_in(archive, [line for line in lines if line[0] < offset])
        changed, _ = _take_in(archive, [line for line in lines if line[0] >= offset])
        return _threads_of(journal, group, archive, changed)

    def _describe(self, threads: Iterable[ChangedThread]) -> list[Outgoing]:
        outgoing = []
        for call in _calls(threads):
            records = isolate_failures(
                [each for each in call if each.held.messages], self._narrate, self._skip
            )
            described = {(record.group, record.thread): record for record in records}
            for journal, group, name, held, _ in call:
                record = described.get((group, name))
                value = bounded_json(replace(record, message_count=held.n_messages)) if record else None
                headers = [(OFFSET_HEADER, b"%d" % journal.index[group].last)]
                key = to_json([group, name])
                outgoing.append(Outgoing(self._threads, value, key, journal.partition, None, headers))
        metrics.THREAD_RECORDS.inc(len(outgoing))
        return outgoing

    def _narrate(self, threads: Sequence[ChangedThread]) -> list[ThreadRecord]:
        messages = [message for each in threads for message in each.held.messages]
        with metrics.MODEL_SECONDS.labels("narrator").time():
            return self._narrator.records(messages, {each.group: each.members for each in threads})

    def _skip(self, _thread: ChangedThread, error: Exception) -> list[ThreadRecord]:
        """A thread that the models fail on gets no record, which withdraws the one it had."""
        self.blame("a thread, which gets no record", error)
        return []


def bounded_json(record: ThreadRecord) -> bytes:
    """The record, with the longer of `participants` and `questions` halved until it is within the limit."""
    while len(value := to_json(record)) > MAX_THREAD_RECORD_BYTES and (
        record.participants or record.questions
    ):
        longer = max(("participants", "questions"), key=lambda name: len(to_json(getattr(record, name))))
        items = getattr(record, longer)
        record = replace(record, **{longer: items[: len(items) // 2]})
    return value


def _take_in(archive: ThreadArchive, lines: Iterable[Line]) -> tuple[list[str], bool]:
    """The threads that the lines change, and whether any removes text."""
    archive.changed_threads()
    erases = False
    for _, line in lines:
        event = decode_event(line)
        archive.add(event, line)
        erases |= event.kind in ERASING_KINDS
    return archive.changed_threads(), erases


def _threads_of(
    journal: Journal, group: str, archive: ThreadArchive, names: list[str]
) -> Iterator[ChangedThread]:
    members = [name for pair in archive.notes.names.items() for name in pair]
    return (
        ChangedThread(journal, group, name, archive.thread(name), members) for name in dict.fromkeys(names)
    )


def _calls(threads: Iterable[ChangedThread]) -> Iterator[list[ChangedThread]]:
    call: list[ChangedThread] = []
    n_messages = 0
    for thread in threads:
        call.append(thread)
        if (n_messages := n_messages + len(thread.held.messages)) >= _CALL_MESSAGES:
            yield call
            call, n_messages = [], 0
    if call:
        yield call
