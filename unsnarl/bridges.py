"""Bridges: accounts that relay many people, as `<name> text` or `[discord] <name> text`.

An event's `sender` stays the bridge's account, which alone has rights, and `relayed` names the person. Views
show the person, through `unwrap`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from unsnarl.schema import Event

# Bridges to IRC colour the name, and break it with a zero-width space so that it does not highlight its owner.
_FORMATTING = re.compile("\x03\\d{0,2}(?:,\\d{1,2})?|[\x02\x0f\x1d\u200b]")
_RELAYED = re.compile(
    r"\s*(?:\[[\w .#-]{1,24}\] ?)?\*{0,2}<(?![@#!][!&]?\w*\d|a?:|t:|/|\w+://)([^<>\n]{1,64})>\*{0,2}:?(?:\s+|$)"
)


class RelayedLine(NamedTuple):
    """What a bridge passed on, and from whom."""

    name: str
    text: str


def parse_relayed(text: str) -> RelayedLine | None:
    """The name and the words of a text that has a bridge's form, whoever wrote it."""
    match = _RELAYED.match(text) if "<" in text[:32] else None
    name = _FORMATTING.sub("", match[1]).strip() if match else ""
    return RelayedLine(name, text[match.end() :]) if match and name else None


def speaker_id(bridge: str, name: str) -> str:
    """The id of a relayed person. It never equals that of a member with the same name."""
    return f"{bridge}/{name}"


def unwrap(event: Event) -> Event:
    """A relayed message as its speaker's own, for showing. Never use the result to decide who may do what."""
    if not event.relayed:
        return event
    line = parse_relayed(event.text or "")
    return replace(
        event,
        sender=speaker_id(event.sender or "", event.relayed),
        sender_name=event.relayed,
        text=line.text if line else event.text,
        relayed=None,
        bot=False,
    )


def unwrap_all(messages: Sequence[Event]) -> list[Event]:
    """As `unwrap`, and also for the first lines of a bridge, which came before it could be known for one."""
    first_lines: dict[tuple[str, str | None], list[tuple[int, str]]] = {}
    unwrapped = [unwrap(message) for message in messages]
    bridges = {(message.group, message.sender) for message in messages if message.relayed}
    for index, message in enumerate(messages if bridges else ()):
        if (account := (message.group, message.sender)) not in bridges:
            continue
        if message.relayed:
            for place, name in first_lines.pop(account, ()):
                unwrapped[place] = unwrap(replace(messages[place], relayed=name))
        elif line := parse_relayed(message.text or ""):
            first_lines.setdefault(account, []).append((index, line.name))
        else:
            first_lines.pop(account, None)
    return unwrapped
