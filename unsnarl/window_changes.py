"""The engine's state of one group, as the store that `changes.apply_change` works on."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from unsnarl.bridges import speaker_id
from unsnarl.schema import Status
from unsnarl.window import KEPT_CHARS, Group, Rewrite


class WindowStore:
    """Texts exist only in the window; links, in the annotations that outlive it."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._annotations = group.annotations
        self.rewrites: dict[str, Rewrite] = {}
        """By id."""

    def is_live(self, message_id: str) -> bool:
        return message_id in self._annotations and not self._annotations[message_id].removed

    def ids_of(self, sender: str) -> list[str]:
        return [message_id for message_id, known in self._annotations.items() if known.sender == sender]

    def thread_of(self, message_id: str) -> str | None:
        return self._annotations[message_id].thread if message_id in self._annotations else None

    def parents_in(self, thread: str) -> dict[str, str | None]:
        return {key: known.parent for key, known in self._annotations.items() if known.thread == thread}

    def set_text(self, message_id: str, text: str) -> None:
        self._rewrite(message_id, text=text[:KEPT_CHARS])

    def erase(self, message_id: str) -> None:
        self._annotations[message_id].removed = True
        self._rewrite(message_id, text="", mentions=())

    def drop_sender(self, sender: str) -> None:
        group = self._group
        for known in self._annotations.values():
            if known.sender == sender:
                known.sender, known.relayed = "", None
        for entry in group.entries:
            if entry.message.sender == sender:
                entry.author.name = entry.annotation.sender = ""
                self._rewrite(entry.message.id, sender="", sender_name=None, text="", mentions=())
        # A bridge's words are those of everyone whom it relayed.
        for speaker in [
            key for key in group.members if key == sender or key.startswith(speaker_id(sender, ""))
        ]:
            del group.members[speaker]
            group.names = None

    def relink(self, message_id: str, parent: str | None, thread: str, moved: Sequence[str]) -> None:
        if known := self._annotations.get(message_id):
            known.parent, known.parent_source, known.confidence = parent, "correction", 1.0
        for known in filter(None, map(self._annotations.get, moved)):
            known.thread = thread

    def set_status_and_title(self, message_id: str, status: Status | None, title: str | None) -> None:
        """These concern thread records alone."""

    def _rewrite(self, message_id: str, **fields: Any) -> None:
        entries = self._group.entries
        for place, entry in enumerate(entries):
            if entry.message.id == message_id:
                entries[place] = replace(entry, message=replace(entry.message, **fields), row=0)
                old = self.rewrites[message_id].old if message_id in self.rewrites else entry
                self.rewrites[message_id] = Rewrite(old, entries[place])
