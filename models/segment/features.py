"""A block of sentences as a graph of sentence and keyword nodes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints, unit
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.segment.cohesion import N_COHESION, cohesion
from unsnarl.models.segment.openings import N_FIRST_WORDS, opening_signals

BLOCK = 192
MARGIN = 32
"""Sentences at a block's ends that only give context: the next block decides on them."""
N_KEYWORDS = 48
N_SIGNALS = 3 * N_COHESION + 5
N_OPENING, N_CLOSING = 10, 2
"""How many words at each end of a sentence get a vector of the model's own."""

_MIN_KEYWORD_IDF = 4.0


class Block(NamedTuple):
    """One block as the network takes it, but for a leading axis of blocks."""

    sentences: Array
    """[sentences, encoder width]"""
    words: Array
    """[sentences, N_OPENING + N_CLOSING] rows of the model's own word table."""
    bag: Array
    """[sentences, any] the rows of all of each sentence's words, once each."""
    signals: Array
    """[sentences, N_SIGNALS], and then any signals of openings."""
    keywords: Array
    """[keywords, static width]"""
    tf_idf: Array
    """[sentences, keywords]"""
    mask: Array
    """[sentences]"""


def blocks(n_sentences: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping blocks that cover a text, each with the part of itself that it decides on."""
    done = 0
    while done < n_sentences:
        start = max(0, min(done - MARGIN, n_sentences - BLOCK))
        stop = min(n_sentences, start + BLOCK)
        decided = stop if stop == n_sentences else stop - MARGIN
        yield slice(start, stop), slice(done - start, decided - start)
        done = decided


def build_block(
    sentences: Floats, static: EncodedWords, span: slice, lexicon: Lexicon, texts: Sequence[str] | None
) -> Block:
    """The block at `span`. `sentences` is from the model's encoder and `static` from the static one.

    `texts` are the block's own, for a model that reads openings.
    """
    sentences, offsets = sentences[span], static.offsets[span.start : span.stop + 1]
    lengths, n = np.diff(offsets), len(sentences)
    tokens = offsets[0] + np.flatnonzero(static.idf[offsets[0] : offsets[-1]] > _MIN_KEYWORD_IDF)
    _, first, columns = np.unique(static.keys[tokens], return_index=True, return_inverse=True)
    # The last column stays empty, so that a block with no keyword has a node too.
    holds = np.zeros((n, len(first) + 1), np.float32)
    rows = np.searchsorted(offsets, tokens, side="right") - 1
    holds[rows, columns] = 1
    counts, rarity = holds.sum(axis=0), np.append(static.idf[tokens[first]], np.float32(0))
    weights = rarity * np.log((n + 1) / np.maximum(counts, 1))
    tf_idf = unit(holds * weights)
    # "ok" and "嗯" say little about what the sentences around them are about.
    substance = np.sqrt(holds @ rarity / 40 + 0.01).clip(max=1)[:, None]
    centred = sentences - (sentences * substance).sum(axis=0) / substance.sum()

    shared, seen = holds * (counts > 1) * rarity, holds.cumsum(axis=0)
    signals = np.column_stack(
        [
            *(cohesion(vectors * substance) for vectors in (sentences, unit(centred), tf_idf)),
            np.log(lengths) - 2,
            np.log1p((shared * (seen == 1)).sum(axis=1) / 8),
            np.log1p((shared * (seen == counts)).sum(axis=1) / 8),
            np.exp(-np.arange(n) / 4),
            np.exp(-np.arange(n)[::-1] / 4),
        ]
    )
    if texts:
        opens, early = np.zeros_like(holds), tokens - offsets[rows] < N_FIRST_WORDS
        opens[rows[early], columns[early]] = 1
        signals = np.hstack([signals, opening_signals(texts, holds, opens, rarity)])
    # A word in one sentence only would join nothing.
    chosen = np.argsort(-weights * np.log(np.maximum(counts, 1)), kind="stable")[:N_KEYWORDS]
    keywords = static.table[np.append(static.ids[tokens[first]], 0)[chosen]]
    edges = tf_idf[:, chosen] * (counts[chosen] > 1)
    words, bag = _words(static.ids, offsets, lexicon)
    return Block(sentences, words, bag, signals.astype(np.float32), keywords, edges, np.ones(n, np.float32))


def stack(arrays: Sequence[Array]) -> Array:
    """Arrays of unlike sizes along a new first axis, padded with zeros."""
    stacked = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[index][tuple(slice(size) for size in array.shape)] = array
    return stacked


def batch_of(some: Sequence[Block]) -> Block:
    """Blocks as one input of the network."""
    return Block(*map(stack, zip(*some, strict=True)))


def _words(ids: Ints, offsets: Ints, lexicon: Lexicon) -> tuple[Array, Array]:
    starts, stops = offsets[:-1, None], offsets[1:, None]

    def rows(positions: Ints) -> Array:
        real = (starts <= positions) & (positions < stops)
        found: Array = (lexicon.rows(ids[positions * real]) * real).astype(np.int32)
        return found

    bag = np.sort(rows(starts + np.arange((stops - starts).max())))
    ends = rows(np.hstack([starts + np.arange(N_OPENING), stops - np.arange(N_CLOSING, 0, -1)]))
    return ends, bag * (np.diff(bag, prepend=0) > 0).astype(np.int32)
