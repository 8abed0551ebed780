"""From the messages that a digest shows to its entries: grouped, titled and quoted."""

import math
from bisect import bisect_left
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple, get_args

from unsnarl.schema import Status
from unsnarl.threads.importance import Importance
from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.summaries import DigestEntry, Point, Role, Section
from unsnarl.threads.titles import Title

_NEAR_MESSAGES = 8
"""Within a thread, messages this close are taken to be on one subject."""
_ANCESTORS = 4
_TELLING_KEYWORDS = 3


class Pick(NamedTuple):
    """A message that a digest shows, by its place in the chat."""

    place: int
    section: Section
    value: float


class EntryWriter:
    """Writes the entries of one digest. `scope` has the messages that it may quote."""

    def __init__(
        self, chat: MarkedChat, importance: Importance, picks: Mapping[int, Pick], scope: Container[int]
    ) -> None:
        self._chat, self._importance, self._picks, self._scope = chat, importance, picks, scope

    def entries(self, follows_drift: bool) -> list[DigestEntry]:
        """Notices and questions stand alone, in the order of the chat; other subjects go by importance."""
        chat = self._chat
        grouped: dict[tuple[Section, str, int], list[Pick]] = {}
        for place, pick in sorted(self._picks.items()):
            grouped.setdefault(
                (pick.section, self._thread(pick), place * (pick.section != "other")), []
            ).append(pick)
        titled = list(zip(grouped.values(), chat.titles([thread for _, thread, _ in grouped]), strict=True))
        entries = [
            self._entry(picks, title)
            for picks, title in (self._by_subject(titled) if follows_drift else titled)
        ]
        order = get_args(Section)
        return sorted(entries, key=lambda e: (order.index(e.section), -e.importance * (e.section == "other")))

    def _by_subject(self, titled: Sequence[tuple[list[Pick], Title]]) -> list[tuple[list[Pick], Title]]:
        """A long thread drifts, and its title would mislead over points that are on something else."""
        kept, drifted = [], []
        for picks, title in titled:
            own = []
            for run in self._runs(picks):
                context = self._context(run)
                if run[0].section == "other" and self._has_drifted(context, title):
                    drifted.append((run, context))
                else:
                    own += run
            if own:
                kept.append((own, title))
        titles = self._chat.titles_of([context for _, context in drifted]) if drifted else []
        return kept + [(run, title) for (run, _), title in zip(drifted, titles, strict=True)]

    def _runs(self, picks: Sequence[Pick]) -> list[list[Pick]]:
        places = self._chat.threads[self._thread(picks[0])]
        runs = [[picks[0]]]
        for pick in picks[1:]:
            question = self._importance.answered.get(pick.place)
            asked_in = next(
                (run for run in runs if question and question.place in (p.place for p in run)), None
            )
            is_near = (
                bisect_left(places, pick.place) - bisect_left(places, runs[-1][-1].place) <= _NEAR_MESSAGES
            )
            if asked_in or is_near:
                (asked_in or runs[-1]).append(pick)
            else:
                runs.append([pick])
        return runs

    def _context(self, run: Sequence[Pick]) -> list[int]:
        """The picks, with the messages that they follow from."""
        chat, context = self._chat, set()
        for pick in run:
            place: int | None = pick.place
            for _ in range(_ANCESTORS + 1):
                if place is not None:
                    context.add(place)
                    place = chat.places.get(chat.events[place].parent)
        return sorted(context)

    def _has_drifted(self, context: Sequence[int], title: Title) -> bool:
        chat = self._chat
        places = chat.threads[chat.events[context[-1]].thread or ""]
        if len(places) <= _NEAR_MESSAGES or chat.given_title(places):
            return False
        text = " ".join([(chat.events[place].text or "")[:600] for place in context]).lower()
        telling = [word for word in title.keywords if word in title.text.lower()][:_TELLING_KEYWORDS]
        return 2 * sum(word in text for word in telling) <= len(telling)

    def _entry(self, picks: Sequence[Pick], title: Title) -> DigestEntry:
        thread, section = self._thread(picks[0]), picks[0].section
        given = (
            self._given_points(picks, thread) if section == "other" and self._chat.marks.is_labelled else []
        )
        points = given or self._quoted_points(picks)
        points = [
            point._replace(importance=math.tanh(pick.value))
            for point, pick in zip(points, picks, strict=False)
        ]
        return DigestEntry(
            section, thread, title.text, self._status(picks), len(self._chat.threads[thread]), points
        )

    def _status(self, picks: Sequence[Pick]) -> Status:
        """That of the question that is shown or answered: the thread's first may be about something else."""
        scores = self._importance
        questions = (scores.questions.get(pick.place) or scores.answered.get(pick.place) for pick in picks)
        return next((question.status for question in questions if question), "chat")

    def _quoted_points(self, picks: Sequence[Pick]) -> list[Point]:
        scores, shown = self._importance, {pick.place for pick in picks}
        points = []
        for place, section, _ in picks:
            role: Role = "asked" if place in scores.questions and section != "notable" else "said"
            if place in scores.answered and (scores.answered[place].place in shown or section == "personal"):
                role = "answer"
            points.append(self._chat.point(place, role, is_notice=section == "notable"))
        return points

    def _given_points(self, picks: Sequence[Pick], thread: str) -> list[Point]:
        """As many of a label's lines as there are picks: those that rest on the picks, or else the latest."""
        chat, picked = self._chat, {pick.place for pick in picks}
        elsewhere = {place for place, pick in self._picks.items() if pick.section != "other"}
        given = chat.given_points(chat.threads[thread])
        lines = [([chat.places[source] for source in point.sources], point) for point in given]
        lines = [
            line
            for line in lines
            if all(place in self._scope and place not in elsewhere for place in line[0])
        ]
        best = sorted(lines, key=lambda line: (not picked.isdisjoint(line[0]), max(line[0])))[-len(picks) :]
        return [point for _, point in sorted(best)]

    def _thread(self, pick: Pick) -> str:
        return self._chat.events[pick.place].thread or ""
