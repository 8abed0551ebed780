"""The engine: records in, annotated events out. Once loaded it does no I/O and reads no clock.

It is online. What it says about a message depends on that message and the earlier ones of its group, and not on
later ones, on other groups, or on how the input was cut into batches.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from unsnarl.annotator import Annotator, Arrival, Probe
from unsnarl.intake import Intake
from unsnarl.models.registry import ModelRegistry
from unsnarl.schema import REQUIRED_FIELDS, Event, Message, in_zone, parse_message
from unsnarl.settings import Settings
from unsnarl.window import KEPT_CHARS, Annotation, Entry, Group, Rewrite, dump_group, load_group, pack_group

__all__ = ["BATCH_SIZE", "FEED_SIZE", "Engine", "Probe", "Record", "event_id_of"]

Record = Message | Mapping[str, Any]

BATCH_SIZE = 512
"""How many records the models take at a time; larger batches are no quicker."""
FEED_SIZE = 8 * BATCH_SIZE
"""How many to feed at a time. Where many groups take turns, each then has a few messages in a row."""

_WAITING_KINDS = ("correct", "forget")
"""These change annotations, so they wait until their group's earlier messages have been answered."""

_Numbered = tuple[int, Message, Event | None]
_Result = Event | tuple[Message | Event, Annotation]
"""An event, or a message or a change with an annotation that is yet to be filled in."""


@dataclass
class _Batch:
    """Records that have entered their groups' state and wait for the models."""

    results: dict[int, _Result] = field(default_factory=dict)
    """By each record's place in the input."""
    arrivals: list[Arrival] = field(default_factory=list)
    stale: list[Entry] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)
    """Those that came after an arrival of their group."""


class Engine:
    """Annotates the messages of any number of groups. One thread at a time may use it."""

    def __init__(
        self, settings: Settings | None = None, *, probe: Probe | None = None, topics: bool = True
    ) -> None:
        """Without `topics`, the three topic fields of its events stay null, which saves a tenth of the time."""
        self.library = ModelRegistry(settings)
        self.settings = self.library.settings
        self._intake = Intake(self.settings.window, self.library.static.idf)
        self._annotator = Annotator(self.library, probe, topics=topics)
        self._groups: dict[str, Group] = {}
        self._unread: set[str] = set()
        """The groups that may have entries without vectors: restored, or changed."""

    def feed(self, record: Record) -> Event:
        """The event of one record: a `Message`, or a mapping with its fields."""
        return self.feed_many([record])[0]

    def feed_many(self, records: Iterable[Record]) -> list[Event]:
        """One event for each record, in order. A bad record raises `InputError` before any takes effect."""
        return self._run([(self._message(record), None) for record in records])

    def replay(self, records: Iterable[Record], events: Iterable[Event]) -> None:
        """Advance the state as `feed_many` would, but keep these answers, which were given before."""
        self._run(list(zip(map(self._message, records), events, strict=True)))

    @property
    def groups(self) -> Collection[str]:
        """The groups whose state is held."""
        return self._groups.keys()

    def dump(self, group: str) -> bytes:
        """A group's state, which any later release can restore, with any weights."""
        return dump_group(self._groups.get(group) or Group(group), self._annotator.draft_of)

    def pack(self, group: str) -> None:
        """From now on let each `dump` compress the group's older annotations, in memory too. No answer changes."""
        if group in self._groups:
            pack_group(self._groups[group])

    def restore(self, stored: bytes) -> None:
        """Take up a dumped group, in place of whatever is held of it."""
        group = load_group(stored)
        del group.entries[self.settings.window :]
        self.drop(group.name)
        self._groups[group.name] = group
        self._unread.add(group.name)

    def drop(self, group: str) -> None:
        """Free a group's state."""
        self._unread.discard(group)
        if group in self._groups:
            self._annotator.cache.release(self._groups.pop(group).entries)

    def _message(self, record: Record) -> Message:
        message = record if isinstance(record, Message) else parse_message(record, self.settings.tz)
        if message.time and not message.time.tzinfo:
            return replace(message, time=in_zone(message.time, self.settings.tz))
        return message

    def _run(self, records: Sequence[tuple[Message, Event | None]]) -> list[Event]:
        """Take the groups in turns, so that a group's windows are compared while they are in the CPU's cache."""
        queues: dict[str, deque[_Numbered]] = defaultdict(deque)
        for index, (message, published) in enumerate(records):
            queues[message.group].append((index, message, published))
        turns, events = deque(queues.items()), dict[int, Event]()
        while turns:
            batch = _Batch()
            for _ in range(len(turns)):
                name, queue = turns.popleft()
                self._take(self._groups.get(name) or self._groups.setdefault(name, Group(name)), queue, batch)
                if queue:
                    turns.append((name, queue))
                if len(batch.results) == BATCH_SIZE:
                    break
            events |= self._finish(batch)
        return [events[index] for index in range(len(records))]

    def _take(self, group: Group, queue: deque[_Numbered], batch: _Batch) -> None:
        """Move a group's next records into the batch, as far as they can be answered together."""
        has_waiting = False
        while queue and len(batch.results) < BATCH_SIZE:
            index, message, published = queue[0]
            if message.kind in ("message", "notice"):
                batch.results[index] = self._admit(group, message, published, batch)
                has_waiting = True
            elif has_waiting and message.kind in _WAITING_KINDS:
                return
            else:
                batch.results[index] = self._change(group, message, batch)
            queue.popleft()

    def _admit(
        self, group: Group, message: Message, published: Event | None, batch: _Batch
    ) -> tuple[Message, Annotation]:
        if known := group.annotations.get(message.id):
            return _as_first_given(group, message), known
        if message.kind == "notice":
            return message, self._intake.notice(group, message)
        linked = message
        for link in ("reply_to", "thread_root"):
            if getattr(message, link) == message.id:
                linked = replace(linked, **{link: None})
        named = linked.reply_to or linked.thread_root
        anchor = group.annotations.get(named) if named else None
        if group.name in self._unread:
            self._unread.remove(group.name)
            batch.stale += [entry for entry in group.entries if not entry.row]
        window = self._intake.admit(group, linked)
        batch.arrivals.append(Arrival(group, window, anchor, published))
        return linked, window[0].annotation

    def _change(self, group: Group, record: Message, batch: _Batch) -> _Result:
        group.n_changes += 1
        annotation = group.annotations.get(record.id) if record.kind != "forget" else None
        given = {name: getattr(record, name) for name in REQUIRED_FIELDS[record.kind]}
        if annotation and annotation.removed and record.kind == "edit":
            given["text"] = ""
        if record.kind == "correct":
            given |= {"status": record.status or None, "title": record.title or None}
            if record.parent is not UNSET:
                given |= {"parent": record.parent, "parent_source": "correction", "confidence": 1.0}
        # The count tells a change from an equal one; the latest message does so after a group has expired.
        latest = next(reversed(group.annotations), "")
        change = Event(
            event_id=event_id_of(
                group.name, record.kind, record.id or record.sender, str(group.n_changes), latest
            ),
            kind=record.kind,
            time=record.time or group.last_time,
            **given,
        )
        rewrites = self._intake.change(group, change)
        if batch.arrivals and batch.arrivals[-1].group is group:
            batch.rewrites += rewrites
            return (change, annotation) if annotation else change
        self._annotator.refresh(rewrites)
        self._unread.add(group.name)
        return _event(change, annotation) if annotation else change

    def _finish(self, batch: _Batch) -> dict[int, Event]:
        if batch.arrivals:
            self._annotator.annotate(batch.arrivals, batch.stale, batch.rewrites)
            full = (
                arrival.window for arrival in batch.arrivals if len(arrival.window) > self.settings.window
            )
            self._annotator.cache.release(window[-1] for window in full)
        return {
            index: each if isinstance(each, Event) else _event(*each) for index, each in batch.results.items()
        }


def _as_first_given(group: Group, repeat: Message) -> Message:
    """A repeated id as it first came, as far as that is still known. Removed text does not come back."""
    annotation, first = group.annotations[repeat.id], group.find(repeat.id)
    if first and annotation.sender and len(first.message.text) < KEPT_CHARS:
        return first.message
    return replace(
        repeat,
        text="" if annotation.removed else repeat.text,
        kind="notice" if annotation.is_notice else "message",
    )


def _event(message: Message | Event, annotation: Annotation) -> Event:
    if isinstance(message, Event):
        return replace(message, thread=annotation.thread)
    return Event(
        event_id=event_id_of(message.group, message.id),
        kind=message.kind,
        group=message.group,
        id=message.id,
        sender=message.sender,
        sender_name=annotation.relayed or message.sender_name or message.sender,
        time=annotation.time,
        text=message.text,
        reply_to=message.reply_to,
        thread_root=message.thread_root,
        mentions=message.mentions,
        bot=message.bot,
        parent=annotation.parent,
        parent_source=annotation.parent_source,
        confidence=annotation.confidence,
        thread=annotation.thread,
        topic_shift=annotation.topic_shift,
        topic_score=annotation.topic_score,
        topic=annotation.topic,
        act=annotation.act,
        labels=dict(annotation.labels or {}),
        relayed=annotation.relayed,
    )


def event_id_of(group: str, *parts: str) -> str:
    """With a message's id as the only part, the id of that message's event."""
    identity = "\0".join((str(len(group)), str(len(parts)), group, *parts))
    return blake2b(identity.encode(errors="surrogatepass"), digest_size=12).hexdigest()
