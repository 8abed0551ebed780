"""From the candidates' probabilities to one parent."""

import math
from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.window import Entry

_N_CONSIDERED = 10

Ranking = list[tuple[int, float]]
"""A window's likeliest places and their probabilities, best first."""


def rank(probabilities: Floats) -> list[Ranking]:
    """The ranking of each row of [windows, places]."""
    order = np.argsort(-probabilities, axis=1)[:, :_N_CONSIDERED]
    values = np.take_along_axis(probabilities, order, axis=1)
    return [list(zip(*row, strict=True)) for row in zip(order.tolist(), values.tolist(), strict=True)]


def choose(window: Sequence[Entry], ranking: Ranking, config: ReplyConfig) -> tuple[int, float]:
    """The likeliest place in the likeliest thread, and its probability. Place 0 starts a thread.

    Doubt between two messages of one thread should not hand the choice to a third from another. And a wrong link
    glues a whole new conversation to an old one, so a long thread, or one that is not the sender's, must be surer.
    """
    place, probability = ranking[0]
    least = config.outsider_weight * len(window) ** -config.length_penalty
    if place and probability * least > (1 - probability) * max(config.start_weight, 1):
        return place, probability
    totals: dict[str | None, float] = {}
    best: dict[str | None, tuple[int, float]] = {}
    for place, probability in ranking:
        if place < len(window):
            thread = window[place].annotation.thread if place else None
            totals[thread] = totals.get(thread, 0.0) + probability
            best.setdefault(thread, (place, probability))
    new, *earlier = window
    threads = [entry.annotation.thread for entry in earlier]
    own = {entry.annotation.thread for entry in earlier if entry.author.key == new.author.key}

    def weight(thread: str | None) -> float:
        if thread is None:
            return config.start_weight
        return math.pow(threads.count(thread), -config.length_penalty) * (
            1 if thread in own else config.outsider_weight
        )

    return best[max(totals, key=lambda thread: totals[thread] * weight(thread))]


def logit(probability: float) -> float:
    """The log odds, kept finite."""
    bounded = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(bounded / (1 - bounded))


def calibrate(probability: float, calibration: tuple[float, float]) -> float:
    """How often a parent that was chosen with this probability is right (Platt's scaling)."""
    slope, intercept = calibration
    return 1 / (1 + math.exp(-slope * logit(probability) - intercept))
