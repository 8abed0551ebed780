"""Scores of predicted links and threads, as Kummerfeld et al. (2019) define them."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from unsnarl.models.arrays import Array
from unsnarl.models.reply.corpus import Labelled


class Guess(NamedTuple):
    """What a system says of one message."""

    parent: str | None
    thread: str
    confidence: float | None


def fully_linked(chat: Sequence[Labelled]) -> bool:
    """Whether the links were labelled on purpose, starts included, rather than taken from native replies."""
    return any(item.parents == [] for item in chat) and not any(item.thread for item in chat)


def gold_threads(chat: Sequence[Labelled]) -> list[Hashable]:
    """Each message's thread, or None where the labels do not tell."""
    if not fully_linked(chat):
        return [item.thread and (item.message.group, item.thread) for item in chat]
    index = {(item.message.group, item.message.id): i for i, item in enumerate(chat)}
    links = [(i, index.get((x.message.group, p), i)) for i, x in enumerate(chat) for p in x.parents or ()]
    ends = np.array([(0, 0), *links]).T
    components = connected_components(coo_array((np.ones(ends.shape[1]), ends), (len(chat), len(chat))))[1]
    known = {end for link in links for end in link}
    return [int(components[i]) if i in known or x.parents == [] else None for i, x in enumerate(chat)]


def is_right(item: Labelled, guess: Guess) -> bool:
    """Whether the guess is one of the message's gold links."""
    return guess.parent in item.parents if item.parents else guess.parent is None


def score(chat: Sequence[Labelled], guesses: Sequence[Guess]) -> dict[str, float]:
    """Whichever scores the labels allow, in percent but for the calibration error."""
    scores: dict[str, float] = {}
    linked = fully_linked(chat)
    pairs = list(zip(chat, guesses, strict=True))
    labelled = [(x, guess) for x, guess in pairs if x.parents or (linked and x.parents == [])]
    right = np.array([is_right(item, guess) for item, guess in labelled])
    if linked:
        n_gold = sum(len(item.parents or [None]) for item, _ in labelled)
        scores["link_f1"] = 200 * right.sum() / (n_gold + len(right))
    elif labelled:
        scores["replies_found"] = 100 * right.mean()
    threads = [
        (gold, (item.message.group, guess.thread))
        for gold, (item, guess) in zip(gold_threads(chat), pairs, strict=True)
        if gold is not None and (item.parents is not None or not linked)
    ]
    if threads:
        scores |= _thread_scores(*zip(*threads, strict=True))
    if labelled:
        stated = np.array([guess.confidence for _, guess in labelled], float)
        scores["calibration_error"] = _calibration_error(stated[~np.isnan(stated)], right[~np.isnan(stated)])
    return {name: float(value) for name, value in scores.items()}


def _thread_scores(gold: Sequence[Hashable], found: Sequence[Hashable]) -> dict[str, float]:
    numbers: tuple[dict[Hashable, int], ...] = {}, {}
    cells = [
        [seen.setdefault(x, len(seen)) for x in side]
        for seen, side in zip(numbers, (gold, found), strict=True)
    ]
    table = coo_array((np.ones(len(gold)), cells))
    table.sum_duplicates()
    gold_sizes, found_sizes, shared = table.sum(axis=1), table.sum(axis=0), table.data
    information = shared * np.log(gold_sizes[table.row] * found_sizes[table.col] / shared**2)
    exact = (shared > 1) & (shared == gold_sizes[table.row]) & (shared == found_sizes[table.col])
    dense = table.astype(np.float32).toarray()
    return {
        "vi": 100 - 100 * information.sum() / len(gold) / np.log(max(len(gold), 2)),
        "one_to_one": 100 * dense[linear_sum_assignment(dense, maximize=True)].sum() / len(gold),
        "exact_f1": 200 * exact.sum() / max((gold_sizes > 1).sum() + (found_sizes > 1).sum(), 1),
    }


def _calibration_error(stated: Array, right: Array) -> float:
    """The expected calibration error, over ten bins of equal width."""
    bins = np.minimum(stated * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, stated - right)).sum() / max(len(stated), 1))
