"""From the candidates' probabilities to one parent."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.window import Entry

_N_CONSIDERED = 10
_NEGLIGIBLE = 0.002
_DOUBT = 0.03

Ranking = list[tuple[int, float]]
"""A window's likeliest places and their probabilities, best first. Place 0 starts a thread."""


def rank(places: Ints, probabilities: Floats) -> list[Ranking]:
    """The ranking of each row of [windows, candidates]."""
    order = (-probabilities).argsort()[:, :_N_CONSIDERED] + np.arange(len(places))[:, None] * places.shape[1]
    values = probabilities.take(order)
    kept = values > _NEGLIGIBLE
    pairs = list(zip(places.take(order[kept]).tolist(), values[kept].tolist(), strict=True))
    return [pairs[start:end] for start, end in pairwise([0, *kept.sum(axis=1).cumsum().tolist()])]


def doubts_start(ranking: Ranking) -> bool:
    """Whether it is open if the message starts a thread, so that the topic model should be asked."""
    return _DOUBT < dict(ranking).get(0, 0) < 1 - _DOUBT


def with_similarity(ranking: Ranking, similarity: float, config: ReplyConfig) -> Ranking:
    """The ranking once the topic model's similarity to the group's recent talk has moved the odds of a start."""
    scale = math.exp(config.topic_weight * (logit(config.usual_similarity) - logit(similarity)))
    total = 1 + dict(ranking).get(0, 0) * (scale - 1)
    moved = [(place, probability * (1 if place else scale) / total) for place, probability in ranking]
    return sorted(moved, key=lambda pair: -pair[1])


def choose(window: Sequence[Entry], ranking: Ranking, config: ReplyConfig) -> tuple[int, float]:
    """The likeliest place in the likeliest thread, and its probability.

    Doubt between two messages of one thread should not hand the choice to a third from another. And a wrong link
    glues a whole new conversation to an old one, so a long thread, or one that is not the sender's, must be surer.
    """
    totals: dict[str | None, float] = {}
    best: dict[str | None, tuple[int, float]] = {}
    for place, probability in ranking:
        thread = window[place].annotation.thread if place else None
        if thread in totals:
            totals[thread] += probability
        else:
            totals[thread], best[thread] = probability, (place, probability)
    leader = max(totals, key=totals.__getitem__)
    least = config.outsider_weight * len(window) ** -config.length_penalty if leader else config.start_weight
    if totals[leader] * least > (1 - totals[leader]) * max(config.start_weight, 1):
        return best[leader]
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
