"""A linear model over a text's n-grams, whose scores are blended with the network's.

The two err differently. This one also sees the characters inside Chinese words, and where the text begins and ends.
"""

import numpy as np

from unsnarl.models.arrays import MIXER, Array, Floats, Ints, are_chinese
from unsnarl.models.encoders.base import Encoded, Encoder
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.text import HAN

ORDER = 3

_WORD_CHARS = 4
_EDGE = 2**32 - 1


class Grams:
    """Hashes the runs of one to three units. A unit is a Chinese character, or else a token."""

    def __init__(self, encoder: Encoder) -> None:
        self._spellings = _spellings(encoder) if isinstance(encoder, StaticEncoder) else None

    def buckets(self, encoded: Encoded, n_buckets: int) -> tuple[Ints, Ints]:
        """The buckets [ORDER, units] of the n-grams that start at each unit, and the texts' offsets there.

        Bucket 0 stands for an n-gram that would run into the next text.
        """
        # A row holds a token's units. Its last column marks the edge of a text, as does the first row's.
        spelled = np.zeros((len(encoded.ids) + 1, _WORD_CHARS + 1), np.uint32)
        if self._spellings is None:
            spelled[1:, 0] = encoded.ids + 1
        else:
            spelled[1:, :-1] = self._spellings.take(encoded.ids, axis=0)
        spelled[encoded.offsets, -1] = _EDGE
        units = spelled[spelled > 0]
        [offsets] = (units == _EDGE).nonzero()
        units[offsets] = 0
        hashes = np.zeros((ORDER, len(units)), np.uint32)
        hashes[0] = (units + 1) * MIXER
        for n in range(1, ORDER):
            shorter = hashes[n - 1, :-n]
            hashes[n, :-n] = ((shorter ^ shorter >> 15) + units[n:]) * MIXER
        hashes[2, offsets[1:] - 1] = 0
        buckets: Ints = (hashes[:, :-1] * np.uint64(n_buckets) >> 32).astype(np.int64)
        return buckets, offsets

    def logits(self, encoded: Encoded, weights: Floats) -> Floats:
        """[texts, labels] from the stored weights [buckets, labels]."""
        buckets, offsets = self.buckets(encoded, len(weights))
        sums = np.add.reduceat(weights.take(buckets, axis=0).sum(axis=0), offsets[:-1])
        logits: Floats = sums * scales(offsets)[:, None]
        return logits


def scales(offsets: Ints) -> Floats:
    """What each text's sum is multiplied by, which normalises it by length."""
    return (offsets[1:] - offsets[:-1]).astype(np.float32) ** -0.5


def _spellings(static: StaticEncoder) -> Array:
    """[words, _WORD_CHARS]: the units of each word, padded with zeros."""
    codes = np.array(static.words, f"U{_WORD_CHARS}").view(np.uint32).reshape(-1, _WORD_CHARS)
    others = np.flatnonzero(~are_chinese(codes[:, 0]))
    codes[others] = 0
    codes[others, 0] = others + ord(HAN[-1]) + 1
    return codes
