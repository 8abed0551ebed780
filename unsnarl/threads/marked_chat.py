"""Messages with their marks, questions, titles and excerpts: what summaries and digests draw on."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from unsnarl.schema import Event
from unsnarl.threads.excerpts import excerpt
from unsnarl.threads.glossary import Members
from unsnarl.threads.history import by_group, name_of
from unsnarl.threads.labels import label_of
from unsnarl.threads.marking import ChatMarks, Depth, mark_messages
from unsnarl.threads.passages import MessageParser
from unsnarl.threads.status import AskedQuestion, questions_of
from unsnarl.threads.summaries import Point, Role
from unsnarl.threads.title_words import TitleSource
from unsnarl.threads.titles import Title
from unsnarl.threads.view_models import ViewModels
from unsnarl.threads.wording import language_of, say

_CONTEXT_MESSAGES = 30
_CONTEXT_CHARS = 6000
_TITLE_REACH = 200
"""A title comes from so many of a thread's first messages, so that it settles."""


class MarkedChat:
    """A message is named by its place in `events`. Each answer is worked out once, when it is first needed."""

    def __init__(
        self,
        events: Sequence[Event],
        models: ViewModels,
        names: Mapping[str, Iterable[str]] | None = None,
        *,
        depth: Depth = "digest",
    ) -> None:
        """`names` has more members' names by group, to keep out of titles.

        A digest needs one group. Records can be made of many at once, which spares the models' fixed costs.
        """
        self.events = events
        self.models = models
        self._groups = by_group(events)
        self.threads: dict[str, list[int]] = {}
        """By thread id; with several groups, after the group's."""
        for place, event in enumerate(events):
            self.threads.setdefault(self._thread_key(event), []).append(place)
        self._names = names or {}
        self._parsers: dict[str, MessageParser] = {}
        self._depth = depth
        self._questions: dict[str, list[AskedQuestion]] = {}
        self._titles: dict[str, Title] = {}
        self._excerpts: dict[tuple[int, bool], str] = {}

    @cached_property
    def places(self) -> dict[str | None, int]:
        """By id."""
        return {event.id: place for place, event in enumerate(self.events)}

    @cached_property
    def marks(self) -> ChatMarks:
        """What each message does."""
        threads = list(self.threads.values())
        return mark_messages(self.events, threads, self.models.marks, depth=self._depth)

    def parser(self, group: str) -> MessageParser:
        """One that knows the group's members' names."""
        if group not in self._parsers:
            people = {(event.sender, event.sender_name) for event in self._groups[group]}
            names = {name for person in people for name in person if name}.union(self._names.get(group, ()))
            glossary, dictionary = self.models.glossary, self.models.registry.settings.dictionary
            self._parsers[group] = MessageParser(glossary, Members(names, glossary), dictionary)
        return self._parsers[group]

    def questions(self, thread: str) -> list[AskedQuestion]:
        """In order."""
        if thread not in self._questions:
            config = self.models.marks.config
            self._questions[thread] = questions_of(self.threads[thread], self.events, self.marks, config)
        return self._questions[thread]

    def titles(self, threads: Sequence[str]) -> list[Title]:
        """A person's title, or else a given label's, or else the model's. Many at once cost far less each."""
        if new := [thread for thread in dict.fromkeys(threads) if thread not in self._titles]:
            groups = [self.threads[thread] for thread in new]
            for thread, places, title in zip(new, groups, self.titles_of(groups), strict=True):
                self._titles[thread] = (
                    title._replace(text=given) if (given := self.given_title(places)) else title
                )
        return [self._titles[thread] for thread in threads]

    def titles_of(self, groups: Sequence[Sequence[int]]) -> list[Title]:
        """The model's title for each group of messages, or the kind of talk that it is if none has a subject."""
        marks = self.marks
        sources = [
            TitleSource(
                [self.events[place].text or "" for place in places],
                [marks.central[place] for place in places],
                [marks.asks[place] for place in places],
                [marks.notable_in_thread[place] for place in places],
                self.parser(self.events[places[0]].group),
            )
            for places in (group[:_TITLE_REACH] for group in groups)
        ]
        titles = self.models.titler.titles(sources)
        return [
            title if title.text else Title(self._kind(places))
            for title, places in zip(titles, groups, strict=True)
        ]

    def point(self, place: int, role: Role, *, is_notice: bool = False) -> Point:
        """An excerpt of a message."""
        event, key = self.events[place], (place, is_notice)
        if key not in self._excerpts:
            text = event.text or ""
            self._excerpts[key] = excerpt(
                text,
                self.parser(event.group),
                lambda: self._context(event),
                is_notice=is_notice,
                asks=self.marks.asks[place] > 0.5,
            )
        return Point(self._excerpts[key], event.sender or "", name_of(event), (event.id or "",), role)

    def given_points(self, places: Iterable[int]) -> list[Point]:
        """The summary lines that labels on these messages have."""
        points = []
        for label in filter(None, (label_of(self.events[place]) for place in places)):
            for text, sources in label.lines:
                if sources and all(source in self.places for source in sources):
                    quoted = self.point(self.places[sources[0]], "said")
                    points.append(
                        quoted._replace(text=text, sources=sources, role="prose") if text else quoted
                    )
        return points

    def _thread_key(self, event: Event) -> str:
        return (
            event.thread or ""
            if len(self._groups) == 1
            else f"{len(event.group)}:{event.group}{event.thread}"
        )

    def _context(self, event: Event) -> str:
        places = self.threads[self._thread_key(event)][:_CONTEXT_MESSAGES]
        return "\n".join([(self.events[place].text or "")[:_CONTEXT_CHARS] for place in places])[
            :_CONTEXT_CHARS
        ].lower()

    def given_title(self, places: Sequence[int]) -> str | None:
        """A person's title for the thread of these messages, or else a label's."""
        events = [self.events[place] for place in places]
        corrected = [event.title for event in events if event.title]
        labelled = (label.title for label in map(label_of, events) if label and label.title)
        return corrected[-1] if corrected else next(labelled, None)

    def _kind(self, places: Sequence[int]) -> str:
        texts = [self.events[place].text or "" for place in places[:_CONTEXT_MESSAGES]]
        spoken = [text for text, place in zip(texts, places, strict=False) if self.marks.spoken[place]]
        parser = self.parser(self.events[places[0]].group)
        if not spoken:
            kind = "automated" if any(map(str.strip, texts)) else "small talk"
        else:
            kind = "small talk" if any(parser.prose(text[:200]).strip("| ") for text in spoken) else "shared"
        return say(kind, language_of(texts))
