"""What the models have worked out about each message in a window, computed once and shared by all groups."""

from collections.abc import Iterable, Sequence

import numpy as np

from unsnarl.models.arrays import Array, Ints
from unsnarl.window import Entry


class FeatureCache:
    """Named columns with a row for each entry. Row 0 is all zeros, and pads short windows."""

    def __init__(self) -> None:
        self._columns: dict[str, Array] = {}
        self._free: list[int] = []
        self._n_used = 1

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def assign(self, entries: Sequence[Entry]) -> Ints:
        """Give each entry a row."""
        for entry in entries:
            entry.row = self._free.pop() if self._free else self._n_used
            self._n_used = max(self._n_used, entry.row + 1)
        return np.array([entry.row for entry in entries], np.int64)

    def release(self, entries: Iterable[Entry]) -> None:
        """Take back these entries' rows."""
        for entry in entries:
            if entry.row:
                self._free.append(entry.row)
                entry.row = 0

    def put(self, rows: Ints, **values: Array) -> None:
        """Write some rows of some columns."""
        for name, value in values.items():
            column = self._columns.get(name, value[:0])
            if len(column) < self._n_used:
                # Zeros take no memory until they are written.
                grown = np.zeros((2 * self._n_used, *value.shape[1:]), value.dtype)
                grown[: len(column)] = column
                self._columns[name] = column = grown
            column[rows] = value


def row_matrix(windows: Sequence[Sequence[Entry]], length: int) -> Ints:
    """[windows, length]: the rows of each window's entries, padded with 0."""
    flat: list[int] = []
    for window in windows:
        flat += [entry.row for entry in window]
        flat += [0] * (length - len(window))
    return np.array(flat, np.int64).reshape(len(windows), length)
