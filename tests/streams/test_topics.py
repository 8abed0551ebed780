"""The topics that are created, and the client on them."""

import asyncio

import pytest
from aiokafka.admin import NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.partitioner import DefaultPartitioner

from tests.streams.chat import chat
from tests.streams.workers import wait_until
from unsnarl.streams.client import BrokerError, Connection, Subscriber
from unsnarl.streams.connection import started
from unsnarl.streams.topics import CONFIGS, MESSAGES, STATE, Admin, ensure_topics, partition_of


def test_keys_land_where_javas_client_puts_them():
    partitions = list(range(12))
    for key in (f"群 {number}".encode() for number in range(100)):
        assert partition_of(key, 12) == DefaultPartitioner()(key, partitions, partitions)


def test_every_topic_is_created_with_a_limit_on_how_long_removed_text_stays(rig):
    async def settings(name):
        async with started(Admin(**rig.connection.options)) as admin:
            [answer] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
        return {entry[0]: entry[1] for entry in answer.resources[0][4]}

    for name in CONFIGS:
        found = rig.run(settings(rig.connection.topic(name)))
        limit = found["retention.ms" if "delete" in found["cleanup.policy"] else "max.compaction.lag.ms"]
        assert 0 < int(limit) + int(found["segment.ms"]) <= 8 * 24 * 3600 * 1000


def test_an_existing_topic_settles_the_number_of_partitions(broker, prefix):
    connection = Connection(broker, prefix)
    assert asyncio.run(ensure_topics(connection, [MESSAGES], 3)) == 3
    assert asyncio.run(ensure_topics(connection, CONFIGS, 5)) == 3


def test_topics_with_unequal_partitions_are_refused(rig):
    async def grow():
        async with started(Admin(**rig.connection.options)) as admin:
            await admin.create_partitions({rig.connection.topic(STATE): NewPartitions(5)})

    rig.run(grow())
    with pytest.raises(BrokerError, match=r"state has 5"):
        wait_until(lambda: not rig.run(ensure_topics(rig.connection, CONFIGS)), "the new partition")


def test_a_named_subscriber_starts_at_the_end_and_resumes_from_its_commit(rig):
    messages = list(chat(30, n_groups=5, changes=False))

    async def read(publish, commit):
        async with Subscriber(rig.connection, MESSAGES, name=rig.connection.topic("reader")) as subscriber:
            await rig.publisher.publish(publish)
            count = 0
            while await subscriber.lag():
                count += len(await subscriber.records())
            if commit:
                await subscriber.commit()
            return count

    rig.publish(messages[:10])
    assert rig.run(read(messages[10:15], commit=False)) == 5
    assert rig.run(read(messages[15:], commit=True)) == 20
    assert rig.run(read([], commit=False)) == 0
