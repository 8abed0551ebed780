"""Sums of quantities over the messages that stand in some relation to each candidate."""

from collections.abc import Callable, Iterator, Mapping
from typing import Generic, Protocol, TypeVar

import numpy as np

from unsnarl.models.device import DeviceArray, at_least, constant, gather, namespace, planes
from unsnarl.models.features.columns import Feature


class Summed(Protocol):
    """A source of features that keeps what `Totals.compute` gave for it."""

    @property
    def sums(self) -> DeviceArray: ...


S = TypeVar("S", bound=Summed)

Described = Mapping[str, tuple[str, Callable[[S], DeviceArray]]]
Total = tuple[str, str]
"""A quantity and a relation."""


class Totals(Generic[S]):
    """Every quantity over every relation, in one product."""

    def __init__(self, quantities: Described[S], relations: Described[S]) -> None:
        """From a source, a quantity gives amounts [windows, places]; a relation, [windows, candidates, places]."""
        self._quantities, self._relations = quantities, relations
        pairs = [(quantity, relation) for quantity in quantities for relation in relations]
        self._index = {pair: index for index, pair in enumerate(pairs)}
        self._indexes = constant(lambda totals: np.array([self._index[total] for total in totals]))

    def logs(self, relation: str, *quantities: str) -> Iterator[Feature]:
        """The log of each quantity's sum over a relation, named as `mine.since` is."""
        for quantity in quantities:
            meaning = f"log of the {self._quantities[quantity][0]} {self._relations[relation][0]}"
            yield Feature(f"{quantity}.{relation}", meaning, value=(quantity, relation), family=self._logs)

    def compute(self, source: S) -> DeviceArray:
        """[windows, totals, candidates]"""
        amounts = planes(*[amount(source) for _, amount in self._quantities.values()])
        weights = [relation(source) for _, relation in self._relations.values()]
        sums = amounts.swapaxes(0, 1) @ namespace(amounts).concatenate(weights, axis=1).mT
        return sums.reshape(len(sums), len(self._index), -1)

    def one(self, sums: DeviceArray, quantity: str, relation: str) -> DeviceArray:
        """[windows, candidates], from what `compute` gave."""
        return sums[:, self._index[quantity, relation]]

    def some(self, sums: DeviceArray, totals: tuple[Total, ...]) -> DeviceArray:
        """[totals, windows, candidates], from what `compute` gave."""
        return gather(sums, self._indexes(totals, sums), axis=1).swapaxes(0, 1)

    def _logs(self, source: S, totals: tuple[Total, ...]) -> DeviceArray:
        return namespace(source.sums).log1p(at_least(self.some(source.sums, totals), 0))
