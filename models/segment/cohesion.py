"""How alike the text before and after each gap is, at several scales."""

import numpy as np

from unsnarl.models.arrays import Floats

_SCALES = np.array([1, 2, 4, 8, 16, 32])
_NEAR = 5
N_COHESION = 2 * len(_SCALES) + 4

# Pairs of spans to compare, as offsets from the gap: the two sides at each scale, then each of the two
# sentences at the gap against its own side and against the other.
_SPANS = np.array(
    [
        *((-scale, 0, 0, scale) for scale in _SCALES),
        (0, 1, -_NEAR, 0),
        (0, 1, 1, _NEAR + 1),
        (-1, 0, 0, _NEAR),
        (-1, 0, -_NEAR - 1, -1),
    ]
).T


def cohesion(vectors: Floats) -> Floats:
    """[sentences, any] to [sentences, N_COHESION], for the gap before each sentence."""
    n = len(vectors)
    # Any span's product with any other is four look-ups in the running sums of the sentences' products.
    sums = np.zeros((n + 1, n + 1))
    sums[1:, 1:] = (vectors @ vectors.T).cumsum(0, np.float64).cumsum(1)
    a, b, c, d = np.clip(np.arange(n)[:, None] + _SPANS[:, None], 0, n)
    across, left, right = (
        sums[q, s] - sums[p, s] - sums[q, r] + sums[p, r]
        for p, q, r, s in ((a, b, c, d), (a, b, a, b), (c, d, c, d))
    )
    cosines = across / np.sqrt(np.maximum(left * right, 1e-6))
    sides = cosines[:, : len(_SCALES)]
    gaps = sides[1:] if n > 1 else sides
    relative = (sides - gaps.mean(axis=0)) / (gaps.std(axis=0) + 0.03)
    return np.concatenate([3 * cosines, relative.clip(-4, 4)], axis=1, dtype=np.float32)
