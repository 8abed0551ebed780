"""Stores what the platform reports, and queues each change for the engine in the same transaction."""

import sqlite3
from collections.abc import Iterable
from math import inf
from typing import Any

from msgspec import UNSET

from unsnarl.bridges import parse_relayed, speaker_id
from unsnarl.changes import apply_change
from unsnarl.plugin.store import texts
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.messages import SqlMessageStore
from unsnarl.plugin.store.people import EVERYWHERE, Identity, People
from unsnarl.schema import Event, Kind, Message, to_json
from unsnarl.settings import MAX_WINDOW

_EXPIRY_BATCH = 200
_WINDOW_REACH = 3 * MAX_WINDOW
"""A window is stored only now and then, so it holds older messages than the live one."""


class MessageWriter:
    """All text enters and leaves the store through here."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._people = People(database)

    def register(self, name: str, community: str) -> int:
        """The key of a chat, which is created when first heard from."""
        if (chat := self._db.chat(name)) is None:
            chat = self._db.value(
                "INSERT INTO chats (name, community) VALUES (?, ?) RETURNING chat", (name, community)
            )
        return chat

    def is_new(self, chat: int, message_id: str, time: float, thread_root: str | None = None) -> bool:
        """Note an id without its content. False if it is known already."""
        query = "INSERT OR IGNORE INTO messages (chat, id, time, thread_root) VALUES (?, ?, ?, ?)"
        return self._db.execute(query, (chat, message_id, time, thread_root)).rowcount > 0

    def is_unwanted(
        self, community: str, message: Message, lookalike: str | None, before: float = inf
    ) -> bool:
        """Whether its author has opted out, or asked to be forgotten after the time `before`."""
        authors = [message.sender]
        if line := parse_relayed(message.text):
            authors.append(speaker_id(message.sender, line.name))
        if before < inf and any(self._people.forgotten_until(community, one) >= before for one in authors):
            return True
        opted_out = (self._people.opted_out_of(one) for one in (*authors, lookalike) if one)
        return any(community in some or EVERYWHERE in some for some in opted_out)

    def add(self, chat: int, message: Message, time: float, handle: str | None = None) -> bool:
        """Keep a message. False if it is a repeat."""
        with self._db.transaction():
            if self._db.value("SELECT 1 FROM messages WHERE chat = ? AND id = ?", (chat, message.id)):
                return False
            self._db.execute(
                """INSERT INTO messages (chat, id, time, sender, text, reply_to, thread_root, mentions, bot)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (
                    *(chat, message.id, time, message.sender, texts.keep(self._db, message.text, chat)),
                    *(message.reply_to, message.thread_root),
                    *(to_json(message.mentions) if message.mentions else None, message.bot),
                ),
            )
            self._db.execute(
                "INSERT OR REPLACE INTO members VALUES (?, ?, ?, ?)",
                (chat, message.sender, message.sender_name or message.sender, handle),
            )
            self._queue(chat, _event("message", id=message.id), time)
        return True

    def edit(self, chat: int, edit: Message, revision: str | None, time: float) -> None:
        """Replace a text. An edit that names its sender counts only if they wrote the message."""
        with self._db.transaction():
            for row in self._live("chat = ? AND id = ?", chat, edit.id):
                if edit.sender in ("", row["sender"]) and texts.read(self._db, row["text"]) != edit.text:
                    self._change(chat, _event("edit", id=edit.id, text=edit.text), time)
                    self._db.execute("UPDATE messages SET revision = ? WHERE seq = ?", (revision, row["seq"]))

    def delete(self, chat: int, message_id: str, time: float) -> None:
        """Remove a message, also one that has yet to arrive."""
        with self._db.transaction():
            rows = self._live("chat = ? AND id = ?", chat, message_id)
            rows = rows or self._live("chat = ? AND revision = ?", chat, message_id)
            # An unknown id may have expired here and live on in the stream.
            if self.is_new(chat, message_id, time) or rows:
                self._change(chat, _event("delete", id=rows[0]["id"] if rows else message_id), time)

    def correct(self, chat: int, correction: Message, time: float) -> None:
        """Apply a record of the kind `correct`."""
        given = {"status": correction.status or None, "title": correction.title or None}
        if correction.parent is not UNSET:
            given |= {"parent": correction.parent, "parent_source": "correction"}
        with self._db.transaction():
            self._change(chat, _event("correct", id=correction.id, **given), time)

    def forget(self, community: str, sender: str, time: float) -> int:
        """Remove all that someone wrote in a community, under any of their ids, and count it."""
        count = 0
        with self._db.transaction():
            own, *former = self._people.identities(sender)
            for chat in self._chats(community, sender):
                count += self._change(chat, _event("forget", sender=own.sender), time)
                count += sum(self._forget_period(chat, identity, time) for identity in former)
        return count

    def forget_relayed(self, community: str, bridge: str, name: str, time: float) -> int:
        """Remove what a bridge relayed under one name, and count it."""
        count = 0
        with self._db.transaction():
            for chat in self._chats(community, bridge):
                # The first messages of a bridge came before it was known to be one.
                rows = self._live(
                    "chat = ? AND sender = ? AND coalesce(relayed, ?3) = ?3", chat, bridge, name
                )
                lines = [(row, parse_relayed(texts.read(self._db, row["text"]))) for row in rows]
                theirs = [row for row, line in lines if row["relayed"] or (line and line.name == name)]
                count += self._delete_all(theirs, time)
        return count

    def alias(self, sender: str, former: Identity) -> None:
        """Note a former id. Where the sender has opted out, what they wrote under it goes at once."""
        with self._db.transaction():
            self._people.alias(sender, former)
            for community in self._people.opted_out_of(sender):
                for chat in self._chats(community, sender):
                    for identity in self._people.identities(sender)[1:]:
                        self._forget_period(chat, identity, former.until)

    def follow(self, chat: int, event: Event) -> None:
        """Apply a change that came down the stream. A repeated `forget` spares what was written since."""
        until = event.time.timestamp() if event.time else inf
        with self._db.transaction():
            apply_change(SqlMessageStore(self._db, chat, until=until), event)

    def erase(self, chat: int, time: float, thread_root: str | None = None) -> None:
        """Remove all that was said in a chat, and its digest; or only what was said in one native thread."""
        with self._db.transaction():
            if thread_root:
                self._delete_all(self._live("chat = ? AND thread_root = ?", chat, thread_root), time)
                return
            for sender in self._db.column("SELECT sender FROM members WHERE chat = ?", (chat,)):
                self._change(chat, _event("forget", sender=sender), time)
            for table in ("digests", "presence", "tag_definitions"):
                self._db.execute(f"DELETE FROM {table} WHERE chat = ?", (chat,))

    def expire(self, before: float) -> bool:
        """Drop a batch of the messages older than `before`. False once there are none."""
        with self._db.transaction():
            rows = self._db.execute(
                """SELECT messages.* FROM chats CROSS JOIN messages USING (chat) WHERE time < ? LIMIT ?""",
                (before, _EXPIRY_BATCH),
            ).fetchall()
            for row in sorted((row for row in rows if row["text"]), key=lambda row: int(row["text"])):
                deletion = _event("delete", id=row["id"])
                if self._in_window(row):
                    self._queue(row["chat"], deletion, before)
                apply_change(SqlMessageStore(self._db, row["chat"]), deletion)
            self._db.executemany("DELETE FROM messages WHERE seq = ?", [(row["seq"],) for row in rows])
            if not rows:
                texts.reclaim(self._db)
                self._people.expire(before)
                self._db.execute("DELETE FROM windows WHERE chat NOT IN (SELECT chat FROM members)")
        return bool(rows)

    def pull_back(self, time: float) -> None:
        """Give this time to whatever has a later one, which a wrong clock gave it."""
        with self._db.transaction():
            for table, column in (("messages", "time"), ("threads", "last_time"), ("presence", "first")):
                self._db.execute(
                    f"UPDATE {table} SET {column} = ?1 WHERE chat IN (SELECT chat FROM chats) AND {column} > ?1",
                    (time,),
                )

    def _in_window(self, row: sqlite3.Row) -> bool:
        """Whether a stored window may still hold this message, as in a quiet chat it does for long."""
        query = """SELECT count(*) < ?3 AND EXISTS (SELECT 1 FROM windows WHERE chat = ?1) FROM (
            SELECT 1 FROM messages WHERE chat = ?1 AND time > ?2 AND text IS NOT NULL LIMIT ?3)"""
        return bool(self._db.value(query, (row["chat"], row["time"], _WINDOW_REACH)))

    def _chats(self, community: str, sender: str) -> list[int]:
        if community == EVERYWHERE:
            return self._people.chats_of(sender)
        return self._db.column("SELECT chat FROM chats WHERE community = ?", (community,))

    def _forget_period(self, chat: int, identity: Identity, time: float) -> int:
        """Someone else may have had the id at another time, so this deletes message by message."""
        rows = self._live("chat = ? AND sender = ? AND time BETWEEN ? AND ?", chat, *identity)
        return self._delete_all(rows, time)

    def _delete_all(self, rows: Iterable[sqlite3.Row], time: float) -> int:
        ordered = sorted(rows, key=lambda row: int(row["text"]))
        return sum(self._change(row["chat"], _event("delete", id=row["id"]), time) for row in ordered)

    def _live(self, condition: str, *values: object) -> list[sqlite3.Row]:
        query = f"SELECT * FROM messages WHERE {condition} AND text IS NOT NULL"
        return self._db.execute(query, values).fetchall()

    def _change(self, chat: int, change: Event, time: float) -> int:
        """Apply a change and queue it. Returns how many messages it erased."""
        store = SqlMessageStore(self._db, chat)
        apply_change(store, change)
        self._queue(chat, change, time)
        return store.erased

    def _queue(self, chat: int, record: Event, time: float) -> None:
        parent = {"parent": record.parent} if record.parent_source else {}
        correction = to_json(parent | {"status": record.status, "title": bool(record.title)})
        self._db.execute(
            "INSERT INTO outbox (chat, kind, id, sender, time, correction) VALUES (?, ?, ?, ?, ?, ?)",
            (
                chat,
                record.kind,
                record.id,
                record.sender,
                time,
                correction if record.kind == "correct" else None,
            ),
        )


def _event(kind: Kind, **fields: Any) -> Event:
    return Event(event_id="", group="", kind=kind, **fields)
