"""The local graph of each window: its messages, their senders, and the new message's keywords."""

from functools import cache
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.reply.drafts import describe_threads
from unsnarl.models.reply.pairs import Pairs

N_USERS = 12
"""The latest speakers of a window have user nodes."""
N_RELATIONS = 4
_NEAR_PLACES = 3


class WindowGraph(NamedTuple):
    """What the ranker reads besides the messages' states. The first axis is the window."""

    features: Floats
    thread_features: Floats
    real: Floats
    relations: Floats
    """[N_RELATIONS, places, places]: same draft thread, same sender, draft link, names the sender."""
    authors: Floats
    """[N_USERS, places]: 1 for a message's author, less for its addressee."""
    user_pmi: Floats
    word_vectors: Floats
    word_edges: Floats
    word_pmi: Floats


def build_graph(
    rows: FeatureCache, places: Ints, pairs: Pairs, draft: Floats, word_vectors: Floats, word_pmi: Floats
) -> WindowGraph:
    """Join the pairs' features, the draft forest and the word statistics."""
    thread_features, same_thread, parents = describe_threads(rows, places, pairs, draft)
    relations = np.empty((len(places), N_RELATIONS, *same_thread.shape[1:]), np.float32)
    relations[:, 0], relations[:, 1], relations[:, 2] = same_thread, pairs.same_sender, parents
    relations[:, 2] += parents.transpose(0, 2, 1)
    relations[:, 3] = pairs.addressee[:, :, None] == pairs.sender[:, None]

    is_latest = (pairs.same_sender.argmax(axis=2) == np.arange(places.shape[1])) & pairs.real
    order = np.argsort(~is_latest, axis=1, kind="stable")[:, :N_USERS]
    users = np.take_along_axis(np.where(is_latest, pairs.sender, -1), order, axis=1)[..., None]
    wrote = (users == pairs.sender[:, None]).astype(np.float32)
    return WindowGraph(
        features=pairs.features,
        thread_features=thread_features,
        real=pairs.real.astype(np.float32),
        relations=relations,
        authors=wrote + np.float32(0.25) * (users == pairs.addressee[:, None]),
        user_pmi=_positive_pmi(wrote @ _near(places.shape[1]) @ wrote.transpose(0, 2, 1)),
        word_vectors=word_vectors,
        word_edges=np.ascontiguousarray(pairs.word_edges),
        word_pmi=word_pmi,
    )


@cache
def _near(n_places: int) -> Floats:
    distance = np.abs(np.subtract.outer(np.arange(n_places), np.arange(n_places)))
    near: Floats = ((distance > 0) & (distance <= _NEAR_PLACES)).astype(np.float32)
    return near


def _positive_pmi(together: Floats) -> Floats:
    """From how often each two users speak close together. Counted in the window, so the state stays bounded."""
    alone = together.sum(axis=2, keepdims=True)
    expected = np.maximum(alone * alone.transpose(0, 2, 1), 1)
    pmi: Floats = np.log(np.maximum(together * alone.sum(axis=1, keepdims=True) / expected, 1))
    return pmi
