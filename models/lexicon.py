"""The tokens that a model has learned vectors of its own for, beside its encoder's."""

import numpy as np

from unsnarl.models.arrays import Array, Ints


class Lexicon:
    """Maps an encoder's token ids to the rows of a model's table. Row 0 stands for every other token."""

    def __init__(self, ids: Array) -> None:
        self.ids = ids.astype(np.int32)
        """The token of each row from 1 on, commonest first."""
        self._rows = np.zeros(int(ids.max(initial=0)) + 2, np.int64)
        self._rows[ids] = np.arange(1, len(ids) + 1)

    @classmethod
    def of(cls, ids: Ints, max_size: int, min_count: int = 2) -> "Lexicon":
        """The commonest tokens of a corpus."""
        counts = np.bincount(ids)
        ranked = np.argsort(-counts, kind="stable")[:max_size]
        return cls(ranked[counts[ranked] >= min_count])

    def __len__(self) -> int:
        return len(self.ids) + 1

    def rows(self, ids: Ints) -> Ints:
        """The row of each token."""
        return self._rows.take(ids, mode="clip")
