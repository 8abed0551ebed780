"""What a worker finds out about its topics before it starts, and what it says of them."""

import asyncio
import logging
from contextlib import aclosing

from unsnarl.streams.admin import Admin, ensure_topics
from unsnarl.streams.connection import BrokerError, Connection, started
from unsnarl.streams.journal_reading import latest_record
from unsnarl.streams.kafka_log import KafkaLog, OffsetReader
from unsnarl.streams.topics import (
    CONFIGS,
    DAY,
    DEAD_LETTERS,
    JOURNALS,
    MAX_BATCH_BYTES,
    THREADS,
    Layout,
    problems_with,
    roll_ms,
)

log = logging.getLogger(__name__)


async def prepare_topics(connection: Connection, partitions: int | None) -> Layout:
    """Create the missing topics. Warn of settings that break a promise, and refuse those that cannot work."""
    counts = await ensure_topics(connection, CONFIGS, partitions)
    async with started(Admin(**connection.options)) as admin:
        configs = {name: await admin.settings_of(connection.topic(name)) for name in CONFIGS}
    problems = []
    for name, config in configs.items():
        topic = connection.topic(name)
        if "cleanup.policy" not in config:
            problems.append(
                f"{topic}: its settings cannot be read, so how long removed text stays is unknown"
            )
        elif (limit := int(config.get("max.message.bytes", MAX_BATCH_BYTES))) < MAX_BATCH_BYTES:
            raise BrokerError(f"{topic} has max.message.bytes={limit}; set it to {MAX_BATCH_BYTES} or more")
        else:
            problems += [f"{topic}: {problem}" for problem in problems_with(name, config)]
    if problems:
        log.warning("the topics' settings do not keep every promise:\n  %s", "\n  ".join(problems))
    roll = roll_ms(configs[THREADS]) if "cleanup.policy" in configs[THREADS] else DAY
    return Layout(counts, await _count_homes(connection, counts), min(roll, DAY) / 1000)


async def _count_homes(connection: Connection, counts: dict[str, int]) -> int:
    """Groups stay where they first were, whatever partitions are added. The journals record how many there were."""
    fewest, smallest = min((count, name) for name, count in counts.items() if name != DEAD_LETTERS)
    async with aclosing(OffsetReader(connection)) as reader:
        logs = [KafkaLog(reader, connection.topic(name), 0) for name in JOURNALS]
        records = [await asyncio.to_thread(latest_record, journal) for journal in logs]
    n_homes = next((record.n_homes for record in records if record and record.n_homes), fewest)
    if n_homes > fewest:
        raise BrokerError(
            f"the groups are spread over {n_homes} partitions, but {connection.topic(smallest)} has {fewest}; "
            "add partitions to it"
        )
    if any(count > n_homes for name, count in counts.items() if name != DEAD_LETTERS):
        log.info("groups stay in the first %d partitions; records in the others are forwarded", n_homes)
    return n_homes
