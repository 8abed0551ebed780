"""The topics that are created, and the client on them."""

import asyncio

import pytest
from aiokafka.partitioner import DefaultPartitioner

from tests.streams.chat import chat
from tests.streams.workers import wait_until
from unsnarl.streams.admin import ensure_topics
from unsnarl.streams.client import BrokerError, Connection, Subscriber
from unsnarl.streams.startup import prepare_topics
from unsnarl.streams.topics import CONFIGS, MESSAGES, STATE, THREADS, partition_of, problems_with


def test_keys_land_where_javas_client_puts_them():
    partitions = list(range(12))
    for key in (f"群 {number}".encode() for number in range(100)):
        assert partition_of(key, 12) == DefaultPartitioner()(key, partitions, partitions)


def test_our_own_settings_keep_every_promise():
    for name, config in CONFIGS.items():
        assert problems_with(name, {key: str(value) for key, value in config.items()}) == []


@pytest.mark.parametrize(
    ("name", "changes", "problem"),
    [
        (
            MESSAGES,
            {"retention.ms": -1},
            "stay without limit, where the promise is 8 days; that needs retention.ms=",
        ),
        (MESSAGES, {"cleanup.policy": "compact,delete"}, "compaction drops"),
        (THREADS, {"max.compaction.lag.ms": 2**63 - 1}, "stay 8 days, where the promise is 2 days"),
        (STATE, {"max.compaction.lag.ms": 21_600_000}, "stay 6.17 hours, where the promise is 1 hour"),
        (STATE, {"cleanup.policy": "compact,delete"}, "groups will lose their state"),
    ],
)
def test_settings_that_break_a_promise_are_named(name, changes, problem):
    [found] = problems_with(name, {key: str(value) for key, value in (CONFIGS[name] | changes).items()})
    assert problem in found


@pytest.mark.server
def test_new_topics_draw_no_warning_and_one_that_takes_only_small_records_is_refused(rig, caplog):
    assert rig.run(prepare_topics(rig.connection, None)).n_homes == rig.partitions
    assert "promise" not in caplog.text
    rig.configure([STATE], {"max.message.bytes": 100_000})
    with pytest.raises(BrokerError, match=r"state has max.message.bytes=100000"):
        wait_until(lambda: not rig.run(prepare_topics(rig.connection, None)), "the new setting")


@pytest.mark.server
def test_an_existing_topic_settles_the_number_of_partitions(broker, prefix):
    connection = Connection(broker, prefix)
    assert asyncio.run(ensure_topics(connection, [MESSAGES], 3)) == {MESSAGES: 3}
    assert asyncio.run(ensure_topics(connection, CONFIGS, 5)) == dict.fromkeys(CONFIGS, 3)


@pytest.mark.server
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
