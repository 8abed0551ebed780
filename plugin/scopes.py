"""From the words after a command to the stored messages that they mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.plugin.access import Request
from unsnarl.plugin.page import Page
from unsnarl.plugin.store.reader import ChatReader, MessageRange
from unsnarl.schema import Message
from unsnarl.threads import Scope, parse_scope
from unsnarl.threads.scope import senders_named

_PERSON_COUNT = 200
"""How many of a person's messages are meant when no count or period is given."""
_ME = "\0me"
_WORD = re.compile(r"[^\s@＠]+")


class StoredScope(NamedTuple):
    """A range of stored messages, and perhaps a subject to look for in it."""

    within: MessageRange
    subject: str | None = None
    person: str | None = None
    """The id or the name of the person whom it is about."""


def resolve(page: Page, request: Request) -> StoredScope | None:
    """What words such as "100", "last hour @ann" or "今天 聚餐" stand for; None if they set no condition.

    Raises `InputError`.
    """
    reader, words = page.reader, request.command.argument
    if not words:
        return None
    # A name picked from the client's list tells two people of one name apart, and may come without an @.
    for sender in request.message.mentions:
        if name := reader.display_name(sender):
            typed = re.compile(rf"@?{re.escape(name)}(?![\w:])")
            words = f" @{sender.removeprefix('@')} ".join(typed.split(words, maxsplit=1))
    members = reader.members(words)
    typed_words = _WORD.findall(words)
    relayed = [word for word in typed_words if reader.is_relayed(word)]
    handles = [word for word in typed_words if reader.member(word)]
    ids = [sender.removeprefix("@") for sender in members if not sender.isdigit() or f"@{sender}" in words]
    scope = parse_scope(words, page.now, [*ids, *members.values(), *handles, *relayed], _ME)
    if scope == Scope():
        return None
    within, person = MessageRange(), None
    if scope.person == _ME:
        within = MessageRange(senders=(request.message.sender,), relayed=request.relayed)
        person = request.speaker
    elif scope.person and (senders := _senders(scope.person, members, reader)):
        within, person = MessageRange(senders=tuple(senders)), scope.person if senders[1:] else senders[0]
    elif scope.person:
        within, person = MessageRange(relayed=scope.person), scope.person
    if scope.since:
        within = within._replace(since=scope.since.timestamp())
    if scope.until:
        within = within._replace(until=scope.until.timestamp())
    count = scope.count or (_PERSON_COUNT if scope.person and not (scope.since or scope.subject) else None)
    return StoredScope(reader.last(within, count) if count else within, scope.subject, person)


def _senders(person: str, members: dict[str, str], reader: ChatReader) -> Sequence[str]:
    if sender := reader.member(person):
        return [sender]
    people = [Message(group="", sender=sender, sender_name=name) for sender, name in members.items()]
    return sorted(filter(None, senders_named(person, people)))
