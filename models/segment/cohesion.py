"""How alike the text before and after each gap is, over spans of several lengths."""

import numpy as np

from unsnarl.models.arrays import Array, Floats
from unsnarl.models.features.segment import NEAR, SPAN_LENGTHS

# The two spans that each feature compares: the start and stop of each, as offsets from the gap.
_SIDES = {f"sides_{n}": (-n, 0, 0, n) for n in SPAN_LENGTHS}
_SPANS = _SIDES | {
    "next_with_before": (0, 1, -NEAR, 0),
    "next_with_after": (0, 1, 1, NEAR + 1),
    "previous_with_after": (-1, 0, 0, NEAR),
    "previous_with_before": (-1, 0, -NEAR - 1, -1),
}
_NAMES = [*_SPANS, *(f"{name}_z" for name in _SIDES)]
_OFFSETS = np.array(list(_SPANS.values())).T
_MIN_DEVIATION = 0.03
_MAX_Z = 4


def cohesion_features(spaces: dict[str, Floats]) -> dict[str, Array]:
    """The cohesion features of the gap before each sentence, from its vectors [sentences, any] in each space."""
    products = np.stack([vectors @ vectors.T for vectors in spaces.values()], axis=-1, dtype=np.float64)
    n = len(products)
    # The dot product of two spans' sums is four look-ups in a summed-area table of the sentences' products.
    sums = np.zeros((n + 1, n + 1, len(spaces)))
    np.cumsum(products, axis=1, out=sums[1:, 1:])
    for row in range(1, n):  # many times quicker than `cumsum` along the outer axis
        sums[row + 1] += sums[row]
    sums = sums.transpose(2, 0, 1)
    a, b, c, d = np.clip(np.arange(n) + _OFFSETS[..., None], 0, n)
    across, left, right = (
        sums[:, q, s] - sums[:, p, s] - sums[:, q, r] + sums[:, p, r]
        for p, q, r, s in ((a, b, c, d), (a, b, a, b), (c, d, c, d))
    )
    cosines = across / np.sqrt(np.maximum(left * right, 1e-6))
    sides = cosines[:, : len(_SIDES)]
    gaps = sides[..., 1:] if n > 1 else sides
    z_scores = (sides - gaps.mean(-1, keepdims=True)) / (gaps.std(-1, keepdims=True) + _MIN_DEVIATION)
    values = np.concatenate([cosines, z_scores.clip(-_MAX_Z, _MAX_Z)], axis=1)
    return dict(
        zip((f"{space}.{name}" for space in spaces for name in _NAMES), values.reshape(-1, n), strict=True)
    )
