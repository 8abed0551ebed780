"""One group's messages, read once for any number of summaries and digests."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from unsnarl.schema import Event, ThreadRecord
from unsnarl.threads.digest import DigestWriter
from unsnarl.threads.history import time_span
from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.points import thread_points
from unsnarl.threads.status import thread_status
from unsnarl.threads.summaries import Digest, ThreadStatus, ThreadSummary, summary_of
from unsnarl.threads.titles import Title

if TYPE_CHECKING:
    from unsnarl.models.tags.definitions import TagDefinition

_BATCH_THREADS = 512


class ChatAnalysis:
    """What the models say about one group's messages. Nothing is computed before it is asked for, or twice."""

    def __init__(self, chat: MarkedChat, tags: Sequence["TagDefinition"] = ()) -> None:
        self._chat = chat
        self._definitions = tags

    def summaries(self, min_messages: int = 0, *, name_lone: bool = True) -> Iterator[ThreadSummary]:
        """A summary of each thread, in order of first message. One under `min_messages` gets no points.

        Without `name_lone`, a thread of one message gets no title, keywords or tags: its text says it all.
        """
        chat = self._chat
        threads = iter(chat.threads)
        while batch := list(islice(threads, _BATCH_THREADS)):
            named = [
                t
                for t in batch
                if name_lone or len(chat.threads[t]) > 1 or chat.events[chat.threads[t][0]].title
            ]
            names = dict(zip(named, zip(chat.titles(named), self._tags(named), strict=True), strict=True))
            for thread in batch:
                title, tags = names.get(thread, (Title(), ()))
                events = [chat.events[place] for place in chat.threads[thread]]
                points = thread_points(chat, thread) if len(events) >= min_messages else []
                first_time, last_time = time_span(events)
                status, questions = self.status(thread)
                record = ThreadRecord(
                    group=events[0].group,
                    thread=events[0].thread or "",
                    topic=events[0].topic,
                    title=title.text,
                    keywords=title.keywords,
                    tags=tuple(tags),
                    summary=summary_of(points),
                    status=status,
                    participants=tuple(dict.fromkeys([event.sender or "" for event in events])),
                    message_count=len(events),
                    first_time=first_time,
                    last_time=last_time,
                    questions=questions,
                )
                yield ThreadSummary(record, events, points)

    def title(self, thread: str) -> str:
        """A thread's title."""
        return self._chat.titles([thread])[0].text

    def status(self, thread: str) -> ThreadStatus:
        """A thread's status, and that of each question in it."""
        return thread_status(self._chat.questions(thread), self._chat.events)

    def importance(self, message_id: str) -> float:
        """How much a digest wants a message, from 0 to 1. Under 0.1, it is small talk."""
        return self._writer.importance.of(self._chat.places[message_id])

    def superseded_by(self, message_id: str) -> str | None:
        """The later message that changes this plan or fact, or that is the next version of this list."""
        later = self._writer.importance.superseded.get(self._chat.places[message_id])
        return None if later is None else self._chat.events[later].id

    def digest(
        self, chosen: Sequence[Event] | None = None, *, points: int | None = None, reader: str | None = None
    ) -> Digest | None:
        """The digest of some of the messages, in at most so many points. None if no person wrote any of them.

        With `reader`, a sender's id, it opens with what was said to or about them.
        """
        return self._writer.digest(
            self._chat.events if chosen is None else chosen, points, [reader] if reader else []
        )

    @cached_property
    def _writer(self) -> DigestWriter:
        return DigestWriter(self._chat)

    def _tags(self, threads: Sequence[str]) -> Iterable[Sequence[str]]:
        from unsnarl.models.tags.excerpt import thread_text

        chat, spoken = self._chat, self._chat.marks.spoken
        texts = [
            thread_text(chat.events[p].text for p in chat.threads[thread] if spoken[p]) for thread in threads
        ]
        groups = [
            chat.events[chat.threads[thread][0]].group
            for thread, text in zip(threads, texts, strict=True)
            if text
        ]
        tags = iter(chat.models.tagger.tag(list(filter(None, texts)), groups, self._definitions))
        return [next(tags) if text else () for text in texts]
