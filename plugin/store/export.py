"""Reads a bot's store as records, for `adapt`. It changes nothing, and the bot may be running."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from unsnarl.errors import StateError
from unsnarl.plugin.store.database import APPLICATION_ID, checked_version
from unsnarl.plugin.store.rows import moment
from unsnarl.schema import Message

_SQLITE = b"SQLite format 3\0"
_APPLICATION_ID_BYTES = slice(68, 72)


def is_store(path: Path) -> bool:
    """Whether the path is a file that a bot keeps its history in."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except OSError:
        return False
    return header.startswith(_SQLITE) and int.from_bytes(header[_APPLICATION_ID_BYTES]) == APPLICATION_ID


def read_store(path: Path) -> Iterator[Message]:
    """Chat by chat: its messages in order of arrival, and then its corrections as they now stand."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("BEGIN")
            has_corrections = checked_version(database, path) > 1
            for chat, group in database.execute("SELECT chat, name FROM chats ORDER BY chat").fetchall():
                yield from _messages(database, chat, group)
                if has_corrections:
                    yield from _corrections(database, chat, group)
    except sqlite3.DatabaseError as error:
        raise StateError(f"{path} cannot be read as a store: {error}") from None


def _messages(database: sqlite3.Connection, chat: int, group: str) -> Iterator[Message]:
    for message_id, sender, name, time, body, reply_to, thread_root, mentions, bot in database.execute(
        """SELECT id, sender, name, time, body, reply_to, thread_root, mentions, bot
        FROM messages CROSS JOIN texts USING (text) CROSS JOIN members USING (chat, sender)
        WHERE seq IN (SELECT seq FROM messages WHERE chat = ? AND text IS NOT NULL) ORDER BY seq""",
        (chat,),
    ):
        yield Message(
            group=group,
            id=message_id,
            sender=sender,
            sender_name=name,
            time=moment(time),
            text=body.decode(),
            reply_to=reply_to,
            thread_root=thread_root,
            mentions=tuple(msgspec.json.decode(mentions)) if mentions else (),
            bot=bool(bot),
        )


def _corrections(database: sqlite3.Connection, chat: int, group: str) -> Iterator[Message]:
    for message_id, corrected, parent, status, title in database.execute(
        """SELECT id, corrected, parent, status, (SELECT body FROM texts WHERE text = m.title)
        FROM messages AS m WHERE chat = ? AND text IS NOT NULL
        AND coalesce(corrected, status, title) IS NOT NULL ORDER BY seq""",
        (chat,),
    ):
        given: dict[str, Any] = {"parent": parent} if corrected else {}
        given |= {"status": status} if status else {}
        given |= {"title": title.decode()} if title else {}
        yield Message(kind="correct", group=group, id=message_id, **given)
