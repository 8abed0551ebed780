"""The local graph of each window: its candidates, their senders, and the new message's keywords."""

from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.device import DeviceArray, arange, at_least, cast, constant, namespace, planes
from unsnarl.models.features.selection import Selection
from unsnarl.models.features.thread import Forest

RELATIONS = ("same_thread", "same_sender", "draft_link", "names_sender")
"""The kinds of edge between two messages."""
_NEAR_PLACES = 3
_ADDRESSEE_WEIGHT = 0.25


class WindowGraph(NamedTuple):
    """What the ranker reads besides the messages' states. The first axis is the window."""

    features: DeviceArray
    thread_features: DeviceArray
    mask: DeviceArray
    relations: DeviceArray
    """[RELATIONS, candidates, candidates]"""
    authors: DeviceArray
    """[users, candidates]: 1 for a message's author, less for its addressee."""
    user_pmi: DeviceArray
    word_vectors: DeviceArray
    word_edges: DeviceArray
    word_pmi: DeviceArray


def build_graph(forest: Forest, *, n_users: int, mask: DeviceArray, **given: DeviceArray) -> WindowGraph:
    """Add the edges between messages and users to the other arrays. The latest `n_users` senders have nodes."""
    xp, pick, facts = forest.xp, forest.pick, forest.facts
    sender, addressee = pick(facts.sender), pick(facts.addressee)
    same_sender = cast(sender[:, :, None] == sender[:, None])
    links = pick.of_columns(forest.own_parents)
    edges = {
        "same_thread": pick.of_columns(forest.same_thread),
        "same_sender": same_sender,
        "draft_link": links + links.mT,
        "names_sender": cast(addressee[:, :, None] == sender[:, None]),
    }
    is_latest = (same_sender.argmax(axis=2) == arange(sender.shape[1], sender)) & (mask > 0)
    order = xp.argsort(cast(~is_latest, "uint8"), stable=True)[:, :n_users]
    users = Selection(order, sender.shape[1])(xp.where(is_latest, sender, -1))[..., None]
    wrote = cast(users == facts.sender[:, None])
    return WindowGraph(
        mask=mask,
        relations=planes(*[edges[name] for name in RELATIONS]).swapaxes(0, 1),
        authors=cast(users == sender[:, None]) + _ADDRESSEE_WEIGHT * cast(users == addressee[:, None]),
        user_pmi=_positive_pmi(wrote @ _near(wrote.shape[2], wrote) @ wrote.mT),
        **given,
    )


@constant
def _near(n_places: int) -> Floats:
    distance = abs(np.arange(n_places)[:, None] - np.arange(n_places))
    near: Floats = ((distance > 0) & (distance <= _NEAR_PLACES)).astype(np.float32)
    return near


def _positive_pmi(together: DeviceArray) -> DeviceArray:
    """From how often each two users speak close together. Counted in the window, so the state stays bounded."""
    alone = together.sum(axis=2, keepdims=True)
    expected = at_least(alone * alone.mT, 1)
    return namespace(together).log(at_least(together * alone.sum(axis=1, keepdims=True) / expected, 1))
