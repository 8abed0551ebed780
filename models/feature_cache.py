"""Per-message features and vectors, computed once on arrival and kept while the message is in a window."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from unsnarl.models.arrays import Ints
from unsnarl.models.device import CPU, DeviceArray, gather, namespace, to_device
from unsnarl.window import Entry


class FeatureCache:
    """Named columns with a row for each entry of any group. Row 0 is all zeros, and pads short windows."""

    def __init__(self, device: str = CPU) -> None:
        self.device = device
        self._columns: dict[str, DeviceArray] = {}
        self._free: list[int] = []
        self._n_used = 1

    def __getitem__(self, name: str) -> DeviceArray:
        return self._columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def get(self, name: str, rows: DeviceArray) -> DeviceArray:
        """A column's values at these rows, which may have any shape."""
        return gather(self._columns[name], rows)

    def assign(self, entries: Sequence[Entry]) -> Ints:
        """Give each entry a row."""
        for entry in entries:
            if self._free:
                entry.row = self._free.pop()
            else:
                entry.row = self._n_used
                self._n_used += 1
        return rows_of(entries)

    def release(self, entries: Iterable[Entry]) -> None:
        """Take back these entries' rows."""
        for entry in entries:
            if entry.row:
                self._free.append(entry.row)
                entry.row = 0

    def put(self, rows: DeviceArray, **values: DeviceArray) -> None:
        """Write some rows of some columns, moving the values to the cache's device."""
        rows = to_device(rows, self.device)
        for name, given in values.items():
            value = to_device(given, self.device)
            column = self._columns[name] if name in self._columns else value[:0]
            if len(column) < self._n_used:
                # Zeros take no memory until they are written.
                shape = (2 * self._n_used, *value.shape[1:])
                grown = namespace(value).zeros(shape, dtype=value.dtype, device=value.device)
                grown[: len(column)] = column
                self._columns[name] = column = grown
            column[rows] = value


def rows_of(entries: Sequence[Entry]) -> Ints:
    """Each entry's row."""
    return np.array([entry.row for entry in entries], np.int64)


def row_matrix(windows: Sequence[Sequence[Entry]], length: int) -> Ints:
    """[windows, length]: the rows of each window's entries, padded with 0."""
    flat: list[int] = []
    for window in windows:
        flat += [entry.row for entry in window]
        flat += [0] * (length - len(window))
    return np.frombuffer(array("q", flat), np.int64).reshape(len(windows), length)
