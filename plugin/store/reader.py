"""What the commands read. A `ChatReader` sees one chat from one time on, so no answer can hold anything else."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from math import inf
from typing import Any, NamedTuple

from unsnarl.bridges import unwrap
from unsnarl.plugin.store import rows, texts
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.people import Identity
from unsnarl.schema import Event, Status, to_json

_MAX_COUNTED = 20_000
"""In a longer range few threads cross its edges, so the time of their last message serves to place them."""
_PARTS = 4
_MAX_TITLES = 2000
_IN_THREAD = """messages INDEXED BY messages_by_thread
    WHERE chat = :chat AND number = :number AND text NOTNULL AND time >= :floor"""
_MARKED = "messages INDEXED BY messages_marked WHERE chat = :chat AND (status NOTNULL OR title NOTNULL)"


class StoredThread(NamedTuple):
    """A thread, under the number by which people ask for it."""

    number: int
    thread: str
    size: int
    status: Status | None
    stale: int


class MessageRange(NamedTuple):
    """The messages from a time on (of that very time, those from `seq` on), by anyone or by some people."""

    since: float = 0
    until: float = inf
    seq: int = 0
    senders: tuple[str, ...] = ()
    relayed: str | None = None
    """The name of someone behind a bridge."""


class RangeStats(NamedTuple):
    """How many messages a range has, and the times of the first and the last."""

    messages: int
    first: float
    last: float


class ChatReader:
    """One chat's stored messages and threads. A bridge's messages come as their speakers' own."""

    def __init__(self, database: Database, chat: int, floor: float = 0) -> None:
        """Messages before the time `floor` are hidden."""
        self._db = database
        self.chat = chat
        self.group: str = database.value("SELECT name FROM chats WHERE chat = ?", (chat,))
        earlier = "SELECT 1 FROM messages WHERE chat = ? AND time < ? AND text NOTNULL LIMIT 1"
        self.floor = floor if floor and database.value(earlier, (chat, floor)) else 0
        """0 if nothing is hidden."""

    def latest(self, count: int, within: MessageRange | None = None) -> list[Event]:
        query = "SELECT seq FROM {} ORDER BY time DESC, seq DESC LIMIT :count"
        return self._events(row[0] for row in self._within(within or MessageRange(), query, count=count))

    def among(self, events: Iterable[Event], within: MessageRange) -> list[Event]:
        """Those of some messages that are in a range."""
        inside, values = self._conditions(within)
        by_key = {int(event.event_id): event for event in events}
        query = f"""SELECT text FROM messages INDEXED BY messages_by_text WHERE text NOTNULL
            AND text IN (SELECT value FROM json_each(:keys)) AND {inside} ORDER BY seq"""
        return [by_key[row[0]] for row in self._rows(query, keys=str(list(by_key)), **values)]

    def message(self, message_id: str) -> Event | None:
        found = self._rows("SELECT seq FROM messages WHERE chat = :chat AND id = :id", id=message_id)
        return next(iter(self._events(row[0] for row in found)), None)

    def members(self, words: str) -> dict[str, str]:
        """The display name of each sender whose id, name or first name occurs in some words."""
        return dict(
            self._rows(
                """SELECT sender, name FROM (SELECT *, substr(name, 1, instr(name || ' ', ' ') - 1) AS first_name
                FROM members WHERE chat = :chat) WHERE instr(:words, lower(ltrim(sender, '@')))
                OR instr(:words, lower(first_name)) OR instr(:typed, first_name)""",
                words=words.lower(),
                typed=words,
            )
        )

    def display_name(self, sender: str) -> str | None:
        query = "SELECT name FROM members WHERE chat = ? AND sender = ?"
        name: str | None = self._db.value(query, (self.chat, sender))
        return name

    def member(self, handle: str) -> str | None:
        query = "SELECT sender FROM members WHERE chat = ? AND handle = ?"
        sender: str | None = self._db.value(query, (self.chat, handle))
        return sender

    def is_relayed(self, name: str) -> bool:
        """Whether a bridge has relayed someone of this name."""
        return bool(self._within(MessageRange(relayed=name), "SELECT 1 FROM {} LIMIT 1"))

    def find(
        self, words: Sequence[Sequence[str]], within: MessageRange, limit: int, reach: int
    ) -> list[Event]:
        """The newest messages whose text or title holds one form of each word.

        It reads at most `reach` of the candidates that the index gives.
        """
        inside, values = self._conditions(within)
        query = texts.index_query(self.chat, words)
        values["lowest"] = 0
        if values["since"]:
            # Without this, a short range would take a walk through all the earlier hits.
            keys = "SELECT min(text), count(*) FROM (SELECT text FROM {} LIMIT :most)"
            lowest, count = self._within(within, keys, most=_MAX_COUNTED)[0]
            values["lowest"] = 0 if count == _MAX_COUNTED else lowest or 1 << 62
        candidates = f"""SELECT seq, body FROM search CROSS JOIN messages ON messages.text = search.rowid
            CROSS JOIN texts USING (text) WHERE search MATCH :query AND search.rowid >= :lowest
            AND +chat = :chat AND {inside} ORDER BY search.rowid DESC LIMIT :reach"""
        titles = f"""SELECT seq, (SELECT body FROM texts WHERE text = title) FROM {_MARKED}
            AND title NOTNULL AND {inside} ORDER BY number DESC LIMIT {_MAX_TITLES}"""

        def holds(body: bytes) -> bool:
            text = body.decode().casefold()
            return all(any(form in text for form in forms) for forms in words)

        found: list[int] = []
        for source in (titles, candidates) if query else ():
            cursor = self._db.execute(source, {"chat": self.chat, "query": query, "reach": reach, **values})
            found += islice((seq for seq, body in cursor if holds(body)), limit)
            cursor.close()
        return self._events(found)

    def since_spoke(self, identities: Iterable[Identity], relayed: str | None = None) -> MessageRange | None:
        """What came after someone's last message, not counting a hello on their return."""
        query = "SELECT time, seq FROM {} AND act IS NOT 'greeting' ORDER BY time DESC, seq DESC LIMIT 1"
        ranges = (MessageRange(one.since, one.until, 0, (one.sender,), relayed) for one in identities)
        found = [tuple(row) for one in ranges for row in self._within(one, query)]
        return MessageRange(since=max(found)[0], seq=max(found)[1] + 1) if found else None

    def last(self, within: MessageRange, count: int) -> MessageRange:
        """The end of a range that has so many messages."""
        query = "SELECT time, seq FROM {} ORDER BY time DESC, seq DESC LIMIT 1 OFFSET :skip"
        found = self._within(within, query, skip=count - 1)
        return within._replace(since=found[0][0], seq=found[0][1]) if found else within

    def stats(self, within: MessageRange) -> RangeStats:
        query = "SELECT (SELECT count(*) FROM {0}), (SELECT min(time) FROM {0}), (SELECT max(time) FROM {0})"
        return RangeStats(*self._within(within, query)[0])

    def weightiest(self, within: MessageRange, stats: RangeStats, limit: int) -> list[StoredThread]:
        """The weightiest threads of each quarter of a range in turn, so that no loud hour crowds out the rest."""
        edges = [stats.first + (stats.last - stats.first) * part / _PARTS for part in range(1, _PARTS)]
        order = "ORDER BY weight DESC, size DESC LIMIT :limit"
        ranked = []
        for since, until in pairwise([within.since, *edges, within.until]):
            if stats.messages <= _MAX_COUNTED or within.senders or within.relayed:
                query = f"""SELECT number FROM threads WHERE chat = :chat
                    AND number IN (SELECT number FROM {{}}) {order}"""
                found = self._within(within._replace(since=since, until=until), query, limit=limit // _PARTS)
            else:
                query = f"""SELECT number FROM threads WHERE chat = :chat AND last_time >= :since
                    AND last_time < :until {order}"""
                found = self._rows(query, since=max(since, self.floor), until=until, limit=limit // _PARTS)
            ranked += [(rank, row[0]) for rank, row in enumerate(found)]
        return self.threads(dict.fromkeys(number for _, number in sorted(ranked)))

    def threads(self, numbers: Iterable[int]) -> list[StoredThread]:
        """Those of the threads that exist, in the order given."""
        return [found for number in numbers for found in self._threads("number = :number", number=number)]

    def threads_of(self, events: Iterable[Event]) -> list[StoredThread]:
        """The threads of some messages, in order of first occurrence."""
        ids = dict.fromkeys(event.thread for event in events if event.thread)
        return [found for thread in ids for found in self._threads("thread = :thread", thread=thread)]

    def thread_of(self, message_id: str) -> StoredThread | None:
        """The thread of a message, even of a deleted one or of a native thread's root that was never seen."""
        clauses = """number = coalesce((SELECT number FROM messages WHERE chat = :chat AND id = :id),
            (SELECT number FROM threads WHERE chat = :chat AND thread = :id))"""
        return next(iter(self._threads(clauses, id=message_id)), None)

    def recent_threads(self, within: MessageRange, limit: int) -> list[StoredThread]:
        """The threads of a range's latest messages, the latest first."""
        query = "SELECT number FROM {} ORDER BY time DESC, seq DESC LIMIT :reach"
        numbers = dict.fromkeys(row[0] for row in self._within(within, query, reach=100 * limit) if row[0])
        return self.threads(islice(numbers, limit))

    def open_questions(self, within: MessageRange, limit: int) -> list[Event]:
        """The latest questions that nobody has answered, the latest first."""
        inside, values = self._conditions(within)
        query = f"""SELECT seq FROM open_questions AS q CROSS JOIN messages USING (seq)
            WHERE q.chat = :chat AND text NOTNULL AND {inside} AND seq >= :lowest ORDER BY q.seq DESC LIMIT :limit"""
        # A short range would otherwise take a walk through every open question.
        lowest = self._within(within, "SELECT min(seq) FROM {}")[0][0] if within.since else 0
        return self._events(row[0] for row in self._rows(query, limit=limit, lowest=lowest, **values))[::-1]

    def largest(self, within: MessageRange, limit: int) -> list[StoredThread]:
        """The largest of the threads that ended in a range's period."""
        query = """SELECT number FROM threads WHERE chat = :chat AND last_time >= :since AND last_time < :until
            ORDER BY size DESC LIMIT :limit"""
        found = self._rows(query, since=max(within.since, self.floor), until=within.until, limit=limit)
        return sorted(self.threads(row[0] for row in found), key=lambda thread: -thread.size)

    def tags(self, limit: int) -> list[tuple[str, int]]:
        """The commonest tags, and how many threads have each."""
        query = """SELECT tag, count(*) FROM tags WHERE chat = :chat AND since >= :floor
            GROUP BY tag ORDER BY 2 DESC LIMIT :limit"""
        return [tuple(row) for row in self._rows(query, limit=limit)]

    def tagged(self, tag: str, limit: int) -> list[StoredThread]:
        """The latest threads with the tag, or with one that only adds to it, as `grub2` does to `grub`."""
        query = """SELECT DISTINCT number FROM tags WHERE chat = :chat AND since >= :floor
            AND tag >= :tag AND tag < :tag || char(0x10FFFF) AND (:loosely OR tag = :tag
            OR substr(tag, length(:tag) + 1) GLOB '[-_.0-9]*') ORDER BY number DESC LIMIT :limit"""
        found = self._rows(query, tag=tag, limit=limit, loosely=False)
        found = found or self._rows(query, tag=tag, limit=limit, loosely=len(tag.encode()) >= 4)
        return self.threads(row[0] for row in found)

    def lengths(self, thread: StoredThread) -> list[int]:
        """The length in characters of each of a thread's messages."""
        query = f"""SELECT (SELECT length(CAST(body AS TEXT)) FROM texts WHERE text = messages.text)
            FROM {_IN_THREAD} ORDER BY seq"""
        return [row[0] for row in self._rows(query, number=thread.number)]

    def part_of(self, thread: StoredThread, start: int, count: int) -> list[Event]:
        """So many messages of a thread, after its first `start`."""
        query = f"SELECT seq FROM {_IN_THREAD} ORDER BY seq LIMIT :count OFFSET :start"
        return self._events(
            row[0] for row in self._rows(query, number=thread.number, start=start, count=count)
        )

    def read(
        self, threads: Iterable[StoredThread], head: int, tail: int, also: Iterable[Event] = ()
    ) -> list[Event]:
        """Each thread's first and last messages, its open questions, and those that people have corrected.

        The messages in `also` take their places among them.
        """
        query = f"""SELECT * FROM (SELECT seq FROM {_IN_THREAD} ORDER BY seq LIMIT :head)
            UNION ALL SELECT * FROM (SELECT seq FROM {_IN_THREAD} ORDER BY seq DESC LIMIT :tail)
            UNION ALL SELECT seq FROM {_MARKED} AND number = :number
            UNION ALL SELECT * FROM (SELECT seq FROM open_questions
                WHERE chat = :chat AND number = :number ORDER BY seq DESC LIMIT :tail)"""
        seqs = [
            row[0] for one in threads for row in self._rows(query, number=one.number, head=head, tail=tail)
        ]
        keys = to_json([int(event.event_id) for event in also]).decode()
        query = "SELECT seq FROM messages WHERE text NOTNULL AND text IN (SELECT value FROM json_each(?))"
        return self._events([*seqs, *self._db.column(query, (keys,))])

    def stale_threads(self, limit: int) -> list[StoredThread]:
        """The latest threads to have changed since their last review."""
        return self._threads("stale > 0 ORDER BY last_time DESC LIMIT :limit", limit=limit)

    def threads_below(self, number: int, limit: int) -> list[StoredThread]:
        return self._threads("number < :number ORDER BY number DESC LIMIT :limit", number=number, limit=limit)

    def _events(self, seqs: Iterable[int]) -> list[Event]:
        clauses = "seq IN (SELECT value FROM json_each(?)) AND +time >= ?"
        found = rows.select(self._db, self.group, clauses, (to_json(list(seqs)).decode(), self.floor))
        return list(map(unwrap, found))

    def _threads(self, clauses: str, **values: object) -> list[StoredThread]:
        query = f"SELECT {', '.join(StoredThread._fields)} FROM threads WHERE chat = :chat AND {clauses}"
        found = [StoredThread(*row) for row in self._rows(query, **values)]
        if not self.floor:
            return found
        visible = f"SELECT count(*) FROM {_IN_THREAD}"
        sized = (one._replace(size=self._rows(visible, number=one.number)[0][0]) for one in found)
        return [one for one in sized if one.size]

    def _within(self, within: MessageRange, query: str, **more: object) -> list[Any]:
        inside, values = self._conditions(within)
        index = "relayed" if within.relayed else "sender" if within.senders else "time"
        source = f"messages INDEXED BY messages_by_{index} WHERE chat = :chat AND text NOTNULL AND {inside}"
        return self._rows(query.format(source), **values, **more)

    def _conditions(self, within: MessageRange) -> tuple[str, dict[str, Any]]:
        if within.since < self.floor:
            within = within._replace(since=self.floor, seq=0)
        inside = "time >= :since AND time < :until"
        if within.seq:
            inside += " AND (time > :since OR +seq >= :seq)"
        if within.senders:
            inside += " AND sender IN (SELECT value FROM json_each(:senders))"
        if within.relayed:
            inside += " AND relayed NOTNULL AND relayed = :relayed COLLATE NOCASE"
        return inside, within._asdict() | {"senders": to_json(within.senders).decode()}

    def _rows(self, query: str, **values: object) -> list[Any]:
        return self._db.execute(query, {"chat": self.chat, "floor": self.floor, **values}).fetchall()
