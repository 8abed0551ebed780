"""A whole file as folded events, light enough for a million of them to stay in memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from sys import intern
from typing import ClassVar, NamedTuple, cast

import msgspec

from unsnarl.bridges import parse_relayed, unwrap
from unsnarl.engine import FEED_SIZE, Engine
from unsnarl.exports import Source
from unsnarl.schema import Act, Event, Message, ParentSource, Status
from unsnarl.settings import Settings
from unsnarl.threads.history import by_group, fold, name_of
from unsnarl.threads.llm import Llm
from unsnarl.threads.narrator import Narrator
from unsnarl.threads.passages import width
from unsnarl.threads.scope import Scope, latest_time, parse_scope, senders_named

_LEAD_IN = 200
_FOLLOWING = 100
"""How many messages after a scope are annotated too, since its questions may be answered there."""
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
    thread_root: str | None
    status: Status | None = None
    title: str | None = None


class LoadedChat(NamedTuple):
    """A file's folded events, by group. A group with nothing in scope is left out."""

    narrator: Narrator
    groups: dict[str, Sequence[Event]]
    """The messages in scope, and those around them that were annotated for context."""
    chosen: dict[str, Sequence[Event]]
    """The messages in scope."""
    scopes: dict[str, Scope]
    """The scope as each group reads it: its periods count back from its own last message."""


def load(source: Source, settings: Settings, scope_words: str = "", *, topics: bool = True) -> LoadedChat:
    """Annotate what a scope needs of a file: its own messages, their lead-in, and what closely follows them."""
    parse_scope(scope_words, datetime.now(UTC))
    llm = Llm.from_environment()
    engine = Engine(settings, topics=topics)
    chat = LoadedChat(Narrator(engine.library, llm), {}, {}, {})
    batches: Iterable[Sequence[Message]] = source.batches(FEED_SIZE)
    if scope_words.strip():
        records = _records_in_scope(list(source), scope_words, settings, chat)
        batches = (records[start : start + FEED_SIZE] for start in range(0, len(records), FEED_SIZE))
    annotated = fold(_light(event) for batch in batches for event in engine.feed_many(batch))
    for group, events in by_group(annotated).items():
        scope = chat.scopes.setdefault(group, Scope())
        labelled = chat.narrator.labelled(events, scope)
        if chosen := chat.narrator.select(labelled, scope):
            chat.groups[group], chat.chosen[group] = labelled, chosen
    return chat


def _records_in_scope(
    records: list[Message], words: str, settings: Settings, chat: LoadedChat
) -> list[Message]:
    """The records that the engine must see. Each group's scope is left in `chat`."""
    wanted: dict[str, set[str | None]] = {}
    for group, events in by_group(plain(records, with_links=True)).items():
        now = (latest_time(events) or datetime.now(UTC)).astimezone(settings.tz)
        either = list(_also_as_relayed(events))
        scope = parse_scope(words, now, {name_of(event) for event in either})
        if scope.since and not scope.until:
            # Whatever lies far beyond the last message has a wrong date.
            scope = replace(scope, until=now + timedelta(days=1))
        chat.scopes[group] = scope
        chosen = scope.select(either if scope.person else events)
        if scope.person and not scope.count:
            heard = replace(scope, person=None).select(events)
            chosen += chat.narrator.meant_for(senders_named(scope.person, either), heard, either)
        if scope.subject:
            chosen = chat.narrator.search(scope.subject, chosen)
        wanted[group] = _with_context({event.id for event in chosen}, events)
    return [r for r in records if r.kind != "message" or r.id in wanted.get(r.group, ())]


def _also_as_relayed(events: Iterable[Event]) -> Iterator[Event]:
    """Only the engine tells a bridge from a quotation, so until then a line in that form counts for both people."""
    for event in events:
        yield event
        if line := parse_relayed(event.text or ""):
            yield unwrap(msgspec.structs.replace(event, relayed=line.name))


def _with_context(ids: set[str | None], events: Sequence[Event]) -> set[str | None]:
    wanted: set[str | None] = set()
    covered = 0
    for place, event in enumerate(events):
        if event.id in ids:
            wanted.update(other.id for other in events[max(place - _LEAD_IN, covered) : place + _FOLLOWING])
            covered = place + _FOLLOWING
    return wanted


def plain(messages: Iterable[Message], *, with_links: bool = False) -> list[Event]:
    """The messages alone, for a view that needs no threads. `with_links` keeps native replies as parents."""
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
                mentions=message.mentions,
                parent=message.reply_to if with_links else None,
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
        thread_root=event.thread_root,
    )
    return cast(Event, light)
