"""A model on disk: `config.json`, `model.safetensors`, a card, and a graph for each part of its network.

The safetensors file is the only copy of the weights. The ONNX graphs are exported from the torch network and
name the weights that they need.
"""

from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from unsnarl.errors import ModelError
from unsnarl.models.arrays import Array

FORMAT_VERSION = 3
OLDEST_FORMAT = 2
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


class ModelConfig(msgspec.Struct, frozen=True, kw_only=True):
    """What all models' configs share. Each model extends it with its own sizes and thresholds."""

    format: int = FORMAT_VERSION
    model: str
    """The package in `unsnarl.models` whose `network.build(config)` these weights fit."""
    encoder: str = "static"
    encoder_width: int = 128
    graphs: dict[str, list[str]] = {}
    """For each exported part, the weights that its graph reads."""
    features: dict[str, list[str]] = {}
    """For each feature set, the columns that the network reads, in order. Format 2 lists none."""


C = TypeVar("C", bound=ModelConfig)


class _Version(msgspec.Struct):
    format: int


def read_config(folder: Path, kind: type[C]) -> C:
    """A folder's config, as the given kind."""
    try:
        text = (folder / CONFIG).read_bytes()
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT_VERSION:
            raise ModelError(f"{folder}: model format {version} is newer than this release; upgrade unsnarl")
        if version < OLDEST_FORMAT:
            raise ModelError(f"{folder}: model format {version} is not read; train it again")
        return msgspec.json.decode(text, type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise ModelError(f"{folder / CONFIG}: {error}") from error


def read_weights(folder: Path) -> dict[str, Array]:
    """A folder's arrays by name, with the floats widened to float32."""
    try:
        stored = load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{folder / WEIGHTS}: {error}") from error
    return {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in stored.items()}
