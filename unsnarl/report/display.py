"""Names and texts as the page shows them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from unsnarl.schema import Event
from unsnarl.terminal import printable
from unsnarl.threads.history import name_of

_DISCORD_MARKUP = re.compile(r"<a?(:\w+:)\d+>|<@!?(\d+)>")


def display_names(events: Iterable[Event]) -> dict[str | None, str]:
    """Each sender's latest name. Namesakes are numbered, since an id may be a phone number."""
    names = {event.sender: name_of(event) for event in events}
    names = {sender: " ".join(printable(name).split()) or "?" for sender, name in names.items()}
    counts = Counter(names.values())
    numbers: Counter[str] = Counter()
    for sender, name in names.items():
        while counts[name] > 1 and names[sender] in counts:
            numbers[name] += 1
            names[sender] = f"{name} ({numbers[name]})"
    return names


def display_text(text: str, names: Mapping[str | None, str]) -> str:
    """A text without control codes, and with Discord's emoji and mentions as its client words them."""

    def readable(markup: re.Match[str]) -> str:
        emoji, sender = markup.groups()
        return emoji or (f"@{names[sender]}" if sender in names else markup[0])

    return printable(_DISCORD_MARKUP.sub(readable, text) if "<" in text else text)
