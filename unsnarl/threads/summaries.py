"""The shapes in which threads, digests and chapters reach a view."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from unsnarl.schema import Event, Summary, ThreadRecord
from unsnarl.threads.history import name_of
from unsnarl.threads.wording import Language

Role = Literal["asked", "answer", "outcome", "said", "prose"]


class Point(NamedTuple):
    """One line of a summary: an excerpt of a message or, with no sender, a sentence by the LLM."""

    text: str
    sender: str
    name: str
    sources: tuple[str, ...]
    role: Role

    @property
    def line(self) -> str:
        """The text, after who said it."""
        return f"{self.name}: {self.text}" if self.name else self.text


def summary_of(points: Sequence[Point]) -> Summary:
    """The points as one text, a point a line."""
    sources = dict.fromkeys(source for point in points for source in point.sources)
    return Summary(text="\n".join(point.line for point in points), sources=tuple(sources))


class ThreadSummary(NamedTuple):
    """A thread's record, with the messages and the points that it was made from."""

    record: ThreadRecord
    events: Sequence[Event]
    points: Sequence[Point]

    @property
    def names(self) -> list[str]:
        """The participants' display names, in order of appearance."""
        return list({event.sender: name_of(event) for event in self.events}.values())


@dataclass(frozen=True, kw_only=True)
class Digest:
    """What someone who missed these messages should read."""

    group: str
    stories: Sequence[ThreadSummary]
    """The threads that matter, the weightiest first."""
    message_count: int
    thread_count: int
    first_time: datetime | None
    last_time: datetime | None
    language: Language

    @property
    def text(self) -> str:
        """The points alone, one a line."""
        return self._summary.text

    @property
    def sources(self) -> tuple[str, ...]:
        """The ids of the messages that the points rest on."""
        return self._summary.sources

    @property
    def _summary(self) -> Summary:
        return summary_of([point for story in self.stories for point in story.points])


@dataclass(frozen=True, kw_only=True)
class Chapter:
    """A run of a group's messages on one subject, from id `first` to id `last`."""

    group: str
    first: str
    last: str
    title: str
