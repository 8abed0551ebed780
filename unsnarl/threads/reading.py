"""One thread, read: its words, its subject and its standing."""

from collections.abc import Container, Sequence
from itertools import pairwise

from unsnarl.schema import Event
from unsnarl.threads import subject
from unsnarl.threads.history import is_spoken
from unsnarl.threads.passages import Reader, shorten
from unsnarl.threads.status import standing_of
from unsnarl.threads.wording import language_of, say

MAX_READ = 120
"""How many messages of a thread are read. Of a longer one they are a sample."""

_TAGGED_LINES = 3
_TAGGED_WIDTH = 160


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
        self.weights = subject.term_weights(self.passages, reader.glossary)
        self.lead = subject.lead(self.passages, self.weights)

    def title(self) -> str:
        """A phrase from the thread's opening, or the kind of thread that it is if none has a subject."""
        if self.lead is not None and (title := subject.title(self.passages[self.lead], self.weights)):
            return title
        clauses = [clause for passage in self.passages for clause in passage]
        if not clauses and any(event.text for event in self.events):
            kind = "automated"
        else:
            kind = "shared" if clauses and not any(clause.words for clause in clauses) else "small talk"
        return say(kind, language_of(event.text for event in self.events))

    def keywords(self) -> list[str]:
        """Its most telling words and phrases."""
        return subject.keywords(self.passages, self.weights)

    def opening(self) -> str:
        """Its first words that have a subject, without names and links: what tags are chosen by."""
        passages = [] if self.lead is None else self.passages[self.lead : self.lead + _TAGGED_LINES]
        lines = ("".join(clause.bare for clause in passage if clause.terms) for passage in passages)
        return "\n".join(shorten(line, _TAGGED_WIDTH) for line in lines if line)


def sample(events: Sequence[Event], size: int) -> Sequence[Event]:
    """At most `size` messages: the longest of each of as many equal stretches."""
    if len(events) <= size:
        return events
    edges = [len(events) * part // size for part in range(size + 1)]
    return [max(events[start:end], key=lambda event: len(event.text or "")) for start, end in pairwise(edges)]
