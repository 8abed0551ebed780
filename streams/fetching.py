"""Reading a topic from given positions, so that no rebalance or lost fetch can leave a hole."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import IllegalStateError

Positions = Mapping[TopicPartition, int]


class Batch(NamedTuple):
    """One fetch from one topic, by partition. It may be empty."""

    records: dict[int, list[ConsumerRecord]]
    positions: dict[int, int]
    """Where the next fetch starts, which can move on without any records: transactions leave gaps."""
    ends: dict[int, int]


async def fetch(consumer: AIOKafkaConsumer, positions: Positions, seconds: float, limit: int) -> Batch:
    """Read up to `limit` records from `positions`, wherever the consumer was before."""
    # A rebalance can take a partition away at any await.
    with suppress(IllegalStateError):
        for partition, position in positions.items():
            if await consumer.position(partition) != position:
                consumer.seek(partition, position)
        if positions:
            fetched = await consumer.getmany(*positions, timeout_ms=seconds * 1000, max_records=limit)
            reached = {each: records[-1].offset + 1 for each, records in fetched.items()}
            return Batch(
                {each.partition: records for each, records in fetched.items()},
                {each.partition: reached.get(each) or await consumer.position(each) for each in positions},
                {each.partition: consumer.highwater(each) or 0 for each in positions},
            )
    await asyncio.sleep(seconds)
    return Batch({}, {}, {})
