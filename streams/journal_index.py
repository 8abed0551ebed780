"""Which entries of a journal make up each group's state, and which are garbage."""

import time
from collections.abc import Iterator

import msgspec

from unsnarl.streams.entries import EntryRef, JournalEntry, compress, decompress, encode
from unsnarl.streams.local_store import GroupRow, LocalStore


class StoredGroup(msgspec.Struct, array_like=True):
    """One group: a snapshot's pages, and the lines since."""

    last: int = -1
    """The offset of its latest message in the messages topic."""
    written: float = 0.0
    expired: bool = True
    snapshot: EntryRef | None = None
    pages: dict[str, EntryRef] = {}
    lines: list[EntryRef] = []
    n_lines: int = 0

    def refs(self) -> list[EntryRef]:
        return [*self.pages.values(), *self.lines, *([self.snapshot] if self.snapshot else [])]


class _Checkpoint(msgspec.Struct, array_like=True):
    groups: list[GroupRow]
    erasing: list[str]
    garbage: dict[bytes, int]


_decode_group = msgspec.msgpack.Decoder(StoredGroup).decode


class JournalIndex:
    """It lives in the local store, but for the groups that were used since the last `flush`."""

    def __init__(self, store: LocalStore) -> None:
        self.garbage: dict[bytes, int] = {}
        """The key and the offset of each record that awaits its tombstone."""
        self.erasing: dict[str, float] = {}
        """The groups whose entries hold removed text, and since when, oldest first."""
        self.checkpoint: EntryRef | None = None
        self.n_live = 0
        """How many groups have not expired."""
        self._store = store
        self._open: dict[str, StoredGroup] = {}

    def __getitem__(self, group: str) -> StoredGroup:
        """An unknown group is empty."""
        if (stored := self._open.get(group)) is None:
            data = self._store.group(group)
            self._open[group] = stored = _decode_group(data) if data else StoredGroup()
        return stored

    def apply(self, ref: EntryRef, entry: JournalEntry) -> None:
        """Take in the next entry. A page is garbage until a snapshot names it."""
        if entry.kind == "page":
            self.garbage |= ref.record_keys()
        elif entry.kind == "checkpoint":
            self.garbage |= self.checkpoint.record_keys() if self.checkpoint else {}
            self.checkpoint = ref
        elif entry.kind == "lines":
            stored = self._touch(entry)
            stored.lines.append(ref)
            stored.n_lines += entry.n_lines
            if entry.erases:
                self.erasing.setdefault(entry.group, time.monotonic())
        else:
            self._replace(ref, entry)

    def names(self) -> Iterator[str]:
        self.flush()
        return (row.name for row in self._store.groups())

    def silent_since(self, cutoff: float) -> list[str]:
        """The unexpired groups that have had no record after a time."""
        self.flush()
        return self._store.written_before(cutoff)

    def flush(self) -> None:
        rows = [
            GroupRow(name, None if stored.expired else stored.written, encode(stored))
            for name, stored in self._open.items()
            if stored.last >= 0
        ]
        self._store.put_groups(rows)
        self._open = {}

    def dump(self) -> bytes:
        """The data of a checkpoint."""
        self.flush()
        groups = self._store.groups()
        garbage = self.garbage | (self.checkpoint.record_keys() if self.checkpoint else {})
        return compress(encode(_Checkpoint(groups, list(self.erasing), garbage)))

    def restore(self, data: bytes) -> None:
        """Start from a checkpoint."""
        checkpoint = msgspec.msgpack.decode(decompress(data), type=_Checkpoint)
        self._store.put_groups(checkpoint.groups)
        self.n_live = sum(row.written is not None for row in checkpoint.groups)
        self.erasing, self.garbage = dict.fromkeys(checkpoint.erasing, 0.0), checkpoint.garbage

    def _touch(self, entry: JournalEntry) -> StoredGroup:
        stored = self[entry.group]
        expired = entry.kind == "snapshot" and (entry.expired or not entry.pages)
        self.n_live += stored.expired - expired
        stored.last, stored.written, stored.expired = entry.last, entry.written, expired
        return stored

    def _replace(self, ref: EntryRef, snapshot: JournalEntry) -> None:
        stored = self._touch(snapshot)
        before = set(stored.refs())
        stored.snapshot, stored.pages, stored.lines, stored.n_lines = ref, snapshot.pages or {}, [], 0
        after = set(stored.refs())
        for replaced in sorted(before - after, key=lambda each: each.offset):
            self.garbage |= replaced.record_keys()
        for added in after - before:
            for key in added.record_keys():
                self.garbage.pop(key, None)
        self.erasing.pop(snapshot.group, None)
