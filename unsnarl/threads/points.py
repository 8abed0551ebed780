"""The points that sum up a thread: what was asked, what answered it, how it ended, and what else was said."""

from collections.abc import Sequence
from itertools import pairwise

from unsnarl.models.summary.excerpts import Excerpts
from unsnarl.threads.history import name_of
from unsnarl.threads.reading import Reading
from unsnarl.threads.story import Point, Role

_WEAK_POINT = 0.3
_WEAK_QUESTION = 0.6
"""Both are shares of the best message's salience. A question below its share only broke the ice."""
_LATE_PENALTY = 0.5
_SAME_VOICE_SHARE = 0.7
_OPENING_LINES = 3
_EARLY_REPLIES = 20


def choose_points(reading: Reading, limit: int, starts: Sequence[int] = ()) -> list[Point]:
    """Up to `limit` points in the order of the chat.

    `starts` part the quotable messages into chapters, and those that have no point yet get the next ones.
    """
    if not reading.quotable:
        return []
    choice = _Choice(reading, limit)
    choice.follow_the_question()
    chapters = [reading.quotable[start:end] for start, end in pairwise([0, *starts, len(reading.quotable)])]
    for chapter in chapters:
        if choice.points.keys().isdisjoint(chapter):
            choice.take_best(chapter)
    while choice.take_best(reading.quotable):
        pass
    return [choice.points[index] for index in sorted(choice.points)]


class _Choice:
    """The points taken so far, by index of the reading's line."""

    def __init__(self, reading: Reading, limit: int) -> None:
        self.points: dict[int, Point] = {}
        self._reading = reading
        self._lines = reading.lines
        self._limit = limit
        self._excerpts = Excerpts(reading.passages, reading.weights)
        self._top = max(map(self._salience, reading.quotable))

    def follow_the_question(self) -> None:
        """Take the question, its answer and the outcome, if the thread is about that question."""
        status, question, replies, outcome = self._reading.standing
        if question is None:
            return
        places = {self._lines[index].id: index for index in self._reading.quotable}
        asked = places.get(question.id)
        if asked is None:
            return
        central = asked < _OPENING_LINES and self._salience(asked) >= _WEAK_QUESTION * self._top
        if not central and status == "answered":
            return
        self._take(asked, "asked")
        early = [places[event.id] for event in replies if event.id in places][:_EARLY_REPLIES]
        merits = {index: self._merit(index) / (1 + place / 6) for place, index in enumerate(early)}
        if any(merits.values()):
            self._take(max(merits, key=merits.__getitem__), "answer")
        if outcome and outcome.id in places:
            self._take(places[outcome.id], "outcome")

    def take_best(self, indexes: Sequence[int]) -> bool:
        """Take the most salient of these lines, if there is room and it is worth it."""
        if len(self.points) >= self._limit:
            return False
        best = max((index for index in indexes if index not in self.points), key=self._salience, default=None)
        if best is None or (self.points and self._salience(best) <= _WEAK_POINT * self._top):
            return False
        self._take(best, "asked" if self._lines[best] is self._reading.standing.question else "said")
        return True

    def _take(self, index: int, role: Role) -> None:
        if len(self.points) < self._limit:
            event = self._lines[index]
            text = self._excerpts.take(index, whole=role != "said")
            self.points[index] = Point(text, event.sender or "", name_of(event), (event.id or "",), role)

    def _salience(self, index: int) -> float:
        share = 1 - _LATE_PENALTY * index / len(self._lines)
        if any(point.sender == self._lines[index].sender for point in self.points.values()):
            share *= _SAME_VOICE_SHARE
        return share * self._excerpts.gain(index)

    def _merit(self, index: int) -> float:
        """How likely a reply helped: it has words or a link, answers the question, and is thanked for."""
        event = self._lines[index]
        _, question, _, outcome = self._reading.standing
        if event.act in ("question", "greeting"):
            return 0.0
        merit = self._excerpts.gain(index) + (12 if "://" in (event.text or "") else 1)
        merit *= 1.6 if question and event.parent == question.id else 1
        return merit * (1.6 if outcome and outcome.parent == event.id else 1)
