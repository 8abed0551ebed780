"""The features of a candidate's place in the draft reply forest. The new message is in no thread yet."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Ints
from unsnarl.models.device import (
    DeviceArray,
    cast,
    constant,
    gather,
    highest_last,
    namespace,
    sum_last,
)
from unsnarl.models.features.columns import Declarer, FeatureSet, of_format_2
from unsnarl.models.features.selection import Selection
from unsnarl.models.features.totals import Described, Totals

N_LANES = 32
"""A draft starts with the message's share in each of this many lanes, where a lane stands for a running thread."""


class WindowFacts(NamedTuple):
    """The arrays of `Windows` that are still needed once the pair features are computed."""

    rows: DeviceArray
    earlier: DeviceArray
    sender: DeviceArray
    addressee: DeviceArray
    mine: DeviceArray
    named: DeviceArray
    overlap: DeviceArray
    similarity: DeviceArray


@constant
def _parent_spots(n_places: int) -> Ints:
    """[places, places]: where a window's drafts, end to end, give the column's odds of being the row's parent.

    A draft counts back from its own message, and these from the new one. The new message's draft reads as zeros.
    """
    place = np.arange(n_places)
    back = place - place[:, None]
    spots: Ints = (place[:, None] * (N_LANES + n_places) + N_LANES + back) * (back > 0)
    return spots


class Forest:
    """The source of the thread features. Arrays are [windows, places] unless they say otherwise."""

    def __init__(self, facts: WindowFacts, pick: Selection, drafts: DeviceArray, draft: DeviceArray) -> None:
        """`drafts` is the cache's column of them, and `draft` has the new messages' own probabilities."""
        self.facts, self.pick, self.draft = facts, pick, draft
        self.xp = namespace(draft)
        n_windows, n_places = draft.shape
        stored = gather(drafts, facts.rows * facts.earlier)
        lanes, self.links = stored[..., :N_LANES], stored[..., N_LANES:]
        self.starts = self.links[..., 0]
        self.same_thread = pick(stored)[..., :N_LANES] @ lanes.mT
        """[windows, candidates, places]: the probability that the two are in one thread."""
        self.parents = gather(stored.reshape(n_windows, -1), _parent_spots(n_places, draft), axis=1)
        """[windows, places, places]: the probability that the column is the row's parent."""
        self.same_sender = pick.matches(facts.sender, facts.sender)
        self.my_latest = facts.mine & (facts.mine.cumsum(axis=1) == 1)
        of_parent = self.parents @ self.xp.stack([cast(facts.mine), self.starts], axis=2)
        self.answers_me, self.answers_start = of_parent[..., 0] * ~facts.mine, of_parent[..., 1]
        self.own_parents = pick(self.parents)
        """[windows, candidates, places]"""
        self.sums = TOTALS.compute(self)

    def total(self, quantity: str, relation: str) -> DeviceArray:
        """[windows, candidates]: the sum of one of `QUANTITIES` over one of `RELATIONS`."""
        return TOTALS.one(self.sums, quantity, relation)

    def mean_similarity(self, relation: str) -> DeviceArray:
        """[windows, candidates], drawn towards 0 where there are few messages."""
        return self.total("similarity", relation) / (self.total("messages", relation) + 0.5)


QUANTITIES: Described[Forest] = {
    "messages": ("messages", lambda f: f.facts.earlier),
    "mine": ("my messages", lambda f: f.facts.mine),
    "named": ("messages of those whom I name", lambda f: f.facts.named),
    "my_latest": ("copies of my latest message", lambda f: f.my_latest),
    "starts": ("thread starts", lambda f: f.starts),
    "draft": ("draft probabilities", lambda f: f.draft),
    "overlap": ("words shared with the new message", lambda f: f.facts.overlap),
    "similarity": ("cosines with the new message", lambda f: f.facts.similarity),
    "answers_me": ("replies to me", lambda f: f.answers_me),
    "my_starts": ("my thread starts", lambda f: f.starts * f.facts.mine),
    "answers_start": ("replies to a start", lambda f: f.answers_start),
    "peak_similarity": ("cosines, sharpened,", lambda f: f.xp.exp(6 * f.facts.similarity - 3)),
}
RELATIONS: Described[Forest] = {
    "in_thread": ("in the candidate's thread", lambda f: f.same_thread),
    "of_parent": ("at its parent", lambda f: f.own_parents),
    "of_children": ("among its replies", lambda f: f.pick.of_columns(f.parents)),
    "in_thread_since": ("in its thread since it", lambda f: f.same_thread * f.pick.newer),
}
TOTALS = Totals(QUANTITIES, RELATIONS)
_BASIC = ("messages", "mine", "named", "my_latest", "starts", "draft", "overlap", "similarity")


_forest: Declarer[Callable[[Forest], DeviceArray]] = Declarer()


# fmt: off
THREAD = FeatureSet(
    "thread",
*of_format_2(
    _forest("log_draft", "log of its draft probability", lambda f: f.xp.log(f.pick(f.draft) + 1e-4), 4),
    _forest("draft", "its draft probability of being the parent", lambda f: f.pick(f.draft)),
    _forest("starts", "the probability that it starts a thread", lambda f: f.pick(f.starts)),
    _forest("log_starts", "the log of that", lambda f: f.xp.log(f.pick(f.starts) + 1e-3), 4),
    _forest("certainty", "the probability of its own likeliest parent", lambda f: highest_last(f.pick(f.links))),
    _forest("answers_me", "the probability that it answers me", lambda f: f.pick(f.answers_me)),
    _forest("continues_sender", "the probability that its parent is its sender's",
            lambda f: sum_last(f.own_parents * f.same_sender)),
    _forest("i_answered_sender", "the probability that my latest answered its sender",
            lambda f: (f.same_sender @ (cast(f.my_latest)[:, None] @ f.parents).mT)[..., 0]),
    _forest("thread_similarity", "its thread's mean cosine", lambda f: f.mean_similarity("in_thread"), 1 / 4),
    _forest("replies_similarity", "its replies' mean cosine", lambda f: f.mean_similarity("of_children"), 1 / 4),
    _forest("ends_thread", "how surely it is its thread's latest",
            lambda f: f.xp.exp(-2 * f.total("messages", "in_thread_since"))),
    *TOTALS.logs("in_thread", *_BASIC),
    *TOTALS.logs("of_parent", *_BASIC),
    *TOTALS.logs("of_children", *_BASIC),
    *TOTALS.logs("in_thread_since", "messages", "mine", "named"),
    *TOTALS.logs("in_thread", "answers_me", "my_starts", "answers_start", "peak_similarity"),
))
# fmt: on
