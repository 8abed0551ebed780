"""Choosing what a digest shows: what a reader must know, the open questions, and a line for other subjects."""

import heapq
from collections import Counter
from collections.abc import Collection, Container, Sequence

from unsnarl.schema import Event
from unsnarl.threads.entries import EntryWriter, Pick
from unsnarl.threads.history import time_span
from unsnarl.threads.importance import MUST_KNOW, Importance
from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.personal import addressed_to
from unsnarl.threads.summaries import Digest, Section
from unsnarl.threads.wording import language_of

# A message's value is its probability of being notable, plus these shares.
_SUBSTANCE_VALUE = 0.08
_THREAD_VALUE = 0.2
"""For the first message that is shown of a thread which a digest must have."""
_PARTNER_SHARE = 0.8
"""A question that is shown for its answer's sake, or the reverse, has this share of its value."""
_SMALL_TALK_VALUE = 0.04

_PLAIN_ANSWER = 0.12
"""An answer with this share of its thread's title is understood without its question."""
_POINTS_A_QUESTION = 5
_THREAD_POINTS = 6
_MIN_POINTS = 4
"""So many points are shown even if they are small talk."""
_LANGUAGE_SAMPLE = 24


def digest_size(messages: int) -> int:
    """The most points that a digest has by default: 4 for ten messages, 20 for 250, and 33 for 5,000."""
    if messages <= 250:
        return max(3, round(min(0.42 * messages, 20 * (messages / 250) ** 0.4)))
    return min(round(20 * (messages / 250) ** (1 / 6)), 50)


class _Selection:
    """The messages that one digest shows, chosen greedily by value."""

    def __init__(self, chat: MarkedChat, importance: Importance, size: int) -> None:
        self.picks: dict[int, Pick] = {}
        self._chat, self._importance, self._size = chat, importance, size
        self._quoted: set[int] = set()
        self._per_thread: Counter[str | None] = Counter()
        self._askers: set[tuple[str | None, str | None]] = set()

    def take_personal(self, directness: dict[int, float]) -> None:
        """Up to half of the points go to what was said to the reader."""
        scores = self._importance
        values = {
            place: direct * (0.1 + scores.substance[place] + scores.of(place))
            for place, direct in directness.items()
            if place not in scores.superseded
        }
        for place in heapq.nlargest((self._size + 1) // 2, values, key=values.__getitem__):
            self._take(place, "personal", 2 + values[place])

    def take_best(self, places: Sequence[int], *, is_asked_size: bool) -> None:
        """Fill the other sections. Small talk is left out, unless the reader asked for this many points."""
        scores, events = self._importance, self._chat.events
        threads: dict[str | None, list[int]] = {}
        for place in places:
            threads.setdefault(events[place].thread, []).append(place)
        queue = [
            (-scores.notable[place] - _SUBSTANCE_VALUE * scores.substance[place], place, False)
            for place in places
        ]
        queue += [(-scores.as_question(p) - scores.notable[p], p, False) for p in places if self._is_open(p)]
        queue += map(self._thread_candidate, threads.values())
        heapq.heapify(queue)
        scope, thread_limit = set(places), max(_THREAD_POINTS, self._size // max(len(threads), 1))
        while queue and len(self.picks) < self._size:
            negated, place, covers = heapq.heappop(queue)
            value, shown = -negated, self._per_thread[events[place].thread]
            if value < _SMALL_TALK_VALUE and len(self.picks) >= _MIN_POINTS and not is_asked_size:
                break
            if self._is_open(place) and scores.notable[place] < 0.5 and self._take_open(place, value):
                continue
            if scores.notable[place] >= MUST_KNOW:
                self._take(place, "notable", value)
            elif not self._is_open(place) and shown < (1 if covers else thread_limit):
                self._take_subject(place, value, scope)

    def _thread_candidate(self, places: Sequence[int]) -> tuple[float, int, bool]:
        """A thread's best message, with the value of showing that thread at all."""
        scores, weights = self._importance, self._chat.marks.weight
        lead = max(places, key=lambda place: scores.substance[place] + scores.notable[place])
        weight = sum([weights[place] for place in places]) / len(places)
        cover = _THREAD_VALUE * weight**2 * min(len(places), 30) ** 0.25
        return -cover - scores.notable[lead] - _SUBSTANCE_VALUE * scores.substance[lead], lead, True

    def _is_open(self, place: int) -> bool:
        question = self._importance.questions.get(place)
        return question is not None and question.status == "unanswered"

    def _take_open(self, place: int, value: float) -> bool:
        """One question for each asker in a thread, and about a fifth of the points for all."""
        asker = self._chat.events[place].thread, self._chat.events[place].sender
        if asker in self._askers or len(self._askers) >= max(self._size // _POINTS_A_QUESTION, 2):
            return False
        self._askers.add(asker)
        self._take(place, "open", value)
        return True

    def _take_subject(self, place: int, value: float, scope: Container[int]) -> None:
        """A question comes with its answer. An answer comes with its question if it says little alone."""
        scores = self._importance
        if not self._take(place, "other", value) or len(self.picks) >= self._size:
            return
        if place in scores.questions:
            other = scores.questions[place].answer
        else:
            is_plain = self._chat.marks.central[place] >= _PLAIN_ANSWER or place not in scores.answered
            other = None if is_plain else scores.answered[place].place
        if other is not None and other in scope:
            self._take(
                other, "notable" if scores.notable[other] >= MUST_KNOW else "other", value * _PARTNER_SHARE
            )

    def _take(self, place: int, section: Section, value: float) -> bool:
        original = self._importance.repeats.originals.get(place, place)
        if original in self._quoted:
            return False
        self._quoted.add(original)
        self._per_thread[self._chat.events[place].thread] += 1
        self.picks[place] = Pick(place, section, value)
        return True


class DigestWriter:
    """Writes digests of any part of one group's messages, at a cost that grows with that part alone."""

    def __init__(self, chat: MarkedChat, *, follows_drift: bool = False) -> None:
        """With `follows_drift`, points that are far from their thread's subject get a title of their own."""
        self._chat, self._follows_drift = chat, follows_drift
        self.importance = Importance(chat)

    def digest(
        self,
        chosen: Sequence[Event],
        size: int | None,
        readers: Collection[str | None] = (),
        heard: Sequence[Event] | None = None,
    ) -> Digest | None:
        """`heard` are the messages among which to look for what was said to the readers; by default, `chosen`."""
        chat, spoken = self._chat, self._chat.marks.spoken
        places = [
            place for event in chosen if (place := chat.places.get(event.id)) is not None and spoken[place]
        ]
        to_readers = addressed_to(readers, chosen if heard is None else heard, chat) if readers else {}
        if not places and not to_readers:
            return None
        scope = set(places)
        selection = _Selection(
            chat, self.importance, size or digest_size(len(chosen) + len(to_readers.keys() - scope))
        )
        selection.take_personal(to_readers)
        current = [place for place in places if self.importance.is_current(place, scope)]
        if not current and not selection.picks:
            # All that is in scope is outdated or noise: what replaced it says more.
            current = [self._latest(place) for place in places or to_readers]
        selection.take_best(current, is_asked_size=size is not None)
        first_time, last_time = time_span(chosen)
        sample = places[:: len(places) // _LANGUAGE_SAMPLE + 1] or list(to_readers)
        return Digest(
            group=chat.events[0].group,
            entries=EntryWriter(chat, self.importance, selection.picks, set(current)).entries(
                self._follows_drift
            ),
            message_count=len(chosen),
            thread_count=len({event.thread for event in chosen}),
            first_time=first_time,
            last_time=last_time,
            language=language_of(chat.events[place].text for place in sample),
        )

    def _latest(self, place: int) -> int:
        while (later := self.importance.superseded.get(place)) is not None:
            place = later
        return place
