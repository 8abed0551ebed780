"""A whole file as folded events, light enough for a million of them to stay in memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from sys import intern
from typing import ClassVar, cast

import msgspec

from unsnarl.engine import BATCH_SIZE, Engine
from unsnarl.exports import Source
from unsnarl.progress import track
from unsnarl.schema import Act, Event, Message, ParentSource, Status
from unsnarl.threads.history import fold
from unsnarl.threads.narrator import Narrator
from unsnarl.threads.passages import width
from unsnarl.threads.summaries import ThreadSummary

_MANY_MESSAGES = 5000
_SENTENCE_END = re.compile(
    r"(?<=[a-z)\"”][.?!])(?<!\b[A-Z][a-z]\.)(?<!\.[a-z]\.)\s+(?=[A-Z\"“])|(?<=[。？！])(?![”）。？！])"
)
_ENDS_SENTENCE = re.compile(r"[.?!:。？！：][\"”)）]?$").search
_MIN_WRAPPED_WIDTH = 50
_MAX_WRAPPED_WIDTH = 120


class _LightEvent(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """Stands in for a message's `Event` at half its size, with only the fields that views read."""

    kind: ClassVar[str] = "message"
    group: str
    id: str | None
    sender: str
    sender_name: str
    time: datetime | None
    text: str | None
    bot: bool
    parent: str | None
    thread: str | None
    topic: str | None
    act: Act | None
    parent_source: ParentSource | None
    confidence: float | None
    mentions: tuple[str, ...]
    relayed: str | None
    status: Status | None = None
    title: str | None = None


def annotated(source: Source, engine: Engine) -> list[Event]:
    """The file's messages with the engine's answers."""
    return fold(_light(event) for batch in source.batches(BATCH_SIZE) for event in engine.feed_many(batch))


def described(narrator: Narrator, events: Sequence[Event]) -> Iterable[ThreadSummary]:
    """The stories of a group, under a progress bar if they take a while."""
    stories = narrator.stories(events)
    if len(events) < _MANY_MESSAGES:
        return stories
    return track(stories, "Describing threads", len({event.thread for event in events}))


def plain(messages: Iterable[Message]) -> list[Event]:
    """The messages alone, for a view that needs no threads."""
    return fold(
        _light(
            Event(
                event_id=str(number),
                kind=message.kind,
                group=message.group,
                id=message.id,
                sender=message.sender,
                sender_name=message.sender_name,
                time=message.time,
                text=message.text,
                bot=message.bot,
            )
        )
        for number, message in enumerate(messages)
    )


def sentences(document: str, group: str) -> list[Event]:
    """A document as a message for each sentence, which answers the one before it in its paragraph.

    An id is the number of the paragraph's first line; later sentences add their place, as in 12.3.
    """
    events: list[Event] = []
    for number, paragraph in _paragraphs(document):
        for place, text in zip(count(1), filter(None, _SENTENCE_END.split(paragraph))):
            id, parent = (f"{number}.{place}", events[-1].id) if place > 1 else (str(number), None)
            events.append(Event(event_id="", group=group, id=id, text=text, parent=parent))
    return events


def _paragraphs(document: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, joined with the next where it was only wrapped."""
    lines: list[str] = []
    for number, line in enumerate([*map(str.strip, document.split("\n")), ""], 1):
        wrapped = lines and _MIN_WRAPPED_WIDTH <= width(lines[-1]) <= _MAX_WRAPPED_WIDTH
        if lines and not (line and wrapped and not _ENDS_SENTENCE(lines[-1])):
            yield number - len(lines), " ".join(lines)
            lines = []
        if line:
            lines.append(line)


def _light(event: Event) -> Event:
    if event.kind != "message":
        return event
    light = _LightEvent(
        group=intern(event.group),
        id=event.id,
        sender=intern(event.sender or ""),
        sender_name=intern(event.sender_name or ""),
        time=event.time,
        text=event.text,
        bot=event.bot,
        parent=event.parent,
        thread=event.thread,
        topic=event.topic and intern(event.topic),
        act=event.act,
        parent_source=event.parent_source,
        confidence=event.confidence,
        mentions=event.mentions,
        relayed=event.relayed,
    )
    return cast(Event, light)
