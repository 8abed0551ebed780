"""What a worker keeps of one journal partition on local disk: the index of its groups, and copies of entries.

Kafka holds the truth, so this is a temporary SQLite database. Its file has no name, and goes when it is closed.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from unsnarl.errors import StateError

MAX_COPY_BYTES = 512 << 20
"""Beyond this the oldest copies go, to be fetched from Kafka if they are needed again."""
_PAGE_BYTES = 8192
_SCHEMA = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    PRAGMA cache_size = -4096;
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON;
    CREATE TABLE copies (at INTEGER PRIMARY KEY, data BLOB);
    CREATE TABLE groups (name TEXT UNIQUE, written REAL, data BLOB);
    CREATE INDEX unexpired ON groups (written) WHERE written IS NOT NULL;
"""


class GroupRow(NamedTuple):
    """A group's share of the index."""

    name: str
    written: float | None
    """When it last had a record; None once it has expired."""
    data: bytes


class LocalStore:
    """One thread at a time may use it."""

    def __init__(self, max_bytes: int = MAX_COPY_BYTES) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._max_bytes = max_bytes
        self._unchecked_bytes = 0

    def copy(self, offset: int) -> bytes | None:
        """The data of the entry at an offset, if it is here."""
        return self._value("SELECT data FROM copies WHERE at = ?", offset)

    def has_copy(self, offset: int) -> bool:
        return bool(self._value("SELECT 1 FROM copies WHERE at = ?", offset))

    def put_copies(self, copies: Mapping[int, bytes]) -> None:
        self._unchecked_bytes += sum(map(len, copies.values()))
        with self._writing():
            if self._unchecked_bytes > self._max_bytes // 64:
                self._make_room()
            self._db.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?)", copies.items())

    def delete_copies(self, offsets: Iterable[int]) -> None:
        with self._writing():
            self._db.executemany("DELETE FROM copies WHERE at = ?", zip(offsets))

    def group(self, name: str) -> bytes | None:
        return self._value("SELECT data FROM groups WHERE name = ?", name)

    def groups(self) -> list[GroupRow]:
        return list(map(GroupRow._make, self._db.execute("SELECT name, written, data FROM groups")))

    def written_before(self, cutoff: float) -> list[str]:
        """The unexpired groups whose rows date from before a time."""
        return [name for (name,) in self._db.execute("SELECT name FROM groups WHERE written < ?", (cutoff,))]

    def put_groups(self, groups: Iterable[GroupRow]) -> None:
        with self._writing():
            self._db.executemany("INSERT OR REPLACE INTO groups VALUES (?, ?, ?)", groups)

    def close(self) -> None:
        self._db.close()

    def _value(self, query: str, *values: object) -> bytes | None:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _make_room(self) -> None:
        self._unchecked_bytes = 0
        used = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
        oldest = "DELETE FROM copies WHERE at IN (SELECT at FROM copies ORDER BY at LIMIT 64)"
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
