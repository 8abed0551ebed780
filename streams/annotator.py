"""From a batch of records to published events. The delivery promise rests on the order in `step`."""

import time
from collections.abc import Iterable, Sequence
from itertools import takewhile

from unsnarl.engine import Engine
from unsnarl.errors import StateError
from unsnarl.schema import Event, Message, parse_message, to_json
from unsnarl.streams import metrics
from unsnarl.streams.client import decode_event
from unsnarl.streams.connection import Connection
from unsnarl.streams.fetching import Batch
from unsnarl.streams.intake import Arrival, Intake
from unsnarl.streams.journal import ERASING_KINDS, Journal, Line
from unsnarl.streams.stage import CANARY, Stage
from unsnarl.streams.topics import ANNOTATED, MESSAGES, OFFSET_HEADER, STATE, Outgoing

_TIDY_SECONDS = 0.02
"""CPU time that a step may spend on snapshots."""


class Annotator(Stage):
    """Runs the engine over the messages topic. A loaded group enters the engine with its next message."""

    SOURCE, STATE, GROUP_SUFFIX = MESSAGES, STATE, ".worker"

    def __init__(self, connection: Connection, idle_seconds: float, engine: Engine, intake: Intake) -> None:
        super().__init__(connection, idle_seconds)
        self._engine = engine
        self._intake = intake
        self._annotated = connection.topic(ANNOTATED)

    async def step(self, batch: Batch) -> None:
        """Annotate, journal, publish, advance. A crash at any point loses nothing and contradicts nothing."""
        deadline = time.thread_time() + _TIDY_SECONDS
        for _ in takewhile(lambda _: time.thread_time() < deadline, self.tidy()):
            pass
        # 1. Annotate. Nothing has left the process, so a successor may answer differently.
        arrivals = self._admit(batch)
        outgoing = self._annotate(arrivals)
        # 2. Dead letters go first, because the journal does not hold them.
        diverted, self._intake.diverted = self._intake.diverted, []
        await self.sender.send(diverted)
        # 3. Journal. From here on the answers are fixed: a successor sends these very bytes.
        await self.save()
        # 4. Publish, but not for a partition that another worker has written to meanwhile.
        await self.sender.send([record for record in outgoing if record.partition in self.journals])
        # 5. Advance. Only now may the offsets be committed, and the entries give way to a snapshot.
        self.advance(batch)
        metrics.observe_batch([arrival.record.timestamp for arrival in arrivals])

    async def republish(self, journal: Journal) -> None:
        entries = journal.unpublished()
        await self.sender.send([each for entry in entries for each in self._records(journal, *entry)])

    def dump(self, journal: Journal, group: str) -> bytes:
        self._wake(journal, group)
        return self._engine.dump(group) if group in self._engine.groups else b""

    def unload(self, groups: Iterable[str]) -> None:
        for group in groups:
            self._engine.drop(group)

    def check_models(self) -> None:
        self._engine.feed_many([Message(group="", id=name, sender=name, text=CANARY) for name in "ab"])
        self.unload([""])

    def _admit(self, batch: Batch) -> list[Arrival]:
        arrivals = []
        for journal, record in self.unread(batch):
            arrival = self._intake.admit(record)
            if arrival and not journal.has(arrival.message.group, record.offset):
                arrivals.append(arrival)
        return arrivals

    def _annotate(self, arrivals: Sequence[Arrival]) -> list[Outgoing]:
        """Feed the engine and queue the journal's entries. A failing batch is halved down to the cause."""
        if not arrivals:
            return []
        homes = {message.group: self.journals[record.partition] for message, record in arrivals}
        for group, journal in homes.items():
            self._wake(journal, group)
        try:
            events = self._engine.feed_many([arrival.message for arrival in arrivals])
        except Exception as error:
            self.unload(homes)
            if half := len(arrivals) // 2:
                return self._annotate(arrivals[:half]) + self._annotate(arrivals[half:])
            self.blame(f"the message at offset {arrivals[0].record.offset}", error)
            self._intake.reject(arrivals[0].record, "model", f"the models failed with {type(error).__name__}")
            return []
        metrics.observe_events(events)
        lines: dict[str, list[Line]] = {group: [] for group in homes}
        for arrival, event in zip(arrivals, events, strict=True):
            lines[event.group].append((arrival.record.offset, to_json(event)))
        erasing = {event.group for event in events if event.kind in ERASING_KINDS}
        outgoing = []
        for group, journal in homes.items():
            journal.append(group, lines[group], group in erasing)
            outgoing += self._records(journal, group, lines[group])
        return outgoing

    def _records(self, journal: Journal, group: str, lines: Iterable[Line]) -> list[Outgoing]:
        key = group.encode()
        return [
            Outgoing(self._annotated, event, key, journal.partition, None, [(OFFSET_HEADER, b"%d" % offset)])
            for offset, event in lines
        ]

    def _wake(self, journal: Journal, group: str) -> None:
        """Put the group's journalled state into the engine, unless it is there."""
        if group in self._engine.groups or not (saved := journal.groups.get(group)):
            return
        try:
            if snapshot := saved.snapshot:
                self._engine.restore(snapshot)
            if lines := [line for _, line in saved.lines]:
                events: list[Event] = [decode_event(line) for line in lines]
                self._engine.replay([parse_message(line) for line in lines], events)
        except StateError:
            raise
        except Exception as error:
            self.unload([group])
            self.blame("the stored state of a group, which starts afresh", error)
            journal.replace(group, b"")
