"""Computes the per-message features that the reply and topic models share, and puts them in the cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.device import DeviceArray, namespace
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.feature_cache import FeatureCache, rows_of
from unsnarl.models.features.message import ALL_COLUMNS, Messages
from unsnarl.window import Entry

N_WORDS = 16
"""A message's rarest words, which later messages are matched against."""
N_KEYWORDS = 8
"""The rarest of those, which are its word nodes."""
PEOPLE = ("sender", "addressee", "second_named", "third_named", "last_to", "last_from", "replied_to")
"""The members that a message involves: its sender; those it names; whom its sender last addressed, and was
addressed by; and whose message its native reply answers. Each is a key, or 0."""


class Words(NamedTuple):
    """Each message's distinct words, rarest first: [messages, N_WORDS], padded with zeros."""

    keys: Array
    ids: Ints
    weights: Floats
    """TF-IDF with each word counted once, scaled to about 0 to 1."""


def store_messages(cache: FeatureCache, entries: Sequence[Entry], words: EncodedWords) -> None:
    """Write each entry's row."""
    rarest = rarest_words(words)
    messages = Messages(entries, words.lengths, rarest.weights)
    people = [
        (e.author.key, *(*e.named, 0, 0, 0)[:3], e.author.last_to, e.author.last_from, e.replied_to)
        for e in entries
    ]
    cache.put(
        rows_of(entries),
        people=np.array(people, np.int32),
        seconds=np.array([entry.seconds for entry in entries]),
        n_chars=messages.n_chars,
        message_features=ALL_COLUMNS.compute(messages, np.ones(len(entries), bool)),
        static_embedding=words.sentences,
        word_keys=rarest.keys,
        word_ids=rarest.ids[:, :N_KEYWORDS].astype(np.uint16),
        word_weights=rarest.weights,
    )


def rarest_words(encoded: EncodedWords) -> Words:
    """Rank each text's words."""
    n_texts = len(encoded)
    text = np.arange(n_texts).repeat(encoded.lengths)
    # One sort orders by text, then by rarity, and brings a word's repeats together.
    rarity = np.minimum(encoded.idf * 16, 255).astype(np.int64)
    packed, first = np.unique(text << 40 | (255 - rarity) << 32 | encoded.keys, return_index=True)
    text = packed >> 40
    rank = np.arange(len(text)) - text.searchsorted(text)
    kept = (rank < N_WORDS) & (encoded.keys[first] > 0)
    places, first = (text[kept], rank[kept]), first[kept]
    words = Words(*(np.zeros((n_texts, N_WORDS), kind) for kind in (np.int32, np.int64, np.float32)))
    words.keys[places], words.ids[places] = encoded.keys[first], encoded.ids[first]
    words.weights[places] = encoded.idf[first] / 10
    return words


def shared_words(keys: DeviceArray, n_newest: int) -> DeviceArray:
    """[windows, n_newest, N_WORDS, places]: whether each word of the newest messages is in each message."""
    with np.errstate():
        # With a larger buffer, NumPy copies both sides of a broadcast comparison first.
        np.setbufsize(128)
        matches = keys[:, :n_newest, :, None] == keys.reshape(len(keys), 1, 1, -1)
    # Sixteen matches in a row are two 64-bit numbers, which is quicker than `any` over a short axis.
    halves = matches.view(namespace(keys).int64)
    return (halves[..., 0::2] | halves[..., 1::2]) != 0
