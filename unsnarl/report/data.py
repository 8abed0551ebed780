"""One group as the JSON that the page's script reads.

Rows are arrays, and refer to each other by index, to keep large pages small. assets/group.js names their columns.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import chain, islice

from unsnarl.progress import track
from unsnarl.report.display import display_names, display_text
from unsnarl.report.periods import calendar_periods, opening_period
from unsnarl.schema import Event, Question, to_json
from unsnarl.threads import Digest, Narrator, Point, Scope, ThreadSummary, digest_size
from unsnarl.threads.history import is_spoken
from unsnarl.threads.wording import period, wall_clock

_Row = tuple[object, ...]

_ROWS_A_PIECE = 1000
_MANY_MESSAGES = 5000
_MIN_SUMMARY_MESSAGES = 8
"""A shorter thread is read as quickly as its summary."""
_MINOR_QUESTION = 0.1
"""A question of less importance, such as "anyone here?", is listed after the others."""
_EPOCH = datetime(1970, 1, 1)
_MINUTE = timedelta(minutes=1)
_MINUTES_A_DAY = 24 * 60


class GroupReport:
    """A group's messages in scope, with their threads and a digest of every day, week and month.

    `events` are the folded messages that were annotated: `chosen`, which are in `scope`, and their context.
    """

    def __init__(
        self,
        narrator: Narrator,
        events: Sequence[Event],
        chosen: Sequence[Event],
        scope: Scope,
        tz: tzinfo | None,
    ) -> None:
        self._analysis = narrator.analyse(events)
        whole = narrator.digest(events, scope) if scope.person else self._analysis.digest(chosen)
        self._events = _around_person(events, chosen, scope, whole) if scope.person else chosen
        self._names = display_names(events)
        self._indexes = {event.id: index for index, event in enumerate(self._events)}
        self._threads = _numbered(event.thread for event in self._events)
        self._people = _numbered(event.sender for event in self._events)
        self._topics = _numbered(event.topic or event.thread for event in events)
        self._minutes = [
            (wall_clock(e.time, tz) - _EPOCH) // _MINUTE if e.time else None for e in self._events
        ]
        self._by_day: dict[int, list[int]] = {}
        for index, minute in enumerate(self._minutes):
            if minute is not None:
                self._by_day.setdefault(minute // _MINUTES_A_DAY, []).append(index)
        self._own_titles = self._titles_within_scope(narrator, events)
        self._whole = whole
        self._tz = tz
        # Whoever names a scope wants to read all of it.
        self.opening = opening_period(self._spoken_by_day() if scope == Scope() else {})
        self._entries: dict[_Row, int] = {}

    def plain_digest(self) -> list[str]:
        """The lines of the digest that the page opens on, under its dates."""
        digest = self._whole if self.opening.unit == "all" else self._digest(self.opening.days)
        if digest is None:
            return []
        entries = [
            entry._replace(title=self._own_titles.get(entry.thread, entry.title), points=points)
            for entry in digest.entries
            if (points := list(filter(self._is_on_page, entry.points)))
        ]
        lines = (display_text(line, self._names) for line in replace(digest, entries=entries).lines())
        return [period(digest.first_time, digest.last_time, self._tz), *lines]

    def json(self) -> Iterator[bytes]:
        """The pieces of one JSON object. The rows of threads and messages are made as they are written."""
        questions: list[Question] = []
        unit, days = self.opening
        yield b'{"threads":'
        yield from _json_array(self._thread_rows(questions))
        yield b',"messages":'
        yield from _json_array(map(self._message_row, self._events, self._minutes))
        rest = {
            "opening": (unit, *days[:1], *days[-1:]),
            "people": [self._names[sender] for sender in self._people],
            "questions": [self._question_row(question) for question in questions],
            "sizes": [(2**n, digest_size(2**n)) for n in range(len(self._events).bit_length())],
            "whole": self._entry_indexes(self._whole),
            "digests": list(self._digest_rows()),
            "entries": list(self._entries),
        }
        yield b"," + to_json(rest)[1:]

    def _titles_within_scope(self, narrator: Narrator, events: Sequence[Event]) -> dict[str, str]:
        """Titles for the threads that the scope cuts, so that none quotes a message that the page leaves out."""
        cut = {event.thread for event in events if event.id not in self._indexes}
        kept = [event for event in self._events if event.thread in cut]
        if not kept:
            return {}
        records = narrator.records(kept, {kept[0].group: list(self._names.values())})
        return {record.thread: record.title for record in records}

    def _is_on_page(self, point: Point) -> bool:
        return bool(point.sources) and all(source in self._indexes for source in point.sources)

    def _spoken_by_day(self) -> dict[int, int]:
        events = self._events
        return {day: sum(is_spoken(events[index]) for index in own) for day, own in self._by_day.items()}

    def _message_row(self, event: Event, minute: int | None) -> _Row:
        is_guess = event.parent_source == "model" and event.confidence is not None
        return (
            event.id,
            self._threads[event.thread],
            self._people[event.sender],
            minute,
            display_text(event.text or "", self._names),
            self._indexes.get(event.parent),
            event.parent and (event.parent_source or "model"),
            round(100 * (event.confidence or 0)) if is_guess else None,
            int(event.bot),
        )

    def _thread_rows(self, questions: list[Question]) -> Iterator[_Row]:
        summaries: Iterable[ThreadSummary] = self._analysis.summaries(_MIN_SUMMARY_MESSAGES, name_lone=False)
        if len(self._events) >= _MANY_MESSAGES:
            summaries = track(summaries, "Describing threads", len(self._threads))
        for record, events, points in summaries:
            if record.thread not in self._threads:
                continue
            questions += (question for question in record.questions if question.id in self._indexes)
            yield (
                self._threads[record.thread],
                display_text(self._own_titles.get(record.thread, record.title), self._names),
                record.status,
                record.tags,
                self._topics[record.topic or record.thread],
                self._point_rows(points) if len(events) >= _MIN_SUMMARY_MESSAGES else (),
            )

    def _question_row(self, question: Question) -> _Row:
        is_minor = self._analysis.importance(question.id) < _MINOR_QUESTION
        return self._indexes[question.id], question.status, self._indexes.get(question.answer), int(is_minor)

    def _point_rows(self, points: Iterable[Point]) -> tuple[_Row, ...]:
        """A point that rests on a message outside the scope is left out."""
        return tuple(
            (
                self._indexes[point.sources[0]],
                point.role,
                point.mark,
                display_text(point.text, self._names),
                self._indexes.get(self._analysis.superseded_by(point.sources[0])),
            )
            for point in points
            if self._is_on_page(point)
        )

    def _digest(self, days: Sequence[int]) -> Digest | None:
        indexes = sorted(chain.from_iterable(self._by_day[day] for day in days))
        if len(indexes) == len(self._events):
            return self._whole
        return self._analysis.digest([self._events[index] for index in indexes])

    def _digest_rows(self) -> Iterator[_Row]:
        """A week or month with one active day shares that day's row."""
        periods = [*calendar_periods(sorted(self._by_day)), self.opening]
        for days in dict.fromkeys(days for unit, days in periods if unit != "all"):
            yield days[0], days[-1], self._entry_indexes(self._digest(days))

    def _entry_indexes(self, digest: Digest | None) -> list[int]:
        """An entry that stands in several digests is written once."""
        rows = (
            (entry.section, round(entry.importance, 3), points)
            for entry in (digest.entries if digest else ())
            if (points := self._point_rows(entry.points))
        )
        return [self._entries.setdefault(row, len(self._entries)) for row in rows]


def _around_person(
    events: Sequence[Event], chosen: Sequence[Event], scope: Scope, digest: Digest | None
) -> list[Event]:
    """The threads that a person wrote in or was addressed in, within the scope's period."""
    ids = {event.id for event in chosen}.union(digest.sources if digest else ())
    threads = {event.thread for event in events if event.id in ids}
    return [e for e in replace(scope, person=None, count=None).select(events) if e.thread in threads]


def _numbered(keys: Iterable[str | None]) -> dict[str | None, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def _json_array(rows: Iterator[object]) -> Iterator[bytes]:
    yield b"["
    comma = b""
    while some := list(islice(rows, _ROWS_A_PIECE)):
        yield comma + to_json(some)[1:-1]
        comma = b","
    yield b"]"
