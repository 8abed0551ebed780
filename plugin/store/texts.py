"""Keeps message texts so that they can be found quickly and removed for good.

SQLite's `secure_delete` zeroes a deleted row, but not the stale copies left behind where rows were moved
between pages. So texts are only appended, and removed by overwriting them in place, which moves nothing.

A full-text index keeps deleted terms until it next merges. So this one holds no words, only 12-bit hashes
that very many words share. It narrows a search to a few candidates, which are then read.
"""

import re
import zlib
from collections.abc import Iterator

from unsnarl.plugin.store.database import Database

# A Chinese, Japanese or Thai character, which is written without spaces, or the start of a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TERM = re.compile(rf"([{_UNSPACED}])|([^\W_{_UNSPACED}]{{1,4}})[^\W_{_UNSPACED}]*")
# More rows than fit in the few pages that SQLite rebalances around a deletion.
_MARGIN = 3000


def keep(database: Database, chat: int, text: str) -> int:
    """Store a text and return its key."""
    key = database.execute("INSERT INTO texts (body) VALUES (?)", (text.encode(),)).lastrowid
    assert key is not None
    database.execute("INSERT INTO search (rowid, terms) VALUES (?, ?)", (key, _terms(chat, text)))
    return key


def wipe(database: Database, chat: int, key: int) -> None:
    """Overwrite a text with as many zeros."""
    terms = _terms(chat, read(database, key))
    database.execute("INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)", (key, terms))
    database.execute("UPDATE texts SET body = zeroblob(length(body)) WHERE text = ?", (key,))
    database.needs_scrub = True


def read(database: Database, key: int) -> str:
    body: bytes = database.value("SELECT body FROM texts WHERE text = ?", (key,))
    return body.decode()


def reclaim(database: Database) -> None:
    """Free the room of the wiped texts that lie well before the oldest live one."""
    database.execute(
        """DELETE FROM texts WHERE text < coalesce(
            (SELECT min(text) FROM messages WHERE text IS NOT NULL) - ?, 1 << 62)""",
        (_MARGIN,),
    )


def find(database: Database, chat: int, query: str) -> Iterator[int]:
    """The `seq` of the chat's messages that hold every word of the query, newest first."""
    if not (terms := _terms(chat, query)):
        return
    words = query.casefold().split()
    candidates = database.execute(
        """SELECT seq, body FROM search CROSS JOIN messages ON messages.text = search.rowid
        CROSS JOIN texts USING (text) WHERE search MATCH ? AND +chat = ? ORDER BY search.rowid DESC""",
        (terms, chat),
    )
    for seq, body in candidates:
        text = body.decode().casefold()
        if all(word in text for word in words):
            yield seq


def _terms(chat: int, text: str) -> str:
    starts = {character or start for character, start in _TERM.findall(text.casefold())}
    return " ".join(sorted({f"{zlib.crc32(start.encode(), chat) & 0xFFF:x}" for start in starts}))
