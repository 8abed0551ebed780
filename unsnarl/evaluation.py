"""Scoring the reply and topic models through the engine, with the labels kept from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from unsnarl.engine import BATCH_SIZE, Engine
from unsnarl.intake import Intake
from unsnarl.models.reply.augmentation import without_names
from unsnarl.models.reply.corpus import LabelledMessage, read_labelled
from unsnarl.models.reply.scores import Guess, for_scoring, score
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.segmentation import Segmented, pk, read_segmented
from unsnarl.progress import track
from unsnarl.schema import Event, Message
from unsnarl.settings import Settings

T = TypeVar("T")
Scores = dict[str, float]

_N_RESAMPLES = 200
_BLOCK = 100


def evaluate_replies(
    data: Sequence[Path], split: str, settings: Settings, *, names: bool = True, intervals: bool = False
) -> dict[str, Scores]:
    """Each set's link and thread scores."""
    engine = Engine(settings)
    scores = {}
    for name, path in find_split(data, split).items():
        chat = for_scoring(read_labelled(path))
        chat = chat if names else without_names(chat, Intake(settings.window, engine.library.static.idf))
        events = _annotate(engine, [item.message for item in chat], name)
        guesses = [Guess(e.parent, e.thread or "", e.confidence, e.topic_shift) for e in events]
        scores[name] = score(chat, guesses)
        if intervals:
            scores[name] |= _intervals(_blocks(chat, guesses), _score_blocks)
    return scores


def evaluate_topics(
    data: Sequence[Path], split: str, settings: Settings, *, intervals: bool = False
) -> dict[str, Scores]:
    """Each set's Pk. An item is fed as one group, a turn a message."""
    engine = Engine(settings)
    scores = {}
    for name, path in find_split(data, split).items():
        items = read_segmented(path)
        events = iter(
            _annotate(engine, [m for i, item in enumerate(items) for m in _as_chat(item, str(i))], name)
        )
        found = [[index for index in range(len(item.turns)) if next(events).topic_shift] for item in items]
        errors = [pk(item.starts, starts, len(item.turns)) for item, starts in zip(items, found, strict=True)]
        scores[name] = {"pk": float(np.mean(errors))}
        if intervals:
            scores[name] |= _intervals(errors, lambda drawn: {"pk": float(np.mean(drawn))})
    return scores


def _annotate(engine: Engine, messages: Sequence[Message], name: str) -> list[Event]:
    starts = track(range(0, len(messages), BATCH_SIZE), name)
    events = [event for start in starts for event in engine.feed_many(messages[start : start + BATCH_SIZE])]
    for group in list(engine.groups):
        engine.drop(group)
    return events


def _as_chat(item: Segmented, group: str) -> list[Message]:
    """Ten seconds apart; where the item names no sender, two take turns."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    return [
        Message(
            group=group,
            id=str(i),
            sender=turn.sender or "AB"[i % 2],
            text=turn.text,
            time=start + timedelta(0, 10 * i),
        )
        for i, turn in enumerate(item.turns)
    ]


def _blocks(
    chat: Sequence[LabelledMessage], guesses: Sequence[Guess]
) -> list[list[tuple[LabelledMessage, Guess]]]:
    """What to resample: whole groups where there are several, else stretches of messages."""
    many = len({item.message.group for item in chat}) >= 8
    blocks = defaultdict(list)
    for index, (item, guess) in enumerate(zip(chat, guesses, strict=True)):
        if item.parents is not None or item.thread:
            blocks[item.message.group, 0 if many else index // _BLOCK].append((item, guess))
    return list(blocks.values())


def _score_blocks(blocks: Sequence[list[tuple[LabelledMessage, Guess]]]) -> Scores:
    pairs = [
        (item._replace(message=replace(item.message, group=str(number))), guess)
        for number, block in enumerate(blocks)
        for item, guess in block
    ]
    return score(*zip(*pairs, strict=True))


def _intervals(units: Sequence[T], measure: Callable[[Sequence[T]], Scores]) -> Scores:
    """Half the width of each score's 95% bootstrap interval."""
    random = np.random.default_rng(0)
    draws = [
        measure([units[i] for i in random.integers(len(units), size=len(units))]) for _ in range(_N_RESAMPLES)
    ]
    ranges = {
        name: np.quantile([draw[name] for draw in draws if name in draw], [0.025, 0.975]) for name in draws[0]
    }
    return {f"{name}_margin": float(high - low) / 2 for name, (low, high) in ranges.items()}
