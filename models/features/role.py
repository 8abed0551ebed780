"""What the cross-encoder is told of each message that it reads, besides its words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array
from unsnarl.models.features.columns import Feature, FeatureSet
from unsnarl.models.features.windows import MAX_AGE
from unsnarl.window import Entry


class Role(NamedTuple):
    """The source of the role features: some places of a window."""

    window: Sequence[Entry]
    places: Sequence[int]


def _each(value: Callable[[Entry, Entry], float]) -> Callable[[Role], Array]:
    """From the new message and the one at each place."""
    return lambda r: np.array([value(r.window[0], r.window[place]) for place in r.places], np.float32)


# fmt: off
ROLE = FeatureSet(
    "role",
    Feature("is_new", "it is the new message", 0.5, value=_each(lambda new, it: it is new)),
    Feature("mine", "it is an earlier one of the same sender", 0.5,
            value=_each(lambda new, it: it is not new and it.author.key == new.author.key)),
    Feature("others", "it is someone else's", 0.5, value=_each(lambda new, it: it.author.key != new.author.key)),
    Feature("is_previous", "it came just before", value=_each(lambda new, it: it.number == new.number - 1)),
    Feature("named", "the new message names its sender", value=_each(lambda new, it: it.author.key in new.named)),
    Feature("age", "log of its age in seconds", 5,
            value=lambda r: np.log1p(_each(lambda new, it: new.seconds - it.seconds)(r).clip(0, MAX_AGE))),
)
# fmt: on
