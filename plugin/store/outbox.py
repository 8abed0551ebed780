"""Records on their way to the engine, in order, and the annotations that come back."""

import sqlite3
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import NamedTuple

import msgspec

from unsnarl.bridges import parse_relayed
from unsnarl.plugin.store import rows, texts
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.messages import SqlMessageStore
from unsnarl.schema import Event, Message

_WAITING = "messages INDEXED BY messages_by_thread WHERE text IS NOT NULL AND number IS NULL"
_FIRST_LINES = 20
_ANNOTATION = attrgetter("parent", "confidence", "topic", "topic_shift", "topic_score", "act", "relayed")


class OutboxBatch(NamedTuple):
    """The head of the outbox. Messages deleted while they waited are left out."""

    messages: list[Message]
    end: int


class Outbox:
    """It takes no text from annotations, so no redelivery can bring a deleted message back."""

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
        """Take a batch out of the outbox, and store its annotations and the windows as they stand after it."""
        with self._db.transaction():
            self._db.execute("DELETE FROM outbox WHERE position <= ?", (batch.end,))
            self.annotate(events)
            self._db.executemany(
                f"""INSERT OR REPLACE INTO windows (chat, state, seq) SELECT chat, ?, coalesce(
                    (SELECT min(seq) - 1 FROM {_WAITING} AND chat = chats.chat),
                    (SELECT max(seq) FROM messages), 0) FROM chats WHERE name = ?""",
                [(state, group) for group, state in windows.items()],
            )
        # The windows that these replace hold the text that was edited or removed.
        self._db.needs_scrub |= any(message.kind != "message" for message in batch.messages)

    def annotate(self, events: Iterable[Event]) -> None:
        """File the messages of these events under their threads."""
        with self._db.transaction():
            for event in events:
                if event.kind == "message" and (chat := self._db.chat(event.group)):
                    self._annotate(chat, event)

    def requeue(self) -> None:
        """Put the messages that left but were never annotated at the head of the outbox again."""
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

    def removing(self, chat: int | None) -> bool:
        """Whether a deletion in a chat (None: in any) has yet to reach the engine or the stream."""
        query = "SELECT 1 FROM outbox WHERE chat = coalesce(?, chat) AND kind IN ('delete', 'forget') LIMIT 1"
        return bool(self._db.value(query, (chat,)))

    def window(self, group: str, reach: int) -> tuple[bytes | None, list[Event]]:
        """A chat's stored window, and the latest messages that were annotated after it, `reach` at most."""
        chat = self._db.chat(group)
        stored = self._db.execute("SELECT state, seq FROM windows WHERE chat = ?", (chat,)).fetchall()
        state, seq = stored[0] if stored else (None, 0)
        clauses = """seq IN (SELECT seq FROM messages WHERE chat = ? AND text NOTNULL AND +number NOTNULL
            ORDER BY time DESC LIMIT ?) AND seq > ?"""
        return state, rows.select(self._db, group, clauses, (chat, reach, seq))

    def drop_windows(self) -> None:
        self._db.execute("DELETE FROM windows")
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
        if kind == "correct":
            return self._correction(entry, bare)
        for stored in rows.select(self._db, group, "chat = ? AND id = ?", (entry["chat"], message_id)):
            if kind == "edit":
                return msgspec.structs.replace(bare, text=stored.text)
            return rows.as_message(stored)
        return None

    def _correction(self, entry: sqlite3.Row, bare: Message) -> Message | None:
        given = msgspec.json.decode(entry["correction"])
        if given["title"]:
            stored = rows.select(self._db, bare.group, "chat = ? AND id = ?", (entry["chat"], bare.id))
            given["title"] = stored and stored[0].title
        fields = {name: value for name, value in given.items() if value or name == "parent"}
        return msgspec.structs.replace(bare, **fields) if fields else None

    def _annotate(self, chat: int, event: Event) -> None:
        query = "SELECT seq FROM messages WHERE chat = ? AND id = ? AND text IS NOT NULL AND number IS NULL"
        if (last := self._db.value(query, (chat, event.id))) is None:
            return
        store = SqlMessageStore(self._db, chat)
        for seq, message_id, time in self._db.execute(
            f"SELECT seq, id, time FROM {_WAITING} AND chat = ? AND seq <= ? ORDER BY seq",
            (chat, last),
        ).fetchall():
            # Events come in order, so an earlier message that still waits was set aside. It stands alone.
            own = event if seq == last else alone(event.group, message_id)
            # The store knows older parents than the engine does, and corrections that are still on their way.
            thread = (own.parent and store.thread_of(own.parent)) or own.thread or message_id
            self._db.execute(
                """UPDATE messages SET (number, parent, confidence, topic, topic_shift, topic_score, act, relayed)
                = (?, ?, ?, ?, ?, ?, ?, ?) WHERE seq = ?""",
                (store.grow(thread, own.topic, time), *_ANNOTATION(own), seq),
            )
        if event.relayed:
            self._mark_first_lines(chat, event, last)

    def _mark_first_lines(self, chat: int, event: Event, seq: int) -> None:
        """Name the speakers of a bridge's lines that came before it could be known for one."""
        earlier = self._db.execute(
            """SELECT seq, text, relayed FROM messages WHERE chat = ? AND sender = ? AND text IS NOT NULL
            AND +seq < ? ORDER BY time DESC, seq DESC LIMIT ?""",
            (chat, event.sender, seq, _FIRST_LINES),
        ).fetchall()
        for row in earlier:
            if row["relayed"] or not (line := parse_relayed(texts.read(self._db, row["text"]))):
                break
            self._db.execute("UPDATE messages SET relayed = ? WHERE seq = ?", (line.name, row["seq"]))


def alone(group: str, message_id: str) -> Event:
    """The annotation of a message that the engine could not take: a thread of its own."""
    return Event(event_id="", group=group, id=message_id, thread=message_id)
