"""One thread, read: its subject, its standing, and the points that sum it up."""

from collections.abc import Callable, Container, Sequence
from itertools import pairwise

from unsnarl.models.summary import subject
from unsnarl.models.summary.excerpts import Excerpts
from unsnarl.models.summary.passages import Reader, shorten
from unsnarl.schema import Event
from unsnarl.threads.history import is_spoken, name_of
from unsnarl.threads.status import standing_of
from unsnarl.threads.story import Point, Role
from unsnarl.threads.wording import language_of, say

MAX_READ = 120
"""How many messages of a thread are read. Of a longer one they are a sample."""

_TAGGED_CHARS = 300
_WEAK_GAIN = 0.25
_LATE_PENALTY = 0.5


class Reading:
    """The words of a thread's messages, weighed once for all that is said about it."""

    def __init__(
        self, events: Sequence[Event], reader: Reader, focus: Container[str | None] | None = None
    ) -> None:
        """With `focus`, points come only from the messages with those ids."""
        self.events = events
        self.standing = standing = standing_of(events)
        spoken = [event for event in events if is_spoken(event)]
        wanted = spoken if focus is None else [event for event in spoken if event.id in focus]
        if len(spoken) > MAX_READ:
            kept = [*spoken[:4], *sample(wanted, MAX_READ), standing.question, standing.outcome]
            ids = {event.id for event in kept if event}
            spoken = [event for event in spoken if event.id in ids]
        self.lines = spoken
        self.quotable = [n for n, event in enumerate(spoken) if focus is None or event.id in focus]
        self.passages = [reader.read(event.text or "") for event in spoken]
        self.weights = subject.term_weights(self.passages, reader.lexicon)

    def title(self) -> str:
        """A phrase from the thread's opening, or the kind of thread that it is if none has a subject."""
        if title := subject.title(self.passages, self.weights):
            return title
        shared = all(not clause.words for passage in self.passages for clause in passage)
        kind = "automated" if not self.lines and any(e.text for e in self.events) else "small talk"
        language = language_of(event.text for event in self.events)
        return say("shared" if shared and kind == "small talk" else kind, language)

    def keywords(self) -> list[str]:
        """Its most telling words and phrases."""
        return subject.keywords(self.passages, self.weights)

    def opening(self) -> str:
        """Its first words that have a subject, without names and links: what tags are chosen by."""
        clauses = (clause.bare for passage in self.passages[:6] for clause in passage if clause.terms)
        return shorten(" ".join(clauses), _TAGGED_CHARS)

    def points(self, limit: int, chapters: Callable[[Sequence[Event], int], list[int]]) -> list[Point]:
        """Up to `limit` points in the order of the chat: the question, its answer, the outcome, then the rest.

        `chapters` gives the places that part some messages into so many chapters.
        """
        excerpts = Excerpts(self.passages, self.weights)
        taken: dict[int, Point] = {}

        def take(index: int | None, role: Role) -> None:
            if index is not None and index not in taken and len(taken) < limit:
                event = self.lines[index]
                text = excerpts.take(index, whole=role != "said")
                taken[index] = Point(text, event.sender or "", name_of(event), (event.id or "",), role)

        def salience(index: int) -> float:
            return excerpts.gain(index) * (1 - _LATE_PENALTY * index / len(self.lines))

        if len(self.quotable) == 1:
            take(
                self.quotable[0],
                "asked" if self.lines[self.quotable[0]] is self.standing.question else "said",
            )
            return list(taken.values())
        floor = _WEAK_GAIN * max(map(salience, self.quotable), default=0)
        places = {self.lines[index].id: index for index in self.quotable}
        _, question, replies, outcome = self.standing
        asked = places.get(question.id) if question else None
        if asked is not None and salience(asked) >= floor:
            take(asked, "asked")
            take(self._answer([places[e.id] for e in replies if e.id in places], asked, excerpts), "answer")
            take(places.get(outcome.id) if outcome else None, "outcome")
        lines = [self.lines[index] for index in self.quotable]
        starts = chapters(lines, limit) if len(lines) > 30 else []
        parts = [self.quotable[start:end] for start, end in pairwise([0, *starts, len(lines)])]
        for part in [part for part in parts if starts and taken.keys().isdisjoint(part)] + [
            self.quotable
        ] * limit:
            if len(taken) >= limit:
                break
            best = max((index for index in part if index not in taken), key=salience, default=None)
            if best is not None and (not taken or salience(best) > floor):
                take(best, "said")
        return [taken[index] for index in sorted(taken)]

    def _answer(self, replies: Sequence[int], asked: int, excerpts: Excerpts) -> int | None:
        """The reply that most likely helped: it says something, it comes soon, or it is the one thanked for."""
        question, outcome = self.lines[asked], self.standing.outcome

        def merit(place: int) -> float:
            event = self.lines[replies[place]]
            merit = excerpts.gain(replies[place]) + (12 if "://" in (event.text or "") else 1)
            merit *= 1.6 if event.parent == question.id else 1
            merit *= 1.6 if outcome and outcome.parent == event.id else 1
            return merit / (1 + place / 6)

        stated = [
            n for n, index in enumerate(replies[:20]) if self.lines[index].act not in ("question", "greeting")
        ]
        return replies[max(stated, key=merit)] if stated else None


def sample(events: Sequence[Event], size: int) -> Sequence[Event]:
    """At most `size` messages: the longest of each of as many equal stretches."""
    if len(events) <= size:
        return events
    edges = [len(events) * part // size for part in range(size + 1)]
    return [max(events[start:end], key=lambda event: len(event.text or "")) for start, end in pairwise(edges)]
