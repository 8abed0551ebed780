"""One group's messages, read once for any number of summaries and digests."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from unsnarl.schema import Event, Question
from unsnarl.threads.history import by_thread
from unsnarl.threads.scope import Scope
from unsnarl.threads.status import standing_of
from unsnarl.threads.summaries import Digest, ThreadStatus, ThreadSummary

if TYPE_CHECKING:
    from unsnarl.threads.narrator import Narrator


def thread_status(events: Sequence[Event]) -> ThreadStatus:
    """The status of a thread and of its first question."""
    status, question, _, _ = standing_of(events)
    if question is None or status == "chat":
        return ThreadStatus(status)
    return ThreadStatus(status, (Question(id=question.id or "", status=status),))


class ChatAnalysis:
    """What the models say about one group's messages."""

    def __init__(self, narrator: "Narrator", events: Sequence[Event], members: Iterable[str]) -> None:
        self._narrator = narrator
        self._events = events
        self._members = {event.group: list(members) for event in events[:1]}
        self._threads = {thread: messages for (_, thread), messages in by_thread(events).items()}

    def summaries(self, min_messages: int = 0) -> Iterator[ThreadSummary]:
        """A summary of each thread, in order of first message."""
        return self._narrator.summaries(self._events, self._members)

    def title(self, thread: str) -> str:
        """A thread's title."""
        return self._narrator.records(self._threads[thread], self._members)[0].title

    def status(self, thread: str) -> ThreadStatus:
        """A thread's status and questions."""
        return thread_status(self._threads[thread])

    def importance(self, message_id: str) -> float:
        """From 0 to 1."""
        return self._importance[message_id]

    def superseded_by(self, message_id: str) -> str | None:
        """The later message that changes what this one says."""
        return None

    def digest(
        self, chosen: Sequence[Event] | None = None, *, points: int | None = None, reader: str | None = None
    ) -> Digest | None:
        """The digest of some of the messages."""
        chosen = self._events if chosen is None else chosen
        events = [
            event
            for thread in dict.fromkeys(e.thread for e in chosen)
            for event in self._threads[thread or ""]
        ]
        scope = Scope(ids={event.id for event in chosen})
        return self._narrator.digest(events, scope, points=points, reader=reader)

    @cached_property
    def _importance(self) -> dict[str | None, float]:
        scores = self._narrator.salience([event.text or "" for event in self._events])
        return {event.id: score for event, score in zip(self._events, scores, strict=True)}
