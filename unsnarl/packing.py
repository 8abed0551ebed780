"""A bounded, ordered dict whose older items are compressed in blocks, which open when they are used.

A group's annotations are most of its memory, and few of the old ones are ever looked at again.
"""

import zlib
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

BLOCK_SIZE = 128
_STORED_HASH = ">u4"

V = TypeVar("V")


class PackedBlock(msgspec.Struct, array_like=True, gc=False):
    """`BLOCK_SIZE` consecutive items: a hash of each key, and the items as compressed JSON."""

    hashes: bytes
    data: bytes


class PackedDict(dict[str, V]):
    """The newest items are the dict's own. `in`, `[]`, `get`, `values` and `items` see the packed ones too.

    A packed item is gone once `limit` newer ones follow it. To add a key that is present is not allowed.
    """

    def __init__(
        self,
        decode: Callable[[bytes], dict[str, V]],
        limit: int,
        blocks: Iterable[PackedBlock],
        newest: dict[str, V],
    ) -> None:
        super().__init__(newest)
        self._decode = decode
        self._limit = limit
        self._blocks = list(blocks)
        self._hashes = _hashes_of(self._blocks)
        self._opened: dict[int, list[tuple[str, V]]] = {}

    def __contains__(self, key: object) -> bool:
        return self.get(str(key)) is not None

    def __missing__(self, key: str) -> V:
        if (value := self._find(key)) is None:
            raise KeyError(key)
        return value

    def get(self, key: str, default: Any = None) -> Any:
        value = super().get(key)
        value = self._find(key) if value is None else value
        return default if value is None else value

    def items(self) -> Any:
        packed = [item for number in range(len(self._blocks)) for item in self._open(number)]
        return [*packed[self._n_gone() :], *super().items()]

    def values(self) -> Any:
        return [value for _, value in self.items()]

    def pack(self, first_kept: str | None) -> list[PackedBlock]:
        """Pack what comes before a key, but for the newest items, and close the open blocks. Returns all blocks."""
        for number, items in self._opened.items():
            self._blocks[number] = _block_of(dict(items))
        blocks = self._blocks[self._n_gone() // BLOCK_SIZE :]
        kept = list(self).index(first_kept) if first_kept and super().__contains__(first_kept) else len(self)
        for _ in range(min(kept, len(self) - BLOCK_SIZE) // BLOCK_SIZE):
            blocks.append(_block_of({key: self.pop(key) for key in list(islice(self, BLOCK_SIZE))}))
        self._blocks, self._hashes, self._opened = blocks, _hashes_of(blocks), {}
        return blocks

    def newest(self) -> dict[str, V]:
        """The items that are not packed."""
        return dict(super().items())

    def _n_gone(self) -> int:
        return max(0, len(self._blocks) * BLOCK_SIZE + len(self) - self._limit)

    def _find(self, key: str) -> V | None:
        matches: list[int] = (self._hashes == _hash(key)).nonzero()[0].tolist()
        for at in matches:
            number, place = divmod(at, BLOCK_SIZE)
            if at >= self._n_gone():
                found, value = self._open(number)[place]
                if found == key:
                    return value
        return None

    def _open(self, number: int) -> list[tuple[str, V]]:
        if number not in self._opened:
            self._opened[number] = list(self._decode(zlib.decompress(self._blocks[number].data)).items())
        return self._opened[number]


def _hash(key: str) -> int:
    return zlib.crc32(key.encode(errors="surrogatepass"))


def _hashes_of(blocks: Iterable[PackedBlock]) -> NDArray[np.uint32]:
    return np.frombuffer(b"".join(block.hashes for block in blocks), _STORED_HASH).astype(np.uint32)


def _block_of(items: dict[str, Any]) -> PackedBlock:
    hashes = np.array(list(map(_hash, items)), _STORED_HASH).tobytes()
    return PackedBlock(hashes, zlib.compress(msgspec.json.encode(items), 1))
