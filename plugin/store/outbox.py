"""Records on their way to the engine, in order, and the annotations that come back."""

import sqlite3
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import NamedTuple

import msgspec

from unsnarl.plugin.store import rows
from unsnarl.plugin.store.database import Database
from unsnarl.schema import Event, Message

_WAITING = "messages INDEXED BY messages_by_thread WHERE text IS NOT NULL AND number IS NULL"
_ANSWER = attrgetter("parent", "confidence", "topic", "topic_shift", "topic_score", "act")


class OutboxBatch(NamedTuple):
    """The head of the outbox. Messages deleted while they waited are left out."""

    messages: list[Message]
    end: int


class Outbox:
    """Takes no text from events, so no redelivery can bring a deleted message back."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def next_batch(self, size: int = 256) -> OutboxBatch | None:
        entries = self._db.execute(
            "SELECT outbox.*, name FROM outbox CROSS JOIN chats USING (chat) ORDER BY position LIMIT ?",
            (size,),
        ).fetchall()
        if not entries:
            return None
        return OutboxBatch([m for entry in entries if (m := self._message(entry))], entries[-1]["position"])

    def settle(
        self, batch: OutboxBatch, events: Iterable[Event] = (), windows: Mapping[str, bytes] = {}
    ) -> None:
        """Take a batch out of the outbox, together with whatever it led to."""
        with self._db.transaction():
            self._db.execute("DELETE FROM outbox WHERE position <= ?", (batch.end,))
            self.keep(events, windows)
        # The windows that these replace hold the text that was edited or removed.
        self._db.needs_scrub |= any(message.kind != "message" for message in batch.messages)

    def keep(self, events: Iterable[Event], windows: Mapping[str, bytes]) -> None:
        """Store answers, and the windows as they stand after them."""
        with self._db.transaction():
            self.annotate(events)
            self._db.executemany(
                f"""INSERT OR REPLACE INTO windows (chat, state, seq) SELECT chat, ?, coalesce(
                    (SELECT min(seq) - 1 FROM {_WAITING} AND chat = chats.chat),
                    (SELECT max(seq) FROM messages), 0) FROM chats WHERE name = ?""",
                [(state, group) for group, state in windows.items()],
            )

    def annotate(self, events: Iterable[Event]) -> None:
        """File the messages that these events answer under their threads."""
        with self._db.transaction():
            for event in events:
                if event.kind == "message" and (chat := self._db.chat(event.group)):
                    self._annotate(chat, event)

    def requeue(self) -> None:
        """Put the messages that left but were never answered at the head of the outbox again."""
        self._db.execute(
            f"""INSERT INTO outbox (position, chat, kind, id, time)
            SELECT seq - (1 << 62), chat, 'message', id, time FROM {_WAITING}
            AND chat IN (SELECT chat FROM chats)
            AND (chat, id) NOT IN (SELECT chat, id FROM outbox WHERE kind = 'message')"""
        )

    def waiting(self, chat: int, until: float) -> int:
        """How many of the chat's messages up to then have no thread yet."""
        query = f"SELECT count(*) FROM {_WAITING} AND chat = ? AND time <= ?"
        return int(self._db.value(query, (chat, until)))

    def removing(self, chat: int) -> bool:
        """Whether a deletion has yet to reach the engine or the stream."""
        query = "SELECT 1 FROM outbox WHERE chat = ? AND kind IN ('delete', 'forget') LIMIT 1"
        return bool(self._db.value(query, (chat,)))

    def window(self, group: str, reach: int) -> tuple[bytes | None, list[Event]]:
        """A chat's stored window, and the latest messages that were answered after it, `reach` at most."""
        chat = self._db.chat(group)
        stored = self._db.execute("SELECT state, seq FROM windows WHERE chat = ?", (chat,)).fetchall()
        state, seq = stored[0] if stored else (None, 0)
        clauses = """seq IN (SELECT seq FROM messages WHERE chat = ? AND text NOTNULL AND +number NOTNULL
            ORDER BY time DESC LIMIT ?) AND seq > ?"""
        return state, rows.select(self._db, group, clauses, (chat, reach, seq))

    def drop_windows(self, group: str | None = None) -> None:
        """Drop one chat's window, or all."""
        query = "DELETE FROM windows WHERE ?1 IS NULL OR chat = (SELECT chat FROM chats WHERE name = ?1)"
        self._db.execute(query, (group,))
        self._db.needs_scrub = True

    def _message(self, entry: sqlite3.Row) -> Message | None:
        kind, group, message_id = entry["kind"], entry["name"], entry["id"] or ""
        bare = Message(
            kind=kind,
            group=group,
            id=message_id,
            sender=entry["sender"] or "",
            time=rows.moment(entry["time"]),
        )
        if kind in ("delete", "forget"):
            return bare
        for stored in rows.select(self._db, group, "chat = ? AND id = ?", (entry["chat"], message_id)):
            if kind == "edit":
                return msgspec.structs.replace(bare, text=stored.text)
            return rows.as_message(stored)
        return None

    def _annotate(self, chat: int, event: Event) -> None:
        query = "SELECT seq FROM messages WHERE chat = ? AND id = ? AND text IS NOT NULL AND number IS NULL"
        if (last := self._db.value(query, (chat, event.id))) is None:
            return
        for seq, message_id, time in self._db.execute(
            f"SELECT seq, id, time FROM {_WAITING} AND chat = ? AND seq <= ? ORDER BY seq",
            (chat, last),
        ).fetchall():
            # Answers come in order, so an earlier message that still waits was set aside. It stands alone.
            answer = event if seq == last else alone(event.group, message_id)
            number = self._grow(chat, answer.thread or message_id, answer.topic, time)
            self._db.execute(
                """UPDATE messages SET (number, parent, confidence, topic, topic_shift, topic_score, act)
                = (?, ?, ?, ?, ?, ?, ?) WHERE seq = ?""",
                (number, *_ANSWER(answer), seq),
            )

    def _grow(self, chat: int, thread: str, topic: str | None, time: float) -> int:
        """Count one more message in a thread, and return the thread's number."""
        number: int | None = self._db.value(
            """UPDATE threads SET size = size + 1, stale = stale + 1, last_time = max(last_time, ?)
            WHERE chat = ? AND thread = ? RETURNING number""",
            (time, chat, thread),
        )
        if number is None:
            query = "UPDATE chats SET thread_count = thread_count + 1 WHERE chat = ? RETURNING thread_count"
            number = self._db.value(query, (chat,))
            self._db.execute(
                """INSERT INTO threads (chat, number, thread, topic, size, last_time)
                VALUES (?, ?, ?, ?, 1, ?)""",
                (chat, number, thread, topic, time),
            )
        return number


def alone(group: str, message_id: str) -> Event:
    """The answer for a message that the engine could not take: a thread of its own."""
    return Event(event_id="", group=group, id=message_id, thread=message_id)
