"""Which threads a digest shows, and how many points each of them gets."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from unsnarl.schema import Event
from unsnarl.threads.history import by_thread
from unsnarl.threads.passages import Reader, terms_of
from unsnarl.threads.reading import sample
from unsnarl.threads.status import status_of

MAX_POINTS = 60

_MIN_SHORTLIST = 12
_SAMPLED_MESSAGES = 8
_SAMPLED_CHARS = 200
_FULL_MESSAGE = 30.0
"""The weight of terms at which a message counts as saying something in full."""
_SMALL_TALK = 0.2
"""A thread whose messages are on average less full than this."""
_POINTS_A_QUESTION = 14
"""A digest keeps a place for one unanswered question in so many points."""
_MIN_QUESTION_BYTES = 40
_LARGE_THREAD_SHARE = 0.3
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
    """The most points that a digest has: 4 for ten messages, 24 for a hundred, and 60 from six hundred."""
    return min(MAX_POINTS, max(3, round(min(0.42 * messages, 2.4 * messages**0.5))))


def parts_for_digest(messages: int) -> int:
    """How many stretches of the chat must each have a thread in the digest."""
    return max(1, points_for_digest(messages) // 7)


def pick(spoken: Sequence[Event], starts: Sequence[int], reader: Reader, limit: int | None) -> list[Pick]:
    """The threads to show, the weightiest first and small talk last.

    `starts` part the messages into chapters. The best thread of each is shown before any second best, so
    that one loud hour does not crowd out the rest of the day.
    """
    budget = points_for_digest(len(spoken))
    questions = min(budget, 3 * (limit or budget)) // _POINTS_A_QUESTION
    candidates = (
        _candidate(events, part, reader, budget * len(events) / len(spoken))
        for events, part in _shortlist(spoken, starts, max(budget, _MIN_SHORTLIST), questions)
    )
    ranked = sorted(candidates, key=lambda candidate: (candidate.substantial, candidate.score), reverse=True)
    leaders = {candidate.part: candidate for candidate in reversed(ranked) if candidate.substantial}
    leaders_first = sorted(ranked, key=lambda candidate: leaders.get(candidate.part) is not candidate)
    granted: dict[str, int] = {}
    for candidate in leaders_first[:limit]:
        if budget > 0:
            # Small talk gets one line, unless it is the day's main event.
            points = candidate.points if candidate.substantial or candidate is ranked[0] else 1
            # Not cut down to one, which would be a question without its answer.
            granted[candidate.thread] = min(points, max(budget, 2))
            budget -= points
    return [Pick(c.thread, granted[c.thread]) for c in ranked if c.thread in granted]


def _shortlist(
    spoken: Sequence[Event], starts: Sequence[int], size: int, questions: int
) -> Iterable[tuple[list[Event], int]]:
    """The threads that are worth the cost of reading, each with its part: the larger ones of each part."""
    parts: dict[int, list[list[Event]]] = {}
    unplaced = {thread: events for (_, thread), events in by_thread(spoken).items()}
    for place, event in enumerate(spoken):
        if events := unplaced.pop(event.thread or "", None):
            parts.setdefault(bisect_right(starts, place), []).append(events)
    listed = {
        events[0].thread: (events, part)
        for part, threads in parts.items()
        for events in heapq.nlargest(size // len(parts), threads, key=_bulk)
    }
    # Questions that still wait are small threads, but a reader can act on them. Each is a part of its own.
    latest_first = (events for threads in reversed(parts.values()) for events in reversed(threads))
    for place, events in enumerate(islice(filter(_is_waiting, latest_first), questions)):
        listed[events[0].thread] = (events, -1 - place)
    return listed.values()


def _is_waiting(events: Sequence[Event]) -> bool:
    return _bulk(events[:2]) >= _MIN_QUESTION_BYTES and status_of(events) == "unanswered"


def _bulk(events: Sequence[Event]) -> float:
    return sum(min(len((event.text or "").encode()), 120) for event in events)


def _candidate(events: Sequence[Event], part: int, reader: Reader, share: float) -> _Candidate:
    """Score a thread by how much was said in it, and by how many. `share` is its part of all points."""
    seen: set[str] = set()
    fullness = []
    for event in sample(events, _SAMPLED_MESSAGES):
        passage = reader.read((event.text or "")[:_SAMPLED_CHARS])
        terms = terms_of(passage) - seen
        seen |= terms
        fullness.append(min(1.0, math.fsum(reader.glossary[term] for term in terms) / _FULL_MESSAGE))
    density = sum(fullness) / len(fullness)
    people = len({event.sender for event in events})
    score = density * len(events) ** 0.7 * people**0.4 * _STATUS_SHARE[status_of(events)]
    substantial = density >= _SMALL_TALK
    points = max(points_for_thread(len(events)), round(_LARGE_THREAD_SHARE * share))
    return _Candidate(substantial, score, events[0].thread or "", points, part)
