"""How much a digest wants each message, whatever else it shows."""

from collections.abc import Container

from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.points import substance
from unsnarl.threads.repeats import find_repeats

P = dict(
    must=0.35,
    cover=0.2,
    open=0.3,
    openshare=5,
    floor=0.07,
    size=0.4,
    sub=0.08,
    qa=0.8,
    noise=0.4,
    pair=0.12,
    cap=6,
)

_STALE_SHARE = 0.2


class Importance:
    """Scores and relations of one group's messages, by their places."""

    def __init__(self, chat: MarkedChat) -> None:
        self._marks = marks = chat.marks
        self.repeats = find_repeats(chat.events)
        self.superseded: dict[int, int | None] = marks.revised_by | self.repeats.next_versions
        """For each outdated message, the one that takes its place, if that is known."""
        self.questions = {q.place: q for thread in chat.threads for q in chat.questions(thread)}
        self.answered = {q.answer: q for q in reversed(self.questions.values()) if q.answer is not None}
        """For each answer, its question."""
        self.substance = [substance(chat, place) for place in range(len(chat.events))]
        self.notable = [
            notable * (1 - noise) for notable, noise in zip(marks.notable, marks.noise, strict=True)
        ]
        for place in self.repeats.echoed:
            self.notable[place] = 0.0
        for old, new in sorted(self.superseded.items()):
            if new is not None and marks.spoken[new]:
                # What changes a plan, or completes a list, matters as much as that did.
                floor = 2 * P["must"] if old in self.repeats.next_versions else 0.0
                self.notable[new] = max(self.notable[new], self.notable[old], floor)
                self._discount_talk(chat, old, new)

    def of(self, place: int) -> float:
        """From 0 to 1."""
        return max(self.notable[place], self.as_question(place) if place in self.questions else 0.0)

    def as_question(self, place: int) -> float:
        """A question matters if it is surely one, in a thread with a real subject, and says what it is about."""
        says = min(self._marks.weight[place] + 2 * self._marks.central[place], 1.2)
        return P["open"] * self.questions[place].probability * says

    def is_current(self, place: int, scope: Container[int]) -> bool:
        """Whether a digest of these messages may show this one: it is not outdated, a copy or noise."""
        if place in self.superseded:
            # A list is shown as it stood at the end of the scope. A cancelled plan would mislead in any scope.
            return place in self.repeats.next_versions and self.superseded[place] not in scope
        if (original := self.repeats.originals.get(place)) is not None:
            return not (place in self.repeats.echoed or original in scope or original in self.superseded)
        return self._marks.noise[place] < P["noise"]

    def _discount_talk(self, chat: MarkedChat, old: int, new: int) -> None:
        """The replies to a plan, up to its change, are mostly about what no longer holds."""
        for place in chat.threads[chat.events[old].thread or ""]:
            if old < place < new and chat.events[place].parent == chat.events[old].id:
                self.substance[place] *= _STALE_SHARE
