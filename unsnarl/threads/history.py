"""From a stream of events to the messages as they now stand, by group and by thread."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise

from msgspec.structs import replace

from unsnarl.bridges import unwrap_all
from unsnarl.changes import apply_change
from unsnarl.schema import Event, Status

# A bot's prefix and a word, as in /summary@bot or !help; but not a path such as /etc/fstab.
_COMMAND = re.compile(r"\s*[/!！][^\W\d_][\w-]*(?:@\w+)?(?:\s|$)").match
_BOT_NAME = re.compile(r"(?:[a-z]Bot|[^A-Za-z][Bb]ot|机器人|群管家)$").search
_MAX_COMMAND_WORDS = 6
_MIN_PROMPTS = 4


def fold(events: Iterable[Event]) -> list[Event]:
    """The messages as they now stand, in order of arrival.

    Repeats are dropped, edits and corrections applied, deleted and forgotten messages gone, and a bridge's
    messages given to the people whom it relays.
    """
    messages: list[Event] = []
    stores: dict[str, _ListStore] = {}
    applied: set[str] = set()
    for event in events:
        store = stores.get(event.group) or stores.setdefault(event.group, _ListStore(messages))
        if event.kind == "message":
            store.add(event)
        elif event.kind != "notice" and event.event_id not in applied:
            applied.add(event.event_id)
            apply_change(store, event)
    return unwrap_all([message for message in messages if message.text is not None])


class _ListStore:
    """One group's share of a list of messages, for `apply_change`. An erased message has no text."""

    def __init__(self, messages: list[Event]) -> None:
        self._messages = messages
        self._places: dict[str | None, int] = {}
        self._by_sender: dict[str | None, list[str]] = {}
        self._by_thread: dict[str | None, set[str]] = {}

    def add(self, message: Event) -> None:
        if message.id not in self._places:
            self._places[message.id] = len(self._messages)
            self._by_sender.setdefault(message.sender, []).append(message.id or "")
            self._by_thread.setdefault(message.thread, set()).add(message.id or "")
            self._messages.append(message)

    def is_live(self, message_id: str) -> bool:
        return message_id in self._places and self._get(message_id).text is not None

    def ids_of(self, sender: str) -> list[str]:
        return self._by_sender.get(sender, [])

    def thread_of(self, message_id: str) -> str | None:
        return self._get(message_id).thread if message_id in self._places else None

    def parents_in(self, thread: str) -> dict[str, str | None]:
        return {message_id: self._get(message_id).parent for message_id in self._by_thread.get(thread, ())}

    def set_text(self, message_id: str, text: str) -> None:
        self._set(message_id, text=text)

    def erase(self, message_id: str) -> None:
        self._set(message_id, text=None)

    def drop_sender(self, sender: str) -> None:
        self._by_sender.pop(sender, None)

    def relink(self, message_id: str, parent: str | None, thread: str, moved: Sequence[str]) -> None:
        if message_id in self._places:
            self._set(message_id, parent=parent, parent_source="correction", confidence=1.0)
        for member in moved:
            if member in self._places:
                self._by_thread[self._get(member).thread].discard(member)
                self._by_thread.setdefault(thread, set()).add(member)
                self._set(member, thread=thread)

    def set_status_and_title(self, message_id: str, status: Status | None, title: str | None) -> None:
        message = self._get(message_id)
        self._set(message_id, status=status or message.status, title=title or message.title)

    def _get(self, message_id: str) -> Event:
        return self._messages[self._places[message_id]]

    def _set(self, message_id: str, **fields: object) -> None:
        self._messages[self._places[message_id]] = replace(self._get(message_id), **fields)


def by_group(events: Iterable[Event]) -> dict[str, list[Event]]:
    """The messages of each group, in order of first message."""
    groups: dict[str, list[Event]] = {}
    for event in events:
        groups.setdefault(event.group, []).append(event)
    return groups


def by_thread(events: Iterable[Event]) -> dict[tuple[str, str], list[Event]]:
    """The messages of each group and thread, in order of first message."""
    threads: dict[tuple[str, str], list[Event]] = {}
    for event in events:
        threads.setdefault((event.group, event.thread or ""), []).append(event)
    return threads


def is_spoken(event: Event) -> bool:
    """Whether a person wrote it for people: it has text, and is neither a bot's nor a command to one."""
    text = event.text
    if event.bot or not text or text.isspace():
        return False
    return not _COMMAND(text) or len(text.split()) > _MAX_COMMAND_WORDS


def with_bots_marked(events: Sequence[Event]) -> Sequence[Event]:
    """Mark as bots those named so, or who mostly speak right after commands: IRC and many exports do not tell."""
    prompted = Counter(
        event.sender
        for before, event in pairwise(events)
        if _COMMAND(before.text or "") and event.sender != before.sender
    )
    totals = Counter(event.sender for event in events) if prompted else prompted
    bots = {sender for sender, count in prompted.items() if count >= max(_MIN_PROMPTS, totals[sender] / 2)}
    people = {(event.sender, name_of(event)) for event in events}
    bots |= {sender for sender, name in people if _BOT_NAME(name)}
    return (
        [replace(event, bot=True) if event.sender in bots else event for event in events] if bots else events
    )


def name_of(event: Event) -> str:
    """The name to show for a message's sender."""
    return event.sender_name or event.sender or ""


def time_span(events: Iterable[Event]) -> tuple[datetime | None, datetime | None]:
    """The earliest and the latest known time."""
    times = [event.time for event in events if event.time]
    return (min(times), max(times)) if times else (None, None)
