"""What a chat's admins have set, but for the digest."""

from typing import Literal

import msgspec

from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.plugin.store.database import Database

Switch = Literal["open_history", "public_answers", "auto_threads"]

MAX_TAGS = 100
_RETAGGED_AT_ONCE = 100


class ChatPreferences:
    """One chat's switches and its own tags."""

    def __init__(self, database: Database, chat: int) -> None:
        self._db = database
        self._chat = chat

    def is_on(self, switch: Switch) -> bool:
        return bool(self._db.value(f"SELECT {switch} FROM chats WHERE chat = ?", (self._chat,)))

    def turn(self, switch: Switch, on: bool, now: float) -> None:
        value = (now if on else None) if switch == "auto_threads" else on
        self._db.execute(f"UPDATE chats SET {switch} = ? WHERE chat = ?", (value, self._chat))

    def skip_auto_threads(self, until: float) -> None:
        """Open no native thread on messages up to this time."""
        query = "UPDATE chats SET auto_threads = ?1 WHERE chat = ?2 AND auto_threads < ?1"
        self._db.execute(query, (until, self._chat))

    def tags(self) -> list[TagDefinition]:
        found = self._db.execute("SELECT name, words FROM tag_definitions WHERE chat = ?", (self._chat,))
        return [TagDefinition(name, msgspec.json.decode(words)) for name, words in found.fetchall()]

    def define_tag(self, tag: TagDefinition) -> bool:
        """Add or replace a tag. False if the chat has too many."""
        query = "SELECT count(*) FROM tag_definitions WHERE chat = ? AND name != ?"
        if self._db.value(query, (self._chat, tag.name)) >= MAX_TAGS:
            return False
        with self._db.transaction():
            self._db.execute(
                "INSERT OR REPLACE INTO tag_definitions VALUES (?, ?, ?)",
                (self._chat, tag.name, msgspec.json.encode(tag.words)),
            )
            # The latest threads are tagged before the next command, and the others when there is time.
            self._db.execute(
                """UPDATE threads SET stale = stale + 1 WHERE chat = ?1 AND number IN (
                    SELECT number FROM threads WHERE chat = ?1 ORDER BY last_time DESC LIMIT ?2)""",
                (self._chat, _RETAGGED_AT_ONCE),
            )
            self._db.execute("UPDATE chats SET review_below = thread_count + 1 WHERE chat = ?", (self._chat,))
        return True

    def remove_tag(self, name: str) -> bool:
        """False if the chat has defined no such tag."""
        with self._db.transaction():
            key = (self._chat, name)
            if removed := self._db.execute(
                "DELETE FROM tag_definitions WHERE chat = ? AND name = ?", key
            ).rowcount:
                self._db.execute("DELETE FROM tags WHERE chat = ? AND tag = ?", key)
        return bool(removed)
