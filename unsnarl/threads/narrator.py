"""The narrator: turns folded events into records, digests and chapters. It keeps nothing of any chat."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import structs

from unsnarl.schema import Event, ThreadRecord
from unsnarl.threads import shortlist
from unsnarl.threads.analysis import ChatAnalysis
from unsnarl.threads.digest import DigestWriter
from unsnarl.threads.history import by_group, by_thread, is_spoken, with_bots_marked
from unsnarl.threads.labels import label_of, with_labels
from unsnarl.threads.llm import Labeller, Llm
from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.scope import Scope, senders_named
from unsnarl.threads.search import MIN_SCORE, around
from unsnarl.threads.summaries import Chapter, Digest, ThreadStatus, ThreadSummary
from unsnarl.threads.view_models import ViewModels

if TYPE_CHECKING:
    from unsnarl.models.registry import ModelRegistry
    from unsnarl.models.tags.definitions import TagDefinition

_EVERYTHING = Scope()
_NAMING_MESSAGES = 12
"""How many messages of a chapter or a topic are read to name it."""


class Narrator:
    """Describes threads with the local models or, given an `Llm`, from its labels."""

    def __init__(self, library: "ModelRegistry", llm: Llm | None = None) -> None:
        self._models = ViewModels(library)
        self._labeller = Labeller(llm) if llm else None

    def analyse(
        self, events: Sequence[Event], members: Iterable[str] = (), tags: Sequence["TagDefinition"] = ()
    ) -> ChatAnalysis:
        """Read one group's messages once, for any number of summaries and digests."""
        names = {event.group: members for event in events[:1]}
        return ChatAnalysis(MarkedChat(with_bots_marked(events), self._models, names), tags)

    def labelled(self, events: Sequence[Event], scope: Scope = _EVERYTHING) -> Sequence[Event]:
        """One group's messages, with the LLM's labels on those in scope if there is an LLM."""
        labels = self._labeller.label(self.select(events, scope)) if self._labeller else {}
        return with_labels(events, labels) if labels else events

    def records(
        self,
        events: Iterable[Event],
        members: Mapping[str, Iterable[str]] | None = None,
        tags: Sequence["TagDefinition"] = (),
    ) -> list[ThreadRecord]:
        """A record of each thread, in order of first message. It rests on that thread alone.

        `members` has more names by group, besides those of these senders, to keep out of titles and keywords.
        """
        return [summary.record for summary in self.summaries(events, members, tags)]

    def summaries(
        self,
        events: Iterable[Event],
        members: Mapping[str, Iterable[str]] | None = None,
        tags: Sequence["TagDefinition"] = (),
    ) -> Iterator[ThreadSummary]:
        """As `records`, with the messages and the points of each."""
        events = list(events)
        # Labels name their sources by id, which is unique only within a group.
        for messages in by_group(events).values() if any(map(label_of, events)) else [events]:
            yield from ChatAnalysis(
                MarkedChat(messages, self._models, members, depth="record"), tags
            ).summaries()

    def questions(self, events: Iterable[Event]) -> dict[tuple[str, str], ThreadStatus]:
        """The status and the questions of each thread, by group and thread, at less cost than its record."""
        chat = MarkedChat(list(events), self._models, depth="status")
        firsts = ((chat.events[places[0]], key) for key, places in chat.threads.items())
        return {(first.group, first.thread or ""): ChatAnalysis(chat).status(key) for first, key in firsts}

    def digest(
        self,
        events: Sequence[Event],
        scope: Scope = _EVERYTHING,
        *,
        points: int | None = None,
        reader: str | None = None,
    ) -> Digest | None:
        """Sum up the messages of one group that are in scope. None if no person wrote any text there.

        The other messages give threads their titles and statuses. For `reader`, a sender's id, or for the scope's
        person, the digest opens with what was said to or about them.
        """
        events = self.labelled(with_bots_marked(events), scope)
        chosen = heard = self.select(events, scope)
        readers: set[str | None] = {reader} if reader else set()
        if scope.person and not reader:
            readers = senders_named(scope.person, events)
            heard = self.select(events, replace(scope, person=None, count=None))
            if scope.count and len(chosen) == scope.count:
                heard = heard[next((n for n, event in enumerate(heard) if event is chosen[0]), 0) :]
        read = shortlist.worth_reading(events, chosen, heard, readers, self._models, points)
        if not read:
            return None
        names = {name for event in events for name in (event.sender, event.sender_name) if name}
        writer = DigestWriter(MarkedChat(read, self._models, {read[0].group: names}), follows_drift=True)
        digest = writer.digest(chosen, points, readers, heard if scope.person else None)
        if digest is None or len(read) == len(events):
            return digest
        shown = {entry.thread for entry in digest.entries}
        threads = by_thread(event for event in events if event.thread in shown)
        entries = [
            e._replace(message_count=len(threads.get((digest.group, e.thread), ()))) for e in digest.entries
        ]
        return replace(digest, entries=entries)

    def chapters(self, events: Iterable[Event]) -> list[Chapter]:
        """Part each group's messages into chapters. Every message is in exactly one."""
        chapters = []
        for group, messages in by_group(events).items():
            places = [place for place, event in enumerate(messages) if is_spoken(event)]
            starts = (
                self._models.segmenter.starts([messages[place].text or "" for place in places])
                if places
                else []
            )
            edges = {0, *(_paragraph_near(messages, places[start]) for start in starts), len(messages)}
            parts = [messages[start:end] for start, end in pairwise(sorted(edges))]
            for part, title in zip(parts, self._names(parts), strict=True):
                chapters.append(
                    Chapter(group=group, first=part[0].id or "", last=part[-1].id or "", title=title)
                )
        return chapters

    def topic_name(self, events: Sequence[Event]) -> str:
        """A phrase that names what some threads of one group are about: the title of the weightiest."""
        chat = MarkedChat(events, self._models, depth="record")
        weights = {
            thread: sum(chat.marks.weight[place] for place in own) for thread, own in chat.threads.items()
        }
        return chat.titles([max(weights, key=weights.__getitem__)])[0].text if weights else ""

    def salience(self, texts: Sequence[str]) -> list[float]:
        """For each text alone, how likely a digest is to want it, from 0 to 1. It costs a few microseconds."""
        scores: list[float] = shortlist.salience(texts, self._models).tolist()
        return scores

    def search(self, query: str, events: Sequence[Event], limit: int | None = None) -> list[Event]:
        """The messages that match by word or by meaning: the best first, and of equals the latest."""
        scores = self._models.searcher.scores(query, [event.text or "" for event in events]).tolist()
        found = [(score, place) for place, score in enumerate(scores) if score >= MIN_SCORE]
        return [events[place] for _, place in sorted(found, reverse=True)[:limit]]

    def meant_for(
        self, readers: Collection[str | None], heard: Sequence[Event], events: Sequence[Event]
    ) -> list[Event]:
        """Those of `heard` that name one of these senders or reply to them. `events` are all of the group's."""
        return shortlist.near_readers(readers, heard, events, self._models)

    def search_terms(self, query: str) -> list[list[str]]:
        """For each word of a query that counts: itself, then its other forms and synonyms."""
        return self._models.searcher.terms(query)

    def select(self, events: Sequence[Event], scope: Scope) -> list[Event]:
        """The messages of one group that are in scope. With a subject: the matches, and the talk around them."""
        chosen = scope.select(events)
        return around(self.search(scope.subject, chosen), chosen) if scope.subject else chosen

    def _names(self, parts: Sequence[Sequence[Event]]) -> list[str]:
        """A title for each run of messages, whose first few are read as one thread."""
        read = [
            structs.replace(event, thread=str(number))
            for number, part in enumerate(parts)
            for event in (list(filter(is_spoken, part)) or part)[:_NAMING_MESSAGES]
        ]
        names = {
            name for part in parts for event in part for name in (event.sender, event.sender_name) if name
        }
        chat = MarkedChat(read, self._models, {read[0].group: names}, depth="record")
        return [title.text for title in chat.titles_of(list(chat.threads.values()))]


def _paragraph_near(events: Sequence[Event], place: int) -> int:
    """The nearest place within two where a message answers none, which in a document opens a paragraph."""
    near = (place + step for step in (0, -1, 1, -2, 2))
    return next((other for other in near if 0 <= other < len(events) and not events[other].parent), place)
