"""Declaring features, and turning their values into the columns that one model reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unsnarl.errors import ModelError
from unsnarl.models.arrays import Array, Floats
from unsnarl.models.device import DeviceArray, namespace, to_device, zeros
from unsnarl.models.folder import FORMAT_VERSION, OLDEST_FORMAT, ModelConfig


@dataclass(frozen=True)
class Feature:
    """One input column. Its name, meaning and scale are fixed once released: to change one, add a new feature."""

    name: str
    meaning: str
    scale: float = 1.0
    """The raw value is divided by this, to bring it near the range -1 to 1."""
    since: int = FORMAT_VERSION
    """A folder of format 2 lists no names, and reads the features with `since=2` in the order declared."""
    value: Callable[[Any], DeviceArray] | None = field(default=None, compare=False)
    """Computes the raw value from its set's source, for `Columns.compute`."""


class Columns:
    """The features that one model reads from a set, in its order."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.names = [feature.name for feature in features]
        self._values = [feature.value for feature in features]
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

    def compute(self, source: object, mask: DeviceArray) -> DeviceArray:
        """[*mask.shape, columns]: each feature's `value` of the source, scaled; zeros where `mask` is false."""
        # Writing whole planes and transposing once is much quicker than writing strided columns.
        stacked = zeros((len(self), *mask.shape), mask)
        for plane, value in zip(stacked, self._values, strict=True):
            assert value is not None
            plane[...] = value(source)
        flat = stacked.reshape(len(self), -1)
        flat /= to_device(self.scales, mask.device)[:, None]
        if not mask.all():
            stacked *= mask
        return namespace(mask).moveaxis(stacked, 0, -1)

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
