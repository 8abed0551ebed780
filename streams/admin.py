"""Creating our topics, within whatever limits a managed cluster sets, and reading their settings."""

import asyncio
from collections.abc import Collection, Mapping

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidRequestError,
    NoError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)

from unsnarl.streams.connection import BrokerError, Connection, started
from unsnarl.streams.topics import CONFIGS, DAY, DEFAULT_PARTITIONS, HOUR

_ESSENTIAL = ("cleanup.policy", "retention.ms")
"""Every service lets these be set."""
_LONGER_MS = (HOUR, 4 * HOUR, 6 * HOUR, DAY, 7 * DAY)
"""What is tried in place of a time that the cluster finds too short."""
_REFUSALS = (InvalidConfigurationError, InvalidRequestError, PolicyViolationError)


async def ensure_topics(
    connection: Connection, names: Collection[str], partitions: int | None = None
) -> dict[str, int]:
    """Create those of `names` that are missing, and return the number of partitions of each of our topics.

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
    return dict(counts)


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    """aiokafka's admin client, with the things that we ask of it."""

    async def stop(self) -> None:
        """The name that `started` knows from the other clients."""
        await self.close()

    async def count_partitions(self, connection: Connection) -> dict[str, int]:
        """Asks about all topics, because asking about a missing one may create it with the wrong settings."""
        found = {topic["topic"]: len(topic["partitions"]) for topic in await self.describe_topics()}
        return {name: count for name in CONFIGS if (count := found.get(connection.topic(name)))}

    async def settings_of(self, topic: str) -> dict[str, str]:
        """Empty if we may not read them."""
        [response] = await self.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        return {name: value for name, value, *_ in response.resources[0][4] if value is not None}

    async def create(self, connection: Connection, names: Collection[str], partitions: int) -> None:
        """With our settings, or else the nearest that the cluster takes, or else the essential ones alone."""
        replicas = min(3, len((await self.describe_cluster())["brokers"]))
        for name in names:
            shape = connection.topic(name), partitions, replicas
            wanted = CONFIGS[name] | {"min.insync.replicas": max(1, replicas - 1)}
            essential = {key: value for key, value in wanted.items() if key in _ESSENTIAL}
            if (
                await self._refusal(shape, wanted)
                and await self._refusal(shape, await self._nearest(shape, wanted, essential))
                and (reason := await self._refusal(shape, essential))
            ):
                raise BrokerError(f"cannot create the topic {shape[0]}: {reason}")

    async def _nearest(
        self, shape: tuple[str, int, int], wanted: Mapping[str, object], essential: Mapping[str, object]
    ) -> dict[str, object]:
        accepted = dict(essential)
        for key, value in wanted.items():
            longer = [
                ms for ms in _LONGER_MS if key.endswith(".ms") and isinstance(value, int) and ms > value
            ]
            for candidate in () if key in essential else (value, *longer):
                if not await self._refusal(shape, accepted | {key: candidate}, validate_only=True):
                    accepted[key] = candidate
                    break
        return accepted

    async def _refusal(
        self, shape: tuple[str, int, int], config: Mapping[str, object], *, validate_only: bool = False
    ) -> str | None:
        """Ask for a topic. Returns why its settings are refused, if they are."""
        topic = NewTopic(*shape, topic_configs={key: str(value) for key, value in config.items()})
        [(_, code, reason)] = (await self.create_topics([topic], validate_only=validate_only)).topic_errors
        error = for_code(code)
        if error in _REFUSALS:
            return str(reason or error.__name__)
        if error not in (NoError, TopicAlreadyExistsError):
            raise BrokerError(f"cannot create the topic {shape[0]}: {reason or error.__name__}")
        return None
