"""The narrator: turns folded events into records, digests and chapters. It keeps nothing of any chat."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from unsnarl.schema import Event, ThreadRecord
from unsnarl.threads import ranking
from unsnarl.threads.analysis import ChatAnalysis, thread_status
from unsnarl.threads.glossary import Glossary, Members
from unsnarl.threads.history import by_group, by_thread, is_spoken, time_span, with_bots_marked
from unsnarl.threads.labels import with_labels
from unsnarl.threads.llm import Labeller, Llm
from unsnarl.threads.passages import Reader
from unsnarl.threads.points import choose_points
from unsnarl.threads.reading import Reading, sample
from unsnarl.threads.scope import Scope
from unsnarl.threads.search import MIN_SCORE, Searcher, around
from unsnarl.threads.summaries import (
    Chapter,
    Digest,
    DigestEntry,
    Point,
    ThreadStatus,
    ThreadSummary,
    summary_of,
)
from unsnarl.threads.wording import language_of

if TYPE_CHECKING:
    from unsnarl.models.registry import ModelRegistry
    from unsnarl.models.segment.predictor import Segmenter
    from unsnarl.models.tags.definitions import TagDefinition
    from unsnarl.models.tags.predictor import Tagger

_BATCH = 256
_LONG_THREAD = 40
_CUT_REACH = 12
"""How many messages to either side of an even cut the start of a chapter is sought."""
_EVERYTHING = Scope()


class Narrator:
    """Describes threads, by extraction or, given an `Llm`, in its words."""

    def __init__(self, library: "ModelRegistry", llm: Llm | None = None) -> None:
        self._library = library
        self._labeller = Labeller(llm) if llm else None
        self._glossary = Glossary(library.static.idf)

    def analyse(
        self, events: Sequence[Event], members: Iterable[str] = (), tags: Sequence["TagDefinition"] = ()
    ) -> ChatAnalysis:
        """Read one group's messages once, for any number of summaries and digests."""
        return ChatAnalysis(self, events, members)

    def labelled(self, events: Sequence[Event], scope: Scope = _EVERYTHING) -> Sequence[Event]:
        """One group's messages, with the LLM's labels on those in scope if there is an LLM."""
        labels = self._labeller.label(self.select(events, scope)) if self._labeller else {}
        return with_labels(events, labels) if labels else events

    def questions(self, events: Iterable[Event]) -> dict[tuple[str, str], ThreadStatus]:
        """The status of each thread, by group and thread."""
        return {key: thread_status(thread) for key, thread in by_thread(events).items()}

    def salience(self, texts: Sequence[str]) -> list[float]:
        """For each text alone, how likely a digest is to want it."""
        return [min(len(text.encode(errors="replace")) / 200, 1.0) for text in texts]

    def topic_name(self, events: Sequence[Event]) -> str:
        """A phrase that names what some threads of one group are about."""
        return max(self.records(events), key=lambda record: record.message_count).title

    def search(self, query: str, events: Sequence[Event], limit: int | None = None) -> list[Event]:
        """The messages that match by word or by meaning: the best first, and of equals the latest."""
        scores = self._searcher.scores(query, [event.text or "" for event in events]).tolist()
        found = [(score, place) for place, score in enumerate(scores) if score >= MIN_SCORE]
        return [events[place] for _, place in sorted(found, reverse=True)[:limit]]

    def search_terms(self, query: str) -> list[list[str]]:
        """For each word of a query that counts: itself, then its other forms and synonyms."""
        return self._searcher.terms(query)

    def select(self, events: Sequence[Event], scope: Scope) -> list[Event]:
        """The messages of one group that are in scope. With a subject: the matches, and the talk around them."""
        chosen = scope.select(events)
        return around(self.search(scope.subject, chosen), chosen) if scope.subject else chosen

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._library, self._glossary)

    def records(
        self,
        events: Iterable[Event],
        members: Mapping[str, Iterable[str]] | None = None,
        tags: Sequence["TagDefinition"] = (),
    ) -> list[ThreadRecord]:
        """A record of each thread, in order of first message.

        `members` has more names by group, besides those of these senders, to keep out of titles and keywords.
        """
        return [story.record for story in self.summaries(events, members)]

    def summaries(
        self,
        events: Iterable[Event],
        members: Mapping[str, Iterable[str]] | None = None,
        tags: Sequence["TagDefinition"] = (),
    ) -> Iterator[ThreadSummary]:
        """As `records`, with the messages and the points of each, made a batch at a time."""
        events = list(events)
        readers = {
            group: self._reader(messages, (members or {}).get(group, ()))
            for group, messages in by_group(events).items()
        }
        readings = (Reading(thread, readers[group]) for (group, _), thread in by_thread(events).items())
        while batch := list(islice(readings, _BATCH)):
            yield from self._tell(batch, [ranking.points_for_thread(len(reading.lines)) for reading in batch])

    stories = summaries

    def digest(
        self,
        events: Sequence[Event],
        scope: Scope = _EVERYTHING,
        limit: int | None = None,
        *,
        points: int | None = None,
        reader: str | None = None,
    ) -> Digest | None:
        """Sum up the messages of one group that are in scope, in at most `limit` threads.

        The others still give each thread its title and status. None if no person wrote any text in scope.
        """
        events = with_bots_marked(events)
        chosen = self.select(events, scope)
        limit = limit or (points and max(points // 3, 1))
        spoken = [event for event in chosen if is_spoken(event)]
        if not spoken:
            return None
        parser = self._reader(events)
        parts = min(ranking.parts_for_digest(len(spoken)), limit or len(spoken))
        picks = ranking.pick(spoken, self._cuts(spoken, parts), parser, limit)
        shown = {pick.thread for pick in picks}
        group = spoken[0].group
        threads = by_thread(event for event in events if event.thread in shown)
        focus = (
            None if len(chosen) == len(events) else {event.id for event in spoken if event.thread in shown}
        )
        readings = [Reading(threads[group, pick.thread], parser, focus) for pick in picks]
        first_time, last_time = time_span(chosen)
        stories = self._tell(readings, [pick.points for pick in picks])
        entries = [
            DigestEntry(
                "open" if record.status == "unanswered" else "other",
                record.thread,
                record.title,
                record.status,
                record.message_count,
                [point._replace(importance=1 / (2 + place)) for point in told],
            )
            for place, (record, _, told) in enumerate(stories)
            if told
        ]
        return Digest(
            group=group,
            stories=stories,
            entries=sorted(entries, key=lambda entry: entry.section != "open"),
            message_count=len(chosen),
            thread_count=len({event.thread for event in chosen}),
            first_time=first_time,
            last_time=last_time,
            language=language_of(event.text for event in sample(spoken, 200)),
        )

    def chapters(self, events: Iterable[Event]) -> list[Chapter]:
        """Part each group's messages into chapters. Every message is in exactly one."""
        chapters = []
        for group, messages in by_group(events).items():
            reader = self._reader(messages)
            places = [place for place, event in enumerate(messages) if is_spoken(event)]
            starts = (
                self._segmenter.starts([messages[place].text or "" for place in places]) if places else []
            )
            edges = {0, *(_paragraph_near(messages, places[start]) for start in starts), len(messages)}
            for start, end in pairwise(sorted(edges)):
                title = Reading(messages[start:end], reader).title()
                first, last = messages[start].id or "", messages[end - 1].id or ""
                chapters.append(Chapter(group=group, first=first, last=last, title=title))
        return chapters

    @cached_property
    def _tagger(self) -> "Tagger":
        from unsnarl.models.tags.predictor import Tagger

        return Tagger(self._library)

    @cached_property
    def _segmenter(self) -> "Segmenter":
        from unsnarl.models.segment.predictor import Segmenter

        return Segmenter(self._library)

    def _reader(self, events: Iterable[Event], more_names: Iterable[str] = ()) -> Reader:
        names = {name for event in events for name in (event.sender, event.sender_name) if name}
        members = Members(names.union(more_names), self._glossary)
        return Reader(self._glossary, members, self._library.settings.dictionary)

    def _cuts(self, events: Sequence[Event], parts: int) -> list[int]:
        """Where to part messages into about equal stretches, at the start of a chapter if one is near."""
        reach = min(_CUT_REACH, len(events) // parts // 2)
        cuts = []
        for part in range(1, parts):
            even = len(events) * part // parts
            near = self._segmenter.starts([event.text or "" for event in events[even - reach : even + reach]])
            cuts.append(even + min((start - reach for start in near), key=abs, default=0))
        return cuts

    def _tell(self, readings: Sequence[Reading], limits: Sequence[int]) -> list[ThreadSummary]:
        openings = {place: text for place, reading in enumerate(readings) if (text := reading.opening())}
        groups = [readings[place].events[0].group for place in openings]
        tags = (
            dict(zip(openings, self._tagger.tag(list(openings.values()), groups), strict=True))
            if openings
            else {}
        )
        stories = []
        for place, (reading, limit) in enumerate(zip(readings, limits, strict=True)):
            points = self._extracts(reading, limit)
            events = reading.events
            first_time, last_time = time_span(events)
            record = ThreadRecord(
                group=events[0].group,
                thread=events[0].thread or "",
                topic=events[0].topic,
                title=reading.title(),
                keywords=tuple(reading.keywords()),
                tags=tuple(tags.get(place, ())),
                summary=summary_of(points),
                status=reading.standing.status,
                participants=tuple(dict.fromkeys(event.sender or "" for event in events)),
                message_count=len(events),
                first_time=first_time,
                last_time=last_time,
                questions=thread_status(events).questions,
            )
            stories.append(ThreadSummary(record, events, points))
        return stories

    def _extracts(self, reading: Reading, limit: int) -> list[Point]:
        lines = [reading.lines[index] for index in reading.quotable]
        return choose_points(reading, limit, self._cuts(lines, limit) if len(lines) > _LONG_THREAD else ())


def _paragraph_near(events: Sequence[Event], place: int) -> int:
    """The nearest place within two where a message answers none, which in a document opens a paragraph."""
    near = (place + step for step in (0, -1, 1, -2, 2))
    return next((other for other in near if 0 <= other < len(events) and not events[other].parent), place)
