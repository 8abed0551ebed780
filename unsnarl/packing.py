"""An ordered dict whose older values can be compressed in blocks, and unpack themselves when they are used.

A group's annotations are most of its memory, and few of the old ones are ever looked at again.
"""

import zlib
from collections.abc import Callable, Iterable
from itertools import groupby, islice
from typing import Any, TypeVar

import msgspec

BLOCK_SIZE = 128

V = TypeVar("V")


class PackedBlock(msgspec.Struct, array_like=True, eq=False, gc=False):
    """Consecutive values as compressed JSON. Keys leave a dict from its front, so `keys` names the last ones."""

    keys: list[str]
    data: bytes


class PackedDict(dict[str, V]):
    """Each key of a block holds that block. `[]`, `get`, `values` and `items` never show one; `pop` may."""

    def __init__(
        self, decode: Callable[[bytes], list[V]], blocks: Iterable[PackedBlock], loose: dict[str, V]
    ) -> None:
        super().__init__()
        self._decode = decode
        for block in blocks:
            self._hold(block)
        self.update(loose)

    def __getitem__(self, key: str) -> V:
        value = super().__getitem__(key)
        if isinstance(value, PackedBlock):
            self._unpack(value)
            return super().__getitem__(key)
        return value

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def values(self) -> Any:
        self._unpack_all()
        return super().values()

    def items(self) -> Any:
        self._unpack_all()
        return super().items()

    def pack(self, first_loose: str | None) -> tuple[list[PackedBlock], dict[str, V]]:
        """Pack what comes before a key, but for the newest values. Returns the blocks, and the rest in order."""
        keys, values = list(self), list(super().values())
        end = min(len(keys) - BLOCK_SIZE, keys.index(first_loose) if first_loose in self else len(keys))
        runs = [(block, len(list(run))) for block, run in groupby(values, _block_or_none)]
        blocks, start = [], 0
        for number, (block, length) in enumerate(runs, 1):
            stop = start + length
            if block:
                blocks.append(PackedBlock(keys[start:stop], block.data))
            else:
                if number == len(runs):
                    stop = start + max(0, end - start) // BLOCK_SIZE * BLOCK_SIZE
                for at in range(start, stop, BLOCK_SIZE):
                    part = slice(at, min(at + BLOCK_SIZE, stop))
                    blocks.append(
                        PackedBlock(keys[part], zlib.compress(msgspec.json.encode(values[part]), 1))
                    )
                    self._hold(blocks[-1])
            start = stop
        return blocks, dict(islice(super().items(), start, None))

    def _hold(self, block: PackedBlock) -> None:
        held: dict[str, Any] = dict.fromkeys(block.keys, block)
        self.update(held)

    def _unpack(self, block: PackedBlock) -> None:
        values = self._decode(zlib.decompress(block.data))
        for key, value in zip(reversed(block.keys), reversed(values), strict=False):
            if super().get(key) is block:
                self[key] = value

    def _unpack_all(self) -> None:
        for block in set(filter(None, map(_block_or_none, super().values()))):
            self._unpack(block)


def _block_or_none(value: object) -> PackedBlock | None:
    return value if isinstance(value, PackedBlock) else None
