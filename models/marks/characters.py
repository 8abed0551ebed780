"""A linear model over hashed character n-grams. It needs no tokenizer, so it can sift a whole archive."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import MIXER, Array, Floats, Ints

ORDERS = (1, 2, 3, 5)
MAX_CHARS = 240
"""Of a longer text, the first two thirds and the last third of so many characters are read."""

_HEAD = 2 * MAX_CHARS // 3
_BATCH = 512


def hashed_grams(texts: Sequence[str], n_bits: int) -> tuple[list[Array], Ints]:
    """For each order, the bucket of the n-gram at each character; and the texts' offsets among the characters.

    A text is padded with zeros, so that n-grams show where it begins and ends, and none depends on the next text.
    """
    reach = ORDERS[-1] - 1
    clipped = [
        t.lower() if len(t) <= MAX_CHARS else (t[:_HEAD] + t[_HEAD - MAX_CHARS :]).lower() for t in texts
    ]
    joined = "\0" + ("\0" * (reach + 1)).join(clipped) + "\0" * 2 * reach
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32).copy()
    codes[(codes > ord("0")) & (codes <= ord("9"))] = ord("0")
    offsets = np.cumsum([0, *map(len, clipped)]) + np.arange(len(texts) + 1) * (reach + 1)
    size = int(offsets[-1])
    # N-grams that start after a text's end would reach into the next text. They all fall in bucket 0.
    beyond = (offsets[1:, None] - np.arange(1, reach + 1)).ravel()
    hashes, buckets = np.zeros(size, np.uint32), []
    for order in range(1, ORDERS[-1] + 1):
        hashes = ((hashes ^ hashes >> 15) + codes[order - 1 : order - 1 + size] + np.uint32(order)) * MIXER
        if order in ORDERS:
            buckets.append(hashes >> (32 - n_bits))
            buckets[-1][beyond] = 0
    return buckets, offsets


def gram_logits(texts: Sequence[str], weights: Floats) -> Floats:
    """[texts, outputs] from the weights [buckets, outputs], normalised by length."""
    logits = np.empty((len(texts), weights.shape[1]), np.float32)
    for start in range(0, len(texts), _BATCH):
        buckets, offsets = hashed_grams(texts[start : start + _BATCH], len(weights).bit_length() - 1)
        at_characters = weights.take(buckets[0], axis=0)
        for more in buckets[1:]:
            at_characters += weights.take(more, axis=0)
        sums = np.add.reduceat(at_characters, offsets[:-1])
        logits[start : start + _BATCH] = sums * np.diff(offsets)[:, None] ** -0.5
    return logits
