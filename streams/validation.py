"""From a record of the messages topic to a message, or to the record that is sent in its place."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from unsnarl.errors import InputError
from unsnarl.schema import FORMAT_VERSION, MAX_TEXT_BYTES, Message, parse_message, to_json
from unsnarl.streams import metrics
from unsnarl.streams.connection import Connection
from unsnarl.streams.topics import DEAD_LETTERS, Layout, Outgoing, partition_of

MAX_VALUE_BYTES = 512 * 1024
"""Leaves room for the answers within a broker's default limit of 1 MB."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_MAX_TIMESTAMP_MS = 253_402_300_799_999
_MAX_KEY_BYTES = 4096


class DeadLetter(msgspec.Struct, frozen=True, kw_only=True):
    """A record that got no event: why not, where it stands, and up to 64 KB of it."""

    v: int = FORMAT_VERSION
    cause: str
    topic: str
    partition: int
    offset: int
    key: str | None
    value: str | None


class ValidRecord(NamedTuple):
    """A valid message and the record that brought it."""

    message: Message
    record: ConsumerRecord


class InputValidator:
    """Sorts records into valid and `diverted` ones."""

    def __init__(self, connection: Connection, layout: Layout, tz: tzinfo | None) -> None:
        self.diverted: list[Outgoing] = []
        """Dead letters and forwarded records, for the caller to take and send."""
        self._dead_letters = connection.topic(DEAD_LETTERS)
        self._n_homes = layout.n_homes
        self._n_letter_partitions = layout.n_partitions[DEAD_LETTERS]
        self._tz = tz

    def admit(self, record: ConsumerRecord) -> ValidRecord | None:
        """None if the record is diverted."""
        try:
            message = self._parse(record)
        except InputError as error:
            self.reject(record, "invalid", str(error))
            return None
        if record.key != message.group.encode():
            self.reject(record, "key", "the key must be the message's `group`, in UTF-8")
        elif (home := partition_of(record.key, self._n_homes)) != record.partition:
            # Partitions were added, or the producer hashes keys its own way, as librdkafka's do by default.
            metrics.FORWARDED.inc()
            self.diverted.append(Outgoing(record.topic, record.value, record.key, home, _timestamp(record)))
        else:
            return ValidRecord(message, record)
        return None

    def reject(self, record: ConsumerRecord, reason: str, cause: str) -> None:
        """Make a dead letter of the record. `reason` labels it in the metrics."""
        metrics.DEAD_LETTERS.labels(reason).inc()
        key = record.key and record.key[:_MAX_KEY_BYTES]
        letter = DeadLetter(
            cause=cause[:1000],
            topic=record.topic,
            partition=record.partition,
            offset=record.offset,
            key=None if key is None else key.decode(errors="replace"),
            value=None if record.value is None else record.value[:MAX_TEXT_BYTES].decode(errors="replace"),
        )
        partition = partition_of(key or b"", self._n_letter_partitions)
        self.diverted.append(Outgoing(self._dead_letters, to_json(letter), key, partition))

    def _parse(self, record: ConsumerRecord) -> Message:
        if record.value is None:
            raise InputError("the record has no value")
        if (size := len(record.value)) > MAX_VALUE_BYTES:
            raise InputError(f"the record has {size:,} bytes; the limit is 512 KB, and 64 KB for its `text`")
        message = parse_message(record.value, self._tz)
        if message.time is None and (timestamp := _timestamp(record)) is not None:
            return msgspec.structs.replace(message, time=_EPOCH + timedelta(milliseconds=timestamp))
        return message


def _timestamp(record: ConsumerRecord) -> int | None:
    """The record's time in milliseconds, unless it has none, or one outside the calendar."""
    timestamp: int | None = record.timestamp
    return timestamp if timestamp is not None and 0 <= timestamp <= _MAX_TIMESTAMP_MS else None
