"""Our topics: their settings, their keys, and their creation."""

import asyncio
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import NoError, TopicAlreadyExistsError, for_code
from aiokafka.partitioner import murmur2

from unsnarl.streams.connection import BrokerError, Connection, started

MESSAGES = "messages"
ANNOTATED = "annotated"
THREADS = "threads"
DEAD_LETTERS = "dead-letters"
STATE = "state"
THREAD_STATE = "thread-state"

OFFSET_HEADER = "unsnarl-offset"
"""An offset in the messages topic: of an event's message, or the group's latest behind a thread record."""

DEFAULT_PARTITIONS = 8
MAX_STATE_BYTES = 16 << 20

_MINUTE = 60_000
_DAY = 24 * 60 * _MINUTE
# Kafka deletes and compacts only closed segments, so the age at which one closes is part of each promise.
_EXPIRING = {"cleanup.policy": "delete", "retention.ms": 7 * _DAY, "segment.ms": _DAY}
_LATEST = _EXPIRING | {
    "cleanup.policy": "compact,delete",
    "max.compaction.lag.ms": _DAY,
    "max.message.bytes": MAX_STATE_BYTES,
}
_JOURNAL = {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": 30 * _MINUTE,
    "segment.ms": 10 * _MINUTE,
    "segment.bytes": 2 * MAX_STATE_BYTES,
    "delete.retention.ms": _MINUTE,
    "max.message.bytes": MAX_STATE_BYTES,
}
CONFIGS = {
    MESSAGES: _EXPIRING,
    ANNOTATED: _EXPIRING,
    THREADS: _LATEST,
    DEAD_LETTERS: _EXPIRING,
    STATE: _JOURNAL,
    THREAD_STATE: _JOURNAL,
}


class Outgoing(NamedTuple):
    """A record to send, its fields in the order that aiokafka takes them."""

    topic: str
    value: bytes | None
    key: bytes | None
    partition: int | None = None
    timestamp_ms: int | None = None
    headers: list[tuple[str, bytes]] | None = None


@lru_cache(maxsize=1 << 15)
def partition_of(key: bytes, n_partitions: int) -> int:
    """Where Java's client puts a key. The hash is slow in Python, and the same groups keep coming."""
    return int((murmur2(key) & 0x7FFFFFFF) % n_partitions)


async def ensure_topics(connection: Connection, names: Collection[str], partitions: int | None = None) -> int:
    """Create those of `names` that are missing, and return their number of partitions.

    A group has the same partition number in every topic, so a topic that exists settles the count.
    """
    with connection.explaining():
        async with started(Admin(**connection.options)) as admin:
            counts = await admin.count_partitions(connection)
            if missing := [name for name in names if name not in counts]:
                count = next(iter(counts.values()), partitions or DEFAULT_PARTITIONS)
                await admin.create(connection, missing, count)
                async with asyncio.timeout(60):
                    while not set(names) <= set(counts := await admin.count_partitions(connection)):
                        await asyncio.sleep(0.1)
    aligned = {name: counts[name] for name in names if name != DEAD_LETTERS}
    if len(set(aligned.values())) > 1:
        found = ", ".join(f"{connection.topic(name)} has {count}" for name, count in aligned.items())
        raise BrokerError(f"the topics need equal numbers of partitions, but {found}; use a new prefix")
    return int(counts[next(iter(names))])


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    """aiokafka's admin client, with the two things that we ask of it."""

    async def stop(self) -> None:
        """The name that `started` knows from the other clients."""
        await self.close()

    async def count_partitions(self, connection: Connection) -> dict[str, int]:
        """Asks about all topics, because asking about a missing one may create it with the wrong settings."""
        found = {topic["topic"]: len(topic["partitions"]) for topic in await self.describe_topics()}
        return {name: count for name in CONFIGS if (count := found.get(connection.topic(name)))}

    async def create(self, connection: Connection, names: Collection[str], partitions: int) -> None:
        replicas = min(3, len((await self.describe_cluster())["brokers"]))
        topics = []
        for name in names:
            config = CONFIGS[name] | {"min.insync.replicas": max(1, replicas - 1)}
            texts = {key: str(value) for key, value in config.items()}
            topics.append(NewTopic(connection.topic(name), partitions, replicas, topic_configs=texts))
        for topic, code, reason in (await self.create_topics(topics)).topic_errors:
            if for_code(code) not in (NoError, TopicAlreadyExistsError):
                raise BrokerError(f"cannot create the topic {topic}: {reason or for_code(code).__name__}")
