"""What a worker keeps on local disk: the index of its groups, and copies of journal entries.

Kafka holds the truth, so this is a temporary SQLite database. Its file has no name, and goes with the process.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from unsnarl.errors import StateError

MAX_COPY_BYTES = 4 << 30
"""Beyond this the oldest copies go, to be fetched from Kafka if they are needed again."""
_PAGE_BYTES = 16384
_SCHEMA = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    PRAGMA cache_size = -32768;
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON;
    CREATE TABLE copies (part INTEGER, at INTEGER, data BLOB, UNIQUE (part, at));
    CREATE TABLE groups (part INTEGER, name TEXT, written REAL, data BLOB, UNIQUE (part, name));
    CREATE INDEX unexpired ON groups (part, written) WHERE written IS NOT NULL;
"""


class GroupRow(NamedTuple):
    """A group's share of the index."""

    name: str
    written: float | None
    """When it last had a record; None once it has expired."""
    data: bytes


class LocalStore:
    """Serves all partitions of one journal topic. One thread at a time may use it."""

    def __init__(self, max_bytes: int = MAX_COPY_BYTES) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._max_bytes = max_bytes
        self._unchecked_bytes = 0

    def copy(self, partition: int, offset: int) -> bytes | None:
        """The data of the entry at an offset, if it is here."""
        return self._value("SELECT data FROM copies WHERE part = ? AND at = ?", partition, offset)

    def has_copy(self, partition: int, offset: int) -> bool:
        return bool(self._value("SELECT 1 FROM copies WHERE part = ? AND at = ?", partition, offset))

    def put_copies(self, partition: int, copies: Mapping[int, bytes]) -> None:
        self._unchecked_bytes += sum(map(len, copies.values()))
        with self._writing():
            if self._unchecked_bytes > self._max_bytes // 64:
                self._make_room()
            rows = [(partition, offset, data) for offset, data in copies.items()]
            self._db.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?, ?)", rows)

    def delete_copies(self, partition: int, offsets: Iterable[int]) -> None:
        with self._writing():
            rows = [(partition, offset) for offset in offsets]
            self._db.executemany("DELETE FROM copies WHERE part = ? AND at = ?", rows)

    def group(self, partition: int, name: str) -> bytes | None:
        return self._value("SELECT data FROM groups WHERE part = ? AND name = ?", partition, name)

    def groups(self, partition: int) -> list[GroupRow]:
        rows = self._db.execute("SELECT name, written, data FROM groups WHERE part = ?", (partition,))
        return list(map(GroupRow._make, rows))

    def written_before(self, partition: int, cutoff: float) -> list[str]:
        """The unexpired groups whose rows date from before a time."""
        rows = self._db.execute("SELECT name FROM groups WHERE part = ? AND written < ?", (partition, cutoff))
        return [name for (name,) in rows]

    def put_groups(self, partition: int, groups: Iterable[GroupRow]) -> None:
        with self._writing():
            rows = [(partition, *group) for group in groups]
            self._db.executemany("INSERT OR REPLACE INTO groups VALUES (?, ?, ?, ?)", rows)

    def clear(self, partition: int) -> None:
        """Remove all that is held of a partition."""
        with self._writing():
            self._db.execute("DELETE FROM groups WHERE part = ?", (partition,))
            self._db.execute("DELETE FROM copies WHERE part = ?", (partition,))

    def _value(self, query: str, *values: object) -> bytes | None:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _make_room(self) -> None:
        self._unchecked_bytes = 0
        used = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
        oldest = "DELETE FROM copies WHERE rowid IN (SELECT rowid FROM copies ORDER BY rowid LIMIT 64)"
        while self._db.execute(used).fetchone()[0] * _PAGE_BYTES > self._max_bytes:
            if not self._db.execute(oldest).rowcount:
                return

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._db:
                yield
        except sqlite3.OperationalError as error:
            raise StateError(f"cannot write the local store ({error}); make room, or set TMPDIR") from None
