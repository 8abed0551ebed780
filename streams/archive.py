"""A row for every message that a group has ever had, of which memory holds 24 bytes each.

Rows are stored in pages of the journal, which are read when needed and written again only if they change. Memory
has a hash of each row's id, sender and thread, which says what pages to read.
"""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from typing import Any, Generic, Protocol, TypeVar
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from unsnarl.schema import to_json
from unsnarl.streams.entries import compress, decompress, encode

ROWS_PER_PAGE = 512
KEYS_PER_PAGE = 4096
_KEY_PAGE = "keys-"
_ROW_PAGE = "rows-"
_MAX_OPEN_PAGES = 8

ID, SENDER, THREAD, FLAGS = range(4)
"""The columns of `Archive.keys`."""
_WIDTH = 4

_decode_page = msgspec.msgpack.Decoder(list[bytes]).decode


class ArchivedMessage(Protocol):
    """An erased message has no text."""

    @property
    def id(self) -> str | None: ...
    @property
    def sender(self) -> str | None: ...
    @property
    def thread(self) -> str | None: ...
    @property
    def parent(self) -> str | None: ...
    @property
    def text(self) -> str | None: ...


R = TypeVar("R", bound=ArchivedMessage)


def hash_of(name: str | None) -> int:
    """Equal hashes do not prove equal names: check the row."""
    return crc32(name.encode()) if name else 0


def pages_to_open(names: Collection[str]) -> list[str]:
    """Those of a group's pages that its next message needs: all but the full pages of rows."""
    others = [name for name in names if not name.startswith(_ROW_PAGE)]
    last = f"{_ROW_PAGE}{len(names) - len(others) - 1}"
    return [*others, last] if last in names else others


class Archive(ABC, Generic[R]):
    """Rows in order of arrival, with the half of `changes.MessageStore` that only reads."""

    def __init__(self, read_page: Callable[[str], bytes]) -> None:
        """`read_page` gives a page as last stored, or no bytes."""
        self._read_page = read_page
        self._keys = array("I")
        while len(self) % KEYS_PER_PAGE == 0 and (
            keys := read_page(f"{_KEY_PAGE}{len(self) // KEYS_PER_PAGE}")
        ):
            self._keys.frombytes(keys)
        self._open: dict[int, list[bytes]] = {}
        self._appended: dict[int, list[bytes]] = {}
        """New rows of pages that are not open."""
        self._changed_rows: dict[int, bytes] = {}
        """The changed pages, with their compressed data if they were closed since."""
        self._changed_keys: set[int] = set()
        self._sort()

    @abstractmethod
    def decode(self, row: bytes) -> R:
        """A row from its JSON."""

    def flags_of(self, row: R) -> int:
        """What to know of a row without reading it."""
        return 0

    def __len__(self) -> int:
        return len(self._keys) // _WIDTH

    def __getitem__(self, place: int) -> R:
        return self.decode(self._page(place // ROWS_PER_PAGE)[place % ROWS_PER_PAGE])

    @property
    def keys(self) -> NDArray[np.uint32]:
        """[rows, columns]: a view, which must be let go of before the next `append`."""
        return np.frombuffer(self._keys, np.uint32).reshape(-1, _WIDTH)

    @property
    def n_bytes(self) -> int:
        """About how much memory it takes."""
        held = filter(None, (*self._open.values(), *self._appended.values()))
        return 24 * len(self) + sum(len(rows) * (len(rows[-1]) + 50) for rows in held)

    def find(self, message_id: str) -> int | None:
        """The place of a message's row."""
        if (recent := self._unsorted.get(message_id)) is not None:
            return recent
        lowest, index = hash_of(message_id) << 32, self._index
        at = bisect_left(index, lowest)
        while at < len(index) and (place := index[at] - lowest) < 1 << 32:
            if self[place].id == message_id:
                return place
            at += 1
        return None

    def append(self, row: R, encoded: bytes | None = None) -> None:
        """Add a message with a new id. `encoded` is its JSON, if that is at hand."""
        place = len(self)
        number = place // ROWS_PER_PAGE
        rows = self._open[number] if number in self._open else self._appended.setdefault(number, [])
        rows.append(encoded or to_json(row))
        self._keys.extend(self._keys_of(row))
        self._mark_changed(place)
        self._unsorted[row.id or ""] = place
        if len(self._unsorted) > 128 + place // 64:
            self._sort()

    def update(self, place: int, **fields: Any) -> None:
        """Change fields of a row, other than its id."""
        row: Any = self[place]
        row = msgspec.structs.replace(row, **fields)
        self._page(place // ROWS_PER_PAGE)[place % ROWS_PER_PAGE] = to_json(row)
        self._keys[place * _WIDTH : (place + 1) * _WIDTH] = array("I", self._keys_of(row))
        self._mark_changed(place)

    def changed_pages(self) -> dict[str, bytes]:
        """Take the pages to store, compressed."""
        for number in list(self._appended):
            self._page(number)
        while self._open:
            self._close(next(iter(self._open)))
        pages = {f"{_ROW_PAGE}{number}": data for number, data in self._changed_rows.items()}
        for number in self._changed_keys:
            keys = self._keys[number * KEYS_PER_PAGE * _WIDTH : (number + 1) * KEYS_PER_PAGE * _WIDTH]
            pages[f"{_KEY_PAGE}{number}"] = compress(keys.tobytes())
        self._changed_rows, self._changed_keys = {}, set()
        return pages

    def is_live(self, message_id: str) -> bool:
        place = self.find(message_id)
        return place is not None and self[place].text is not None

    def ids_of(self, sender: str) -> list[str]:
        return [row.id or "" for _, row in self._written_by(sender)]

    def thread_of(self, message_id: str) -> str | None:
        place = self.find(message_id)
        return None if place is None else self[place].thread

    def parents_in(self, thread: str) -> dict[str, str | None]:
        rows = (self[place] for place in self._places(THREAD, thread).tolist())
        return {row.id or "": row.parent for row in rows if row.thread == thread}

    def drop_sender(self, sender: str) -> None:
        for place, _ in self._written_by(sender):
            self.update(place, sender=None)

    def _update_message(self, message_id: str, **fields: Any) -> None:
        if (place := self.find(message_id)) is not None:
            self.update(place, **fields)

    def _places(self, column: int, name: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.keys[:, column] == hash_of(name))

    def _written_by(self, sender: str) -> Iterator[tuple[int, R]]:
        rows = ((place, self[place]) for place in self._places(SENDER, sender).tolist())
        return ((place, row) for place, row in rows if row.sender == sender)

    def _keys_of(self, row: R) -> tuple[int, int, int, int]:
        return hash_of(row.id), hash_of(row.sender), hash_of(row.thread), self.flags_of(row)

    def _mark_changed(self, place: int) -> None:
        self._changed_rows.setdefault(place // ROWS_PER_PAGE, b"")
        self._changed_keys.add(place // KEYS_PER_PAGE)

    def _sort(self) -> None:
        entries = self.keys[:, ID].astype(np.uint64) << 32 | np.arange(len(self), dtype=np.uint64)
        self._index = array("Q", np.sort(entries).tobytes())
        """The hash of each id, with its place in the low bits."""
        self._unsorted: dict[str, int] = {}

    def _page(self, number: int) -> list[bytes]:
        if (rows := self._open.get(number)) is None:
            if len(self._open) >= _MAX_OPEN_PAGES:
                self._close(next(iter(self._open)))
            if changed := self._changed_rows.get(number):
                data, self._changed_rows[number] = decompress(changed), b""
            else:
                data = self._read_page(f"{_ROW_PAGE}{number}")
            self._open[number] = rows = (_decode_page(data) if data else []) + self._appended.pop(number, [])
        return rows

    def _close(self, number: int) -> None:
        rows = self._open.pop(number)
        if number in self._changed_rows:
            self._changed_rows[number] = compress(encode(rows))
