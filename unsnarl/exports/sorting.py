"""An export's messages in order of time, each once, with edits and deletions applied.

They wait in a temporary database, so that memory does not grow with the export.
"""

import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from unsnarl.errors import InputError
from unsnarl.exports.context import DELETED, ExportContext
from unsnarl.schema import MAX_MENTIONS, MAX_NAME_CHARS, MAX_RECORD_BYTES, MAX_TEXT_BYTES, Message, to_json

_decode = msgspec.json.Decoder(Message).decode


class MessageSorter:
    """Takes the records of any number of files, and then gives the messages."""

    def __init__(self, context: ExportContext) -> None:
        self.length = 0
        self.has_messages = False
        self._context = context
        self._edits: dict[tuple[str, str], list[Message]] = {}
        self._deleted: set[tuple[str, str]] = set()
        # With no name, SQLite's file is private and gone when it is closed.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute("PRAGMA cache_size = -65536")
        self._database.execute("CREATE TABLE message (time REAL, chat, id, json, UNIQUE (chat, id))")

    def add(self, records: Iterable[Message]) -> None:
        """Take one file's records."""
        self._database.executemany("INSERT OR IGNORE INTO message VALUES (?, ?, ?, ?)", self._rows(records))

    def close(self) -> None:
        """Delete the database."""
        self._database.close()

    def __iter__(self) -> Iterator[Message]:
        context = self._context
        context.left_out["repeats of an id"] += self.length - self._database.total_changes
        for (json,) in self._database.execute("SELECT json FROM message ORDER BY time, rowid"):
            message = _decode(json)
            key = message.group, message.id
            if key in self._deleted:
                context.leave_out(DELETED)
                continue
            if key in self._edits:
                message = self._edited(message, self._edits.pop(key))
            if message.reply_to and (message.group, message.reply_to) in context.notice_ids:
                message = replace(message, reply_to=None)
            if not message.sender_name and (name := context.names.get((message.group, message.sender))):
                message = replace(message, sender_name=_name(name[:MAX_NAME_CHARS]))
            yield message
        context.left_out["edits of messages that are not in the export"] += len(self._edits)

    def _rows(self, records: Iterable[Message]) -> Iterator[tuple[float, str, str, bytes]]:
        seconds = 0.0
        for record in records:
            # A message without a time stays after the one before it.
            seconds = record.time.timestamp() if record.time else seconds
            if record.kind == "delete":
                self._deleted.add((record.group, record.id))
            elif record.kind == "edit":
                edit = replace(record, text=self._within_limit(record.text))
                self._edits.setdefault((record.group, record.id), []).append(edit)
            else:
                self.length += 1
                self.has_messages |= record.kind == "message"
                yield seconds, record.group, record.id, to_json(self._checked(record))

    def _checked(self, message: Message) -> Message:
        if not message.sender or not message.id:
            raise InputError(f"the message has no {'id' if message.sender else 'sender'}")
        if max(len(message.id), len(message.reply_to or ""), len(message.thread_root or "")) > MAX_NAME_CHARS:
            raise InputError(f"an id is over the limit of {MAX_NAME_CHARS} characters")
        time = message.time
        return replace(
            message,
            group=_name(message.group),
            sender=_name(message.sender),
            sender_name=_name(message.sender_name) if message.sender_name else None,
            text=self._within_limit(message.text),
            time=time.replace(microsecond=0) if time and time.microsecond else time,
            mentions=message.mentions and tuple(map(_name, filter(None, message.mentions[:MAX_MENTIONS]))),
        )

    def _within_limit(self, text: str) -> str:
        """Some platforms allow longer texts than a record does, and one of them should not stop an export."""
        if 4 * len(text) <= MAX_TEXT_BYTES or len(text.encode()) <= MAX_TEXT_BYTES:
            return text
        if len(text) > MAX_RECORD_BYTES:
            raise InputError(f"the text is over the limit of {MAX_RECORD_BYTES:,} characters")
        self._context.leave_out("ends of texts over the limit of 64 KB")
        return text.encode()[:MAX_TEXT_BYTES].decode(errors="ignore")

    def _edited(self, message: Message, edits: list[Message]) -> Message:
        for edit in sorted(edits, key=lambda edit: edit.time.timestamp() if edit.time else 0):
            if edit.sender in ("", message.sender):
                message = replace(message, text=edit.text, mentions=edit.mentions or message.mentions)
            else:
                self._context.leave_out("edits of somebody else's message")
        return message


@lru_cache(4096)
def _name(name: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise InputError(f"a name has {len(name):,} characters; the limit is {MAX_NAME_CHARS}")
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", name)
