"""Labelled topic boundaries, and the scores of predicted ones."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from unsnarl.errors import InputError
from unsnarl.models.arrays import Ints
from unsnarl.tables import read_rows


class Turn(msgspec.Struct, frozen=True):
    """One message or sentence."""

    text: str
    sender: str | None = None


class Segmented(msgspec.Struct, frozen=True):
    """A dialogue or document, with the index of each turn that opens a new topic."""

    turns: list[Turn]
    starts: list[int]


def read_segmented(path: Path) -> list[Segmented]:
    """The items of a JSON Lines file."""
    items = []
    for line, row in read_rows(path, {"turns": (), "starts": ()}):
        try:
            item = msgspec.convert(row, Segmented)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if not item.turns or not all(0 <= start < len(item.turns) for start in item.starts):
            raise InputError(
                f"{path}, line {line}: `starts` must be indexes into `turns`, which must not be empty"
            )
        items.append(item)
    return items


def window_counts(gold: Sequence[int], predicted: Sequence[int], n_turns: int) -> tuple[Ints, Ints]:
    """How many gold and predicted boundaries each window holds. A window is half a mean gold segment long."""
    marks = np.zeros((2, n_turns), np.int64)
    marks[0, list(gold)] = marks[1, list(predicted)] = 1
    k = max(2, round(n_turns / (marks[0, 1:].sum() + 1) / 2))
    segments = marks.cumsum(axis=1)
    counts = segments[:, k:] - segments[:, :-k]
    return counts[0], counts[1]


def pk(gold: Sequence[int], predicted: Sequence[int], n_turns: int) -> float:
    """The share of windows whose two ends are wrongly in one segment or wrongly apart (Beeferman et al.)."""
    expected, found = window_counts(gold, predicted, n_turns)
    return float(((expected > 0) != (found > 0)).mean()) if len(expected) else 0.0
