"""One group as the JSON that the page's script reads.

Rows are arrays, and refer to each other by index, to keep large pages small. `load` in assets/basics.js names
their columns.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import islice

from unsnarl.schema import Event, to_json
from unsnarl.terminal import printable
from unsnarl.threads import Digest, ThreadSummary, open_question
from unsnarl.threads.history import name_of
from unsnarl.threads.wording import wall_clock

_ROWS_A_PIECE = 1000
_EPOCH = datetime(1970, 1, 1)


def group_json(
    events: Sequence[Event], digest: Digest | None, stories: Iterable[ThreadSummary], tz: tzinfo | None
) -> Iterator[bytes]:
    """The pieces of one JSON object. `stories` are those of all threads, in order of first message."""
    places = {event.id: place for place, event in enumerate(events)}
    threads = {thread: place for place, thread in enumerate(dict.fromkeys(event.thread for event in events))}
    names = {event.sender: name_of(event) for event in events}
    people = {sender: place for place, sender in enumerate(names)}

    def message(event: Event) -> list[object]:
        minute = int((wall_clock(event.time, tz) - _EPOCH).total_seconds() // 60) if event.time else None
        text = printable(event.text or "")
        return [
            threads[event.thread],
            people[event.sender],
            minute,
            places.get(event.parent),
            text,
            event.bot,
        ]

    def points(story: ThreadSummary) -> list[object]:
        return [
            [point.role, printable(point.text), [places[source] for source in point.sources]]
            for point in story.points
        ]

    def thread(story: ThreadSummary) -> list[object]:
        record, question = story.record, open_question(story.events)
        told = points(story) if record.message_count > 1 else []
        asked = places[question.id] if question else None
        return [
            printable(record.title),
            record.status,
            record.tags,
            record.keywords,
            record.topic,
            asked,
            told,
        ]

    yield b'{"people":' + to_json([printable(name) for name in names.values()])
    yield b',"digest":' + to_json(
        [[threads[s.record.thread], points(s)] for s in digest.stories] if digest else []
    )
    yield b',"threads":'
    yield from _array(map(thread, stories))
    yield b',"messages":'
    yield from _array(map(message, events))
    yield b"}"


def _array(rows: Iterator[list[object]]) -> Iterator[bytes]:
    yield b"["
    comma = b""
    while some := list(islice(rows, _ROWS_A_PIECE)):
        yield comma + to_json(some)[1:-1]
        comma = b","
    yield b"]"
