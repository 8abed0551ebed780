"""The points that sum up a thread: what was asked, what answered it, how it ended, and what else was said."""

import math
from collections.abc import Sequence
from itertools import islice, pairwise

from unsnarl.schema import Event
from unsnarl.threads.excerpts import Excerpts
from unsnarl.threads.history import name_of
from unsnarl.threads.passages import terms_of
from unsnarl.threads.reading import Reading
from unsnarl.threads.status import says_solved
from unsnarl.threads.summaries import Point, Role

# Shares of the best message's salience. A lead below its share only broke the ice.
_WEAK_POINT = 0.25
_WEAK_LEAD = 0.3

# What changes a message's salience: coming last, a sender already quoted, answering a question, being one.
_LATE_PENALTY = 0.3
_SAME_VOICE_SHARE = 0.7
_ANSWER_FACTOR = 1.25
_QUESTION_SHARE = 0.75

_LONG_LEAD_CLAUSES = 10
"""A longer opening is a speech or a pasted log, and no excerpt of it is sure to state the subject."""
_NEAR_LINES = 3
_EARLY_REPLIES = 20
_LINK_GAIN = 8.0
_SIGN_FACTOR = 1.4


def choose_points(reading: Reading, limit: int, starts: Sequence[int] = ()) -> list[Point]:
    """Up to `limit` points in the order of the chat.

    `starts` part the quotable messages into chapters, and those that have no point yet get the next ones.
    """
    if not reading.quotable:
        return []
    choice = _Choice(reading, limit)
    choice.follow_the_structure()
    chapters = [reading.quotable[start:end] for start, end in pairwise([0, *starts, len(reading.quotable)])]
    for chapter in chapters:
        if choice.points.keys().isdisjoint(chapter):
            choice.take_best(chapter, 0.0)
    while choice.take_best(reading.quotable, _WEAK_POINT):
        pass
    return [choice.points[index] for index in sorted(choice.points)]


class _Choice:
    """The points taken so far, by index of the reading's line."""

    def __init__(self, reading: Reading, limit: int) -> None:
        self.points: dict[int, Point] = {}
        self._reading = reading
        self._lines = reading.lines
        self._indexes = {reading.lines[index].id: index for index in reading.quotable}
        self._limit = limit
        self._excerpts = Excerpts(reading.passages, reading.weights)
        self._questions = {event.id for event in self._lines if event.act == "question"}
        self._top = max(map(self._salience, reading.quotable))

    def follow_the_structure(self) -> None:
        """Take the message that raises the subject and, if it asks, the answer and the outcome."""
        standing = self._reading.standing
        lead = self._reading.lead if self._reading.lead in self._reading.quotable else None
        asked = self._index(standing.question)
        if asked is not None and lead is not None and abs(asked - lead) <= _NEAR_LINES:
            # The trouble is often in one message, and "any ideas?" in the next.
            asked = lead if self._lines[lead].sender == self._lines[asked].sender else asked
        if lead is not None and not self._opens_well(lead):
            lead = None
        if lead is not None and lead != asked:
            self._take(lead, "said")
        # A question in passing, once answered, is not what the thread is about.
        if asked is not None and (asked == lead or standing.status != "answered"):
            self._take(asked, "asked")
            self._take_answer(asked, self._index(standing.outcome))

    def _take_answer(self, asked: int, outcome: int | None) -> None:
        between = range(asked + 1, outcome or len(self._lines))
        replies = (self._index(event) for event in self._reading.standing.replies)
        early = islice((index for index in replies if index and index in between), _EARLY_REPLIES)
        merits = {index: self._merit(index, asked) / (1 + place / 6) for place, index in enumerate(early)}
        if any(merits.values()):
            self._take(max(merits, key=merits.__getitem__), "answer")
        # Bare thanks add nothing to the status.
        if outcome and (says_solved(self._lines[outcome]) or len(self._terms(outcome)) > 1):
            self._take(outcome, "outcome")

    def take_best(self, indexes: Sequence[int], floor: float) -> bool:
        """Take the most salient of these lines, if there is room and it is above that share of the best."""
        if len(self.points) >= self._limit:
            return False
        # A question is of little use to a reader without its answer.
        scores = {
            index: self._salience(index) * (_QUESTION_SHARE if self._lines[index].act == "question" else 1)
            for index in indexes
            if index not in self.points
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or (self.points and scores[best] <= floor * self._top):
            return False
        self._take(best, "asked" if self._lines[best] is self._reading.standing.question else "said")
        return True

    def _take(self, index: int, role: Role) -> None:
        if len(self.points) < self._limit:
            event = self._lines[index]
            text = self._excerpts.take(index, whole=role != "said" or index == self._reading.lead)
            self.points[index] = Point(text, event.sender or "", name_of(event), (event.id or "",), role)

    def _opens_well(self, lead: int) -> bool:
        floor = _WEAK_LEAD * (1 if len(self._reading.passages[lead]) <= _LONG_LEAD_CLAUSES else 2.5)
        return self._salience(lead) >= floor * self._top

    def _index(self, event: Event | None) -> int | None:
        return self._indexes.get(event.id) if event else None

    def _terms(self, index: int) -> set[str]:
        return terms_of(self._reading.passages[index])

    def _salience(self, index: int) -> float:
        share = 1 - _LATE_PENALTY * index / len(self._lines)
        if any(point.sender == self._lines[index].sender for point in self.points.values()):
            share *= _SAME_VOICE_SHARE
        if self._lines[index].parent in self._questions:
            share *= _ANSWER_FACTOR
        return share * self._excerpts.gain(index)

    def _merit(self, index: int, asked: int) -> float:
        """How likely a reply helped: it says something, to the question, on its subject, and is thanked."""
        event, outcome = self._lines[index], self._reading.standing.outcome
        if event.act in ("question", "greeting"):
            return 0.0
        signs = (
            event.parent == self._lines[asked].id,
            not self._terms(index).isdisjoint(self._terms(asked)),
            outcome is not None and outcome.parent == event.id,
        )
        substance = self._excerpts.gain(index) + (_LINK_GAIN if "://" in (event.text or "") else 0.1)
        return math.sqrt(substance) * _SIGN_FACTOR ** sum(signs)
