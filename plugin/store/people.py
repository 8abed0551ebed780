"""Who was in which chat and since when, which ids are one person, and who has opted out."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from unsnarl.plugin.options import DAY
from unsnarl.plugin.store.database import Database

EVERYWHERE = ""
"""The community of a wish made in a private chat."""

_BRIDGE_SAMPLE = 20
_PRESENCE_STEP = 60
"""Seconds by which `last` may lag, which spares most messages a write."""
_PRESENCE_KEPT = 365 * DAY


class Identity(NamedTuple):
    """An id that a person went by, and when."""

    sender: str
    since: float = 0
    until: float = inf


class People:
    """Holds ids and times, and no names or texts."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def see(self, chat: int, senders: Iterable[str], time: float, *, past: bool = False) -> None:
        """Note that people are in a chat now, or with `past` that they were at that time."""
        if not past:
            # Even if the clock has gone back, a newcomer comes after all that is stored.
            latest = self._db.value("SELECT max(time) FROM messages WHERE chat = ?", (chat,)) or 0
            time = max(time, latest + 1e-6)
        self._db.executemany(
            f"""INSERT INTO presence VALUES (?1, ?2, ?3, ?3) ON CONFLICT DO UPDATE
            SET first = min(first, ?3), last = max(last, ?3) WHERE ?3 < first OR ?3 > last + {_PRESENCE_STEP}""",
            [(chat, sender, time) for sender in senders],
        )

    def first_seen(self, chat: int, sender: str) -> float | None:
        query = "SELECT first FROM presence WHERE chat = ? AND sender = ?"
        first: float | None = self._db.value(query, (chat, sender))
        return first

    def chats_of(self, sender: str) -> list[int]:
        """The chats in which someone was seen: first those in which they wrote last."""
        query = """SELECT chat FROM presence AS p WHERE sender = ?1 ORDER BY (SELECT max(time) FROM messages
            WHERE chat = p.chat AND sender = ?1 AND text IS NOT NULL) DESC, last DESC"""
        return self._db.column(query, (sender,))

    def is_bridge(self, chat: int, sender: str) -> bool:
        """Whether the engine has lately found the account to relay other people."""
        query = """SELECT count(relayed) FROM (SELECT relayed FROM messages
            WHERE chat = ? AND sender = ? AND text IS NOT NULL ORDER BY time DESC LIMIT ?)"""
        return bool(self._db.value(query, (chat, sender, _BRIDGE_SAMPLE)))

    def identities(self, sender: str) -> list[Identity]:
        """The sender's own id, and then those that they went by."""
        query = "SELECT former, since, until FROM aliases WHERE sender = ?1 AND former != ?1"
        return [Identity(sender), *(Identity(*row) for row in self._db.execute(query, (sender,)))]

    def alias(self, sender: str, former: Identity) -> None:
        """Give the sender what an id had, and what it gained by earlier aliases in that time."""
        gained = [one for one in self.identities(former.sender)[1:] if one.until >= former.since]
        self._db.executemany(
            "INSERT OR REPLACE INTO aliases VALUES (?, ?, ?, ?)",
            [(sender, *one) for one in (former, *gained)],
        )
        self._db.execute(
            """INSERT OR IGNORE INTO optouts
            SELECT community, ?1, coalesce(via, sender) FROM optouts WHERE sender = ?2""",
            (sender, former.sender),
        )
        self._db.execute(
            """INSERT INTO presence SELECT chat, ?1, first, last FROM presence WHERE sender = ?2
            ON CONFLICT DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)""",
            (sender, former.sender),
        )

    def opted_out_of(self, sender: str) -> list[str]:
        """The communities that someone has opted out of."""
        return self._db.column("SELECT community FROM optouts WHERE sender = ?", (sender,))

    def opt_out(self, community: str, sender: str) -> None:
        """Also covers their former ids, to which they may return, unless someone else has used one since."""
        self._db.execute("INSERT OR REPLACE INTO optouts VALUES (?, ?, NULL)", (community, sender))
        self._db.executemany(
            """INSERT OR IGNORE INTO optouts SELECT ?1, ?2, ?3 WHERE NOT EXISTS (
                SELECT 1 FROM presence CROSS JOIN messages USING (chat, sender)
                WHERE sender = ?2 AND text IS NOT NULL AND time > ?4)""",
            [(community, one.sender, sender, one.until) for one in self.identities(sender)[1:]],
        )

    def opt_in(self, community: str, sender: str, time: float) -> None:
        """Also ends the opt-outs of their other ids, or a rename would bring one back."""
        origins = self._db.column("SELECT coalesce(via, sender) FROM optouts WHERE sender = ?", (sender,))
        for origin in set(origins):
            theirs = "(sender = ?1 OR via = ?1)"
            if community != EVERYWHERE:
                # An opt-out from everywhere goes on in the other communities.
                self._db.execute(
                    f"""INSERT OR IGNORE INTO optouts SELECT DISTINCT chats.community, sender, via
                    FROM optouts, chats WHERE {theirs} AND optouts.community = ''""",
                    (origin,),
                )
            query = f"DELETE FROM optouts WHERE {theirs} AND (?2 = '' OR community IN (?2, ''))"
            if self._db.execute(query, (origin, community)).rowcount:
                self.note_forgotten(community, sender, time)

    def note_forgotten(self, community: str, sender: str, time: float) -> None:
        self._db.execute(
            "INSERT INTO forgotten VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET time = max(time, ?3)",
            (community, sender, time),
        )

    def forgotten_until(self, community: str, sender: str) -> float:
        """When someone last asked to be forgotten or ended an opt-out; 0 if they never did."""
        query = "SELECT max(time) FROM forgotten WHERE sender = ? AND community IN (?, '')"
        return float(self._db.value(query, (sender, community)) or 0)

    def expire(self, before: float) -> None:
        """Drop what concerns only expired messages, and people who have been away for a year since."""
        self._db.execute("DELETE FROM aliases WHERE until < ?", (before,))
        self._db.execute("DELETE FROM forgotten WHERE time < ?", (before,))
        self._db.execute("DELETE FROM presence WHERE last < ?", (before - _PRESENCE_KEPT,))
