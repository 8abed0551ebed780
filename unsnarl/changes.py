"""What an edit, a deletion, a forgetting and a correction do to a group's messages.

These are the only such rules. The engine, the thread history and the bot's database each hold messages in their
own way, and offer them here as a `MessageStore`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from unsnarl.schema import Event, Status


class MessageStore(Protocol):
    """One group's messages. An erased message keeps its id and its links, so that replies keep their thread."""

    def is_live(self, message_id: str) -> bool:
        """Whether the message is held and not erased."""
        ...

    def ids_of(self, sender: str) -> Iterable[str]:
        """The messages of a sender."""
        ...

    def thread_of(self, message_id: str) -> str | None:
        """A message's thread, even if it is erased; None if it is not held."""
        ...

    def parents_in(self, thread: str) -> Mapping[str, str | None]:
        """The parent of each message of a thread, erased ones included."""
        ...

    def set_text(self, message_id: str, text: str) -> None:
        """Replace a live message's text."""
        ...

    def erase(self, message_id: str) -> None:
        """Remove a live message's text and mentions, and any title that a person gave it."""
        ...

    def drop_sender(self, sender: str) -> None:
        """Remove what is left of a sender whose messages are all erased."""
        ...

    def relink(self, message_id: str, parent: str | None, thread: str, moved: Sequence[str]) -> None:
        """Give a message the parent that a person chose, and put `moved`, it and its replies, in `thread`."""
        ...

    def set_status_and_title(self, message_id: str, status: Status | None, title: str | None) -> None:
        """Keep a person's word on a live message's question or thread. None leaves that field as it is."""
        ...


def apply_change(store: MessageStore, change: Event) -> None:
    """Apply an event of the kind `edit`, `delete`, `forget` or `correct`. The caller drops repeated events."""
    message_id = change.id or ""
    if change.kind == "forget":
        for written in list(store.ids_of(change.sender or "")):
            if store.is_live(written):
                store.erase(written)
        store.drop_sender(change.sender or "")
        return
    if change.kind == "correct" and change.parent_source == "correction":
        _relink(store, message_id, change.parent)
    if not store.is_live(message_id):
        return
    if change.kind == "edit":
        store.set_text(message_id, change.text or "")
    elif change.kind == "delete":
        store.erase(message_id)
    elif change.status or change.title:
        store.set_status_and_title(message_id, change.status, change.title)


def _relink(store: MessageStore, message_id: str, parent: str | None) -> None:
    """A link to the message itself or to one of its own replies would make a cycle, and changes nothing."""
    parents = store.parents_in(store.thread_of(message_id) or message_id)
    moved = _with_replies(message_id, parents)
    if parent not in moved:
        thread = (store.thread_of(parent) or parent) if parent else message_id
        store.relink(message_id, parent, thread, moved)


def _with_replies(message_id: str, parents: Mapping[str, str | None]) -> list[str]:
    replies = defaultdict(list)
    for reply, parent in parents.items():
        replies[parent].append(reply)
    found = [message_id]
    for ancestor in found:
        found += [reply for reply in replies.pop(ancestor, ()) if reply != message_id]
    return found
