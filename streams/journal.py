"""The durable state of one partition's groups: a snapshot of each, and its events since. No I/O here.

Two writers can meet, as when a frozen worker wakes up after its partition has moved. Each entry therefore
names the offset that its writer expects it to get. An entry that lands elsewhere was written in ignorance of
another: its writer publishes nothing and loads the journal again, and every reader ignores it.

No key is used twice, so compaction cannot replace a good entry with such a one. An entry leaves by a
tombstone, sent only after the snapshot that replaces it is known to count.
"""

import logging
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
from cramjam import snappy

from unsnarl.errors import StateError
from unsnarl.streams.topics import MAX_STATE_BYTES, Outgoing

JOURNAL_VERSION = 1
ERASING_KINDS = frozenset({"edit", "delete", "forget"})

Line = tuple[int, bytes]
"""The offset of a message in the messages topic, and its event as published."""

log = logging.getLogger(__name__)


class Entry(msgspec.Struct, array_like=True, gc=False):
    """One record of the journal."""

    v: int
    offset: int
    """Where its writer expects it to land."""
    position: int
    """All that follows from the input before this offset had been published when it was written."""
    until: int
    """Where the step that wrote it ends in the input."""
    group: str
    last: int
    """The offset of the latest of the group's messages that it covers."""
    written: float
    n_lines: int
    """0 for a snapshot. An empty snapshot ends the group."""
    erases: bool
    """Whether a line removes text, which earlier entries still hold."""
    data: bytes


class _Version(msgspec.Struct, array_like=True):
    v: int


_encode = msgspec.msgpack.Encoder().encode
_decode_entry = msgspec.msgpack.Decoder(Entry).decode
_decode_lines = msgspec.msgpack.Decoder(list[Line]).decode


@dataclass(slots=True)
class Saved:
    """What the journal holds of one group, compressed."""

    last: int = -1
    written: float = 0.0
    keys: list[bytes] = field(default_factory=list)
    packed_snapshot: bytes = b""
    packed_lines: list[bytes] = field(default_factory=list)
    n_lines: int = 0

    @property
    def snapshot(self) -> bytes:
        """Empty if the group has none yet."""
        return self.packed_snapshot and bytes(snappy.decompress_raw(self.packed_snapshot))

    @property
    def lines(self) -> list[Line]:
        """What came after the snapshot."""
        return [line for packed in self.packed_lines for line in _unpack(packed)]

    @property
    def is_long(self) -> bool:
        """A larger snapshot is renewed less often, so that the cost for each message stays level."""
        return self.n_lines >= min(256, max(16, len(self.packed_snapshot) // 300))


class Journal:
    """Changes apply here at once and queue up for `outgoing`. If `confirm` fails, throw the journal away."""

    def __init__(
        self, topic: str, partition: int, records: Mapping[bytes, tuple[int, bytes]], end: int
    ) -> None:
        """`records` has the offset and value of each key that the partition holds before the offset `end`."""
        self.partition = partition
        self.position = 0
        """Where to read the input from."""
        self.until = 0
        """Where the step in hand ends."""
        self.groups: dict[str, Saved] = {}
        """From the longest idle to the latest written."""
        self.due: dict[str, None] = {}
        """The groups that want a new snapshot, longest waiting first."""
        self._topic = topic
        self._end = end
        self._writer = secrets.token_hex(6).encode()
        self._queue: list[Outgoing] = []
        self._replaced: list[bytes] = []
        self._latest: list[Entry] = []
        for key, (offset, value) in records.items():
            entry = self._parse(value, offset)
            if entry.offset != offset:
                self._replaced.append(key)
                continue
            self._apply(key, entry)
            if entry.position > self.position:
                self.position, self._latest = entry.position, []
            if entry.n_lines:
                self._latest.append(entry)
        self._bury()

    def unpublished(self) -> Iterator[tuple[str, list[Line]]]:
        """Hand over, once, the lines of the last step before loading: its writer may have died halfway."""
        latest, self._latest = self._latest, []
        return ((entry.group, _unpack(entry.data)) for entry in latest if entry.until > self.position)

    def has(self, group: str, offset: int) -> bool:
        """Whether the message at this offset of the messages topic is already in the group's state."""
        saved = self.groups.get(group)
        return saved is not None and offset <= saved.last

    def append(self, group: str, lines: Sequence[Line], erases: bool) -> None:
        """Add a group's next events."""
        data = bytes(snappy.compress_raw(_encode(lines)))
        self._write(group, lines[-1][0], time.time(), len(lines), erases, data)
        if self.groups[group].is_long:
            self.due[group] = None

    def replace(self, group: str, snapshot: bytes) -> None:
        """Put a snapshot in place of a group's entries, all published by now. An empty one ends it."""
        saved = self.groups[group]
        data = snapshot and bytes(snappy.compress_raw(snapshot))
        if len(data) > MAX_STATE_BYTES - 4096:
            log.warning(
                "a group's state of %d bytes does not fit in %s; it is dropped", len(data), self._topic
            )
            data = b""
        self._write(group, saved.last, saved.written, 0, False, data)

    def outgoing(self) -> list[Outgoing]:
        """Take the queued records, to be sent in this order."""
        queue, self._queue = self._queue, []
        return queue

    def confirm(self, offsets: Sequence[int]) -> bool:
        """Whether the records last taken landed where they were meant to."""
        if list(offsets) != list(range(self._end, self._end + len(offsets))):
            return False
        self._end += len(offsets)
        self._bury()
        return True

    def _write(self, group: str, last: int, written: float, n_lines: int, erases: bool, data: bytes) -> None:
        offset = self._end + len(self._queue)
        step = self.position, self.until
        entry = Entry(JOURNAL_VERSION, offset, *step, group, last, written, n_lines, erases, data)
        key = b"%b-%d" % (self._writer, offset)
        self._queue.append(Outgoing(self._topic, _encode(entry), key, self.partition))
        self._apply(key, entry)

    def _apply(self, key: bytes, entry: Entry) -> None:
        saved = self.groups.pop(entry.group, None) or Saved()
        if entry.n_lines:
            saved.packed_lines.append(entry.data)
            saved.n_lines += entry.n_lines
            if entry.erases:
                self.due[entry.group] = None
        else:
            self._replaced += saved.keys
            self.due.pop(entry.group, None)
            if not entry.data:
                self._replaced.append(key)
                return
            saved = Saved(packed_snapshot=entry.data)
        saved.keys.append(key)
        saved.last, saved.written = entry.last, entry.written
        self.groups[entry.group] = saved

    def _bury(self) -> None:
        self._queue += [Outgoing(self._topic, None, key, self.partition) for key in self._replaced]
        self._replaced = []

    def _parse(self, value: bytes, offset: int) -> Entry:
        try:
            if (version := msgspec.msgpack.decode(value, type=_Version).v) > JOURNAL_VERSION:
                raise StateError(f"{self._topic} has format {version}, from a later release; upgrade unsnarl")
            return _decode_entry(value)
        except msgspec.DecodeError:
            place = f"partition {self.partition}, offset {offset}"
            raise StateError(f"{self._topic} holds a record that is not unsnarl's at {place}") from None


def _unpack(packed: bytes) -> list[Line]:
    return _decode_lines(bytes(snappy.decompress_raw(packed)))
