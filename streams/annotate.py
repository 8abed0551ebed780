"""The agent that annotates: from records of the messages topic to events."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from aiokafka import ConsumerRecord
from msgspec.structs import replace

from unsnarl.engine import BATCH_SIZE, Engine, event_id_of
from unsnarl.isolation import isolate_failures
from unsnarl.schema import Event, Message, to_json
from unsnarl.settings import Settings
from unsnarl.streams import metrics
from unsnarl.streams.client import decode_event
from unsnarl.streams.connection import Connection
from unsnarl.streams.consumer import CANARY, StatefulConsumer, StateLimits
from unsnarl.streams.entries import V1_PAGE, Line, compress, encode
from unsnarl.streams.fetching import Pace
from unsnarl.streams.journal import ERASING_KINDS, Journal
from unsnarl.streams.ledger import Ledger
from unsnarl.streams.migrations import import_annotations
from unsnarl.streams.topics import ANNOTATED, MESSAGES, OFFSET_HEADER, STATE, Layout, Outgoing
from unsnarl.streams.validation import InputValidator, ValidRecord

_ENGINE_PAGE, _START_PAGE = "engine", "engine-start"
_NEW_ID_KINDS = ("message", "notice")
_LOADED_AT_ONCE = 32
_RECENT_ROWS = 1000
"""The engine is sure to know this many of a group's latest ids throughout a step."""


@dataclass(slots=True)
class AnnotatedGroup:
    """A group whose window is in the engine."""

    name: str
    ledger: Ledger
    engine_start: int
    """The ledger's length when the engine last started this group afresh."""
    dump_bytes: int = 0
    restored: bytes = b""
    """Until its lines are replayed, the engine's state before them."""

    def old_place(self, message: Message) -> int | None:
        """The row of a repeat that the engine might take for a new message."""
        place = self.ledger.find(message.id) if message.kind in _NEW_ID_KINDS else None
        is_old = place is not None and place < max(self.engine_start, len(self.ledger) - _RECENT_ROWS)
        return place if is_old else None

    def settle(self, event: Event) -> Event:
        """Enter an event in the ledger, and return it as the ledger lets it be published."""
        if event.kind not in _NEW_ID_KINDS:
            return self.ledger.change(event)
        if (place := self.ledger.find(event.id or "")) is not None:
            return self.ledger.repeat(place, event)
        self.ledger.add(event)
        return event


class EngineCodec:
    """The `GroupCodec` of the engine's state and the ledger."""

    spare_lines = 48

    def __init__(self, engine: Engine, blame: Callable[[str, Exception], None]) -> None:
        self._engine = engine
        self._blame = blame

    def restore(self, journal: Journal, group: str) -> AnnotatedGroup:
        ledger = Ledger(partial(journal.page, group))
        if stored := journal.page(group, V1_PAGE):
            import_annotations(ledger, stored)
        if stored := stored or journal.page(group, _ENGINE_PAGE):
            self._engine.restore(stored)
        start = journal.page(group, _START_PAGE)
        return AnnotatedGroup(
            group, ledger, msgspec.msgpack.decode(start) if start else 0, len(stored), stored
        )

    def replay(self, groups: Sequence[tuple[AnnotatedGroup, list[Line]]]) -> None:
        pending = []
        for group, lines in groups:
            events = []
            for event in (decode_event(line) for _, line in lines):
                if event.kind not in _NEW_ID_KINDS or group.ledger.find(event.id or "") is None:
                    events.append(group.settle(event))
            if events:
                pending.append((group, events, group.restored))
            group.restored = b""
        isolate_failures(pending, self._replay, self._restart)

    def dump(self, state: AnnotatedGroup, expire: bool) -> dict[str, bytes]:
        stored = b""
        if expire or state.name not in self._engine.groups:
            state.engine_start = len(state.ledger)
        else:
            self._engine.pack(state.name)
            stored = self._engine.dump(state.name)
        state.dump_bytes = len(stored)
        start = compress(encode(state.engine_start)) if state.engine_start else b""
        return state.ledger.changed_pages() | {_ENGINE_PAGE: stored and compress(stored), _START_PAGE: start}

    def release(self, state: AnnotatedGroup) -> None:
        self._engine.drop(state.name)

    def size_of(self, state: AnnotatedGroup) -> int:
        """Measured on Discord chat: the window with its vectors, then the annotations, loose and packed."""
        n_rows, window = len(state.ledger) - state.engine_start, self._engine.settings.window
        engine = 10_000 + 4000 * min(n_rows, window) + 700 * min(n_rows, 400) + state.dump_bytes
        return engine + state.ledger.n_bytes

    def _replay(self, pending: Sequence[tuple[AnnotatedGroup, list[Event], bytes]]) -> list[None]:
        events = [event for _, events, _ in pending for event in events]
        try:
            self._engine.replay(map(_record_of, events), events)
        except Exception:
            for group, _, stored in pending:
                self._engine.drop(group.name)
                if stored:
                    self._engine.restore(stored)
            raise
        return []

    def _restart(self, failed: tuple[AnnotatedGroup, list[Event], bytes], error: Exception) -> list[None]:
        group = failed[0]
        self._blame("the stored window of a group, which starts afresh", error)
        self._engine.drop(group.name)
        group.engine_start = len(group.ledger)
        return []


class AnnotateAgent(StatefulConsumer[AnnotatedGroup]):
    """Runs the engine over the messages topic."""

    NAME, SOURCE, STATE, GROUP_SUFFIX = "annotate", MESSAGES, STATE, ".worker"
    PACE = Pace(max_records=BATCH_SIZE, max_bytes=4 << 20, top_up_ms=5)

    def __init__(
        self, connection: Connection, layout: Layout, limits: StateLimits, settings: Settings
    ) -> None:
        self._engine = Engine(settings, probe=metrics.EngineProbe())
        super().__init__(connection, layout, limits, EngineCodec(self._engine, self.blame))
        self._validator = InputValidator(connection, layout, settings.tz)
        self._annotated = connection.topic(ANNOTATED)
        self._timestamps: list[int | None] = []

    def process(self, records: Sequence[ConsumerRecord]) -> list[Outgoing]:
        valid = filter(None, map(self._validator.admit, records))
        new = [
            each for each in valid if not self._journal_of(each).has(each.message.group, each.record.offset)
        ]
        self._timestamps = [each.record.timestamp for each in new]
        self.groups.prefetch({each.message.group: self._journal_of(each) for each in new})
        outgoing = []
        for batch in self._batches(new):
            outgoing += isolate_failures(batch, self._annotate, self._reject)
            self.groups.shrink()
        return outgoing

    def redo(self, journal: Journal) -> list[Outgoing]:
        return [each for entry in journal.unpublished() for each in self._records(journal, *entry)]

    def check_models(self) -> None:
        self._engine.feed_many([Message(group="", id=name, sender=name, text=CANARY) for name in "ab"])
        self._engine.drop("")

    async def before_journal(self) -> None:
        """Dead letters and forwarded records."""
        diverted, self._validator.diverted = self._validator.diverted, []
        await self.sender.send(diverted)

    def published(self, records: Sequence[Outgoing], offsets: Sequence[int]) -> None:
        metrics.observe_batch(self._timestamps)
        self._timestamps = []

    def _journal_of(self, valid: ValidRecord) -> Journal:
        return self.journals[valid.record.partition]

    def _batches(self, records: Iterable[ValidRecord]) -> Iterator[list[ValidRecord]]:
        """All at once, unless they bring more than a few groups back into memory."""
        batch: list[ValidRecord] = []
        absent: set[str] = set()
        for each in records:
            batch.append(each)
            if each.message.group not in self.groups:
                absent.add(each.message.group)
            if len(absent) == _LOADED_AT_ONCE:
                yield batch
                batch, absent = [], set()
        yield batch

    def _annotate(self, batch: Sequence[ValidRecord]) -> list[Outgoing]:
        homes = {each.message.group: self._journal_of(each) for each in batch}
        try:
            events = self._answer(batch, self.groups.load(homes))
        except Exception:
            for group in homes:
                self.groups.drop(group)
            raise
        metrics.observe_events(events)
        lines: dict[str, list[Line]] = {group: [] for group in homes}
        for each, event in zip(batch, events, strict=True):
            lines[event.group].append((each.record.offset, to_json(event)))
        erasing = {event.group for event in events if event.kind in ERASING_KINDS}
        outgoing = []
        for group, journal in homes.items():
            self.groups.append(group, lines[group], group in erasing)
            outgoing += self._records(journal, group, lines[group])
        return outgoing

    def _answer(self, batch: Sequence[ValidRecord], groups: dict[str, AnnotatedGroup]) -> list[Event]:
        places = [groups[message.group].old_place(message) for message, _ in batch]
        fed = [each.message for each, place in zip(batch, places, strict=True) if place is None]
        answers, events = iter(self._engine.feed_many(fed)), []
        for (message, record), place in zip(batch, places, strict=True):
            group = groups[message.group]
            event = group.settle(next(answers)) if place is None else group.ledger.repeat(place, message)
            if group.engine_start and event.kind not in _NEW_ID_KINDS:
                # An engine that started afresh counts changes from 0 again, and could use an event's id twice.
                event = replace(event, event_id=event_id_of(group.name, event.event_id, str(record.offset)))
            events.append(event)
        return events

    def _reject(self, failed: ValidRecord, error: Exception) -> list[Outgoing]:
        self.blame(f"the message at offset {failed.record.offset}", error)
        self._validator.reject(failed.record, "model", f"the models failed with {type(error).__name__}")
        return []

    def _records(self, journal: Journal, group: str, lines: Iterable[Line]) -> list[Outgoing]:
        key = group.encode()
        return [
            Outgoing(self._annotated, event, key, journal.partition, None, [(OFFSET_HEADER, b"%d" % offset)])
            for offset, event in lines
        ]


def _record_of(event: Event) -> Message:
    """The input that an event answers, as far as the engine's state depends on it."""
    return Message(
        kind=event.kind,
        group=event.group,
        id=event.id or "",
        sender=event.sender or "",
        sender_name=None if event.relayed else event.sender_name,
        text=event.text or "",
        time=event.time,
        reply_to=event.reply_to,
        thread_root=event.thread_root,
        mentions=event.mentions,
        bot=event.bot,
        parent=event.parent if event.kind == "correct" and event.parent_source else msgspec.UNSET,
    )
