"""An export's messages in order of time, each once, with edits and deletions applied.

They are kept in a temporary database, so that memory does not grow with the export.
"""

import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from unsnarl.errors import InputError
from unsnarl.exports.context import DELETED, UNKNOWN_SENDER, ExportContext
from unsnarl.files import File, MalformedFileError
from unsnarl.schema import MAX_MENTIONS, MAX_NAME_CHARS, MAX_RECORD_BYTES, MAX_TEXT_BYTES, Message, to_json

_decode = msgspec.json.Decoder(Message).decode


class MessageSorter:
    """Takes the records of any number of files, and then gives the messages."""

    def __init__(self, context: ExportContext) -> None:
        self.length = 0
        self.has_messages = False
        self._context = context
        self._garbled = self._not_ascii = 0
        self._edits: dict[tuple[str, str], list[Message]] = {}
        self._deleted: set[tuple[str, str]] = set()
        # With no name, SQLite's file is private and gone when it is closed.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute("PRAGMA cache_size = -65536")
        self._database.execute("CREATE TABLE message (time REAL, chat, id, json, UNIQUE (chat, id))")

    def add(self, file: File, records: Iterable[Message]) -> None:
        """Take one file's records. If most of them are irregular, the file only resembles its format."""
        context = self._context
        context.irregular_in_file = ""
        length, has_messages, irregular = self.length, self.has_messages, context.irregular_count
        left_out = context.left_out.copy()
        (last_row,) = self._database.execute("SELECT coalesce(max(rowid), 0) FROM message").fetchone()
        self._garbled = self._not_ascii = 0
        self._database.executemany(
            "INSERT OR IGNORE INTO message VALUES (?, ?, ?, ?)", self._rows(file, records)
        )
        if self._garbled > max(1, self._not_ascii // 2):
            raise InputError(file.encoding_problem)
        entries = self.length - length + context.left_out.total() - left_out.total()
        if 2 * (context.irregular_count - irregular) > max(entries, 1):
            self._database.execute("DELETE FROM message WHERE rowid > ?", (last_row,))
            self.length, self.has_messages = length, has_messages
            context.left_out.subtract(context.left_out - left_out)
            context.discard_irregular(irregular)
            raise MalformedFileError(context.irregular_in_file)

    def close(self) -> None:
        """Delete the database."""
        self._database.close()

    def __iter__(self) -> Iterator[Message]:
        context = self._context
        (count,) = self._database.execute("SELECT count(*) FROM message").fetchone()
        context.left_out["repeats of an id"] += self.length - count
        self._add_orphan_edits()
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
                message = replace(message, sender_name=_name(name))
            yield message
        context.left_out["edits of messages that are not in the export"] += len(self._edits)

    def _add_orphan_edits(self) -> None:
        """An edit of a message from before the export still holds a person's words."""
        for (group, id), (edit, *_) in self._edits.items():
            if edit.sender and edit.time:
                row = edit.time.timestamp(), group, id, to_json(replace(edit, kind="message"))
                self._database.execute("INSERT OR IGNORE INTO message VALUES (?, ?, ?, ?)", row)

    def _rows(self, file: File, records: Iterable[Message]) -> Iterator[tuple[float, str, str, bytes]]:
        seconds = 0.0
        for record in records:
            # A message without a time stays after the one before it.
            seconds = record.time.timestamp() if record.time else seconds
            if record.kind == "delete":
                self._deleted.add((_name(record.group), record.id))
                continue
            checked = self._checked(file, record)
            if checked.kind == "edit":
                self._edits.setdefault((checked.group, checked.id), []).append(checked)
            else:
                self.length += 1
                self.has_messages |= checked.kind == "message"
                yield seconds, checked.group, checked.id, to_json(checked)

    def _checked(self, file: File, message: Message) -> Message:
        time, sender, name, id = message.time, message.sender, message.sender_name or "", message.id
        if not id or (not sender and message.kind != "edit"):
            self._context.irregular(file, f"the message has no {'sender' if id else 'id'}")
            sender, id = sender or name or UNKNOWN_SENDER, id or self._context.new_id(message.group, time)
        reply_to, thread_root = message.reply_to, message.thread_root
        if max(len(id), len(sender), len(name), len(reply_to or ""), len(thread_root or "")) > MAX_NAME_CHARS:
            self._context.irregular(file, f"a name or an id is over the limit of {MAX_NAME_CHARS} characters")
            id, reply_to, thread_root = (
                _name(id),
                reply_to and _name(reply_to),
                thread_root and _name(thread_root),
            )
        if not (message.text.isascii() and name.isascii()):
            self._not_ascii += 1
            if file.has_bad_bytes and "\ufffd" in message.text + name:
                self._garbled += 1
                self._context.remark(
                    f"bytes that are not valid {file.encoding.upper()} were replaced by \ufffd"
                )
        return replace(
            message,
            group=_name(message.group),
            id=id,
            sender=_name(sender),
            sender_name=_name(name) or None,
            text=self._within_limit(message.text),
            time=time.replace(microsecond=0) if time and time.microsecond else time,
            reply_to=reply_to,
            thread_root=thread_root,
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
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", name)[:MAX_NAME_CHARS]
