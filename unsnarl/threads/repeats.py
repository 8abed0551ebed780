"""Messages that copy others: an echo (复读), a notice posted again, and a sign-up list (接龙) that grows."""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.schema import Event

_ECHO_MESSAGES = 30
_ECHO_SENDERS = 3
_RECENT_LISTS = 4
_KEPT_SHARE = 0.7
_MIN_LIST_CHARS = 12
_NUMBERED_ITEM = re.compile(r"(?:^|\s)\d{1,3}\s?[.、．)）:： ]\s*|\n")
_FIRST_ITEM = re.compile(r"(?:^|[\s:：])1\s?[.、．)）](?!\d)|\n1\s").search


class Repeats(NamedTuple):
    """Messages by their places in the chat."""

    originals: dict[int, int]
    """For each message that has the very text of an earlier one, the first of them."""
    echoed: set[int]
    """Messages that several people repeated in a row. They are applause, however much they look like news."""
    next_versions: dict[int, int]
    """For each version of a list that was copied and changed, the next."""


def find_repeats(events: Sequence[Event]) -> Repeats:
    """Look through one group's messages."""
    repeats = Repeats({}, set(), {})
    copies: dict[str | None, list[int]] = {}
    lists: deque[tuple[int, set[str]]] = deque(maxlen=_RECENT_LISTS)
    for place, event in enumerate(events):
        text = event.text or ""
        same = copies.setdefault(text, [])
        same.append(place)
        if len(same) > 1:
            repeats.originals[place] = same[0]
            run = [other for other in same[-2 * _ECHO_SENDERS :] if place - other <= _ECHO_MESSAGES]
            if len({events[other].sender for other in run}) >= _ECHO_SENDERS:
                repeats.echoed.update(other for other in run if other != same[0])
        elif len(text) >= _MIN_LIST_CHARS and "1" in text and _FIRST_ITEM(text):
            items = {item.strip() for item in _NUMBERED_ITEM.split(text)} - {""}
            for earlier, before in list(lists):
                if len(before) > 1 and len(items & before) >= _KEPT_SHARE * len(before):
                    repeats.next_versions[earlier] = place
                    lists.remove((earlier, before))
            lists.append((place, items))
    return repeats
