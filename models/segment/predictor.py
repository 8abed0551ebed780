"""Cutting a finished text into chapters with the stored model."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.runtime import Part
from unsnarl.models.segment.config import MAX_TOKENS, Cutting, SegmentConfig
from unsnarl.models.segment.features import BLOCK, Block, batch_of, blocks, build_block

_CHUNK = 16 * BLOCK
_LONG_CHAPTER = 40


def boundary_probabilities(part: Part, some: Sequence[Block]) -> Floats:
    """[blocks, sentences] from a network, stored or in training."""
    probabilities: Floats = (1 + np.tanh(part(*batch_of(some))[0] / 2)) / 2
    return probabilities


def choose_starts(probabilities: Floats, cutting: Cutting) -> list[int]:
    """The sentences that open a chapter, from each one's probability of doing so.

    In a meeting or a chat the subject turns over several messages, and none of them is likely. So each
    peak, highest first, gathers the probability around it, from farther where chapters are longer.
    """
    left = np.append(0.0, probabilities[1:])
    sums, places = np.append(0, left.cumsum()), np.arange(len(left))
    low, high = np.maximum(places - BLOCK, 0), np.minimum(places + BLOCK, len(left))
    lengths = (high - low) / (sums[high] - sums[low] + 1)
    radii = np.round(cutting.reach * lengths).astype(np.int64)
    needed = cutting.threshold * np.maximum(lengths / _LONG_CHAPTER, 1) ** -cutting.easing
    low, high = np.maximum(places - radii, 0), np.minimum(places + radii + 1, len(left))
    hopeful = np.flatnonzero(sums[high] - sums[low] >= needed)
    starts = []
    for place in hopeful[np.argsort(-left[hopeful], kind="stable")].tolist():
        around = left[low[place] : high[place]]
        if left[place] and around.sum() >= needed[place]:
            starts.append(place)
            around[:] = 0
    return sorted(starts)


class Segmenter:
    """The model `segment`."""

    def __init__(self, library: ModelRegistry) -> None:
        model = library.load("segment", SegmentConfig)
        self._cutting, self._reads_openings = model.config.cutting, model.config.reads_openings
        self._static, self._encoder = library.static, library.encoder(model.config.encoder)
        self._lexicon = Lexicon(model.weights["lexicon"])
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
            written = texts[span] if self._reads_openings else None
            block = build_block(encoded.sentences, static, inside, self._lexicon, written)
            found[span][decided] = boundary_probabilities(self._part, [block])[0, decided]
        return found

    def starts(self, texts: Sequence[str]) -> list[int]:
        """The indexes of the texts that open a chapter, but for 0."""
        if len(texts) < 2:
            return []
        return choose_starts(self.probabilities(texts), self._cutting)
