"""Opens the file, checks whose it is and which version, and hands out connections."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unsnarl.errors import InputError, StateError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"snrl")


class Database(sqlite3.Connection):
    """A connection, for one thread at a time. Statements outside `transaction` commit at once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, isolation_level=None, check_same_thread=False, timeout=60)
        self.needs_scrub = False
        """Whether this connection has removed text that the write-ahead log may still hold."""
        self.row_factory = sqlite3.Row
        self.executescript(
            "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;"
            "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32000"
        )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block as a whole. Inside another transaction, it is part of that one."""
        if self.in_transaction:
            yield
            return
        with self:
            self.execute("BEGIN IMMEDIATE")
            yield

    def value(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def chat(self, name: str) -> int | None:
        """The key of a chat that has been heard from."""
        key: int | None = self.value("SELECT chat FROM chats WHERE name = ?", (name,))
        return key

    def recall(self, key: str) -> str | None:
        note: str | None = self.value("SELECT value FROM notes WHERE key = ?", (key,))
        return note

    def remember(self, key: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, value))

    def scrub(self) -> bool:
        """Empty the write-ahead log, whose old pages hold removed text. False if a reader is in the way."""
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def open_store(path: Path, platform: str) -> Iterator[Callable[[], Database]]:
    """Hold the file, creating it if need be. Yields a function that makes a connection to it."""
    lock = FileLock(f"{path}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
        path.touch(mode=0o600)
    except Timeout:
        raise InputError(f"{path} is in use by another bot; give this one its own --store") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    connections: list[Database] = []

    def connect() -> Database:
        connections.append(Database(path))
        return connections[-1]

    try:
        try:
            _prepare(connect(), path, platform)
        except sqlite3.DatabaseError as error:
            raise StateError(f"{path} cannot be opened as a store: {error}") from None
        yield connect
    finally:
        for connection in connections:
            connection.close()
        lock.release()


def _prepare(database: Database, path: Path, platform: str) -> None:
    if not database.value("SELECT count(*) FROM sqlite_master"):
        database.executescript(
            f"""PRAGMA page_size = 4096; PRAGMA journal_mode = WAL; BEGIN;
            {(files(__package__) / "schema.sql").read_text()}
            PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}; COMMIT"""
        )
    if database.value("PRAGMA application_id") != _APPLICATION_ID:
        raise StateError(f"{path} is another program's database; name a new file with --store")
    if (version := database.value("PRAGMA user_version")) > SCHEMA_VERSION:
        raise StateError(f"{path} has version {version}, and this release reads {SCHEMA_VERSION}; upgrade it")
    if (owner := database.recall("platform") or platform) != platform:
        raise InputError(f"{path} holds the chats of {owner}; give {platform} its own --store")
    database.remember("platform", platform)
    database.scrub()
