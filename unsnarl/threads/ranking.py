"""Which threads a digest shows, and how many points each of them gets."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.models.summary.passages import Reader
from unsnarl.schema import Event
from unsnarl.threads.history import by_thread
from unsnarl.threads.reading import sample
from unsnarl.threads.status import status_of

MAX_POINTS = 60

_SAMPLED_MESSAGES = 8
_SAMPLED_CHARS = 200
_FULL_MESSAGE = 30.0
"""The weight of terms at which a message counts as saying something in full."""
_SMALL_TALK = 0.2
_STATUS_SHARE = {"resolved": 1.3, "answered": 1.15, "unanswered": 1.3, "chat": 1.0}


class Pick(NamedTuple):
    """A thread that the digest shows."""

    thread: str
    points: int


class _Candidate(NamedTuple):
    substantial: bool
    score: float
    thread: str
    points: int
    part: int


def points_for_thread(messages: int) -> int:
    """How many points a thread of this size deserves."""
    return min(messages, 3 + (messages > 20) + (messages > 60))


def points_for_digest(messages: int) -> int:
    """How many points a digest has: 3 for ten messages, 15 for a hundred, and 60 from a thousand."""
    return min(MAX_POINTS, max(3, round(0.75 * messages**0.65)))


def parts_for_digest(messages: int) -> int:
    """How many stretches of the chat must each have a thread in the digest."""
    return max(1, points_for_digest(messages) // 7)


def pick(spoken: Sequence[Event], starts: Sequence[int], reader: Reader, limit: int | None) -> list[Pick]:
    """The threads to show, the weightiest first and small talk last.

    `starts` part the messages into chapters. The best thread of each is shown before any second best, so
    that one loud hour does not crowd out the rest of the day.
    """
    budget = points_for_digest(len(spoken))
    places = (
        {event.thread or "": place for place, event in reversed(list(enumerate(spoken)))} if starts else {}
    )
    parts: dict[int, list[list[Event]]] = {}
    for (_, thread), events in by_thread(spoken).items():
        parts.setdefault(bisect_right(starts, places.get(thread, 0)), []).append(events)
    # Reading words is the cost, so only the larger threads of each part are read.
    shortlist = max(budget // len(parts), 12 // len(parts), 2)
    ranked = sorted(
        (
            _candidate(events, part, reader)
            for part, threads in parts.items()
            for events in heapq.nlargest(shortlist, threads, key=_bulk)
        ),
        key=lambda candidate: candidate[:2],
        reverse=True,
    )
    leaders = {candidate.part: candidate for candidate in reversed(ranked) if candidate.substantial}
    granted: dict[str, int] = {}
    for candidate in sorted(ranked, key=lambda candidate: leaders.get(candidate.part) is not candidate)[
        :limit
    ]:
        if budget > 0:
            granted[candidate.thread] = min(candidate.points, budget)
            budget -= candidate.points
    return [Pick(c.thread, granted[c.thread]) for c in ranked if c.thread in granted]


def _bulk(events: Sequence[Event]) -> float:
    return sum(min(len((event.text or "").encode()), 120) for event in events)


def _candidate(events: Sequence[Event], part: int, reader: Reader) -> _Candidate:
    """Score a thread by how much was said in it, and by how many."""
    seen: set[str] = set()
    fullness = []
    for event in sample(events, _SAMPLED_MESSAGES):
        passage = reader.read((event.text or "")[:_SAMPLED_CHARS])
        terms = {term for clause in passage for term in clause.terms} - seen
        seen |= terms
        fullness.append(min(1.0, math.fsum(reader.glossary[term] for term in terms) / _FULL_MESSAGE))
    density = sum(fullness) / len(fullness)
    people = len({event.sender for event in events})
    score = density * len(events) ** 0.7 * people**0.4 * _STATUS_SHARE[status_of(events)]
    substantial = density >= _SMALL_TALK
    points = points_for_thread(len(events)) if substantial else 1
    return _Candidate(substantial, score, events[0].thread or "", points, part)
