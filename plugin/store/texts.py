"""Keeps message texts so that they can be found quickly and removed for good.

SQLite's `secure_delete` zeroes a deleted row, but not the stale copies left behind where rows were moved
between pages. So texts are only appended, and removed by overwriting them in place, which moves nothing.

A full-text index keeps deleted terms until it next merges. So this one holds no words, only 12-bit hashes
that very many words share. It narrows a search to a few candidates, which are then read.
"""

import re
import zlib
from collections.abc import Collection, Sequence

from unsnarl.plugin.store.database import Database

# A Chinese, Japanese or Thai character, which is written without spaces, or the start of a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TERM = re.compile(rf"([{_UNSPACED}])|([^\W_{_UNSPACED}]{{1,4}})[^\W_{_UNSPACED}]*")
# More rows than fit in the few pages that SQLite rebalances around a deletion.
_MARGIN = 3000


def keep(database: Database, text: str, chat: int | None = None) -> int:
    """Store a text and return its key. With a chat, it enters that chat's search index."""
    key = database.execute("INSERT INTO texts (body) VALUES (?)", (text.encode(),)).lastrowid
    assert key is not None
    if chat is not None:
        database.execute("INSERT INTO search (rowid, terms) VALUES (?, ?)", (key, _terms(chat, text)))
    return key


def wipe(database: Database, key: int, chat: int | None = None) -> None:
    """Overwrite a text with as many zeros. `chat` is the one that it was kept with."""
    if chat is not None:
        terms = _terms(chat, read(database, key))
        database.execute("INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)", (key, terms))
    database.execute("UPDATE texts SET body = zeroblob(length(body)) WHERE text = ?", (key,))
    database.needs_scrub = True


def read(database: Database, key: int) -> str:
    body: bytes = database.value("SELECT body FROM texts WHERE text = ?", (key,))
    return body.decode()


def are_live(database: Database, keys: Collection[int]) -> bool:
    """Whether all these texts of messages still stand: none is edited or removed."""
    query = (
        "SELECT count(*) FROM messages WHERE text IS NOT NULL AND text IN (SELECT value FROM json_each(?))"
    )
    return not keys or database.value(query, (str(list(keys)),)) == len(keys)


def reclaim(database: Database) -> None:
    """Free the room of the wiped texts that lie well before the oldest live one."""
    database.execute(
        """DELETE FROM texts WHERE text < coalesce((SELECT min(key) FROM (
            SELECT min(text) AS key FROM messages WHERE text IS NOT NULL UNION ALL
            SELECT min(title) FROM messages INDEXED BY messages_marked
            WHERE status IS NOT NULL OR title IS NOT NULL)) - ?, 1 << 62)""",
        (_MARGIN,),
    )


def index_query(chat: int, words: Sequence[Sequence[str]]) -> str:
    """The index's query for texts that may hold one form of each word. Empty if no word can be looked up."""
    spelled = ([_terms(chat, form) for form in forms] for forms in words)
    choices = (" OR ".join(f"({terms})" for terms in dict.fromkeys(forms)) for forms in spelled if all(forms))
    return " AND ".join(f"({choice})" for choice in choices)


def _terms(chat: int, text: str) -> str:
    starts = {character or start for character, start in _TERM.findall(text.casefold())}
    return " ".join(sorted({f"{zlib.crc32(start.encode(), chat) & 0xFFF:x}" for start in starts}))
