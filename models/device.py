"""Arrays on the CPU or on a GPU.

The per-message features are written once, with the operations that NumPy and torch share. On a CPU they run on
NumPy arrays, without torch; on a GPU they run on tensors that stay there.
"""

import sys
from collections.abc import Callable, Hashable
from functools import cache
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
    if isinstance(array, np.ndarray):
        return array.astype(dtype, copy=False)
    return array.to(getattr(namespace(array), dtype))


def contiguous(array: DeviceArray) -> DeviceArray:
    """The array laid out in the order of its axes."""
    return np.ascontiguousarray(array) if isinstance(array, np.ndarray) else array.contiguous()


def at_least(array: DeviceArray, floor: float) -> DeviceArray:
    """`array.clip(floor, None)`, which in NumPy takes several times as long on a small array."""
    return np.maximum(array, floor) if isinstance(array, np.ndarray) else array.clip(floor, None)


def highest(array: DeviceArray, axis: int, *, keepdims: bool = False) -> DeviceArray:
    """The maximum along an axis."""
    if isinstance(array, np.ndarray):
        return array.max(axis, keepdims=keepdims)
    return array.amax(axis, keepdims)


def highest_last(array: DeviceArray) -> DeviceArray:
    """The maximum along a short last axis, which NumPy finds several times quicker along the first."""
    return highest(contiguous(array.reshape(-1, array.shape[-1]).T), 0).reshape(array.shape[:-1])


def sum_last(array: DeviceArray) -> DeviceArray:
    """The sum of floats along the last axis, as a product, which on a short axis is several times quicker."""
    return array @ _ones(array.shape[-1], array)


def gather(table: DeviceArray, indexes: DeviceArray, axis: int = 0) -> DeviceArray:
    """`table[indexes]`, along any axis. NumPy's `take` is several times quicker than its indexing."""
    if isinstance(table, np.ndarray):
        return table.take(indexes, axis)
    return table[(*[slice(None)] * axis, indexes)]


def constant(make: Callable[[Any], Array]) -> Callable[[Hashable, DeviceArray], DeviceArray]:
    """For an array that depends on a key alone, such as a size: it is made once, on another array's device."""
    on_device = cache(lambda key, device: to_device(make(key), device))
    return lambda key, like: on_device(key, like.device)


_ones = constant(lambda size: np.ones(size, np.float32))


def arange(count: int, like: DeviceArray) -> DeviceArray:
    """0 to `count` - 1, on another array's device."""
    return namespace(like).arange(count, device=like.device)


def zeros(shape: tuple[int, ...], like: DeviceArray, dtype: str = "float32") -> DeviceArray:
    """Zeros on another array's device."""
    xp = namespace(like)
    return xp.zeros(shape, dtype=getattr(xp, dtype), device=like.device)


def planes(*arrays: DeviceArray) -> DeviceArray:
    """[n, ...] as float32, from n arrays of one shape."""
    if isinstance(arrays[0], np.ndarray):
        return np.array(arrays, np.float32)
    return namespace(arrays[0]).stack([cast(array) for array in arrays])


def softmax(logits: A) -> A:
    """Probabilities over the last axis."""
    exps = namespace(logits).exp(logits - highest(logits, -1, keepdims=True))
    probabilities: A = exps / exps.sum(axis=-1, keepdims=True)
    return probabilities


def in_order(values: DeviceArray) -> DeviceArray:
    """Sorted along the last axis."""
    return np.sort(values) if isinstance(values, np.ndarray) else values.sort().values


def running_max(values: DeviceArray) -> DeviceArray:
    """The highest so far along the second axis."""
    return (
        np.maximum.accumulate(values, axis=1) if isinstance(values, np.ndarray) else values.cummax(1).values
    )
