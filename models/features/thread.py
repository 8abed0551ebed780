"""The features of a candidate's place in the draft reply forest. The new message is in no thread yet."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from unsnarl.models.device import DeviceArray, arange, cast, gather, namespace
from unsnarl.models.features.columns import Feature, FeatureSet
from unsnarl.models.features.windows import Selection, Totals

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


class Forest:
    """The source of the thread features. Arrays are [windows, places] unless they say otherwise."""

    def __init__(self, facts: WindowFacts, pick: Selection, drafts: DeviceArray, draft: DeviceArray) -> None:
        """`drafts` is the cache's column of them, and `draft` has the new messages' own probabilities."""
        self.facts, self.pick, self.draft = facts, pick, draft
        self.xp = xp = namespace(draft)
        n_windows, n_places = draft.shape
        stored = gather(drafts, facts.rows * facts.earlier)
        lanes, self.links = stored[..., :N_LANES], stored[..., N_LANES:]
        self.starts = self.links[..., 0]
        self.same_thread = pick(stored)[..., :N_LANES] @ lanes.mT
        """[windows, candidates, places]: the probability that the two are in one thread."""
        place = arange(n_places, draft)
        back = place - place[:, None]
        # A draft counts back from its own message; here all count from the new one.
        spots = place[:, None] * stored.shape[2] + N_LANES + back.clip(0, None)
        self.parents = stored.reshape(n_windows, -1)[:, spots] * cast(back > 0)
        """[windows, places, places]: the probability that the column is the row's parent."""
        self.same_sender = pick.matches(facts.sender, facts.sender)
        self.my_latest = facts.mine & (facts.mine.cumsum(axis=1) == 1)
        of_parent = self.parents @ xp.stack([cast(facts.mine), self.starts], axis=2)
        self.answers_me, self.answers_start = of_parent[..., 0] * ~facts.mine, of_parent[..., 1]
        self._sums: dict[str, dict[str, DeviceArray]] = {}

    def total(self, quantity: str, relation: str) -> DeviceArray:
        """[windows, candidates]: the sum of one of `QUANTITIES` over one of `RELATIONS`."""
        if relation not in self._sums:
            self._sums[relation] = self._totals.over(RELATIONS[relation][1](self))
        return self._sums[relation][quantity]

    def mean_similarity(self, relation: str) -> DeviceArray:
        """[windows, candidates], drawn towards 0 where there are few messages."""
        return self.total("similarity", relation) / (self.total("messages", relation) + 0.5)

    @cached_property
    def own_parents(self) -> DeviceArray:
        """[windows, candidates, places]"""
        return self.pick(self.parents)

    @cached_property
    def _totals(self) -> Totals:
        return Totals({name: amount(self) for name, (_, amount) in QUANTITIES.items()})


QUANTITIES: dict[str, tuple[str, Callable[[Forest], DeviceArray]]] = {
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
RELATIONS: dict[str, tuple[str, Callable[[Forest], DeviceArray]]] = {
    "in_thread": ("in the candidate's thread", lambda f: f.same_thread),
    "of_parent": ("at its parent", lambda f: f.own_parents),
    "of_children": ("among its replies", lambda f: f.pick(f.parents.mT)),
    "in_thread_since": ("in its thread since it", lambda f: f.same_thread * f.pick.newer),
}
_BASIC = ("messages", "mine", "named", "my_latest", "starts", "draft", "overlap", "similarity")


def _released(name: str, meaning: str, value: Callable[[Forest], DeviceArray], scale: float = 1) -> Feature:
    return Feature(name, meaning, scale, since=2, value=value)


def _counts(relation: str, *quantities: str) -> Iterator[Feature]:
    def log_total(quantity: str) -> Callable[[Forest], DeviceArray]:
        return lambda f: f.xp.log1p(f.total(quantity, relation).clip(0, None))

    for quantity in quantities:
        meaning = f"log of the {QUANTITIES[quantity][0]} {RELATIONS[relation][0]}"
        yield _released(f"{quantity}.{relation}", meaning, log_total(quantity))


# fmt: off
THREAD = FeatureSet(
    "thread",
    _released("log_draft", "log of its draft probability", lambda f: f.xp.log(f.pick(f.draft) + 1e-4), 4),
    _released("draft", "its draft probability of being the parent", lambda f: f.pick(f.draft)),
    _released("starts", "the probability that it starts a thread", lambda f: f.pick(f.starts)),
    _released("log_starts", "the log of that", lambda f: f.xp.log(f.pick(f.starts) + 1e-3), 4),
    _released("certainty", "the probability of its own likeliest parent", lambda f: f.xp.amax(f.pick(f.links), axis=2)),
    _released("answers_me", "the probability that it answers me", lambda f: f.pick(f.answers_me)),
    _released("continues_sender", "the probability that its parent is its sender's",
              lambda f: (f.own_parents * f.same_sender).sum(axis=2)),
    _released("i_answered_sender", "the probability that my latest answered its sender",
              lambda f: (f.same_sender @ (cast(f.my_latest)[:, None] @ f.parents).mT)[..., 0]),
    _released("thread_similarity", "its thread's mean cosine", lambda f: f.mean_similarity("in_thread"), 1 / 4),
    _released("replies_similarity", "its replies' mean cosine", lambda f: f.mean_similarity("of_children"), 1 / 4),
    _released("ends_thread", "how surely it is its thread's latest",
              lambda f: f.xp.exp(-2 * f.total("messages", "in_thread_since"))),
    *_counts("in_thread", *_BASIC),
    *_counts("of_parent", *_BASIC),
    *_counts("of_children", *_BASIC),
    *_counts("in_thread_since", "messages", "mine", "named"),
    *_counts("in_thread", "answers_me", "my_starts", "answers_start", "peak_similarity"),
)
# fmt: on
