"""Pairs of a plan or fact and a later message that may change it, with their features."""

import re
from collections.abc import Mapping

import numpy as np

from unsnarl.models.arrays import Array, Ints
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.marks.table import MessageTable
from unsnarl.phrases import CHANGE_OF_PLAN

_READ_CHARS = 400
_MAX_PLANS = 24
"""How many earlier plans a change is compared with."""
_MAX_SECONDS = 14 * 86400
_LIKELY_NOTABLE = 0.08
_MAYBE_NOTABLE = 0.012
_COMMON_IDF = 4.0
_PLAIN_OVERLAP = 0.1
_PLAIN_COSINE = 0.5

_DAY = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|day|sday|nesday|rsday|urday)?\b|\b(tomorrow|tonight|\d+(?:st|nd|rd|th))\b"
    r"|(?:[周週]|星期|礼拜)([一二三四五六日天])|([今明后後][天晚早]|\d+[号號日])"
)
_MAY_NAME_TIME = re.compile(r"[\d周週期拜今明后後点點]|mon|tue|wed|thu|fri|sat|sun|tom|ton|noon").search
_CLOCK = re.compile(
    r"\d ?[ap]m\b|(?<![\d:.])[012]?\d[:.：][0-5]\d(?![\d:])|\b(?:at|by) (?:\d|noon)|[\d一二两三四五六七八九十][点點]"
)


def revision_pairs(
    table: MessageTable, encoder: StaticEncoder, *, across_threads: bool = True
) -> tuple[Ints, Ints, dict[str, Array]]:
    """For one group: the earlier rows, the later rows, and the values of `REVISION`, each [pairs]."""
    places = table.arrivals if across_threads else np.arange(len(table))
    notable = table.guesses["notable"]
    is_candidate = (notable > _MAYBE_NOTABLE) & ~table.bots
    rows = np.flatnonzero(is_candidate if across_threads else is_candidate & (table.ends - table.firsts > 1))
    rows = rows[np.argsort(places[rows])]
    texts = [table.texts[row][:_READ_CHARS].lower() for row in rows.tolist()]
    timed = np.array(list(map(names_a_time, texts)), bool)
    likely = notable[rows] > _LIKELY_NOTABLE
    plans = np.flatnonzero(timed | likely)
    changes = np.zeros(len(rows), bool)
    changes[plans] = [CHANGE_OF_PLAN.search(texts[plan]) is not None for plan in plans.tolist()]
    days = [
        set(_DAY.findall(text)) if is_timed else set()
        for text, is_timed in zip(texts, timed.tolist(), strict=True)
    ]
    revisions = np.flatnonzero((changes | (timed & likely)) & (table.guesses["asks"][rows] < 0.5))
    recent = np.searchsorted(plans, revisions)[:, None] - np.arange(1, _MAX_PLANS + 1)
    earlier, later = plans[recent[recent >= 0]], np.repeat(revisions, (recent >= 0).sum(axis=1))
    near = table.seconds[rows[later]] - table.seconds[rows[earlier]] < _MAX_SECONDS
    # Without a word for the change, only a new time for the same person's plan tells of one.
    near &= changes[later] | (timed[earlier] & (table.senders[rows[earlier]] == table.senders[rows[later]]))
    if not across_threads:
        near &= table.threads[rows[earlier]] == table.threads[rows[later]]
    earlier, later = earlier[near], later[near]

    a, b = rows[earlier], rows[later]
    similarity = np.einsum("ij,ij->i", table.vectors[a], table.vectors[b])
    best = np.full(len(rows), -1.0)
    np.maximum.at(best, later, similarity)
    pairs = list(zip(earlier.tolist(), later.tolist(), strict=True))
    logits = table.logits.mean(axis=1)[:, list(table.guesses).index("notable")]
    values = {
        "earlier_notable": logits[a],
        "later_notable": logits[b],
        "earlier_changes": changes[earlier] & ~changes[later],
        "later_changes": changes[later],
        "earlier_timed": timed[earlier],
        "later_timed": timed[later],
        "shares_day": np.array([not days[one].isdisjoint(days[other]) for one, other in pairs], bool),
        "same_sender": table.senders[a] == table.senders[b],
        "same_thread": table.threads[a] == table.threads[b],
        "is_reply": table.parents[b] == a,
        "is_native_reply": (table.parents[b] == a) & table.native[b],
        "replies_elsewhere": (table.parents[b] != a) & table.native[b],
        "similarity": similarity,
        "similarity_lead": similarity - best[later],
        "overlap": _overlaps(pairs, texts, encoder),
        "distance": np.log(places[b] - places[a]),
    }
    return a, b, values


def are_plain_changes(values: Mapping[str, Array]) -> Array:
    """One person's plan, and their word that the same thing has a new time.

    The network has few changes to learn from, and is not left to doubt these.
    """
    alike = (
        (values["overlap"] > _PLAIN_OVERLAP)
        & (values["similarity_lead"] == 0)
        & (values["similarity"] > _PLAIN_COSINE)
    )
    plain: Array = (
        alike
        & values["same_sender"]
        & values["later_changes"]
        & values["earlier_timed"]
        & values["later_timed"]
    )
    return plain


def names_a_time(text: str) -> bool:
    """Whether a lower-case text names a day or a time of day."""
    return bool(_MAY_NAME_TIME(text) and (_DAY.search(text) or _CLOCK.search(text)))


def _overlaps(pairs: list[tuple[int, int]], texts: list[str], encoder: StaticEncoder) -> Array:
    used = sorted({index for pair in pairs for index in pair})
    if not used:
        return np.zeros(0)
    encoded = encoder.encode([texts[index] for index in used])
    keys, edges = (encoded.keys * (encoded.idf > _COMMON_IDF)).tolist(), encoded.offsets.tolist()
    rare = {index: set(keys[edges[n] : edges[n + 1]]) - {0} for n, index in enumerate(used)}
    return np.array([len(rare[one] & rare[other]) / (len(rare[one]) + 2) for one, other in pairs])
