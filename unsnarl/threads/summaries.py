"""The shapes in which threads, digests and chapters reach a view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from unsnarl.schema import Event, Question, Status, Summary, ThreadRecord
from unsnarl.threads.history import name_of
from unsnarl.threads.wording import Language, say

Role = Literal["asked", "answer", "outcome", "said", "prose"]
Section = Literal["personal", "notable", "open", "other"]
"""What was said to or about the reader; what everyone must know; open questions; the other subjects."""

_MARKS = {"asked": "?", "answer": "→", "outcome": "✓"}


class Point(NamedTuple):
    """One line of a summary: an excerpt of a message or, with no sender, a sentence by the LLM."""

    text: str
    sender: str
    name: str
    sources: tuple[str, ...]
    role: Role
    importance: float = 0.0
    """In a digest, from 0 to 1. It can be compared between digests."""

    @property
    def line(self) -> str:
        """The text, after who said it."""
        return f"{self.name}: {self.text}" if self.name else self.text

    @property
    def mark(self) -> str:
        """The sign that shows its role."""
        return _MARKS.get(self.role, "•")


def summary_of(points: Sequence[Point]) -> Summary:
    """The points as one text, a point a line."""
    sources = dict.fromkeys(source for point in points for source in point.sources)
    return Summary(text="\n".join(point.line for point in points), sources=tuple(sources))


class ThreadStatus(NamedTuple):
    """The status of a thread, and that of each question in it."""

    status: Status
    questions: tuple[Question, ...] = ()


class ThreadSummary(NamedTuple):
    """A thread's record, with the messages and the points that it was made from."""

    record: ThreadRecord
    events: Sequence[Event]
    points: Sequence[Point]

    @property
    def names(self) -> list[str]:
        """The participants' display names, in order of appearance."""
        return list({event.sender: name_of(event) for event in self.events}.values())


class DigestEntry(NamedTuple):
    """Some points of one thread, in one section of a digest."""

    section: Section
    thread: str
    title: str
    status: Status
    message_count: int
    points: Sequence[Point]

    @property
    def importance(self) -> float:
        """That of its most important point."""
        return max(point.importance for point in self.points)


@dataclass(frozen=True, kw_only=True)
class Digest:
    """What someone who missed these messages should read."""

    group: str
    entries: Sequence[DigestEntry]
    """In reading order."""
    message_count: int
    thread_count: int
    first_time: datetime | None
    last_time: datetime | None
    language: Language

    @property
    def sections(self) -> dict[Section, list[DigestEntry]]:
        """The entries of each section that has any, in reading order."""
        sections: dict[Section, list[DigestEntry]] = {}
        for entry in self.entries:
            sections.setdefault(entry.section, []).append(entry)
        return sections

    @property
    def points(self) -> list[Point]:
        """All points, in reading order."""
        return [point for entry in self.entries for point in entry.points]

    @property
    def text(self) -> str:
        """The points alone, one a line."""
        return summary_of(self.points).text

    @property
    def sources(self) -> tuple[str, ...]:
        """The ids of the messages that the points rest on, the most important first."""
        return summary_of(sorted(self.points, key=lambda point: -point.importance)).sources

    def lines(self) -> Iterator[str]:
        """The digest as plain text, with its headings and titles."""
        for section, entries in self.sections.items():
            yield say(section, self.language)
            for entry in entries:
                if section == "other":
                    yield entry.title
                indent = "  " * (section == "other")
                yield from (f"{indent}{point.mark} {point.line}" for point in entry.points)


@dataclass(frozen=True, kw_only=True)
class Chapter:
    """A run of a group's messages on one subject, from id `first` to id `last`."""

    group: str
    first: str
    last: str
    title: str
