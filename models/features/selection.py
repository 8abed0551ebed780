"""Picking some places of each window."""

from functools import cached_property

import numpy as np

from unsnarl.models.device import DeviceArray, arange, cast, constant, gather, zeros

_newer = constant(lambda n: (np.tri(n, k=-1) * (np.arange(n) > 0)).astype(np.float32))


class Selection:
    """Some places of each window: [windows, candidates]."""

    def __init__(self, places: DeviceArray, n_places: int) -> None:
        self.places = places
        self._n_places = n_places
        self._flat = places + arange(len(places), places)[:, None] * n_places

    def __call__(self, values: DeviceArray) -> DeviceArray:
        """The candidates' share of an array [windows, places, ...]."""
        return gather(values.reshape(-1, *values.shape[2:]), self._flat)

    def of_columns(self, values: DeviceArray) -> DeviceArray:
        """[windows, candidates, any]: the candidates' share of an array [windows, any, places]."""
        return values.mT[arange(len(values), values)[:, None], self.places]

    def of_planes(self, planes: DeviceArray) -> DeviceArray:
        """The candidates' share of an array [any, windows, places]."""
        return gather(planes.reshape(len(planes), -1), self._flat, axis=1)

    def spread(self, values: DeviceArray) -> DeviceArray:
        """[windows, places] with these values at the candidates, and zeros elsewhere."""
        spread = zeros((len(values) * self._n_places,), values)
        spread[self._flat] = values
        return spread.reshape(len(values), -1)

    @cached_property
    def newer(self) -> DeviceArray:
        """[windows, candidates, places]: 1 at the earlier messages that came after each candidate."""
        return gather(_newer(self._n_places, self.places), self.places)

    def matches(self, own: DeviceArray, theirs: DeviceArray) -> DeviceArray:
        """[windows, candidates, places]: 1 where a candidate's `own` value equals `theirs` of a place."""
        return cast(self(own)[:, :, None] == theirs[:, None])


class AllPlaces(Selection):
    """Every place, in order, for which nothing need be copied."""

    def __init__(self, rows: DeviceArray) -> None:
        super().__init__(zeros(rows.shape, rows, "int64") + arange(rows.shape[1], rows), rows.shape[1])

    def __call__(self, values: DeviceArray) -> DeviceArray:
        return values

    def of_planes(self, planes: DeviceArray) -> DeviceArray:
        return planes
