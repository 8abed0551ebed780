"""Reading a topic from given positions, so that no rebalance or lost fetch can leave a hole."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import IllegalStateError

_RECORDS_AT_ONCE = 128
"""Compressed records show their size only as they are taken, so they are taken a few at a time."""

Positions = Mapping[TopicPartition, int]


class Pace(NamedTuple):
    """How much one step takes."""

    max_records: int
    max_bytes: int
    top_up_ms: int
    """How long to wait for more, once there are some."""


class Fetched(NamedTuple):
    """One fetch from one topic, by partition. It may be empty."""

    records: dict[int, list[ConsumerRecord]]
    positions: dict[int, int]
    """Where the next fetch starts, which can move on without any records: transactions leave gaps."""
    is_full: bool = False


async def fetch(consumer: AIOKafkaConsumer, positions: Positions, seconds: float, pace: Pace) -> Fetched:
    """Read from `positions`, wherever the consumer was before. Waits up to `seconds` for a first record."""
    # A rebalance can take a partition away at any await.
    with suppress(IllegalStateError):
        for partition, position in positions.items():
            if await consumer.position(partition) != position:
                consumer.seek(partition, position)
        if positions:
            consumer.resume(*positions)
            fetched, is_full = await _poll(consumer, positions, seconds, pace)
            if fetched and not is_full:
                # What it would prefetch now is stale by the next step, and takes time from this one.
                consumer.pause(*positions)
            reached = {each: records[-1].offset + 1 for each, records in fetched.items()}
            return Fetched(
                {each.partition: records for each, records in fetched.items()},
                {each.partition: reached.get(each) or await consumer.position(each) for each in positions},
                is_full,
            )
    await asyncio.sleep(seconds)
    return Fetched({}, {})


async def _poll(
    consumer: AIOKafkaConsumer, partitions: Positions, seconds: float, pace: Pace
) -> tuple[dict[TopicPartition, list[ConsumerRecord]], bool]:
    """What aiokafka has prefetched is as old as the last step, so it is topped up with what came since."""
    fetched: dict[TopicPartition, list[ConsumerRecord]] = {}
    n_records = n_bytes = 0
    wait_ms, has_waited = 0.0, False
    while n_records < pace.max_records and n_bytes < pace.max_bytes:
        room = min(_RECORDS_AT_ONCE, pace.max_records - n_records)
        more = await consumer.getmany(*partitions, timeout_ms=wait_ms, max_records=room)
        for partition, records in more.items():
            # A rebalance between two calls starts again from the committed offset.
            if partition in fetched and records[0].offset <= fetched[partition][-1].offset:
                return fetched, False
            fetched.setdefault(partition, []).extend(records)
            n_records += len(records)
            n_bytes += sum(record.serialized_value_size for record in records)
            room -= len(records)
        has_waited |= bool(wait_ms)
        if not room:
            wait_ms = 0
        elif not has_waited or ((more or not wait_ms) and _is_behind(consumer, fetched)):
            wait_ms = pace.top_up_ms if fetched else seconds * 1000
        else:
            return fetched, False
    return fetched, True


def _is_behind(consumer: AIOKafkaConsumer, fetched: Mapping[TopicPartition, list[ConsumerRecord]]) -> bool:
    held = consumer.assignment() & fetched.keys()
    return any((consumer.highwater(each) or 0) > fetched[each][-1].offset + 1 for each in held)
