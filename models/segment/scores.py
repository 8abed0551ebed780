"""How close predicted chapters are to the labelled ones."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.training.segmentation import Segmented, pk, window_counts


def window_diff(gold: Sequence[int], predicted: Sequence[int], n_turns: int) -> float:
    """The share of windows that hold the wrong number of boundaries (Pevzner and Hearst, 2002)."""
    expected, found = window_counts(gold, predicted, n_turns)
    return float((expected != found).mean()) if len(expected) else 0.0


def boundary_similarity(gold: Sequence[int], predicted: Sequence[int]) -> float:
    """The share of boundaries that agree, where a miss by one turn counts half (Fournier, 2013)."""
    expected, found = set(gold) - {0}, set(predicted) - {0}
    extra, n_exact, n_near = found - expected, len(expected & found), 0
    for missed in sorted(expected - found):
        if near := extra & {missed - 1, missed + 1}:
            extra.remove(min(near))
            n_near += 1
    total = len(expected) + len(extra)
    return (n_exact + n_near / 2) / total if total else 1.0


def segment_scores(items: Sequence[Segmented], predicted: Sequence[Sequence[int]]) -> dict[str, float]:
    """Each measure's mean over the items."""
    pairs = [(item.starts, found, len(item.turns)) for item, found in zip(items, predicted, strict=True)]
    return {
        "pk": float(np.mean([pk(*pair) for pair in pairs])),
        "windowdiff": float(np.mean([window_diff(*pair) for pair in pairs])),
        "boundary similarity": float(np.mean([boundary_similarity(*pair[:2]) for pair in pairs])),
    }
