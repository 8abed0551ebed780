"""Cutting a finished text into chapters with the stored model."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.runtime import Part
from unsnarl.models.segment.config import MAX_TOKENS, PeakPicking, SegmentConfig
from unsnarl.models.segment.features import BLOCK, Block, BlockBuilder, batch_of, blocks

_CHUNK = 16 * BLOCK
_LONG_CHAPTER = 40


def boundary_probabilities(part: Part, batch: Sequence[Block]) -> Floats:
    """[blocks, sentences] from a network, stored or in training."""
    probabilities: Floats = (1 + np.tanh(part(*batch_of(batch))[0] / 2)) / 2
    return probabilities


def choose_starts(probabilities: Floats, picking: PeakPicking) -> list[int]:
    """The sentences that open a chapter, from each one's probability of doing so.

    Peak picking, with a threshold that adapts to chapter length. In talk the subject changes over several
    messages, none of them likely alone; so each peak, highest first, counts the probabilities around it.
    """
    remaining = np.append(0.0, probabilities[1:])
    sums, positions = np.append(0, remaining.cumsum()), np.arange(len(remaining))
    low, high = np.maximum(positions - BLOCK, 0), np.minimum(positions + BLOCK, len(remaining))
    lengths = (high - low) / (sums[high] - sums[low] + 1)
    radii = np.round(picking.reach * lengths).astype(np.int64)
    needed = picking.threshold * np.maximum(lengths / _LONG_CHAPTER, 1) ** -picking.easing
    low, high = np.maximum(positions - radii, 0), np.minimum(positions + radii + 1, len(remaining))
    candidates = np.flatnonzero(sums[high] - sums[low] >= needed)
    starts = []
    for peak in candidates[np.argsort(-remaining[candidates], kind="stable")].tolist():
        around = remaining[low[peak] : high[peak]]
        if remaining[peak] and around.sum() >= needed[peak]:
            starts.append(peak)
            around[:] = 0
    return sorted(starts)


class Segmenter:
    """The model `segment`."""

    def __init__(self, library: ModelRegistry) -> None:
        model = library.load("segment", SegmentConfig)
        self._picking = model.config.peak_picking
        self._static, self._encoder = library.static, library.encoder(model.config.encoder)
        self._builder = BlockBuilder(model.config, Lexicon(model.weights["lexicon"]))
        self._part = model.part("segmenter")

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """For each sentence or message, the probability that it opens a chapter."""
        found = np.zeros(len(texts), np.float32)
        chunk = slice(0, 0)
        for span, decided in blocks(len(texts)):
            # Encoding a stretch at a time bounds the memory, whatever the length.
            if span.stop > chunk.stop:
                chunk = slice(span.start, span.start + _CHUNK)
                static = self._static.encode(texts[chunk], MAX_TOKENS)
                encoded = (
                    static
                    if self._encoder is self._static
                    else self._encoder.encode(texts[chunk], MAX_TOKENS)
                )
            inside = slice(span.start - chunk.start, span.stop - chunk.start)
            block = self._builder.build(texts[chunk], encoded.sentences, static, inside)
            found[span][decided] = boundary_probabilities(self._part, [block])[0, decided]
        return found

    def starts(self, texts: Sequence[str]) -> list[int]:
        """The indexes of the texts that open a chapter, but for 0."""
        if len(texts) < 2:
            return []
        return choose_starts(self.probabilities(texts), self._picking)
