"""How well ranked tags agree with the labelled ones."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.tags.data import Tagged


def ranking_scores(
    probabilities: Floats, tags: Sequence[str], examples: Sequence[Tagged]
) -> dict[str, float]:
    """Precision, recall and F1 at 1, 3 and 5, in percent, averaged over the texts that have tags."""
    best = np.argsort(-probabilities, axis=1)[:, :5]
    tagged = [(row.tags, ranks) for row, ranks in zip(examples, best, strict=True) if row.tags]
    sizes = np.array([len(gold) for gold, _ in tagged])
    scores = {}
    for k in (1, 3, 5):
        hits = np.array([sum(tags[index] in gold for index in ranks[:k]) for gold, ranks in tagged])
        for metric, values in (("p", hits / k), ("r", hits / sizes), ("f1", 2 * hits / (k + sizes))):
            scores[f"{metric}@{k}"] = 100 * float(values.sum()) / max(1, len(tagged))
    return scores
