"""When each chat's digest is due, and how much of it has gone out."""

from collections.abc import Container
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from unsnarl.plugin.options import DAY
from unsnarl.plugin.store.database import Database
from unsnarl.schema import in_zone
from unsnarl.settings import parse_zone


class ScheduledDigest(NamedTuple):
    """A chat's next digest, which covers `since` to `due`."""

    chat: int
    minute: int
    """Of the day, by the chat's clock."""
    since: float
    due: float
    sent: int


class DigestSchedule:
    """The chats' time zones and daily digests."""

    def __init__(self, database: Database, default_zone: tzinfo | None) -> None:
        self._db = database
        self._default_zone = default_zone

    def zone(self, chat: int) -> tzinfo | None:
        """The chat's time zone. None is the local one."""
        name = self._db.value("SELECT zone FROM chats WHERE chat = ?", (chat,))
        return parse_zone(name) if name else self._default_zone

    def next_digest(self, chat: int) -> ScheduledDigest | None:
        found = self._db.execute("SELECT * FROM digests WHERE chat = ?", (chat,)).fetchall()
        return ScheduledDigest(*found[0]) if found else None

    def arrange(self, chat: int, minute: int, zone: str | None, now: float) -> None:
        """Set the time, and the zone if one is given. Moving a digest neither repeats nor skips messages."""
        with self._db.transaction():
            self._db.execute("UPDATE chats SET zone = coalesce(?, zone) WHERE chat = ?", (zone, chat))
            due = self._next(chat, minute, now)
            before = self.next_digest(chat)
            self._save(ScheduledDigest(chat, minute, before.since if before else due - DAY, due, 0))

    def cancel(self, chat: int) -> None:
        self._db.execute("DELETE FROM digests WHERE chat = ?", (chat,))

    def due(self, now: float, busy: Container[int]) -> list[ScheduledDigest]:
        """The digests to send now, but for the `busy` chats'. After days away a chat gets just one."""
        # Only a clock that has since gone back can have put a digest so far ahead.
        for row in self._db.execute("SELECT * FROM digests WHERE due > ?", (now + 2 * DAY,)).fetchall():
            ahead = ScheduledDigest(*row)
            due = self._next(ahead.chat, ahead.minute, now)
            self._save(ahead._replace(since=min(ahead.since, due - DAY), due=due, sent=0))
        digests = []
        for row in self._db.execute("SELECT * FROM digests WHERE due <= ?", (now,)).fetchall():
            if (one := ScheduledDigest(*row)).chat in busy:
                continue
            while not one.sent and (later := self._next(one.chat, one.minute, one.due)) <= now:
                one = one._replace(due=later)
                self._save(one)
            digests.append(one)
        return digests

    def note_progress(self, digest: ScheduledDigest, sent: int) -> None:
        query = "UPDATE digests SET sent = ? WHERE chat = ? AND due = ?"
        self._db.execute(query, (sent, digest.chat, digest.due))

    def finish(self, digest: ScheduledDigest) -> None:
        """Move on to the next day, unless the digest was moved or cancelled meanwhile."""
        chat, minute, _, due, _ = digest
        self._db.execute(
            "UPDATE digests SET since = due, due = ?, sent = 0 WHERE chat = ? AND due = ?",
            (self._next(chat, minute, due), chat, due),
        )

    def _save(self, digest: ScheduledDigest) -> None:
        self._db.execute("INSERT OR REPLACE INTO digests VALUES (?, ?, ?, ?, ?)", digest)

    def _next(self, chat: int, minute: int, after: float) -> float:
        """The first such minute after a moment. One that a change of the clocks skips comes an hour late."""
        zone = self.zone(chat)
        start = datetime.combine(datetime.fromtimestamp(after, zone).date(), time(*divmod(minute, 60)))
        moments = (in_zone(start + timedelta(days=days), zone).timestamp() for days in range(3))
        return next(moment for moment in moments if moment > after)
