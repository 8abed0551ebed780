"""Scores of predicted links and threads, as Kummerfeld et al. (2019) define them."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from unsnarl.models.arrays import Array
from unsnarl.models.reply.corpus import LabelledMessage, hide_native


class Guess(NamedTuple):
    """What a system says of one message."""

    parent: str | None
    thread: str
    confidence: float | None
    topic_shift: bool | None = None


def fully_linked(chat: Sequence[LabelledMessage]) -> bool:
    """Whether the links were labelled on purpose, starts included, rather than taken from native replies."""
    return any(item.parents == [] for item in chat) and not any(item.thread for item in chat)


def gold_threads(chat: Sequence[LabelledMessage]) -> list[Hashable]:
    """Each message's thread, or None where the labels do not tell."""
    if not fully_linked(chat):
        return [item.thread and (item.message.group, item.thread) for item in chat]
    return _components(chat)


def _components(chat: Sequence[LabelledMessage]) -> list[Hashable]:
    index = {(item.message.group, item.message.id): i for i, item in enumerate(chat)}
    links = [(i, index.get((x.message.group, p), i)) for i, x in enumerate(chat) for p in x.parents or ()]
    ends = np.array([(0, 0), *links]).T
    components = connected_components(coo_array((np.ones(ends.shape[1]), ends), (len(chat), len(chat))))[1]
    known = {end for link in links for end in link}
    return [int(components[i]) if i in known or x.parents == [] else None for i, x in enumerate(chat)]


def for_scoring(chat: Sequence[LabelledMessage]) -> list[LabelledMessage]:
    """The chat as the model should meet it: with its native replies, unless those are the only labelled links."""
    return list(chat if fully_linked(chat) else map(hide_native, chat))


def is_right(item: LabelledMessage, guess: Guess) -> bool:
    """Whether the guess is one of the message's gold links."""
    return guess.parent in item.parents if item.parents else guess.parent is None


def score(chat: Sequence[LabelledMessage], guesses: Sequence[Guess]) -> dict[str, float]:
    """Whichever scores the labels allow, in percent but for the calibration error.

    The scores of links count only the messages that the model decides: those without a native reply.
    """
    scores: dict[str, float] = {}
    linked = fully_linked(chat)
    pairs = list(zip(chat, guesses, strict=True))
    labelled = [(x, guess) for x, guess in pairs if x.parents or (linked and x.parents == [])]
    decided = [(item, guess) for item, guess in labelled if not item.message.reply_to]
    right = np.array([is_right(item, guess) for item, guess in decided])
    if linked:
        n_gold = sum(len(item.parents or [None]) for item, _ in decided)
        scores["link_f1"] = 200 * right.sum() / (n_gold + len(right))
        scores["starts_f1"] = _f1([(not item.parents, guess.parent is None) for item, guess in decided])
    elif decided:
        scores["replies_found"] = 100 * right.mean()
    threads = [
        (gold, found)
        for gold, found, item in zip(gold_threads(chat), _found_threads(pairs, linked), chat, strict=True)
        if gold is not None and (item.parents is not None or not linked)
    ]
    if threads:
        scores |= _thread_scores(*zip(*threads, strict=True))
    if linked and any(guess.topic_shift is not None for guess in guesses):
        scores["shifts_f1"] = _f1([(not item.parents, bool(guess.topic_shift)) for item, guess in labelled])
    if decided:
        stated = np.array([guess.confidence for _, guess in decided], float)
        scores["calibration_error"] = _calibration_error(stated[~np.isnan(stated)], right[~np.isnan(stated)])
    return {name: float(value) for name, value in scores.items()}


def _f1(outcomes: Sequence[tuple[bool, bool]]) -> float:
    return 200 * sum(gold and found for gold, found in outcomes) / max(sum(map(sum, outcomes)), 1)


def _found_threads(pairs: Sequence[tuple[LabelledMessage, Guess]], linked: bool) -> list[Hashable]:
    """Where links are labelled, threads are joined only through the labelled messages, as the gold ones are."""
    if not linked:
        return [(item.message.group, guess.thread) for item, guess in pairs]
    found = [
        item._replace(parents=None if item.parents is None else [guess.parent] if guess.parent else [])
        for item, guess in pairs
    ]
    return _components(found)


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
