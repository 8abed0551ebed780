"""The first answer to every id that a group has had, and whether its text was removed. It holds no text.

The engine remembers a few thousand ids. With this, a repeat of any age gets its first answer, and brings back no
text that was deleted, forgotten or edited away.
"""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from zlib import crc32

import msgspec
from msgspec.structs import replace

from unsnarl.changes import apply_change
from unsnarl.engine import event_id_of
from unsnarl.schema import Act, Event, Kind, Message, ParentSource, Status
from unsnarl.streams.archive import Archive
from unsnarl.streams.journal import ERASING_KINDS

ANY_TEXT = "*"
"""In place of a checksum that is not known."""


class LedgerRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The fields of a message's first event that a repeat must not change."""

    text: str | None
    """A checksum of the text as it now stands; None once it is erased."""
    id: str
    sender: str | None
    kind: Kind
    time: datetime | None
    thread: str | None
    parent: str | None
    parent_source: ParentSource | None
    confidence: float | None
    topic_shift: bool | None
    topic_score: float | None
    topic: str | None
    act: Act | None
    labels: dict[str, str]
    relayed: str | None


_decode_row = msgspec.json.Decoder(LedgerRow).decode
_row_fields = attrgetter(*LedgerRow.__struct_fields__[1:])
_ANSWER_FIELDS = LedgerRow.__struct_fields__[3:]


class Ledger(Archive[LedgerRow]):
    """One group's ledger, as a `changes.MessageStore`."""

    def decode(self, row: bytes) -> LedgerRow:
        return _decode_row(row)

    def add(self, event: Event) -> None:
        """Take in the first event of an id."""
        self.append(LedgerRow(_checksum(event.text or ""), *_row_fields(event)))

    def repeat(self, place: int, repeat: Message | Event) -> Event:
        """The event of a repeat of the row's id. It has the text only if that is the message's present one."""
        row = self[place]
        is_current = row.text in (ANY_TEXT, _checksum(repeat.text or ""))
        sender = row.sender or repeat.sender
        return Event(
            event_id=event_id_of(repeat.group, row.id),
            group=repeat.group,
            id=row.id,
            sender=sender,
            sender_name=row.relayed or (repeat.sender_name if row.sender else None) or sender,
            text=repeat.text if is_current else "",
            reply_to=None if repeat.reply_to == row.id else repeat.reply_to,
            thread_root=None if repeat.thread_root == row.id else repeat.thread_root,
            mentions=() if row.text is None else repeat.mentions,
            bot=repeat.bot,
            **{name: getattr(row, name) for name in _ANSWER_FIELDS},
        )

    def change(self, change: Event) -> Event:
        """Apply a change, and return it as it may be published: without new words for an erased message."""
        if change.kind in ERASING_KINDS:
            apply_change(self, change)
        if change.id and self.find(change.id) is not None and not self.is_live(change.id):
            return replace(change, text="" if change.kind == "edit" else None, title=None)
        return change

    def set_text(self, message_id: str, text: str) -> None:
        self._update_message(message_id, text=_checksum(text))

    def erase(self, message_id: str) -> None:
        self._update_message(message_id, text=None, relayed=None)

    def relink(self, message_id: str, parent: str | None, thread: str, moved: Sequence[str]) -> None:
        """A correction has an event of its own, and the first answer stands."""

    def set_status_and_title(self, message_id: str, status: Status | None, title: str | None) -> None:
        """These concern thread records alone."""


def _checksum(text: str) -> str:
    return f"{crc32(text.encode()):x}"
