"""Features of a new message and each of its candidates, for many windows at once.

Every array is [windows, places] unless it says otherwise. Place 0 is the new message, and stands for "starts a
thread"; place d is the message d before it.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.reply.messages import N_KEYWORDS, N_TRAITS, shared_words

N_PAIR_FEATURES = 74 + N_TRAITS
MAX_AGE = 7 * 86_400


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """The features, and the relations behind them that the graph uses too."""

    features: Floats
    """[windows, places, features]"""
    real: Array
    earlier: Array
    """Real, and not place 0."""
    sender: Array
    addressee: Array
    mine: Array
    """Earlier messages of the new message's sender."""
    named: Array
    """Messages of those whom it names."""
    is_latest: Array
    """Each sender's latest candidate."""
    same_sender: Floats
    """[windows, places, places]"""
    meanings: Floats
    """[windows, places, encoder width]"""
    similarity: Floats
    overlap: Floats
    word_edges: Floats
    """[windows, places, N_KEYWORDS]: the TF-IDF weight of each of its keywords in each message."""

    @property
    def draft_inputs(self) -> tuple[Floats, Floats, Floats]:
        """What `network.Draft` takes."""
        return self.features, self.meanings, self.real.astype(np.float32)


@cache
def newer(n_places: int) -> Floats:
    """[places, places]: 1 where the column is a candidate that is newer than the row."""
    matrix = np.tri(n_places, k=-1, dtype=np.float32)
    matrix[:, 0] = 0
    return matrix


@cache
def _distances(n_places: int) -> Floats:
    place = np.arange(n_places)
    return np.stack(
        [*(place == d for d in range(5)), np.log1p(place) / 3, np.minimum(place, 40) / 40], 1, dtype="f4"
    )


def columns(*arrays: Array) -> Floats:
    """[windows, places, n] from n arrays. They are written as planes and then turned, which is much quicker."""
    planes = np.empty((len(arrays[0]), len(arrays), arrays[0].shape[1]), np.float32)
    for index, array in enumerate(arrays):
        planes[:, index] = array
    return planes.transpose(0, 2, 1)


def describe_pairs(rows: FeatureCache, places: Ints, word_vectors: Floats) -> Pairs:
    """Compare each window's new message, whose keywords have `word_vectors`, with its candidates."""
    n_places = places.shape[1]
    sender, addressee, second, third, last_to, last_from = np.moveaxis(rows["people"][places], 2, 0).copy()
    real = places > 0
    earlier = real & (np.arange(n_places) > 0)
    me, my_addressee = sender[:, :1], addressee[:, :1]

    mine = (sender == me) & earlier
    addressed = (sender == my_addressee) & earlier
    named = addressed | (((sender == second[:, :1]) | (sender == third[:, :1])) & earlier)
    names_me = ((addressee == me) | (second == me) | (third == me)) & earlier
    same_addressee = (addressee == my_addressee) & (addressee > 0) & earlier
    to_all = (addressee == 0) & earlier
    was_my_addressee = (sender == last_to[:, :1]) & earlier
    called_me_last = (sender == last_from[:, :1]) & earlier
    follows_mine, precedes_mine, continued = (np.zeros_like(real) for _ in range(3))
    follows_mine[:, :-1], precedes_mine[:, 1:] = mine[:, 1:], mine[:, :-1]
    continued[:, 1:] = sender[:, 1:] == sender[:, :-1]

    seconds = rows["seconds"][places]
    age = np.clip(seconds[:, :1] - seconds, 0, MAX_AGE).astype(np.float32)
    meanings, similarity, overlap, word_edges, wording = _compare_texts(rows, places, word_vectors, earlier)

    # Counts among the newer candidates, and among the messages of each candidate's sender.
    kinds = columns(mine, named, names_me, same_addressee, named & (to_all | names_me), mine & to_all)
    since = newer(n_places) @ kinds
    same_sender = (sender[:, :, None] == sender[:, None]).astype(np.float32)
    to_sender = (sender[:, :, None] == addressee[:, None]).astype(np.float32)
    said = columns(earlier, names_me, to_all, follows_mine, precedes_mine, similarity, overlap)
    by_sender = same_sender @ said
    by_sender[..., 5] /= np.maximum(by_sender[..., 0], 1)
    by_sender_since = (same_sender * newer(n_places)) @ said[..., :3]
    heard = columns(earlier, mine, named)
    to_sender_since = (to_sender * newer(n_places)) @ heard
    is_latest = (by_sender_since[..., 0] == 0) & earlier

    counts = [since, by_sender, by_sender_since, to_sender @ heard, to_sender_since]
    flags = columns(
        *(mine, addressed, named, names_me, same_addressee, was_my_addressee, called_me_last),
        *(follows_mine, precedes_mine, continued, is_latest, is_latest & named, named & names_me),
        (addressee > 0) & ~names_me & ~same_addressee,
        last_to == me,
        last_from == me,
        (last_to == last_to[:, :1]) & (last_to > 0),
        (addressee == last_to[:, :1]) & (addressee > 0),
        (addressee == last_from[:, :1]) & (addressee > 0),
        (last_to == my_addressee) & (last_to > 0),
        np.log1p(age) / 5,
        np.exp(-age / 60),
        np.exp(-age / 600),
        np.exp(-age / 7200),
        *wording,
        # The same for all places: what the window as a whole is like.
        *(flag.any(axis=1, keepdims=True) for flag in (mine, named, names_me)),
        *(
            flag.sum(axis=1, keepdims=True) / earlier.sum(axis=1, keepdims=True).clip(1)
            for flag in (is_latest, to_all)
        ),
        np.log1p(age.max(axis=1, keepdims=True)) / 8,
    )
    features = np.concatenate(
        [
            flags,
            kinds * (since == 0),
            np.log1p(np.maximum(np.concatenate(counts, axis=2), 0)),
            np.broadcast_to(_distances(n_places), (*places.shape, 7)),
            rows["traits"].take(places, axis=0),
        ],
        axis=2,
    )
    features *= real[..., None]
    return Pairs(
        features=features,
        real=real,
        earlier=earlier,
        sender=sender,
        addressee=addressee,
        mine=mine,
        named=named,
        is_latest=is_latest,
        same_sender=same_sender,
        meanings=meanings,
        similarity=similarity,
        overlap=overlap,
        word_edges=word_edges,
    )


class _Texts(NamedTuple):
    meanings: Floats
    similarity: Floats
    overlap: Floats
    word_edges: Floats
    features: list[Array]


def _compare_texts(rows: FeatureCache, places: Ints, word_vectors: Floats, earlier: Array) -> _Texts:
    keys, weights = rows["word_keys"].take(places, axis=0), rows["word_weights"][places[:, 0]]
    shared = shared_words(keys, 0) * weights[..., None]
    # A word that the whole window uses tells little, however rare it is elsewhere.
    spread = np.maximum(np.count_nonzero(shared, axis=2, keepdims=True) - 1, 1).astype(np.float32)
    overlap = (shared * shared * shared / np.sqrt(spread)).sum(axis=1) * earlier

    gists = rows["gist"].take(places, axis=0)
    meanings = rows["meaning"].take(places, axis=0) if "meaning" in rows else gists
    probes = np.concatenate([gists[:, :1], word_vectors / word_vectors.shape[2] ** 0.5], axis=1)
    nearness = probes @ gists.transpose(0, 2, 1) * earlier[:, None]
    word_nearness = nearness[:, 1:] * weights[:, :N_KEYWORDS, None]
    # The second probe is the window's mean: a message that resembles all the others resembles none in particular.
    shares = np.stack(
        [~earlier, earlier / earlier.sum(axis=1, keepdims=True).clip(1)], axis=1, dtype=np.float32
    )
    similarity, usual = np.moveaxis(shares @ meanings @ meanings.transpose(0, 2, 1), 1, 0)
    similarity = similarity * earlier
    features = [
        3 * similarity,
        3 * (similarity - similarity.max(axis=1, keepdims=True)),
        3 * usual,
        3 * nearness[:, 0],
        3 * word_nearness.max(axis=1),
        np.log1p(overlap),
        np.log1p(overlap.max(axis=1, keepdims=True)),
        shared.max(axis=1) * earlier,
        shared.sum(axis=1) * earlier / np.maximum(weights.sum(axis=1, keepdims=True), 0.1),
    ]
    return _Texts(meanings, similarity, overlap, shared[:, :N_KEYWORDS].transpose(0, 2, 1), features)
