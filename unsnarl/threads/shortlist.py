"""Which messages a digest has to read, so that its cost follows its scope and stays low for a long one."""

from collections.abc import Collection, Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.phrases import CHANGE_OF_PLAN
from unsnarl.schema import Event
from unsnarl.text import normalise
from unsnarl.threads.digest import digest_size
from unsnarl.threads.glossary import Members
from unsnarl.threads.history import is_spoken
from unsnarl.threads.labels import label_of
from unsnarl.threads.personal import naming_pattern
from unsnarl.threads.search import around
from unsnarl.threads.view_models import ViewModels

MAX_READ = 3000
"""A scope of more messages is first sifted by their characters alone."""

_CANDIDATES_A_POINT = 10
_CONTEXT_MESSAGES = 150
_OPENING_MESSAGES = 4


def salience(texts: Sequence[str], models: ViewModels) -> Floats:
    """How likely each text is notable, or a question with some substance."""
    guesses = models.marks.sift(texts)
    asks = guesses["asks"] * guesses["central"] * guesses["weight"]
    scores: Floats = np.maximum(guesses["notable"], asks) * (1 - guesses["noise"])
    return scores


def worth_reading(
    events: Sequence[Event],
    chosen: Sequence[Event],
    heard: Sequence[Event],
    readers: Collection[str | None],
    models: ViewModels,
    points: int | None,
) -> Sequence[Event]:
    """The candidates for a digest of `chosen`, with the messages around them and the openings of their threads."""
    size = _CANDIDATES_A_POINT * (points or digest_size(len(chosen)))
    core = list(chosen) if len(chosen) <= max(MAX_READ, size) else _candidates(chosen, size, models)
    if readers:
        core += near_readers(readers, heard, events, models)[-size:]
    if len(chosen) == len(events) <= MAX_READ or not core:
        return events if core else []
    wanted = {event.id for event in around(core, events)}
    threads = {event.thread for event in core}
    replied = {event.id for event in core}
    places = [place for place, event in enumerate(events) if event.id in replied]
    if len(chosen) <= MAX_READ:
        # A plan in scope may be changed just after it, in a thread of its own.
        wanted.update(event.id for event in events[places[-1] : places[-1] + _CONTEXT_MESSAGES])
    seen: dict[str | None, int] = {}
    for event in events:
        if event.thread in threads:
            seen[event.thread] = seen.get(event.thread, 0) + 1
            if (
                seen[event.thread] <= _OPENING_MESSAGES
                or event.parent in replied
                or event.title
                or event.status
            ):
                wanted.add(event.id)
    return [event for event in events if event.id in wanted]


def _candidates(chosen: Sequence[Event], size: int, models: ViewModels) -> list[Event]:
    """The most salient messages, and as many again that may change one of those."""
    scores = salience([event.text or "" for event in chosen], models)
    for place, event in enumerate(chosen):
        if label := label_of(event):
            scores[place] = max(
                "notable" in label.marks, (label.weight or 0) / 3, ("asks" in label.marks) / 4
            )
    ranked = [chosen[place] for place in np.argsort(-scores, kind="stable")[: 10 * size].tolist()]
    ranked = list(filter(is_spoken, ranked)) or [event for event in chosen if is_spoken(event)]
    changes = [event for event in ranked[size:] if CHANGE_OF_PLAN.search((event.text or "")[:400].lower())]
    return ranked[:size] + changes[: size // 2]


def near_readers(
    readers: Collection[str | None], heard: Sequence[Event], events: Sequence[Event], models: ViewModels
) -> list[Event]:
    """Those of `heard` that name a reader or reply to one."""
    own = [event for event in events if event.sender in readers]
    names = [event.sender_name or event.sender or "" for event in own[-1:]]
    named, ids = naming_pattern(readers, own, Members(names, models.glossary)), {event.id for event in own}
    return [
        event
        for event in heard
        if event.parent in ids
        or any(m in readers for m in event.mentions)
        or named.search(normalise(event.text or ""))
    ]
