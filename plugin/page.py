"""What every view of a chat is built from: its messages and threads as lines, and a note of what was quoted."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

from unsnarl.plugin.adapters.base import Adapter, Line
from unsnarl.plugin.layout import Block
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.store.reader import ChatReader, StoredThread
from unsnarl.schema import Event
from unsnarl.threads import Narrator, by_thread
from unsnarl.threads.history import is_spoken, name_of
from unsnarl.threads.passages import shorten
from unsnarl.threads.wording import clock

LISTED = 8
"""How many threads, questions or matches an answer has."""
QUOTE_WIDTH = 200

_NAME_WIDTH = 32
_HEAD, _TAIL = 15, 5


class Page:
    """One chat, as one person is shown it at one moment. Its methods block, so they run in an executor."""

    def __init__(
        self,
        reader: ChatReader,
        narrator: Narrator,
        adapter: Adapter,
        phrases: Phrasebook,
        now: datetime,
        *,
        uses_llm: bool = False,
    ) -> None:
        """`now` is in the chat's zone."""
        self.reader = reader
        self.narrator = narrator
        self.phrases = phrases
        self.limits = adapter.limits
        self.now = now
        self.uses_llm = uses_llm
        self._adapter = adapter
        self.quoted: set[int] = set()
        """The keys of the texts that its lines rest on."""

    @cached_property
    def names(self) -> list[str]:
        """The names of recent speakers, to keep them out of titles."""
        return list({name_of(event) for event in self.reader.latest(200)})

    def rests_on(self, events: Iterable[Event]) -> None:
        self.quoted.update(int(event.event_id) for event in events)

    def linked(self, text: str, source: Event) -> Line:
        self.rests_on([source])
        return Line(text, self._adapter.link(source.group, source.id or "", source.thread_root))

    def quote(self, event: Event, label: str = "", width: int = QUOTE_WIDTH, start: int = 0) -> Line:
        """A message after its time and its sender, from the character `start` on."""
        zone = self.now.tzinfo
        time = clock(event.time, zone).removeprefix(clock(self.now, zone)[:11]) if event.time else ""
        text = "…" * bool(start) + shorten((event.text or "")[start:], width)
        return self.linked(f"{label}{time} {shorten(name_of(event), _NAME_WIDTH)}: {text}", event)

    def openings(
        self, threads: Sequence[StoredThread], head: int = _HEAD, tail: int = _TAIL
    ) -> dict[StoredThread, list[Event]]:
        """Enough of each thread to give it a title. One in which no person spoke is left out."""
        read = by_thread(self.reader.read(threads, head, tail))
        found = {thread: read.get((self.reader.group, thread.thread), []) for thread in threads}
        return {thread: events for thread, events in found.items() if any(map(is_spoken, events))}

    def headings(self, threads: Sequence[StoredThread], limit: int = LISTED) -> Block:
        """For each thread, a line with its number, title, size, people and status."""
        shown = list(self.openings(threads).items())[:limit]
        analysis = self.narrator.analyse([event for _, events in shown for event in events], self.names)
        lines = []
        for thread, events in shown:
            self.rests_on(events)
            names = [shorten(name, _NAME_WIDTH) for name in {e.sender: name_of(e) for e in events}.values()]
            status = (not self.reader.floor and thread.status) or analysis.status(thread.thread).status
            facts = [
                f"#{thread.number} {analysis.title(thread.thread)}",
                self.phrases.word("messages", thread.size),
                ", ".join(names[:3]) + ("…" if names[3:] else ""),
                *([] if status == "chat" else [self.phrases.word(status)]),
            ]
            lines.append(self.linked(" · ".join(facts), events[0]))
        return lines
