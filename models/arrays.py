"""Names for the NumPy arrays that the models pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsnarl.text import HAN

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

MIXER = np.uint32(0x9E3779B1)
"""Multiplying by it, modulo 2**32, spreads numbers evenly over the high bits: a quick hash."""


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1; a zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-6))[..., None]
    return scaled


def are_chinese(code_points: Array) -> Array:
    """Which of these code points are Chinese characters."""
    found: Array = (code_points >= ord(HAN[0])) & (code_points <= ord(HAN[-1]))
    return found
