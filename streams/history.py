"""The latest threads of one group, from which their records are made. Bounded, and free of I/O.

Each thread is packed by itself, so that a message costs the size of its thread and not of its group.
"""

from typing import Self

import msgspec
from msgspec.structs import astuple, replace

from unsnarl.errors import StateError
from unsnarl.schema import Event, to_json
from unsnarl.threads import fold
from unsnarl.threads.history import name_of
from unsnarl.window import MAX_ANNOTATIONS, MAX_MEMBERS, remember

HISTORY_VERSION = 1
MAX_MESSAGES = MAX_ANNOTATIONS + 1000
"""Beyond this the longest quiet threads go. One long thread keeps its opening and its end."""
_OPENING = 100
_KEPT_CHARS = 2000

# An event's fields in order, without their names. The stored fixture fails if `Event` is reordered.
_Row = msgspec.defstruct("_Row", [], bases=(Event,), array_like=True, frozen=True)
_decode_rows = msgspec.json.Decoder(list[_Row]).decode  # type: ignore[valid-type]


class Thread(msgspec.Struct, array_like=True):
    """One thread's messages."""

    packed: bytes = b"[]"
    n_packed: int = 0
    n_dropped: int = 0
    """Messages that are counted but no longer held."""
    removed: list[str] = []
    """The ids of deleted messages, which a repeat must not bring back."""
    new: list[Event] = []
    """Events that are not yet folded into `packed`."""

    def messages(self) -> list[Event]:
        """The messages as they now stand."""
        held: list[Event] = _decode_rows(self.packed)
        if not self.new:
            return held
        removed = set(self.removed)
        events = held + [event for event in self.new if event.id not in removed]
        held = fold(events)
        removed |= {event.id for event in events if event.id and event.kind == "message"}
        self.removed = sorted(removed - {event.id for event in held})[-MAX_ANNOTATIONS:]
        if (excess := len(held) - _OPENING - MAX_ANNOTATIONS) > 0:
            del held[_OPENING : _OPENING + excess]
            self.n_dropped += excess
        self.packed = to_json([astuple(event) for event in held])
        self.n_packed, self.new = len(held), []
        return held

    def change(self, event: Event) -> bool:
        """Apply an edit, deletion or forgetting. False if it concerns no message here."""
        if self.new:
            self.messages()
        before = self.packed
        if to_json(event.sender if event.kind == "forget" else event.id) not in before:
            return False
        self.new.append(event)
        self.messages()
        return self.packed != before


class History(msgspec.Struct):
    """A group's threads and members' names, each from least to most recently active."""

    v: int = HISTORY_VERSION
    threads: dict[str, Thread] = {}
    names: dict[str, str] = {}

    @classmethod
    def load(cls, stored: bytes) -> Self:
        """What `dump` stored; an empty history for no bytes."""
        try:
            history = msgspec.msgpack.decode(stored, type=cls) if stored else cls()
        except msgspec.DecodeError as error:
            raise StateError(f"the stored threads are damaged or from a later release: {error}") from None
        if history.v > HISTORY_VERSION:
            raise StateError(f"the stored threads have format {history.v}, from a later release")
        return history

    def add(self, event: Event) -> list[str]:
        """Take in the next event, and return the threads that it changes."""
        if event.text and len(event.text) > _KEPT_CHARS:
            event = replace(event, text=event.text[:_KEPT_CHARS])
        if event.kind == "notice":
            return []
        if event.kind == "message":
            name = event.thread or ""
            self.threads[name] = thread = self.threads.pop(name, None) or Thread()
            thread.new.append(replace(event, event_id=""))
            remember(self.names, event.sender or "", name_of(event), MAX_MEMBERS)
            return [name]
        if event.kind == "forget":
            self.names.pop(event.sender or "", None)
        suspects = [event.thread] if event.thread in self.threads else self.threads
        return [name for name in suspects if self.threads[name].change(event)]

    def dump(self) -> bytes:
        """The stored form, without the threads that exceed the bound. Their records must be out by now."""
        kept, n_messages = [], 0
        for name, thread in reversed(self.threads.items()):
            if n_messages >= MAX_MESSAGES:
                break
            if thread.new:
                thread.messages()
            kept.append((name, thread))
            n_messages += thread.n_packed + len(thread.removed)
        return msgspec.msgpack.encode(replace(self, threads=dict(reversed(kept))))
