"""Matching texts by runs of characters, which finds `fold_left` in `foldl`, and 警察 in 警方, where whole words fail.

A gram is four letters, or one or two Chinese characters, hashed to 16 bits.
"""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import MIXER, Array, Floats, Ints, are_chinese
from unsnarl.models.device import DeviceArray, arange, at_least, cast, gather, sum_last, zeros
from unsnarl.text import normalise

_N_CODES = 1 << 16
_READ_CHARS = 500
_WINDOWS_AT_ONCE = 8
"""Each takes a lookup table of 64 KB, and these should stay in a CPU's cache."""
_SPACE = ord(" ")


def gram_weights(texts: Sequence[str]) -> Array:
    """For each code, how much it counts when two texts share it: a byte that grows with its rarity in these."""
    codes = _distinct(*_hash(texts)) % _N_CODES
    idf = np.log((len(texts) + 2) / (np.bincount(codes, minlength=_N_CODES) + 1))
    weights: Array = np.ceil(255 * (idf / idf.max()) ** 3).astype(np.uint8)
    weights[0] = 0
    return weights


def rarest_grams(texts: Sequence[str], weights: Array, n_grams: int) -> tuple[Array, Floats]:
    """The codes [texts, n_grams], padded with zeros, and the scale [texts] that makes each text's length 1."""
    text, codes = _hash(texts)
    packed = _distinct(text << 8 | 255 - weights.take(codes), codes)
    text = packed >> 24
    rank = np.arange(len(text)) - text.searchsorted(np.arange(len(texts)))[text]
    kept = rank < n_grams
    grams = np.zeros((len(texts), n_grams), np.uint16)
    grams[text[kept], rank[kept]] = packed[kept] % _N_CODES
    return grams, at_least(weights.take(grams).sum(axis=1, dtype=np.float32), 1) ** -0.5


def gram_cosines(grams: DeviceArray, scales: DeviceArray, weights: DeviceArray) -> DeviceArray:
    """[windows, places]: each text against the first of its window, from what `rarest_grams` gave for them."""
    step = min(len(grams), _WINDOWS_AT_ONCE) if isinstance(grams, np.ndarray) else len(grams)
    tables, starts = zeros((step * _N_CODES,), grams, "uint8"), arange(step, grams)[:, None, None] * _N_CODES
    own_weights, shared = gather(weights, grams[:, 0]), zeros(grams.shape, grams, "uint8")
    for first in range(0, len(grams), step):
        some = slice(first, first + step)
        spots = grams[some] + starts[: len(grams) - first]
        tables[spots[:, 0]] = own_weights[some]
        shared[some] = gather(tables, spots)
        tables[spots[:, 0]] = 0
    return sum_last(cast(shared)) * scales * scales[:, :1]


def _hash(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Every gram's text and code."""
    read = [normalise(text[:_READ_CHARS]) for text in texts]
    chars = np.frombuffer(f" {'  '.join(read)}    ".encode("utf-32-le", "replace"), np.uint32)
    text = np.arange(len(texts)).repeat([len(one) + 2 for one in read])
    is_word = np.strings.isalnum(chars.view("U1"))
    han = are_chinese(chars) & is_word
    letters = np.where(is_word & ~han, chars, _SPACE)
    a, b, c, d = (letters[step : step + len(text)] for step in range(4))
    this, following = chars[:-3], chars[1:-2]
    kinds = (
        ((b != _SPACE) & (c != _SPACE), ((a * MIXER + b) * MIXER + c) * MIXER + d),
        (han[:-3], this),
        (han[:-3] & han[1:-2], this * MIXER + following),
    )
    codes = np.concatenate([sums[found] for found, sums in kinds]) * MIXER >> 16
    return np.concatenate([text[found] for found, _ in kinds]), codes.astype(np.int64)


def _distinct(order: Ints, codes: Ints) -> Ints:
    """Each pair once, packed in one number, sorted. `np.unique` takes several times as long."""
    packed = np.sort(order << 16 | codes)
    return np.concatenate([packed[:1], packed[1:][packed[1:] > packed[:-1]]])
