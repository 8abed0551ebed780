"""Declaring features, and turning their values into the columns that one model reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from unsnarl.errors import ModelError
from unsnarl.models.arrays import Array, Floats
from unsnarl.models.device import DeviceArray, contiguous, planes, to_device, zeros
from unsnarl.models.folder import FORMAT_VERSION, OLDEST_FORMAT, ModelConfig

V = TypeVar("V")

Family = Callable[[Any, tuple[Any, ...]], DeviceArray]
"""Computes like features in one step: from the source and their `value`s to the raw values [features, ...]."""


def one_by_one(source: object, values: tuple[Any, ...]) -> DeviceArray:
    """The family of the features whose `value` is a function of the source."""
    return planes(*[value(source) for value in values])


@dataclass(frozen=True)
class Feature:
    """One input column. Its name, meaning and scale are fixed once released: to change one, add a new feature."""

    name: str
    meaning: str
    scale: float = 1.0
    """The raw value is divided by this, to bring it near the range -1 to 1."""
    since: int = FORMAT_VERSION
    """A folder of format 2 lists no names, and reads the features with `since=2` in the order declared."""
    value: Any = field(default=None, compare=False)
    """For `Columns.compute`: what its family needs to know to compute it from its set's source."""
    family: Family = field(default=one_by_one, compare=False)


class Declarer(Generic[V]):
    """Declares the features of one family, whose `value` is a `V`."""

    def __init__(self, family: Callable[[Any, tuple[V, ...]], DeviceArray] = one_by_one) -> None:
        self._family = family

    def __call__(self, name: str, meaning: str, value: V, scale: float = 1) -> Feature:
        return Feature(name, meaning, scale, value=value, family=self._family)


def of_format_2(*features: Feature) -> list[Feature]:
    """Mark the features that a folder of format 2 reads."""
    return [replace(feature, since=OLDEST_FORMAT) for feature in features]


class Columns:
    """The features that one model reads from a set, in its order."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.names = [feature.name for feature in features]
        self._families = []
        for family in dict.fromkeys(feature.family for feature in features):
            indexes = [index for index, feature in enumerate(features) if feature.family == family]
            self._families.append((family, np.array(indexes), tuple(features[i].value for i in indexes)))
        self.scales = np.array([feature.scale for feature in features], np.float32)

    def __len__(self) -> int:
        return len(self.names)

    def stack(self, values: Mapping[str, Array]) -> Floats:
        """[..., columns]: the raw values by name, scaled. Values that this model does not read are passed over."""
        chosen = [values[name] for name in self.names]
        stacked = np.empty((*np.broadcast_shapes(*map(np.shape, chosen)), len(chosen)), np.float32)
        for index, value in enumerate(chosen):
            stacked[..., index] = value
        stacked /= self.scales
        return stacked

    def planes(self, source: object, mask: DeviceArray) -> DeviceArray:
        """[columns, *mask.shape]: each feature of the source, scaled; zeros where `mask` is false."""
        stacked = zeros((len(self), *mask.shape), mask)
        for family, indexes, values in self._families:
            stacked[indexes] = family(source, values)
        flat = stacked.reshape(len(self), -1)
        flat /= to_device(self.scales, mask.device)[:, None]
        if not mask.all():
            stacked *= mask
        return stacked

    def compute(self, source: object, mask: DeviceArray) -> DeviceArray:
        """[*mask.shape, columns]. Writing planes and transposing once is much quicker than writing columns."""
        return contiguous(self.planes(source, mask).reshape(len(self), -1).T).reshape(*mask.shape, len(self))

    def check_width(self, width: int, model: str) -> None:
        """Refuse weights that were trained on another number of columns."""
        if width != len(self):
            raise ModelError(
                f"the {model} model's config lists {len(self)} features where its weights read {width}; "
                "restore the config that was saved with them, or train the model again"
            )


class FeatureSet:
    """The features that one part of the code computes, such as those of a pair of messages."""

    def __init__(self, name: str, *features: Feature) -> None:
        self.name = name
        self._features = {feature.name: feature for feature in features}
        if len(self._features) < len(features):
            raise ValueError(f"the feature set {name} declares a name twice")

    @property
    def names(self) -> list[str]:
        """Every feature's name. A new model puts those that it reads in its config's `features`."""
        return list(self._features)

    def select(self, names: Sequence[str]) -> Columns:
        """These features, in this order. An unknown name is refused."""
        if unknown := [name for name in names if name not in self._features]:
            raise ModelError(
                f"the model reads {self.name} features that this release does not compute "
                f"({', '.join(unknown[:5])}); upgrade unsnarl, or train the model again"
            )
        return Columns([self._features[name] for name in names])

    def read_by(self, config: ModelConfig) -> Columns:
        """The columns that a model reads from this set."""
        if config.format == OLDEST_FORMAT:
            return Columns([feature for feature in self._features.values() if feature.since == OLDEST_FORMAT])
        if self.name not in config.features:
            raise ModelError(
                f"the {config.model} model's config lists no {self.name} features; train it again"
            )
        return self.select(config.features[self.name])
