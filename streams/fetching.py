"""Reading a topic from given positions, so that no rebalance or lost fetch can leave a hole."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import IllegalStateError

_TOP_UP_MS = 5

Positions = Mapping[TopicPartition, int]


class Batch(NamedTuple):
    """One fetch from one topic, by partition. It may be empty."""

    records: dict[int, list[ConsumerRecord]]
    positions: dict[int, int]
    """Where the next fetch starts, which can move on without any records: transactions leave gaps."""


async def fetch(consumer: AIOKafkaConsumer, positions: Positions, seconds: float, limit: int) -> Batch:
    """Read up to `limit` records from `positions`, wherever the consumer was before."""
    # A rebalance can take a partition away at any await.
    with suppress(IllegalStateError):
        for partition, position in positions.items():
            if await consumer.position(partition) != position:
                consumer.seek(partition, position)
        if positions:
            fetched = await _poll(consumer, positions, seconds, limit)
            reached = {each: records[-1].offset + 1 for each, records in fetched.items()}
            return Batch(
                {each.partition: records for each, records in fetched.items()},
                {each.partition: reached.get(each) or await consumer.position(each) for each in positions},
            )
    await asyncio.sleep(seconds)
    return Batch({}, {})


async def _poll(
    consumer: AIOKafkaConsumer, partitions: Positions, seconds: float, limit: int
) -> dict[TopicPartition, list[ConsumerRecord]]:
    """What aiokafka has prefetched is as old as the last step, so it is topped up with what came since."""
    fetched: dict[TopicPartition, list[ConsumerRecord]] = await consumer.getmany(
        *partitions, max_records=limit
    )
    if room := limit - sum(map(len, fetched.values())):
        wait_ms = _TOP_UP_MS if fetched else seconds * 1000
        more = await consumer.getmany(*partitions, timeout_ms=wait_ms, max_records=room)
        for partition, records in more.items():
            # A rebalance between the two calls starts again from the committed offset.
            if partition not in fetched or records[0].offset > fetched[partition][-1].offset:
                fetched.setdefault(partition, []).extend(records)
    return fetched
