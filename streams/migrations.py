"""Snapshots of journal format 1, taken into today's archives. A group's next snapshot stores the result."""

import msgspec

from unsnarl.errors import StateError
from unsnarl.schema import Event
from unsnarl.streams.ledger import ANY_TEXT, Ledger, LedgerRow
from unsnarl.streams.thread_archive import ThreadArchive
from unsnarl.window import load_group

# fmt: off
_V1_EVENT_FIELDS = (
    "v", "event_id", "kind", "group", "id", "sender", "sender_name", "time", "text", "reply_to", "thread_root",
    "mentions", "bot", "parent", "parent_source", "confidence", "thread", "topic_shift", "topic_score", "topic",
    "act", "labels",
)
# fmt: on


class _V1Thread(msgspec.Struct, array_like=True):
    packed: bytes
    n_packed: int
    n_dropped: int
    removed: list[str]


class _V1History(msgspec.Struct):
    threads: dict[str, _V1Thread]
    names: dict[str, str]


def import_annotations(ledger: Ledger, engine_state: bytes) -> None:
    """Format 1 knew only the ids that the engine's state holds."""
    for message_id, known in load_group(engine_state).annotations.items():
        shared = {name: getattr(known, name) for name in LedgerRow.__struct_fields__[4:]}
        shared["labels"] = known.labels or {}
        text = None if known.removed else ANY_TEXT
        kind = "notice" if known.is_notice else "message"
        ledger.append(LedgerRow(text, message_id, known.sender or None, kind, **shared))  # type: ignore[arg-type]


def import_history(archive: ThreadArchive, group: str, stored: bytes) -> None:
    """Format 1 held a group's latest threads, each packed by itself."""
    try:
        history = msgspec.msgpack.decode(stored, type=_V1History)
        for name, thread in history.threads.items():
            for row in msgspec.json.decode(thread.packed):
                archive.add(msgspec.convert(dict(zip(_V1_EVENT_FIELDS, row, strict=False)), Event))
            for message_id in thread.removed:
                archive.add(Event(event_id="", group=group, id=message_id, thread=name))
            if thread.n_dropped:
                archive.notes.uncounted[name] = thread.n_dropped
    except msgspec.DecodeError as error:
        raise StateError(f"the stored threads are damaged: {error}") from None
    archive.notes.names = history.names
