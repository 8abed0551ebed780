"""Arrays on the CPU or on a GPU.

The per-message features are written once, with the operations that NumPy and torch share. On a CPU they run on
NumPy arrays, without torch; on a GPU they run on tensors that stay there.
"""

import sys
from typing import Any, TypeVar

import numpy as np

from unsnarl.models.arrays import Array

DeviceArray = Any
"""A NumPy array or a torch tensor."""

A = TypeVar("A")

CPU = "cpu"


def namespace(array: DeviceArray) -> Any:
    """The module whose functions take this array: `numpy` or `torch`."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def to_device(array: DeviceArray, device: Any) -> DeviceArray:
    """The array on a device, named or as another array's `device`. One that is there already is not copied."""
    if isinstance(device, str) and device == CPU:
        return to_host(array)
    import torch

    if isinstance(array, np.ndarray):
        # torch has almost no operations on unsigned numbers wider than a byte.
        array = array.astype(np.int64) if array.dtype in (np.uint16, np.uint32) else array
    return torch.as_tensor(array, device=device)


def to_host(array: DeviceArray) -> Array:
    """The array as NumPy's."""
    host: Array = array if isinstance(array, np.ndarray) else array.detach().cpu().numpy()
    return host


def cast(array: DeviceArray, dtype: str = "float32") -> DeviceArray:
    """The array with this type of element."""
    xp = namespace(array)
    return xp.asarray(array, dtype=getattr(xp, dtype))


def gather(table: DeviceArray, rows: DeviceArray) -> DeviceArray:
    """`table[rows]`. NumPy's `take` is several times quicker than its indexing."""
    return table.take(rows, axis=0) if isinstance(table, np.ndarray) else table[rows]


def arange(count: int, like: DeviceArray) -> DeviceArray:
    """0 to `count` - 1, on another array's device."""
    return namespace(like).arange(count, device=like.device)


def zeros(shape: tuple[int, ...], like: DeviceArray, dtype: str = "float32") -> DeviceArray:
    """Zeros on another array's device."""
    xp = namespace(like)
    return xp.zeros(shape, dtype=getattr(xp, dtype), device=like.device)


def planes(*arrays: DeviceArray) -> DeviceArray:
    """[windows, n, places] as float32, from n arrays [windows, places]."""
    stacked = zeros((len(arrays[0]), len(arrays), arrays[0].shape[1]), arrays[0])
    for index, array in enumerate(arrays):
        stacked[:, index] = array
    return stacked


def softmax(logits: A) -> A:
    """Probabilities over the last axis."""
    xp = namespace(logits)
    exps = xp.exp(logits - xp.amax(logits, axis=-1, keepdims=True))
    probabilities: A = exps / exps.sum(axis=-1, keepdims=True)
    return probabilities


def running_max(values: DeviceArray) -> DeviceArray:
    """The highest so far along the second axis."""
    return (
        np.maximum.accumulate(values, axis=1) if isinstance(values, np.ndarray) else values.cummax(1).values
    )
