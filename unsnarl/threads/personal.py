"""What was said to a person, or about them."""

import re
from collections.abc import Collection, Sequence

from unsnarl.schema import Event
from unsnarl.text import has_chinese, normalise
from unsnarl.threads.glossary import Members
from unsnarl.threads.marked_chat import MarkedChat

_SURE_PARENT = 0.7
_MIN_REPLY_BYTES = 12
"""A shorter reply, such as "lol" or "收到", is not worth a line unless it answers a question."""


def addressed_to(
    readers: Collection[str | None], heard: Sequence[Event], chat: MarkedChat
) -> dict[int, float]:
    """The places of others' messages that name the readers or reply to them, each with how directly it does so."""
    named = naming_pattern(readers, chat.events, chat.parser(chat.events[0].group).members)
    answers = {
        question.answer
        for thread in {event.thread or "" for event in chat.events if event.sender in readers}
        for question in chat.questions(thread)
        if chat.events[question.place].sender in readers
    }
    found = {}
    for event in heard:
        place = chat.places.get(event.id)
        if place is None or event.sender in readers or not chat.marks.spoken[place]:
            continue
        parent = chat.places.get(event.parent)
        if place in answers or any(mention in readers for mention in event.mentions):
            found[place] = 1.0
        elif named.search(normalise(event.text or "")):
            found[place] = 0.9
        elif parent is not None and chat.events[parent].sender in readers:
            is_sure = event.confidence is None or event.confidence >= _SURE_PARENT
            if is_sure and len((event.text or "").encode(errors="replace")) >= _MIN_REPLY_BYTES:
                found[place] = 0.4
    return found


def naming_pattern(
    readers: Collection[str | None], events: Sequence[Event], members: Members
) -> re.Pattern[str]:
    """Matches the readers' names in normalised text. A name that is also a common word needs an @ or a colon."""
    names = {normalise(e.sender_name or e.sender or "") for e in events if e.sender in readers}
    names = names or {normalise(reader or "") for reader in readers}
    forms = []
    for name in filter(None, names):
        for form in {name, *members.forms(name)}:
            escaped = re.escape(form)
            if has_chinese(form) and len(form) > 1:
                forms.append(escaped)
            elif form in members:
                forms.append(
                    rf"(?<![a-z\d_/.-]){escaped}(?![a-z\d_-])"
                    if members.is_telling(form)
                    else rf"@{escaped}\b|^{escaped}[:,]"
                )
    return re.compile("|".join(forms) or "(?!)")
