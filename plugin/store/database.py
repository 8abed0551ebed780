"""Opens the file, checks it, brings it to the current version, and hands out connections."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unsnarl.errors import InputError, StateError

SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"snrl")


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

    def column(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        """The first column of every row."""
        return [row[0] for row in self.execute(query, parameters)]

    def chat(self, name: str) -> int | None:
        """The key of a chat that has been heard from."""
        key: int | None = self.value("SELECT chat FROM chats WHERE name = ?", (name,))
        return key

    def names(self, chat: int) -> tuple[str, str]:
        """The platform's ids of a chat and of its community."""
        name, community = self.execute(
            "SELECT name, community FROM chats WHERE chat = ?", (chat,)
        ).fetchall()[0]
        return name, community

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
    # SQLite follows symbolic links, so the lock must too.
    path = Path(os.path.realpath(path))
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
        # Each name would get a lock and a write-ahead log of its own.
        if path.stat().st_nlink > 1:
            raise InputError(f"{path} has a second name (a hard link); remove that, or use a copy")
        try:
            _prepare(connect(), path, platform)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_CORRUPT:
                raise damaged(path) from None
            raise StateError(f"{path} cannot be opened as a store: {error}") from None
        yield connect
    finally:
        for connection in connections:
            connection.close()
        lock.release()


def is_damage(error: BaseException) -> bool:
    """Whether an error says that the file is damaged, so that going on would lose messages."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damaged(path: Path) -> StateError:
    """The error for a damaged store."""
    return StateError(f"{path} is damaged; put a backup in its place, or move it away to start an empty one")


def checked_version(database: sqlite3.Connection, path: Path) -> int:
    """The version of a store that this release can read."""
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StateError(f"{path} is another program's database; name a new file with --store")
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise StateError(f"{path} has version {version}, and this release reads {SCHEMA_VERSION}; upgrade it")
    return version


def _prepare(database: Database, path: Path, platform: str) -> None:
    if database.value("SELECT count(*) FROM sqlite_master"):
        version = checked_version(database, path)
        if database.value("PRAGMA quick_check(1)") != "ok":
            raise damaged(path)
        if (owner := database.recall("platform") or platform) != platform:
            raise InputError(f"{path} holds the chats of {owner}; give {platform} its own --store")
    else:
        version = 0
        database.executescript("PRAGMA page_size = 4096; PRAGMA journal_mode = WAL")
    _make_private(path)
    if version < SCHEMA_VERSION:
        steps = (files(__package__) / f"schema-{n + 1}.sql" for n in range(version, SCHEMA_VERSION))
        database.executescript(
            f"""BEGIN; {"".join(step.read_text() for step in steps)}
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}; COMMIT"""
        )
    database.remember("platform", platform)
    database.scrub()


def _make_private(path: Path) -> None:
    for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
        try:
            if file.exists() and file.stat().st_mode & 0o077:
                file.chmod(0o600)
        except OSError as error:
            raise InputError(
                f"{file} is open to other users and cannot be closed: {error.strerror}"
            ) from None
