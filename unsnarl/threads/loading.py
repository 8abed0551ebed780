"""A whole file as folded events, light enough for a million of them to stay in memory."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from sys import intern

from msgspec.structs import replace

from unsnarl.engine import BATCH_SIZE, Engine
from unsnarl.exports import Source
from unsnarl.models.summary.passages import width
from unsnarl.schema import Event, Message
from unsnarl.threads.history import fold

_NO_LABELS: dict[str, str] = {}
_SENTENCE_END = re.compile(
    r"(?<=[a-z)\"”][.?!])(?<!\b[A-Z][a-z]\.)(?<!\.[a-z]\.)\s+(?=[A-Z\"“])|(?<=[。？！])(?![”）。？！])"
)
_ENDS_SENTENCE = re.compile(r"[.?!:。？！：][\"”)）]?$").search
_MIN_WRAPPED_WIDTH = 50
_MAX_WRAPPED_WIDTH = 120


def annotated(source: Source, engine: Engine) -> list[Event]:
    """The file's messages with the engine's answers, but for the scores and labels, which no view shows."""
    return fold(_light(event) for batch in source.batches(BATCH_SIZE) for event in engine.feed_many(batch))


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
            events.append(Event(event_id="", group=group, id=id, text=text, parent=parent, labels=_NO_LABELS))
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
    return replace(
        event,
        event_id="",
        group=intern(event.group),
        sender=intern(event.sender or ""),
        sender_name=intern(event.sender_name or ""),
        thread=event.thread and intern(event.thread),
        topic=event.topic and intern(event.topic),
        reply_to=None,
        thread_root=None,
        mentions=(),
        confidence=None,
        topic_score=None,
        labels=_NO_LABELS,
    )
