"""A block of sentences as a graph of sentence and keyword nodes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints, unit
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.features.segment import SENTENCE_FEATURES
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.segment.cohesion import cohesion_features
from unsnarl.models.segment.config import SegmentConfig
from unsnarl.models.segment.openings import N_FIRST_WORDS, keyword_features, spelling_features

BLOCK = 192
MARGIN = 32
"""Sentences at a block's ends that only give context: the next block decides on them."""
N_KEYWORDS = 48
N_OPENING, N_CLOSING = 10, 2
"""How many words at each end of a sentence get a vector of the model's own."""

_MIN_KEYWORD_IDF = 4.0
_FULL_SENTENCE_IDF = 40


class Block(NamedTuple):
    """One block as the network takes it, but for a leading axis of blocks."""

    sentences: Array
    """[sentences, encoder width]"""
    words: Array
    """[sentences, N_OPENING + N_CLOSING] rows of the model's own word table."""
    bag: Array
    """[sentences, any] the rows of all of each sentence's words, once each."""
    features: Array
    """[sentences, columns] of `SENTENCE_FEATURES`."""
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


class BlockBuilder:
    """Turns sentences into the inputs of one model."""

    def __init__(self, config: SegmentConfig, lexicon: Lexicon) -> None:
        self._lexicon, self._columns = lexicon, SENTENCE_FEATURES.read_by(config)

    def build(self, texts: Sequence[str], sentences: Floats, static: EncodedWords, span: slice) -> Block:
        """The block at `span` of the texts. `sentences` is from the model's encoder, `static` from the static one."""
        sentences, offsets = sentences[span], static.offsets[span.start : span.stop + 1]
        n = len(sentences)
        tokens = offsets[0] + np.flatnonzero(static.idf[offsets[0] : offsets[-1]] > _MIN_KEYWORD_IDF)
        _, first, columns = np.unique(static.keys[tokens], return_index=True, return_inverse=True)
        # The last column stays empty, so that a block with no keyword has a node too.
        holds, opens = np.zeros((2, n, len(first) + 1), np.float32)
        rows = np.searchsorted(offsets, tokens, side="right") - 1
        early = tokens - offsets[rows] < N_FIRST_WORDS
        holds[rows, columns] = opens[rows[early], columns[early]] = 1
        counts, idf = holds.sum(axis=0), np.append(static.idf[tokens[first]], np.float32(0))
        weights = idf * np.log((n + 1) / np.maximum(counts, 1))
        tf_idf = unit(holds * weights)
        # Sentences with few keywords, such as "ok" and "嗯", count for less in a span's vector.
        content = np.sqrt(holds @ idf / _FULL_SENTENCE_IDF + 0.01).clip(max=1)[:, None]
        centred = unit(sentences - (sentences * content).sum(axis=0) / content.sum())
        spaces = {"embedding": sentences, "centred": centred, "tf_idf": tf_idf}
        positions = np.arange(n)
        features = {
            **cohesion_features({name: vectors * content for name, vectors in spaces.items()}),
            **keyword_features(holds, opens, idf),
            **spelling_features(texts[span]),
            "log_length": np.log(np.diff(offsets)) - 2,
            "near_start": np.exp(-positions / 4),
            "near_end": np.exp(-positions[::-1] / 4),
            "log_block_length": np.log(n / 30),
            "position": positions / n,
        }
        # A keyword of one sentence only would link nothing.
        chosen = np.argsort(-weights * np.log(np.maximum(counts, 1)), kind="stable")[:N_KEYWORDS]
        words, bag = _words(static.ids, offsets, self._lexicon)
        return Block(
            sentences=sentences,
            words=words,
            bag=bag,
            features=self._columns.stack(features),
            keywords=static.table[np.append(static.ids[tokens[first]], 0)[chosen]],
            tf_idf=tf_idf[:, chosen] * (counts[chosen] > 1),
            mask=np.ones(n, np.float32),
        )


def stack(arrays: Sequence[Array]) -> Array:
    """Arrays of different sizes along a new first axis, padded with zeros."""
    stacked = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[index][tuple(slice(size) for size in array.shape)] = array
    return stacked


def batch_of(batch: Sequence[Block]) -> Block:
    """Blocks as one input of the network."""
    return Block(*map(stack, zip(*batch, strict=True)))


def _words(ids: Ints, offsets: Ints, lexicon: Lexicon) -> tuple[Array, Array]:
    starts, stops = offsets[:-1, None], offsets[1:, None]

    def rows(positions: Ints) -> Array:
        mask = (starts <= positions) & (positions < stops)
        found: Array = (lexicon.rows(ids[positions * mask]) * mask).astype(np.int32)
        return found

    bag = np.sort(rows(starts + np.arange((stops - starts).max())))
    ends = rows(np.hstack([starts + np.arange(N_OPENING), stops - np.arange(N_CLOSING, 0, -1)]))
    return ends, bag * (np.diff(bag, prepend=0) > 0).astype(np.int32)
