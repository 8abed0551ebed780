"""From a stream of events to the messages as they now stand, by group and by thread."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise

from msgspec.structs import replace

from unsnarl.schema import Event

# A bot's prefix and a word, as in /summary@bot or !help; but not a path such as /etc/fstab.
_COMMAND = re.compile(r"\s*[/!！][^\W\d_][\w-]*(?:@\w+)?(?:\s|$)").match
_MAX_COMMAND_WORDS = 6
_MIN_PROMPTS = 4


def fold(events: Iterable[Event]) -> list[Event]:
    """The messages in order of arrival: repeats dropped, edits applied, deleted and forgotten ones gone."""
    messages: list[Event | None] = []
    places: dict[str, dict[str | None, int]] = {}
    by_sender: dict[tuple[str, str | None], list[int]] = {}
    applied: set[str] = set()
    for event in events:
        known = places.setdefault(event.group, {})
        if event.kind == "message":
            if (place := known.setdefault(event.id, len(messages))) == len(messages):
                by_sender.setdefault((event.group, event.sender), []).append(place)
                messages.append(event)
        elif event.kind != "notice" and event.event_id not in applied:
            applied.add(event.event_id)
            if event.kind == "forget":
                for place in by_sender.pop((event.group, event.sender), ()):
                    messages[place] = None
            elif event.id in known and (message := messages[known[event.id]]):
                messages[known[event.id]] = (
                    replace(message, text=event.text) if event.kind == "edit" else None
                )
    return [message for message in messages if message]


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
    """Mark as bots those who mostly speak right after commands: IRC and many exports do not tell."""
    prompted = Counter(
        event.sender
        for before, event in pairwise(events)
        if _COMMAND(before.text or "") and event.sender != before.sender
    )
    totals = Counter(event.sender for event in events) if prompted else prompted
    bots = {sender for sender, count in prompted.items() if count >= max(_MIN_PROMPTS, totals[sender] / 2)}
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
