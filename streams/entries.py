"""The stored form of a journal: entries, each cut into records small enough for any broker."""

from typing import Literal

import msgspec
from cramjam import snappy, zstd

from unsnarl.errors import StateError

JOURNAL_VERSION = 2
MAX_PART_BYTES = 512 * 1024
HEARTBEAT_KEY = b"heartbeat"
V1_PAGE = "v1"
"""The one page of a snapshot of format 1."""

Line = tuple[int, bytes]
"""The offset of a message in the messages topic, and its event as published."""


class EntryRef(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Where an entry stands: in `n_parts` consecutive records."""

    writer: bytes
    offset: int
    n_parts: int

    def record_keys(self) -> dict[bytes, int]:
        """The key and the offset of each record."""
        return {b"%b-%d" % (self.writer, at): at for at in range(self.offset, self.offset + self.n_parts)}


class JournalEntry(msgspec.Struct, array_like=True, gc=False):
    """Lines of a group, a page of its state, a snapshot that names its pages, or a copy of the index."""

    kind: Literal["lines", "page", "snapshot", "checkpoint"]
    data: bytes = b""
    group: str = ""
    last: int = -1
    """The offset of the latest of the group's messages that it covers."""
    written: float = 0.0
    n_lines: int = 0
    erases: bool = False
    """Whether a line removes text, which earlier entries still hold."""
    pages: dict[str, EntryRef] | None = None
    """Of a snapshot. One without pages ends its group."""
    expired: bool = False


class JournalRecord(msgspec.Struct, array_like=True, gc=False):
    """Part of an entry, and how the journal stood when it was written. A heartbeat has no parts."""

    v: int
    offset: int
    """Where its writer expects it to land."""
    n_homes: int
    """Over how many partitions the groups are spread; 0 in format 1."""
    checkpoint: int
    """The offset of the latest checkpoint; -1 if there is none."""
    position: int
    """All that follows from the input before this offset had been published."""
    until: int
    """Where the step that wrote it ends in the input."""
    audited: int
    """Up to where the output is known to hold no stale record; -1 if that is not tracked."""
    part: int = 0
    n_parts: int = 0
    data: bytes = b""


class _RecordVersion(msgspec.Struct, array_like=True):
    v: int


class _V1Record(msgspec.Struct, array_like=True):
    v: int
    offset: int
    position: int
    until: int
    group: str
    last: int
    written: float
    n_lines: int
    erases: bool
    data: bytes


encode = msgspec.msgpack.Encoder().encode
decode_entry = msgspec.msgpack.Decoder(JournalEntry).decode
_decode_version = msgspec.msgpack.Decoder(_RecordVersion).decode
_decode_record = msgspec.msgpack.Decoder(JournalRecord).decode
_decode_lines = msgspec.msgpack.Decoder(list[Line]).decode


def parse_record(key: bytes, value: bytes, place: str) -> JournalRecord:
    """A record of this format or an earlier one. `place` names it in errors."""
    try:
        version = _decode_version(value).v
        if version > JOURNAL_VERSION:
            raise StateError(f"{place} has format {version}, from a later release; upgrade unsnarl")
        return _decode_record(value) if version == JOURNAL_VERSION else _from_v1(key, value)
    except msgspec.DecodeError:
        raise StateError(f"{place} holds a record that is not unsnarl's") from None


def writer_of(key: bytes) -> bytes:
    """The random name under which a record's writer held the journal."""
    return key.rpartition(b"-")[0]


def pack_lines(lines: list[Line]) -> bytes:
    """With Snappy, which costs next to nothing for a single line."""
    return bytes(snappy.compress_raw(encode(lines)))


def unpack_lines(data: bytes) -> list[Line]:
    return _decode_lines(bytes(snappy.decompress_raw(data)))


def compress(page: bytes) -> bytes:
    return bytes(zstd.compress(page, 1))


def decompress(data: bytes) -> bytes:
    return bytes(zstd.decompress(data))


def _from_v1(key: bytes, value: bytes) -> JournalRecord:
    old = msgspec.msgpack.decode(value, type=_V1Record)
    entry = JournalEntry("lines", old.data, old.group, old.last, old.written, old.n_lines, old.erases)
    if not old.n_lines:
        entry.kind = "snapshot"
        if old.data:
            entry.data = compress(bytes(snappy.decompress_raw(old.data)))
            entry.pages = {V1_PAGE: EntryRef(writer_of(key), old.offset, 1)}
    return JournalRecord(old.v, old.offset, 0, -1, old.position, old.until, -1, 0, 1, encode(entry))
