"""Reading a journal's partition: its latest record, one entry, or all the entries from an offset on."""

from collections.abc import Iterator
from typing import Protocol

from aiokafka import ConsumerRecord

from unsnarl.errors import UnsnarlError
from unsnarl.streams.entries import (
    HEARTBEAT_KEY,
    EntryRef,
    JournalEntry,
    JournalRecord,
    decode_entry,
    parse_record,
    writer_of,
)


class ReloadError(UnsnarlError):
    """The step in hand cannot go on, and the journals must be loaded afresh."""


class PartitionLog(Protocol):
    """One partition of a topic, read by blocking calls. Compaction leaves gaps between its offsets."""

    topic: str
    partition: int

    def end(self) -> int:
        """The offset that the next record will get."""
        ...

    def records(self, start: int, end: int) -> Iterator[ConsumerRecord]:
        """Those from the offset `start` up to `end`."""
        ...


def latest_record(log: PartitionLog) -> JournalRecord | None:
    """The last record that counts. It is sought backwards, because tombstones may follow it."""
    end, reach = log.end(), 16
    while end > 0:
        start = max(0, end - reach)
        for stored in reversed(list(log.records(start, end))):
            if (record := _parse(stored)) and record.offset == stored.offset:
                return record
        end, reach = start, min(2 * reach, 4096)
    return None


def read_entry(log: PartitionLog, offset: int) -> JournalEntry | None:
    """The entry that begins at an offset; None if any of it is gone."""
    first = next(filter(None, map(_parse, log.records(offset, offset + 1))), None)
    if first is None or first.n_parts == 1:
        return decode_entry(first.data) if first else None
    return next((entry for _, _, entry in scan(log, offset, offset + first.n_parts, {}) if entry), None)


def scan(
    log: PartitionLog, start: int, end: int, garbage: dict[bytes, int]
) -> Iterator[tuple[JournalRecord, EntryRef, JournalEntry | None]]:
    """Each whole entry with its last record, and each heartbeat.

    Records that belong to no whole entry are added to `garbage`, and those with a tombstone are taken out.
    """
    ref, parts = EntryRef(b"", -1, 0), list[bytes]()
    for stored in log.records(start, end):
        if (record := _parse(stored)) is None:
            garbage.pop(stored.key, None)
            continue
        if stored.key != HEARTBEAT_KEY:
            garbage[stored.key] = stored.offset
        if record.offset != stored.offset:
            continue
        this = EntryRef(writer_of(stored.key), stored.offset - record.part, record.n_parts)
        if this != ref:
            ref, parts = this, []
        parts.append(record.data)
        if not record.n_parts:
            yield record, ref, None
        elif len(parts) == record.n_parts:
            for key in ref.record_keys():
                del garbage[key]
            yield record, ref, decode_entry(b"".join(parts))


def _parse(stored: ConsumerRecord) -> JournalRecord | None:
    if stored.value is None:
        return None
    place = f"{stored.topic}, at partition {stored.partition}, offset {stored.offset},"
    return parse_record(stored.key, stored.value, place)
