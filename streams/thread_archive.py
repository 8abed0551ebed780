"""One group's messages as they now stand, from which its thread records are made. No I/O here.

A thread keeps its texts for as long as it is active. After that only its ids, senders and links stay, which is
enough to know which record a deletion or a forgetting must withdraw.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from unsnarl.bridges import speaker_id, unwrap, unwrap_all
from unsnarl.changes import apply_change
from unsnarl.schema import Event, Status
from unsnarl.streams.archive import FLAGS, SENDER, THREAD, Archive
from unsnarl.streams.client import decode_event
from unsnarl.streams.entries import compress, encode
from unsnarl.window import MAX_MEMBERS, remember

NOTES_PAGE = "notes"
OPENING, ENDING, MAX_SPEAKERS = 100, 1900, 1000
"""A longer thread is described from its opening, its end, and the first message of each of its first speakers."""
_KEPT_CHARS = 2000
_KEPT_MENTIONS = 20
_MARKS_PER_LIFETIME = 8
_LIVE, _READABLE, _CORRECTED = 1, 2, 4
_EXPIRED = "expired"
"""The `event_id` of a row whose text has expired."""
_NO_WORDS: dict[str, Any] = {"sender_name": None, "relayed": None, "mentions": (), "title": None}


class ThreadNotes(msgspec.Struct):
    """What is kept of a group besides its rows."""

    names: dict[str, str] = {}
    """The latest speakers and their names, from least to most recently active."""
    marks: list[tuple[float, int]] = []
    """Times, each with the number of rows by then."""
    uncounted: dict[str, int] = {}
    """For a thread that format 1 held only in part, how many of its messages have no row."""


class HeldThread(NamedTuple):
    """The messages to describe a thread from, none if it gets no record, and how many it has in all."""

    messages: list[Event]
    n_messages: int


class ThreadArchive(Archive[Event]):
    """A `changes.MessageStore` that notes which threads change."""

    def __init__(self, read_page: Callable[[str], bytes]) -> None:
        super().__init__(read_page)
        stored = read_page(NOTES_PAGE)
        self.notes = msgspec.msgpack.decode(stored, type=ThreadNotes) if stored else ThreadNotes()
        self._changed_threads: dict[str, None] = {}

    def decode(self, row: bytes) -> Event:
        return decode_event(row)

    def flags_of(self, row: Event) -> int:
        if row.text is None:
            return 0
        corrected = _CORRECTED if row.status or row.title else 0
        return _LIVE if row.event_id == _EXPIRED else _LIVE | _READABLE | corrected

    def add(self, event: Event, encoded: bytes | None = None) -> None:
        """Take in the next event. `encoded` is its JSON, if that is at hand."""
        if len(event.text or "") > _KEPT_CHARS or len(event.mentions) > _KEPT_MENTIONS:
            text = event.text and event.text[:_KEPT_CHARS]
            event, encoded = replace(event, text=text, mentions=event.mentions[:_KEPT_MENTIONS]), None
        if event.kind not in ("message", "notice"):
            apply_change(self, event)
        elif event.kind == "message" and self.find(event.id or "") is None:
            self.append(event, encoded)
            self._changed_threads[event.thread or ""] = None
            shown = unwrap(event)
            if shown.sender:
                remember(self.notes.names, shown.sender, shown.sender_name or shown.sender, MAX_MEMBERS)

    def changed_threads(self) -> list[str]:
        """Take the threads that have changed since the last call."""
        changed, self._changed_threads = self._changed_threads, {}
        return list(changed)

    def thread(self, name: str) -> HeldThread:
        places = self._places(THREAD, name)
        flags = self.keys[places, FLAGS]
        readable = places[flags & _READABLE > 0]
        n_unread = np.count_nonzero(flags) - len(readable)
        if len(readable) > OPENING + ENDING:
            firsts = np.sort(np.unique(self.keys[readable, SENDER], return_index=True)[1])[:MAX_SPEAKERS]
            corrected = places[flags & _CORRECTED > 0][-OPENING:]
            chosen = np.unique(np.r_[readable[:OPENING], readable[-ENDING:], readable[firsts], corrected])
            readable, n_unread = chosen, n_unread + len(readable) - len(chosen)
        messages = unwrap_all([row for row in map(self.__getitem__, readable.tolist()) if row.thread == name])
        return HeldThread(messages, len(messages) + int(n_unread) + self.notes.uncounted.get(name, 0))

    def expire(self, now: float, lifetime: float) -> None:
        """Remove the texts of the threads that have had no message for `lifetime` seconds, or a little more."""
        marks = self.notes.marks
        if not marks or now - marks[-1][0] > lifetime / _MARKS_PER_LIFETIME:
            marks.append((now, len(self)))
        if n_old := max((n_rows for time, n_rows in marks if time < now - lifetime), default=0):
            self.notes.marks = [mark for mark in marks if mark[1] > n_old]
            self._expire_before(n_old)

    def expire_all(self) -> None:
        self._expire_before(len(self))
        self.notes = ThreadNotes(uncounted=self.notes.uncounted)

    def changed_pages(self) -> dict[str, bytes]:
        return super().changed_pages() | {NOTES_PAGE: compress(encode(self.notes))}

    def set_text(self, message_id: str, text: str) -> None:
        self._change(message_id, text=text)

    def erase(self, message_id: str) -> None:
        self._change(message_id, text=None, **_NO_WORDS)

    def drop_sender(self, sender: str) -> None:
        super().drop_sender(sender)
        relayed = speaker_id(sender, "")
        names = self.notes.names.items()
        self.notes.names = {key: name for key, name in names if key != sender and not key.startswith(relayed)}

    def relink(self, message_id: str, parent: str | None, thread: str, moved: Sequence[str]) -> None:
        self._change(message_id, parent=parent, parent_source="correction", confidence=1.0)
        for place in sorted(place for place in map(self.find, moved) if place is not None):
            self._changed_threads[self[place].thread or ""] = None
            self.update(place, thread=thread)
            self._changed_threads[thread] = None

    def set_status_and_title(self, message_id: str, status: Status | None, title: str | None) -> None:
        given = {"status": status, "title": title}
        self._change(message_id, **{name: value for name, value in given.items() if value})

    def _change(self, message_id: str, **fields: Any) -> None:
        if (place := self.find(message_id)) is not None:
            row = self[place]
            self._changed_threads[row.thread or ""] = None
            if row.event_id == _EXPIRED:
                # Nothing would expire these words again.
                fields |= _NO_WORDS | {"text": None if fields.get("text", row.text) is None else ""}
            self.update(place, **fields)

    def _expire_before(self, n_old: int) -> None:
        threads, flags = self.keys[:, THREAD].copy(), self.keys[:n_old, FLAGS].copy()
        stale = (flags & _READABLE > 0) & ~np.isin(threads[:n_old], threads[n_old:])
        for place in stale.nonzero()[0].tolist():
            self.update(place, event_id=_EXPIRED, text="", **_NO_WORDS)
