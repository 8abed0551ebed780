"""The durable state of one partition's groups: a snapshot of each, in pages, and its events since.

Loading reads only the latest checkpoint of the index and the records after it. A group's entries are fetched by
offset when they are first needed, so the time of a takeover does not grow with the groups' histories.

Two writers can meet, as when a frozen worker wakes up after its partition has moved. Each record therefore
names the offset that its writer expects it to get. A record that lands elsewhere was written in ignorance of
another: its writer publishes nothing and loads the journal again, and every reader ignores it.

No entry's key is used twice, so compaction cannot replace a good entry with such a one. An entry leaves by a
tombstone, sent only after a write that shows its sender to be the only writer.
"""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from unsnarl.errors import StateError
from unsnarl.streams.entries import (
    HEARTBEAT_KEY,
    JOURNAL_VERSION,
    MAX_PART_BYTES,
    EntryRef,
    JournalEntry,
    JournalRecord,
    Line,
    decompress,
    encode,
    pack_lines,
    unpack_lines,
)
from unsnarl.streams.journal_index import JournalIndex
from unsnarl.streams.journal_reading import PartitionLog, ReloadError, latest_record, read_entry, scan
from unsnarl.streams.local_store import LocalStore
from unsnarl.streams.topics import Outgoing, partition_of

ERASING_KINDS = frozenset({"edit", "delete", "forget"})

CHECKPOINT_BYTES = 16 << 20
"""About the most that loading reads after a checkpoint. Each record counts as `_RECORD_BYTES` more than it has."""
_RECORD_BYTES = 1000
_HEARTBEAT_SECONDS = 10
"""Kafka compacts only closed segments, and closes one only on a write, so a quiet journal must be written to."""
_MAX_UNSTORED_BYTES = 256 << 10
"""Entries go to the local store this much at a time, since each write has a fixed cost."""


class LostEntryError(ReloadError):
    """Kafka no longer holds an entry that a group's state needs."""

    def __init__(self, group: str) -> None:
        super().__init__("an entry of the journal is gone")
        self.group = group


class Journal:
    """Changes apply here at once and queue up for `outgoing`. If `confirm` fails, throw the journal away."""

    def __init__(self, log: PartitionLog, n_homes: int, store: LocalStore) -> None:
        """Load the partition. `n_homes` is the number of partitions that the groups are spread over."""
        self.partition = log.partition
        self.position = 0
        """Where to read the input from."""
        self.until = 0
        """Where the step in hand ends."""
        self.audited = -1
        self.index = JournalIndex(store)
        self._log = log
        self._n_homes = n_homes
        self._store = store
        self._end = log.end()
        self._writer = secrets.token_hex(6).encode()
        self._queue: list[Outgoing] = []
        self._unstored: dict[int, bytes] = {}
        self._unstored_bytes = 0
        self._last_step: list[tuple[int, str, EntryRef]] = []
        self._written_at = -float("inf")
        self._tail_bytes = self._checkpoint_bytes = 0
        self._load()

    def unpublished(self) -> Iterator[tuple[str, list[Line]]]:
        """Hand over, once, the lines of the last step before loading: its writer may have died halfway."""
        entries, self._last_step = self._last_step, []
        for until, group, ref in entries:
            if until > self.position:
                yield group, unpack_lines(self._data(group, ref))

    def has(self, group: str, offset: int) -> bool:
        """Whether the message at this offset of the messages topic is already in the group's state."""
        return offset <= self.index[group].last

    def page(self, group: str, name: str) -> bytes:
        """A page of the group's snapshot; empty if it has none of that name."""
        ref = self.index[group].pages.get(name)
        return decompress(self._data(group, ref)) if ref else b""

    def lines(self, group: str) -> list[Line]:
        """What came after the group's snapshot."""
        return [line for ref in self.index[group].lines for line in unpack_lines(self._data(group, ref))]

    def prefetch(self, refs: Iterable[EntryRef]) -> None:
        """Copy entries to the local store in the order of the log, where one fetch brings many."""
        for ref in sorted(refs, key=lambda each: each.offset):
            if ref.offset not in self._unstored and not self._store.has_copy(ref.offset):
                self._fetch(ref)

    def append(self, group: str, lines: list[Line], erases: bool) -> None:
        """Add a group's next events."""
        data = pack_lines(lines)
        self._write(JournalEntry("lines", data, group, lines[-1][0], time.time(), len(lines), erases))

    def snapshot(self, group: str, pages: Mapping[str, bytes], *, expired: bool = False) -> None:
        """Put pages in place of a group's lines, all published by now, and of its pages of the same names.

        The pages are compressed already. An empty one is removed, and the others stay.
        """
        stored = self.index[group]
        refs = {name: ref for name, ref in stored.pages.items() if name not in pages}
        refs |= {name: self._write(JournalEntry("page", data)) for name, data in pages.items() if data}
        entry = JournalEntry("snapshot", b"", group, stored.last, stored.written, pages=refs, expired=expired)
        self._write(entry)

    def maintain(self) -> None:
        """Between steps: write a checkpoint or a heartbeat, if one is due."""
        if self.index.checkpoint is None or self._tail_bytes > max(CHECKPOINT_BYTES, self._checkpoint_bytes):
            data = self.index.dump()
            self._write(JournalEntry("checkpoint", data))
            self._tail_bytes, self._checkpoint_bytes = 0, len(data)
            self.heartbeat()
        elif time.monotonic() - self._written_at > _HEARTBEAT_SECONDS:
            self.heartbeat()

    def heartbeat(self) -> None:
        """Write how the journal stands. Like any write, it finds out whether there is another writer."""
        self._enqueue(HEARTBEAT_KEY, 0, 0, b"")

    def outgoing(self) -> list[Outgoing]:
        """Take the queued records, to be sent in this order."""
        queue, self._queue = self._queue, []
        return queue

    def confirm(self, offsets: Sequence[int]) -> bool:
        """Whether the records last taken landed where they were meant to."""
        if list(offsets) != list(range(self._end, self._end + len(offsets))):
            return False
        self._end += len(offsets)
        if offsets and (garbage := self.index.garbage):
            self._queue += [Outgoing(self._log.topic, None, key, self.partition) for key in garbage]
            self._store.delete_copies([at for at in garbage.values() if not self._unstored.pop(at, None)])
            self.index.garbage = {}
        return True

    def close(self) -> None:
        """Free the local store."""
        self._store.close()

    def _write(self, entry: JournalEntry) -> EntryRef:
        data = encode(entry)
        ref = EntryRef(self._writer, self._end + len(self._queue), -(-len(data) // MAX_PART_BYTES))
        for part, key in enumerate(ref.record_keys()):
            self._enqueue(key, part, ref.n_parts, data[part * MAX_PART_BYTES : (part + 1) * MAX_PART_BYTES])
        self._apply(ref, entry)
        return ref

    def _enqueue(self, key: bytes, part: int, n_parts: int, data: bytes) -> None:
        offset = self._end + len(self._queue)
        checkpoint = self.index.checkpoint.offset if self.index.checkpoint else -1
        standing = self._n_homes, checkpoint, self.position, self.until, self.audited
        record = JournalRecord(JOURNAL_VERSION, offset, *standing, part, n_parts, data)
        self._queue.append(Outgoing(self._log.topic, encode(record), key, self.partition))
        self._written_at = time.monotonic()

    def _apply(self, ref: EntryRef, entry: JournalEntry) -> None:
        self.index.apply(ref, entry)
        if entry.kind != "checkpoint":
            self._tail_bytes += len(entry.data) + _RECORD_BYTES
            self._keep(ref, entry.data)

    def _keep(self, ref: EntryRef, data: bytes) -> None:
        if data:
            self._unstored[ref.offset] = data
            self._unstored_bytes += len(data)
        if self._unstored_bytes > _MAX_UNSTORED_BYTES:
            self._store_copies()

    def _store_copies(self) -> None:
        if self._unstored:
            self._store.put_copies(self._unstored)
            self._unstored, self._unstored_bytes = {}, 0

    def _data(self, group: str, ref: EntryRef) -> bytes:
        data = self._unstored.get(ref.offset) or self._store.copy(ref.offset)
        if data := data or self._fetch(ref):
            return data
        if self._log.end() != self._end:
            raise ReloadError(f"another worker wrote to {self._log.topic} [{self.partition}]")
        raise LostEntryError(group)

    def _fetch(self, ref: EntryRef) -> bytes:
        entry = read_entry(self._log, ref.offset)
        self._keep(ref, entry.data if entry else b"")
        return entry.data if entry else b""

    def _load(self) -> None:
        start = 0
        latest = latest_record(self._log)
        if latest and latest.checkpoint >= 0 and (checkpoint := read_entry(self._log, latest.checkpoint)):
            self.index.restore(checkpoint.data)
            start = latest.checkpoint
        for record, ref, entry in scan(self._log, start, self._end, self.index.garbage):
            if record.position > self.position:
                self.position, self._last_step = record.position, []
            self.audited = max(self.audited, record.audited)
            if entry:
                self._apply(ref, entry)
                if entry.kind == "lines":
                    self._last_step.append((record.until, entry.group, ref))
        self._check_homes(latest.n_homes if latest else 0)

    def _check_homes(self, recorded: int) -> None:
        """Format 1 does not record the number of partitions, but its groups show whether that has changed."""
        homes = (
            partition_of(name.encode(), self._n_homes) for name in (() if recorded else self.index.names())
        )
        if recorded not in (0, self._n_homes) or any(home != self.partition for home in homes):
            raise StateError(
                f"{self._log.topic} was written when it had fewer than its {self._n_homes} partitions, so groups "
                "would be parted from their state; use a new prefix"
            )
