"""From the words after a command to the stored messages that they mean."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime

from unsnarl.plugin.store.reader import ChatReader, MessageRange
from unsnarl.schema import Event
from unsnarl.threads import Scope, parse_scope

_PERSON_COUNT = 200
"""How many of a person's messages are meant when no count or period is given."""


@dataclass(frozen=True, kw_only=True)
class Chosen(Scope):
    """A scope that the store has already applied."""

    ids: Container[str | None]

    def select(self, events: Sequence[Event]) -> list[Event]:
        return [event for event in events if event.id in self.ids]


def resolve(words: str, mentions: Sequence[str], history: ChatReader, now: datetime) -> MessageRange:
    """The stretch that words such as "100", "today" or "3h @ann" stand for. Raises `InputError`."""
    members = history.members() if mentions else {}
    # A name picked from the client's list tells two people of one name apart, and may come without an @.
    for sender in mentions:
        if name := members.get(sender):
            typed = re.compile(rf"@?{re.escape(name)}(?![\w:])")
            words = f" @{sender.removeprefix('@')} ".join(typed.split(words, maxsplit=1))
    scope = parse_scope(words, now)
    stretch = MessageRange(senders=_senders(scope.person, history) if scope.person else ())
    if scope.since:
        stretch = stretch._replace(since=scope.since.timestamp())
    if scope.until:
        stretch = stretch._replace(until=scope.until.timestamp())
    count = scope.count or (None if scope.since else _PERSON_COUNT)
    return history.last(stretch, count) if count else stretch


def _senders(person: str, history: ChatReader) -> tuple[str, ...]:
    if sender := history.member(person):
        return (sender,)
    members = [
        Event(event_id="", group="", sender=key, sender_name=name) for key, name in history.members().items()
    ]
    # No sender has an empty id, so a stranger's stretch is empty.
    return tuple(member.sender or "" for member in Scope(person=person).select(members)) or ("",)
