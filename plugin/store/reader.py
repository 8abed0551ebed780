"""What the commands read. A `ChatReader` sees one chat, so no answer can hold another's content."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

from unsnarl.plugin.store import rows, texts
from unsnarl.plugin.store.database import Database
from unsnarl.schema import Event, Status, ThreadRecord, to_json

_ENDS = 5
"""The first and last messages of a thread, which say what was asked and how it ended, are always read."""
_MAX_READ = 120
_MAX_COUNTED = 20_000
"""In a longer stretch few threads cross its edges, so their whole sizes serve to rank them."""
_PARTS = 4


class StoredThread(NamedTuple):
    """A thread, under the number by which people ask for it."""

    number: int
    thread: str
    size: int
    status: Status | None
    stale: int


class MessageRange(NamedTuple):
    """The messages from a time on (of that very time, those from `seq` on), by anyone or by some senders."""

    since: float = 0
    until: float = float("inf")
    seq: int = 0
    senders: tuple[str, ...] = ()


class RangeStats(NamedTuple):
    """How many messages a stretch has, and the times of the first and the last."""

    messages: int
    first: float
    last: float


class ChatReader:
    """One chat's stored messages and threads."""

    def __init__(self, database: Database, chat: int) -> None:
        self._db = database
        self.chat = chat
        self.group: str = database.value("SELECT name FROM chats WHERE chat = ?", (chat,))

    def latest(self, count: int) -> list[Event]:
        clauses = (
            "seq IN (SELECT seq FROM messages WHERE chat = ? AND text NOTNULL ORDER BY time DESC LIMIT ?)"
        )
        return rows.select(self._db, self.group, clauses, (self.chat, count))

    def members(self) -> dict[str, str]:
        """Each sender's display name."""
        return dict(self._rows("SELECT sender, name FROM members WHERE chat = :chat"))

    def member(self, handle: str) -> str | None:
        query = "SELECT sender FROM members WHERE chat = ? AND handle = ?"
        sender: str | None = self._db.value(query, (self.chat, handle))
        return sender

    def search(self, query: str, limit: int) -> list[Event]:
        """The newest messages that hold every word, newest first."""
        return self._events(islice(texts.find(self._db, self.chat, query), limit))[::-1]

    def since_spoke(self, sender: str) -> MessageRange | None:
        """What came after the sender's last message, not counting a hello on their return."""
        found = self._rows(
            """SELECT time, seq FROM messages WHERE chat = :chat AND sender = :sender AND text NOTNULL
            AND act IS NOT 'greeting' ORDER BY time DESC, seq DESC LIMIT 1""",
            sender=sender,
        )
        return MessageRange(since=found[0][0], seq=found[0][1] + 1) if found else None

    def last(self, stretch: MessageRange, count: int) -> MessageRange:
        """The end of a stretch that has so many messages."""
        query = "SELECT time, seq FROM {} ORDER BY time DESC, seq DESC LIMIT 1 OFFSET :skip"
        found = self._within(stretch, query, skip=count - 1)
        return stretch._replace(since=found[0][0], seq=found[0][1]) if found else stretch

    def extent(self, stretch: MessageRange) -> RangeStats:
        query = "SELECT (SELECT count(*) FROM {0}), (SELECT min(time) FROM {0}), (SELECT max(time) FROM {0})"
        return RangeStats(*self._within(stretch, query)[0])

    def largest(self, stretch: MessageRange, extent: RangeStats, limit: int) -> list[StoredThread]:
        """The largest threads of each quarter of a stretch, so that no loud hour crowds out the rest."""
        edges = [extent.first + (extent.last - extent.first) * part / _PARTS for part in range(1, _PARTS)]
        numbers = []
        for since, until in pairwise([stretch.since, *edges, stretch.until]):
            if extent.messages <= _MAX_COUNTED or stretch.senders:
                query = """SELECT number FROM {} AND +number NOTNULL
                    GROUP BY +number ORDER BY count(*) DESC, max(seq) DESC LIMIT :limit"""
                part = stretch._replace(since=since, until=until, seq=stretch.seq * (since == stretch.since))
                found = self._within(part, query, limit=limit)
            else:
                query = """SELECT number FROM threads WHERE chat = :chat AND last_time >= :since
                    AND last_time < :until ORDER BY size DESC LIMIT :limit"""
                found = self._rows(query, since=since, until=until, limit=limit)
            numbers += [row[0] for row in found]
        return self.threads(dict.fromkeys(numbers))

    def threads(self, numbers: Iterable[int]) -> list[StoredThread]:
        """Those of the threads that exist, in the order given."""
        return [found for number in numbers for found in self._threads("number = :number", number=number)]

    def thread_of(self, message_id: str) -> StoredThread | None:
        """The thread of a message, even of a deleted one."""
        clauses = "number = (SELECT number FROM messages WHERE chat = :chat AND id = :id)"
        return next(iter(self._threads(clauses, id=message_id)), None)

    def recent_threads(self, limit: int) -> list[StoredThread]:
        return self._threads("TRUE ORDER BY last_time DESC, number DESC LIMIT :limit", limit=limit)

    def unanswered(self, stretch: MessageRange, limit: int) -> list[StoredThread]:
        """The latest threads with an open question that ended in the stretch, and that its senders are in."""
        clauses = "status = 'unanswered' AND last_time >= :since AND last_time < :until"
        inside, values = _conditions(stretch)
        if stretch.senders:
            clauses += f""" AND +number IN (
                SELECT number FROM messages WHERE chat = :chat AND text NOTNULL AND {inside})"""
        return self._threads(f"{clauses} ORDER BY last_time DESC LIMIT :limit", limit=limit, **values)

    def topics(self, since: float, until: float, limit: int) -> list[tuple[int, list[int]]]:
        """For the largest topics of a period: their count of messages, and their threads, largest first."""
        period = "FROM threads WHERE chat = :chat AND last_time >= :since AND last_time < :until"
        threads = f"SELECT number {period} AND topic = :topic ORDER BY size DESC LIMIT 4"
        return [
            (size, [row[0] for row in self._rows(threads, since=first, until=last + 1, topic=topic)])
            for topic, size, first, last in self._rows(
                f"""SELECT topic, sum(size), min(last_time), max(last_time) {period} AND topic NOTNULL
                GROUP BY topic ORDER BY 2 DESC LIMIT :limit""",
                since=since,
                until=until,
                limit=limit,
            )
        ]

    def tags(self, limit: int) -> list[tuple[str, int]]:
        """The commonest tags, and how many threads have each."""
        query = "SELECT tag, count(*) FROM tags WHERE chat = :chat GROUP BY tag ORDER BY 2 DESC LIMIT :limit"
        return [tuple(row) for row in self._rows(query, limit=limit)]

    def tagged(self, tag: str, limit: int) -> list[StoredThread]:
        query = "SELECT number FROM tags WHERE chat = :chat AND tag = :tag ORDER BY number DESC LIMIT :limit"
        return self.threads(row[0] for row in self._rows(query, tag=tag, limit=limit))

    def whole(self, thread: StoredThread) -> list[Event]:
        return rows.select(self._db, self.group, "chat = ? AND number = ?", (self.chat, thread.number))

    def read(
        self, threads: Iterable[StoredThread], stretch: MessageRange | None = None, most: int = _MAX_READ
    ) -> tuple[list[Event], set[str]]:
        """The messages of some threads, a sample of a long one; and the ids of those in the stretch."""
        inside, values = _conditions(stretch or MessageRange())
        query = f"""SELECT seq, id, {inside} FROM messages INDEXED BY messages_by_thread
            WHERE chat = :chat AND number = :number AND text NOTNULL ORDER BY seq"""
        chosen = []
        for thread in threads:
            found = self._rows(query, number=thread.number, **values)
            if len(found) > most:
                wanted = [row for row in found if row[2]]
                found = [*found[:_ENDS], *wanted[:: len(wanted) // most + 1], *found[-_ENDS:]]
            chosen += found
        return self._events(row[0] for row in chosen), {row[1] for row in chosen if row[2]}

    def stale_threads(self, limit: int) -> list[StoredThread]:
        """The latest threads to have changed since their status and tags were worked out."""
        return self._threads("stale > 0 ORDER BY last_time DESC LIMIT :limit", limit=limit)

    def review(self, threads: Sequence[StoredThread], records: Iterable[ThreadRecord]) -> None:
        """Keep the status and tags of threads. Titles and summaries quote people, and are never stored."""
        by_thread = {record.thread: record for record in records}
        with self._db.transaction():
            for thread in threads:
                key, record = (self.chat, thread.number), by_thread.get(thread.thread)
                self._db.execute("DELETE FROM tags WHERE chat = ? AND number = ?", key)
                exists = self._db.execute(
                    "UPDATE threads SET status = ?, stale = stale - ? WHERE chat = ? AND number = ?",
                    (record and record.status, thread.stale, *key),
                ).rowcount
                self._db.executemany(
                    "INSERT OR IGNORE INTO tags (tag, chat, number) VALUES (?, ?, ?)",
                    [(tag, *key) for tag in (record.tags if record and exists else ())],
                )

    def _events(self, seqs: Iterable[int]) -> list[Event]:
        clauses = "seq IN (SELECT value FROM json_each(?))"
        return rows.select(self._db, self.group, clauses, (to_json(list(seqs)).decode(),))

    def _threads(self, clauses: str, **values: object) -> list[StoredThread]:
        query = f"SELECT {', '.join(StoredThread._fields)} FROM threads WHERE chat = :chat AND {clauses}"
        return [StoredThread(*row) for row in self._rows(query, **values)]

    def _within(self, stretch: MessageRange, query: str, **more: object) -> list[Any]:
        inside, values = _conditions(stretch)
        index = "messages_by_sender" if stretch.senders else "messages_by_time"
        source = f"messages INDEXED BY {index} WHERE chat = :chat AND text NOTNULL AND {inside}"
        return self._rows(query.format(source), **values, **more)

    def _rows(self, query: str, **values: object) -> list[Any]:
        return self._db.execute(query, {"chat": self.chat, **values}).fetchall()


def stale_chats(database: Database) -> list[int]:
    """The chats that have threads to review."""
    return [row[0] for row in database.execute("SELECT DISTINCT chat FROM threads WHERE stale > 0")]


def _conditions(stretch: MessageRange) -> tuple[str, dict[str, Any]]:
    inside = "time >= :since AND time < :until AND (time > :since OR +seq >= :seq)"
    if stretch.senders:
        inside += " AND sender IN (SELECT value FROM json_each(:senders))"
    return inside, stretch._asdict() | {"senders": to_json(stretch.senders).decode()}
