"""Scoring the reply model on dev data, and choosing its decision settings there."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import logit

from unsnarl.models.reply.choice import Ranking, choose, doubts_start, with_similarity
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.examples import Examples
from unsnarl.models.reply.scores import Guess, fully_linked, is_right, score

Scores = dict[str, dict[str, float]]

_HEADLINES = {"link_f1": 1.0, "replies_found": 0.5, "starts_f1": 0.4, "one_to_one": 0.3, "exact_f1": 0.2}
_START_WEIGHTS = (0.7, 0.85, 1.0, 1.2)
_TOPIC_WEIGHTS = (0.0, 0.15, 0.3, 0.45)
_MIN_CALIBRATED = 200


class Ranked(NamedTuple):
    """A data set with a ranking of each window, and the topic model's similarity where it has been asked."""

    examples: Examples
    rankings: Sequence[Ranking]
    similarities: Sequence[float] | None = None


def guess(ranked: Ranked, config: ReplyConfig) -> list[Guess]:
    """The engine's choice for every record of the chat, with the probabilities uncalibrated."""
    examples, rankings, similarities = ranked
    guesses = [Guess(None, item.message.id, None) for item in examples.chat]
    threads: dict[tuple[str, str], str] = {}
    for number, (index, window, ranking) in enumerate(
        zip(examples.indexes, examples.windows, rankings, strict=True)
    ):
        message = window[0].message
        if message.reply_to:
            parent, probability = message.reply_to, 1.0
        else:
            if similarities and config.topic_weight and doubts_start(ranking):
                ranking = with_similarity(ranking, similarities[number], config)
            place, probability = choose(window, ranking, config)
            parent = window[place].message.id if place else ""
        thread = threads.get((message.group, parent), parent or message.id)
        window[0].annotation.thread = threads[message.group, message.id] = thread
        guesses[index] = Guess(parent or None, thread, probability)
    return guesses


def dev_scores(dev: Mapping[str, Ranked], config: ReplyConfig) -> Scores:
    """Each set's scores."""
    return {name: score(ranked.examples.chat, guess(ranked, config)) for name, ranked in dev.items()}


def merit(dev: Mapping[str, Ranked], config: ReplyConfig) -> float:
    """One figure to choose by: the mean of the main scores, with larger sets counting for more."""
    terms = [
        (value, _HEADLINES[metric] * len(dev[name].examples.labelled) ** 0.5)
        for name, scores in dev_scores(dev, config).items()
        for metric, value in scores.items()
        if metric in _HEADLINES
    ]
    values, weights = zip(*terms, strict=True)
    return float(np.average(values, weights=weights))


def tune(dev: Mapping[str, Ranked], config: ReplyConfig) -> ReplyConfig:
    """The config with the best weights of a start and of the topic model, and the calibration that goes with them.

    These come from the sets that label starts: on native replies alone, never starting a thread would win.
    """
    telling = {name: ranked for name, ranked in dev.items() if ranked.examples.thread.any()}
    if not telling:
        return config
    topic_weights = (0.0,) if "topic" in config.without else _TOPIC_WEIGHTS
    grid = itertools.product(_START_WEIGHTS, topic_weights)
    tried = [replace(config, start_weight=start, topic_weight=topic) for start, topic in grid]
    return calibrated(dev, max(tried, key=lambda one: merit(telling, one)))


def calibrated(dev: Mapping[str, Ranked], config: ReplyConfig) -> ReplyConfig:
    """The config with its calibration fitted, if enough messages have labelled links."""
    outcomes = [
        (found.confidence, is_right(item, found))
        for ranked in dev.values()
        if fully_linked(ranked.examples.chat)
        for item, found in zip(ranked.examples.chat, guess(ranked, config), strict=True)
        if item.parents is not None and found.confidence is not None and not item.message.reply_to
    ]
    if len(outcomes) < _MIN_CALIBRATED:
        return config
    stated, right = np.array(outcomes).T
    logits = logit(stated.clip(1e-4, 1 - 1e-4))
    fitted = minimize(lambda p: np.logaddexp(0, (1 - 2 * right) * (p[0] * logits + p[1])).mean(), [1, 0]).x
    return replace(config, calibration=(round(float(fitted[0]), 3), round(float(fitted[1]), 3)))
