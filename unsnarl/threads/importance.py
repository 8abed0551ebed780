"""How much a digest wants each message, whatever else it shows."""

from collections import Counter
from collections.abc import Container

from unsnarl.models.marks.revisions import names_a_time
from unsnarl.phrases import BAIT, CHANGE_OF_PLAN
from unsnarl.text import words
from unsnarl.threads.labels import label_of
from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.passages import is_pasted
from unsnarl.threads.points import substance
from unsnarl.threads.repeats import find_repeats

MUST_KNOW = 0.35
"""A message that is this likely to be notable opens the digest."""

_QUESTION_VALUE = 0.3
"""What a sure question with a real subject is worth, where a sure notice is worth 1."""
_NOISE_ABOVE = 0.1
"""A message is left out if it is this likely to be noise, and likelier so than notable."""
_STRANGER_MESSAGES = 2
_SOME_SUBSTANCE = 0.07
_DISCOUNT = 0.2
_STALE_REACH = 300
_READ_CHARS = 400
_TELLING_WEIGHT = 5.0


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
        for place, question in self.questions.items():
            # A long question has the words of a notice, and tells a reader nothing yet.
            self.notable[place] *= 1 - question.probability / 2 * (self.notable[place] < 1)
        for place in self.repeats.echoed:
            self.notable[place] = 0.0
        for old, new in sorted(self.superseded.items()):
            if new is not None and marks.spoken[new]:
                # What changes a plan, or completes a list, matters as much as that did.
                floor = 2 * MUST_KNOW if old in self.repeats.next_versions else 0.0
                self.notable[new] = max(self.notable[new], self.notable[old], floor)
        self._bait = _bait(chat) - self.questions.keys()
        self._stale: set[int] = set()
        self._discount_pastes(chat)
        self._find_stale_talk(chat)

    def of(self, place: int) -> float:
        """From 0 to 1."""
        return max(self.notable[place], self.as_question(place) if place in self.questions else 0.0)

    def as_question(self, place: int) -> float:
        """A question matters if it is surely one, in a thread with a real subject, and says what it is about."""
        says = min(self._marks.weight[place] + 2 * self._marks.central[place], 1.2)
        return _QUESTION_VALUE * self.questions[place].probability * says

    def is_current(self, place: int, scope: Container[int]) -> bool:
        """Whether a digest of these messages may show this one: it is not outdated, a copy or noise."""
        if place in self._bait:
            return False
        if place in self.superseded:
            # A list is shown as it stood at the end of the scope. A cancelled plan would mislead in any scope.
            return place in self.repeats.next_versions and self.superseded[place] not in scope
        if (original := self.repeats.originals.get(place)) is not None:
            return not (place in self.repeats.echoed or original in scope or original in self.superseded)
        is_open = place in self.questions and self.questions[place].status == "unanswered"
        return self._marks.noise[place] < max(_NOISE_ABOVE, self.notable[place]) and (
            is_open or place not in self._stale
        )

    def _discount_pastes(self, chat: MarkedChat) -> None:
        """Code and logs are long and full of rare words, and tell a reader little."""
        for place, event in enumerate(chat.events):
            text = (event.text or "")[: 2 * _READ_CHARS]
            if (
                "\n" in text
                and self.notable[place] < 1
                and self.substance[place] > _SOME_SUBSTANCE
                and is_pasted(text)
            ):
                self.substance[place] *= _DISCOUNT
                self.notable[place] *= _DISCOUNT

    def _find_stale_talk(self, chat: MarkedChat) -> None:
        """Before a plan changed, people asked and talked about it with the old day or time."""
        changed = {new: old for old, new in self._marks.revised_by.items()}
        for new, notable in enumerate(self.notable):
            text = _opening(chat, new) if notable >= MUST_KNOW else ""
            if not text or not (new in changed or (CHANGE_OF_PLAN.search(text) and names_a_time(text))):
                continue
            plan = chat.events[changed.get(new, new)]
            terms = [
                word
                for word in words(text)
                if chat.models.glossary[word] > _TELLING_WEIGHT and not names_a_time(word)
            ]
            for place in range(max(new - _STALE_REACH, 0), new):
                event, earlier = chat.events[place], _opening(chat, place)
                if self.notable[place] < MUST_KNOW and (
                    event.parent == plan.id
                    or (any(term in earlier for term in terms) and names_a_time(earlier))
                ):
                    self._stale.add(place)
                    if place in self.questions and (answer := self.questions[place].answer):
                        self._stale.add(answer)


def _bait(chat: MarkedChat) -> set[int]:
    """Promises to everyone, or from someone who says nothing else. A digest must not pass on a scam's link."""
    counts = Counter([event.sender for event in chat.events])
    rare = (
        place
        for place, event in enumerate(chat.events)
        if counts[event.sender] <= _STRANGER_MESSAGES or "@everyone" in (event.text or "")
    )
    return {
        place for place in rare if not label_of(chat.events[place]) and BAIT.search(_opening(chat, place))
    }


def _opening(chat: MarkedChat, place: int) -> str:
    return (chat.events[place].text or "")[:_READ_CHARS].lower()
