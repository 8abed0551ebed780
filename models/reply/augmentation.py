"""Variations of labelled chat, to train on beside the chat itself."""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import cast

from msgspec.structs import replace

from unsnarl.intake import Intake
from unsnarl.models.reply.corpus import LabelledMessage
from unsnarl.models.reply.examples import replay
from unsnarl.models.reply.scores import gold_threads
from unsnarl.schema import Message

_DROPPED = 0.3
"""The share of threads that `thinned` leaves out."""


def without_names(chat: Sequence[LabelledMessage], intake: Intake) -> list[LabelledMessage]:
    """The same chat with the members' names taken out of the texts, as most groups write."""
    nameless = list(chat)
    for index, (entry, *_) in replay(chat, intake).items():
        message = replace(entry.message, text=entry.content, mentions=())
        nameless[index] = chat[index]._replace(message=message)
    return nameless


def rewoven(chat: Sequence[LabelledMessage], seed: int) -> list[LabelledMessage]:
    """The same threads, each moved to where another one began, so that they meet other neighbours.

    Every message must have a time and a known thread.
    """
    threads: defaultdict[Hashable, list[LabelledMessage]] = defaultdict(list)
    for item, thread in zip(chat, gold_threads(chat), strict=True):
        threads[thread].append(item)
    openings = [items[0].message for items in threads.values()]
    random.Random(seed).shuffle(openings)
    moved = []
    for items, opening in zip(threads.values(), openings, strict=True):
        shift = _time(opening) - _time(items[0].message)
        for message, parents, label in items:
            prefix = f"{message.group}/"
            placed = replace(
                message,
                group=opening.group,
                id=prefix + message.id,
                reply_to=message.reply_to and prefix + message.reply_to,
                time=_time(message) + shift,
            )
            moved.append(
                LabelledMessage(placed, parents and [prefix + p for p in parents], label and prefix + label)
            )
    return sorted(moved, key=lambda item: _time(item.message))


def thinned(chat: Sequence[LabelledMessage], seed: int) -> list[LabelledMessage]:
    """The chat without some of its threads and at another pace, so that the rest meet other neighbours and gaps.

    Its links must be labelled, and every message must have a time.
    """
    chance, threads = random.Random(seed), gold_threads(chat)
    dropped = {thread for thread in dict.fromkeys(threads) if chance.random() < _DROPPED}
    has_seconds = {item.message.group for item in chat if _time(item.message).second}
    clocks: dict[str, tuple[datetime, datetime, float]] = {}
    kept = []
    for item in (item for item, thread in zip(chat, threads, strict=True) if thread not in dropped):
        message, time = item.message, _time(item.message)
        previous, shown, pace = clocks.get(message.group) or (time, time, chance.uniform(0.5, 2))
        shown += (time - previous) * pace * chance.lognormvariate(0, 0.4)
        clocks[message.group] = time, shown, pace
        # A log that has only minutes keeps to them.
        rounded = shown if message.group in has_seconds else shown.replace(second=0, microsecond=0)
        kept.append(item._replace(message=replace(message, time=rounded)))
    return kept


def _time(message: Message) -> datetime:
    return cast(datetime, message.time)
