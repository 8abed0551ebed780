"""One chat's stored messages, as the store that `changes.apply_change` works on."""

import sqlite3
from collections.abc import Sequence
from math import inf

from unsnarl.plugin.store import texts
from unsnarl.plugin.store.database import Database
from unsnarl.schema import Status


class SqlMessageStore:
    """Keeps each thread's size in step with its messages. Use it inside a transaction."""

    def __init__(self, database: Database, chat: int, *, until: float | None = None) -> None:
        """With `until`, a sender's messages are only the annotated ones up to that time."""
        self._db = database
        self._chat = chat
        self._until = until
        self.erased = 0
        """How many messages it has erased."""

    def is_live(self, message_id: str) -> bool:
        row = self._row(message_id)
        return row is not None and row["text"] is not None

    def ids_of(self, sender: str) -> list[str]:
        # In the order of their texts' keys, the search index takes the deletions in one go.
        return self._db.column(
            """SELECT id FROM messages WHERE chat = ?1 AND sender = ?2 AND text IS NOT NULL
            AND time <= ?3 AND (?4 OR +number IS NOT NULL) ORDER BY +text""",
            (self._chat, sender, inf if self._until is None else self._until, self._until is None),
        )

    def thread_of(self, message_id: str) -> str | None:
        query = """SELECT thread FROM messages CROSS JOIN threads USING (chat, number)
            WHERE chat = ? AND id = ?"""
        thread: str | None = self._db.value(query, (self._chat, message_id))
        return thread

    def parents_in(self, thread: str) -> dict[str, str | None]:
        members = """SELECT id, parent FROM messages WHERE chat = ?1 AND number IS NOT NULL
            AND number = (SELECT number FROM threads WHERE chat = ?1 AND thread = ?2)"""
        query = f"{members} AND text IS NOT NULL UNION ALL {members} AND text IS NULL"
        return dict(self._db.execute(query, (self._chat, thread)).fetchall())

    def set_text(self, message_id: str, text: str) -> None:
        if row := self._row(message_id):
            texts.wipe(self._db, row["text"], self._chat)
            key = texts.keep(self._db, text, self._chat)
            self._db.execute("UPDATE messages SET text = ? WHERE seq = ?", (key, row["seq"]))
            self._shrink(row["number"], 0)

    def erase(self, message_id: str) -> None:
        if row := self._row(message_id):
            texts.wipe(self._db, row["text"], self._chat)
            if row["title"]:
                texts.wipe(self._db, row["title"])
            self._db.execute(
                """UPDATE messages SET (text, sender, mentions, relayed, status, title)
                = (NULL, NULL, NULL, NULL, NULL, NULL) WHERE seq = ?""",
                (row["seq"],),
            )
            self._shrink(row["number"], 1)
            self.drop_sender(row["sender"])
            self.erased += 1

    def drop_sender(self, sender: str) -> None:
        self._db.execute(
            """DELETE FROM members WHERE chat = ?1 AND sender = ?2 AND NOT EXISTS (
                SELECT 1 FROM messages WHERE chat = ?1 AND sender = ?2 AND text IS NOT NULL)""",
            (self._chat, sender),
        )

    def relink(self, message_id: str, parent: str | None, thread: str, moved: Sequence[str]) -> None:
        self._db.execute(
            "UPDATE messages SET parent = ?, corrected = 1, confidence = 1 WHERE chat = ? AND id = ?",
            (parent, self._chat, message_id),
        )
        # A message that waits for the engine has no thread yet. It will get its parent's.
        rows = [row for row in map(self._row, moved) if row and row["number"]]
        query = "SELECT number FROM threads WHERE chat = ? AND thread = ?"
        number = self._db.value(query, (self._chat, thread))
        for row in rows:
            if row["text"] is not None:
                number = self.grow(thread, row["topic"], row["time"])
                self._db.execute("DELETE FROM open_questions WHERE seq = ?", (row["seq"],))
                self._shrink(row["number"], 1)
        self._db.executemany(
            "UPDATE messages SET number = ? WHERE seq = ?", [(number, row["seq"]) for row in rows]
        )

    def set_status_and_title(self, message_id: str, status: Status | None, title: str | None) -> None:
        if row := self._row(message_id):
            if title and row["title"]:
                texts.wipe(self._db, row["title"])
            self._db.execute(
                "UPDATE messages SET status = coalesce(?, status), title = coalesce(?, title) WHERE seq = ?",
                (status, texts.keep(self._db, title) if title else None, row["seq"]),
            )
            self._shrink(row["number"], 0)

    def grow(self, thread: str, topic: str | None, time: float) -> int:
        """Count one more message in a thread, which may be new, and return the thread's number."""
        number: int | None = self._db.value(
            """UPDATE threads SET size = size + 1, stale = stale + 1, last_time = max(last_time, ?)
            WHERE chat = ? AND thread = ? RETURNING number""",
            (time, self._chat, thread),
        )
        if number is None:
            query = "UPDATE chats SET thread_count = thread_count + 1 WHERE chat = ? RETURNING thread_count"
            number = self._db.value(query, (self._chat,))
            self._db.execute(
                """INSERT INTO threads (chat, number, thread, topic, size, last_time)
                VALUES (?, ?, ?, ?, 1, ?)""",
                (self._chat, number, thread, topic, time),
            )
        return number

    def _shrink(self, number: int | None, by: int) -> None:
        """Mark a thread as changed, and drop it once it is empty."""
        thread = (self._chat, number)
        query = """UPDATE threads SET size = size - ?, stale = stale + 1 WHERE chat = ? AND number = ?
            RETURNING size"""
        if self._db.value(query, (by, *thread)) == 0:
            self._db.execute("DELETE FROM threads WHERE chat = ? AND number = ?", thread)

    def _row(self, message_id: str) -> sqlite3.Row | None:
        query = """SELECT seq, text, title, sender, number, topic, time FROM messages
            WHERE chat = ? AND id = ?"""
        return next(iter(self._db.execute(query, (self._chat, message_id)).fetchall()), None)
