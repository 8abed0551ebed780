"""Variations of labelled chat, to train on beside the chat itself."""

import math
import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta
from typing import cast

from msgspec.structs import replace

from unsnarl.intake import Intake
from unsnarl.models.reply.corpus import LabelledMessage
from unsnarl.models.reply.examples import replay
from unsnarl.models.reply.scores import gold_threads
from unsnarl.schema import Message

# The chances, in `thinned`, of a thread's fates and of what may come before its start.
_DROPPED, _IGNORED = 0.15, 0.15
_NEW_PIECE, _LONG_SILENCE = 0.08, 0.08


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
    """The chat as a quieter group might have had it, so that its threads meet other neighbours and gaps.

    Some threads are gone, and some get no reply, as ignored questions do. The pace differs, long silences fall between
    conversations, and now and then the chat begins anew with an empty window. Its links must be labelled, and every
    message must have a time.
    """
    chance = random.Random(seed)
    kept = _fewer_threads(chat, chance)
    ends = {thread: index for index, (_, thread) in enumerate(kept)}
    has_seconds = {item.message.group for item in chat if _time(item.message).second}
    open_until = -1
    pieces: dict[str, int] = {}
    homes: dict[Hashable, str] = {}
    clocks: dict[str, tuple[datetime, datetime, float]] = {}
    varied = []
    for index, (item, thread) in enumerate(kept):
        message, time, is_start = item.message, _time(item.message), item.parents == []
        piece = pieces[message.group] = pieces.get(message.group, 0) + (
            is_start and chance.random() < _NEW_PIECE
        )
        group = f"{message.group}/{piece}"
        previous, shown, pace = clocks.get(message.group) or (time, time, chance.uniform(0.5, 2))
        shown += (time - previous) * pace * chance.lognormvariate(0, 0.4)
        if is_start and index > open_until and chance.random() < _LONG_SILENCE:
            shown += timedelta(hours=chance.lognormvariate(2.5, 1.5))
        clocks[message.group] = time, shown, pace
        if thread is not None:
            group, open_until = homes.setdefault(thread, group), max(open_until, ends[thread])
        # A log that has only minutes keeps to them.
        rounded = shown if message.group in has_seconds else shown.replace(second=0, microsecond=0)
        varied.append(item._replace(message=replace(message, group=group, time=rounded)))
    return varied


def _fewer_threads(
    chat: Sequence[LabelledMessage], chance: random.Random
) -> list[tuple[LabelledMessage, Hashable]]:
    """The messages that are left, each with its thread."""
    room: dict[Hashable, float] = {None: math.inf}
    kept = []
    for item, thread in zip(chat, gold_threads(chat), strict=True):
        if thread not in room:
            (room[thread],) = chance.choices((0, 1, math.inf), (_DROPPED, _IGNORED, 1 - _DROPPED - _IGNORED))
        if room[thread] > 0:
            room[thread] -= 1
            kept.append((item, thread))
    return kept


def _time(message: Message) -> datetime:
    return cast(datetime, message.time)
