"""Writes down what the platform reports, and queues each change for the engine in the same transaction."""

import sqlite3
from collections.abc import Iterable
from math import inf

from unsnarl.plugin.store import texts
from unsnarl.plugin.store.database import Database
from unsnarl.schema import Event, Kind, Message, to_json
from unsnarl.settings import MAX_WINDOW

_EXPIRY_BATCH = 200
_WINDOW_REACH = 3 * MAX_WINDOW
"""A window is stored only now and then, so it holds older messages than the live one."""


class MessageWriter:
    """Text enters the store only here, and leaves it only here."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def register(self, name: str, community: str) -> int:
        """The key of a chat, which is created when first heard from."""
        if (chat := self._db.chat(name)) is None:
            chat = self._db.value(
                "INSERT INTO chats (name, community) VALUES (?, ?) RETURNING chat", (name, community)
            )
        return chat

    def is_new(self, chat: int, message_id: str, time: float) -> bool:
        """Note an id without its content. False if it is known already."""
        query = "INSERT OR IGNORE INTO messages (chat, id, time) VALUES (?, ?, ?)"
        return self._db.execute(query, (chat, message_id, time)).rowcount > 0

    def add(self, chat: int, message: Message, time: float, handle: str | None = None) -> None:
        """Keep a message, unless it is a repeat or its sender has opted out."""
        with self._db.transaction():
            if self._db.value(
                """SELECT 1 FROM messages WHERE chat = ?1 AND id = ?2 UNION ALL
                SELECT 1 FROM chats JOIN optouts USING (community) WHERE chat = ?1 AND sender = ?3""",
                (chat, message.id, message.sender),
            ):
                return
            self._db.execute(
                """INSERT INTO messages (chat, id, time, sender, text, reply_to, thread_root, mentions, bot)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (
                    *(chat, message.id, time, message.sender, texts.keep(self._db, chat, message.text)),
                    *(message.reply_to, message.thread_root),
                    *(to_json(message.mentions) if message.mentions else None, message.bot),
                ),
            )
            self._db.execute(
                "INSERT OR REPLACE INTO members VALUES (?, ?, ?, ?)",
                (chat, message.sender, message.sender_name or message.sender, handle),
            )
            self._queue(chat, "message", time, message_id=message.id)

    def edit(self, chat: int, edit: Message, revision: str | None, time: float) -> None:
        """Replace a text. An edit that names its sender counts only if they wrote the message."""
        with self._db.transaction():
            for row in self._live("chat = ? AND id = ?", chat, edit.id):
                if edit.sender in ("", row["sender"]) and texts.read(self._db, row["text"]) != edit.text:
                    self._wipe(row, shrink=0)
                    self._db.execute(
                        "UPDATE messages SET text = ?, revision = ? WHERE seq = ?",
                        (texts.keep(self._db, chat, edit.text), revision, row["seq"]),
                    )
                    self._queue(chat, "edit", time, message_id=edit.id)

    def delete(self, chat: int, message_id: str, time: float) -> None:
        """Remove a message, also one that has yet to arrive."""
        with self._db.transaction():
            rows = self._live("chat = ? AND id = ?", chat, message_id)
            rows = rows or self._live("chat = ? AND revision = ?", chat, message_id)
            self._remove(rows)
            # An unknown id may have expired here and live on in the stream.
            if self.is_new(chat, message_id, time) or rows:
                self._queue(chat, "delete", time, message_id=rows[0]["id"] if rows else message_id)

    def forget(self, chat: int, sender: str, time: float) -> int:
        """Remove all that the sender wrote in the chat's community, and count it."""
        count = 0
        with self._db.transaction():
            for (other,) in self._db.execute(
                "SELECT chat FROM chats WHERE community = (SELECT community FROM chats WHERE chat = ?)",
                (chat,),
            ).fetchall():
                count += self._forget_in(other, sender, time)
        return count

    def follow(self, chat: int, event: Event) -> None:
        """Apply a removal that came down the stream. Delivered again, it spares what was written since."""
        with self._db.transaction():
            if event.kind == "delete":
                self._remove(self._live("chat = ? AND id = ?", chat, event.id))
            elif event.kind == "forget":
                earlier = "chat = ? AND sender = ? AND time <= ? AND +number NOTNULL"
                self._remove(
                    self._live(earlier, chat, event.sender, event.time.timestamp() if event.time else inf)
                )

    def erase(self, chat: int, time: float) -> None:
        """Remove all that was said in a chat, and its digest."""
        with self._db.transaction():
            for (sender,) in self._db.execute(
                "SELECT sender FROM members WHERE chat = ?", (chat,)
            ).fetchall():
                self._forget_in(chat, sender, time)
            self._db.execute("DELETE FROM digests WHERE chat = ?", (chat,))

    def opt_out(self, chat: int, sender: str, time: float) -> int:
        """Forget the sender, and keep nothing of theirs from now on."""
        with self._db.transaction():
            self._db.execute(
                "INSERT OR IGNORE INTO optouts SELECT community, ? FROM chats WHERE chat = ?", (sender, chat)
            )
            return self.forget(chat, sender, time)

    def opt_in(self, chat: int, sender: str) -> None:
        self._db.execute(
            """DELETE FROM optouts
            WHERE sender = ? AND community = (SELECT community FROM chats WHERE chat = ?)""",
            (sender, chat),
        )

    def expire(self, before: float) -> bool:
        """Drop a batch of the messages older than `before`. False once there are none."""
        with self._db.transaction():
            rows = self._db.execute(
                """SELECT messages.* FROM chats CROSS JOIN messages USING (chat) WHERE time < ? LIMIT ?""",
                (before, _EXPIRY_BATCH),
            ).fetchall()
            live = [row for row in rows if row["text"] is not None]
            for row in live:
                if self._in_window(row):
                    self._queue(row["chat"], "delete", before, message_id=row["id"])
            self._remove(live)
            self._db.executemany("DELETE FROM messages WHERE seq = ?", [(row["seq"],) for row in rows])
            if not rows:
                texts.reclaim(self._db)
                self._db.execute("DELETE FROM windows WHERE chat NOT IN (SELECT chat FROM members)")
        return bool(rows)

    def _in_window(self, row: sqlite3.Row) -> bool:
        """Whether a stored window may still hold this message, as in a quiet chat it does for long."""
        query = """SELECT count(*) < ?3 AND EXISTS (SELECT 1 FROM windows WHERE chat = ?1) FROM (
            SELECT 1 FROM messages WHERE chat = ?1 AND time > ?2 AND text IS NOT NULL LIMIT ?3)"""
        return bool(self._db.value(query, (row["chat"], row["time"], _WINDOW_REACH)))

    def _forget_in(self, chat: int, sender: str, time: float) -> int:
        rows = self._live("chat = ? AND sender = ?", chat, sender)
        self._remove(rows)
        self._queue(chat, "forget", time, sender=sender)
        return len(rows)

    def _live(self, condition: str, *values: object) -> list[sqlite3.Row]:
        query = f"SELECT * FROM messages WHERE {condition} AND text IS NOT NULL"
        return self._db.execute(query, values).fetchall()

    def _remove(self, rows: Iterable[sqlite3.Row]) -> None:
        senders = set()
        # In the order of their keys, the search index takes the deletions in one go.
        for row in sorted(rows, key=lambda row: int(row["text"])):
            self._wipe(row, shrink=1)
            self._db.execute(
                "UPDATE messages SET text = NULL, sender = NULL, mentions = NULL WHERE seq = ?", (row["seq"],)
            )
            senders.add((row["chat"], row["sender"]))
        self._db.executemany(
            """DELETE FROM members WHERE chat = ?1 AND sender = ?2 AND NOT EXISTS (
                SELECT 1 FROM messages WHERE chat = ?1 AND sender = ?2 AND text IS NOT NULL)""",
            senders,
        )

    def _wipe(self, row: sqlite3.Row, *, shrink: int) -> None:
        texts.wipe(self._db, row["chat"], row["text"])
        thread = (row["chat"], row["number"])
        self._db.execute(
            "UPDATE threads SET size = size - ?, stale = stale + 1 WHERE chat = ? AND number = ?",
            (shrink, *thread),
        )
        self._db.execute("DELETE FROM threads WHERE chat = ? AND number = ? AND size = 0", thread)

    def _queue(
        self, chat: int, kind: Kind, time: float, *, message_id: str | None = None, sender: str | None = None
    ) -> None:
        self._db.execute(
            "INSERT INTO outbox (chat, kind, id, sender, time) VALUES (?, ?, ?, ?, ?)",
            (chat, kind, message_id, sender, time),
        )
