"""What is worked out about each message once, when it arrives."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.window import Entry

N_WORDS = 16
"""A message's rarest words, which later messages are matched against."""
N_KEYWORDS = 8
"""The rarest of those, which are its word nodes."""
N_TRAITS = 30

_BOT_NAME = re.compile(r"bott?u?\d*_*$|^ubot|机器人", re.IGNORECASE).search
_DAY = 86_400


class Trait(IntEnum):
    """The columns of `traits` that are read by name."""

    REAL = 0
    ASKS = 1
    ENDS_ASKING = 2
    NEWCOMER = 15
    LENGTH = 20
    N_TOKENS = 27
    SUBSTANCE = 28
    RAREST = 29


class Words(NamedTuple):
    """Each message's distinct words, rarest first: [messages, N_WORDS], padded with zeros."""

    keys: Array
    ids: Ints
    weights: Floats
    """TF-IDF with each word counted once, scaled to about 0 to 1."""


def store_messages(rows: FeatureCache, entries: Sequence[Entry], words: EncodedWords) -> None:
    """Write to each entry's row what the reply and topic models both read."""
    rarest = rarest_words(words)
    rows.put(
        np.array([entry.row for entry in entries]),
        people=people(entries),
        seconds=np.array([entry.seconds for entry in entries]),
        traits=traits(entries, words, rarest),
        gist=words.sentences,
        tokens=edge_tokens(words).astype(np.uint16),
        word_keys=rarest.keys,
        word_ids=rarest.ids[:, :N_KEYWORDS].astype(np.uint16),
        word_weights=rarest.weights,
    )


def rarest_words(encoded: EncodedWords) -> Words:
    """Rank each text's words."""
    n_texts = len(encoded)
    text = np.repeat(np.arange(n_texts), np.diff(encoded.offsets))
    # One sort orders by text, then by rarity, and brings a word's repeats together.
    rarity = np.clip(encoded.idf * 16, 0, 255).astype(np.int64)
    packed, first = np.unique(text << 40 | (255 - rarity) << 32 | encoded.keys, return_index=True)
    text = packed >> 40
    rank = np.arange(len(text)) - np.searchsorted(text, text)
    kept = (rank < N_WORDS) & (encoded.keys[first] > 0)
    places, first = (text[kept], rank[kept]), first[kept]
    words = Words(*(np.zeros((n_texts, N_WORDS), kind) for kind in (np.int32, np.int64, np.float32)))
    words.keys[places], words.ids[places] = encoded.keys[first], encoded.ids[first]
    words.weights[places] = encoded.idf[first] / 10
    return words


def shared_words(keys: Array, place: int) -> Array:
    """[windows, N_WORDS, places]: whether each word of the message at `place` is in each message of its window."""
    # Sixteen matches in a row are two 64-bit numbers, which is quicker than `any` over a short axis.
    matches = (keys[:, place, :, None] == keys.reshape(len(keys), 1, -1)).view(np.uint64)
    shared: Array = (matches[..., 0::2] | matches[..., 1::2]) > 0
    return shared


def edge_tokens(encoded: EncodedWords) -> Ints:
    """[messages, 3]: the ids of the first, second and last token, where "yes", "thanks" and "?" stand."""
    first, last = encoded.offsets[:-1], encoded.offsets[1:] - 1
    return encoded.ids.take(np.stack([first, np.minimum(first + 1, last), last], axis=1))


def people(entries: Sequence[Entry]) -> Array:
    """[messages, 6]: the keys of its sender, of three members it names, and of the sender's partners."""
    return np.array(
        [(e.author.key, *(*e.named, 0, 0, 0)[:3], e.author.last_to, e.author.last_from) for e in entries],
        np.int32,
    )


def traits(entries: Sequence[Entry], encoded: EncodedWords, words: Words) -> Floats:
    """[messages, N_TRAITS]: the form of each message, and its sender's recent past."""
    raw = np.array([_raw_traits(entry) for entry in entries], np.float32)
    flags, amounts = raw[:, :-7], raw[:, -7:]
    lexical = np.stack([np.diff(encoded.offsets), words.weights.sum(axis=1)], axis=1).astype(np.float32)
    scales = np.array([4, 5, 4, 5, 3, 3, 3], np.float32)
    logs = np.log1p(np.clip(amounts, 0, [500, _DAY, 400, _DAY, 400, 50, 3]), dtype=np.float32) / scales
    return np.concatenate([flags, logs, np.log1p(lexical) / 3, words.weights[:, :1]], axis=1)


def _raw_traits(entry: Entry) -> tuple[float, ...]:
    text, author, named = entry.content, entry.author, entry.named
    first, last = text[:1], text[-1:]
    return (
        1,
        "?" in text or "？" in text,
        last in ("?", "？"),
        first == "!" and len(text) > 1,
        "://" in text or "www." in text,
        first.isupper(),
        last in (".", "。", "!", "！"),
        last in (",", ":", "，", "：") or text.endswith(".."),
        "`" in text or "\n" in text,
        first == "*" or last == "*",
        text.isascii(),
        (entry.message.bot and not entry.annotation.relayed) or _BOT_NAME(author.name) is not None,
        len(named) > 0,
        len(named) > 1,
        entry.addressed,
        author.n_said == 0,
        author.just_joined,
        author.called_number > author.last_number,
        bool(named) and named[0] == author.last_to,
        bool(named) and named[0] == author.last_from,
        len(text),
        entry.gap,
        entry.number - author.last_number if author.n_said else 400,
        entry.seconds - author.last_seconds if author.n_said else _DAY,
        entry.number - author.called_number if author.called_number else 400,
        author.n_said,
        len(named),
    )
