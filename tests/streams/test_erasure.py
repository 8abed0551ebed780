"""On a real broker: large and untidy input stops nothing, and removed text goes and stays gone."""

import asyncio
import random
from contextlib import aclosing
from datetime import UTC, datetime

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete
from msgspec.structs import replace

from tests.streams.chat import chat, said
from tests.streams.checks import assert_threads_follow
from tests.streams.workers import wait_until
from unsnarl.schema import Message, to_json
from unsnarl.streams.admin import Admin
from unsnarl.streams.client import Subscriber, decode_event
from unsnarl.streams.connection import started
from unsnarl.streams.entries import decode_entry, decompress, parse_record, unpack_lines
from unsnarl.streams.journal import Journal
from unsnarl.streams.kafka_log import KafkaLog, OffsetReader
from unsnarl.streams.local_store import LocalStore
from unsnarl.streams.topics import (
    ANNOTATED,
    CONFIGS,
    DEAD_LETTERS,
    JOURNALS,
    MAX_BATCH_BYTES,
    MESSAGES,
    STATE,
    THREAD_STATE,
    partition_of,
)

pytestmark = pytest.mark.server


def text_in(values):
    """All that these records of a journal hold, decompressed."""
    found, data = b"", b""
    for record in (parse_record(b"", value, "") for value in values if value):
        data = data + record.data if record.part else record.data
        if record.part + 1 == record.n_parts and (entry := decode_entry(data)).data:
            found += (
                repr(unpack_lines(entry.data)).encode() if entry.kind == "lines" else decompress(entry.data)
            )
    return found.decode(errors="replace")


def stored_text(rig, topic):
    """What compaction leaves."""
    return text_in(rig.latest(topic).values())


def test_removed_text_leaves_the_state_and_the_thread_records(rig):
    secrets = ("zanzibar", "quokka", "marzipan")
    rig.start()
    rig.publish(
        [
            said(1, "is zanzibar the right password?", reply_to="a"),
            said(2, "how do I reset the quokka?", reply_to="b"),
            said(3, "who ate my marzipan?", "eve", reply_to="c"),
            said(4, "not me", "bo", reply_to="3"),
        ]
    )
    places = (
        lambda: stored_text(rig, STATE),
        lambda: stored_text(rig, THREAD_STATE),
        lambda: str(rig.threads()),
    )
    for place in places:
        wait_until(lambda place=place: all(secret in place() for secret in secrets), "the texts to be stored")

    rig.publish([Message(group="g", kind="delete", id="1"), Message(group="g", kind="forget", sender="eve")])
    rig.publish([Message(group="g", kind="edit", id="2", text="how do I reset the router?")])
    assert [event.kind for event in rig.events(7)[4:]] == ["delete", "forget", "edit"]
    for place in places:
        wait_until(lambda place=place: not any(secret in place() for secret in secrets), "the texts to leave")
    assert_threads_follow(rig)
    assert rig.threads().keys() == {("g", "b"), ("g", "c")}


def test_kafka_drops_removed_text_from_a_journal_that_then_goes_quiet(rig):
    async def held(topic):
        async with Subscriber(rig.connection, topic, from_start=True) as subscriber:
            values = []
            while await subscriber.lag():
                values += [record.value for record in await subscriber.records(0.2)]
            return text_in(values)

    rig.configure(JOURNALS, {"segment.ms": 5000, "max.compaction.lag.ms": 5000})
    rig.start()
    rig.publish([said(1, "is zanzibar the right password?"), Message(group="g", kind="forget", sender="ann")])
    for topic in JOURNALS:
        wait_until(
            lambda topic=topic: "zanzibar" in text_in(each.value for each in rig.records(topic)), "the text"
        )
    for topic in JOURNALS:
        wait_until(lambda topic=topic: "zanzibar" not in rig.run(held(topic)), "compaction", 1)


def test_an_idle_group_loses_its_texts_but_a_forgetting_still_withdraws_its_records(rig):
    worker = rig.start("--idle-days", str(3 / 86400))
    rig.publish([said(1, "is zanzibar open?")])
    wait_until(rig.threads, "its thread")
    for topic in JOURNALS:
        wait_until(lambda topic=topic: "zanzibar" not in stored_text(rig, topic), "its text to leave")
    assert worker.metric("unsnarl_live_groups") == 0
    rig.publish([said(2, "ann: yes", "bo"), Message(group="g", kind="forget", sender="ann")])
    assert rig.events(3)[1].parent is None
    wait_until(lambda: rig.threads().keys() == {("g", "2")}, "the old record to be withdrawn")


def test_a_whole_file_published_again_after_a_forgetting_and_a_takeover(rig):
    messages = list(chat(4500, n_groups=1, changes=False))
    messages[:30] = [replace(each, sender="eve", text=f"zanzibar {each.text}") for each in messages[:30]]
    worker = rig.start()
    rig.publish(messages)
    firsts = rig.events(4500)
    wait_until(lambda: "zanzibar" in str(rig.threads()), "her records")
    rig.publish([Message(group="group-0", kind="forget", sender="eve")])
    rig.events(4501)
    assert_threads_follow(rig)
    assert worker.stop() == 0

    rig.start()
    rig.publish(messages)
    wait_until(lambda: len(rig.records(ANNOTATED)) == 9001, "the repeats")
    repeats = [decode_event(record.value) for record in rig.records(ANNOTATED)[4501:]]
    assert repeats == [replace(each, text="") if each.sender == "eve" else each for each in firsts]
    for topic in JOURNALS:
        wait_until(lambda topic=topic: "zanzibar" not in stored_text(rig, topic), "her text to leave")
    assert "zanzibar" not in str(rig.threads())


def test_huge_compressed_input_is_answered_in_records_of_bounded_size(rig):
    rng = random.Random(0)
    time = datetime(2026, 1, 1, tzinfo=UTC)
    block = rng.randbytes(30_000).hex()
    mentions = tuple(rng.randbytes(200).hex() for _ in range(1000))
    messages = [said(number, f"{number} {block}", time=time) for number in range(300)]
    messages += [
        said(f"m{number}", f"zanzibar {number}", "eve", mentions=mentions, reply_to="t")
        for number in range(45)
    ]
    messages += [said(f"n{number}", "a plain answer", "bo", reply_to="t") for number in range(21)]
    messages.append(Message(group="g", kind="forget", sender="eve"))
    values = [*map(to_json, messages), rb'{"group": "g", "id": "cut", "sender": "bo", "text": "nice \ud83d"}']

    async def send():
        options = {
            "compression_type": "zstd",
            "max_batch_size": 8 << 20,
            "max_request_size": 8 << 20,
            "linger_ms": 200,
        }
        async with started(AIOKafkaProducer(**rig.connection.options, **options)) as producer:
            for receipt in [
                await producer.send(rig.connection.topic(MESSAGES), value, b"g") for value in values
            ]:
                await receipt

    rig.run(send())
    rig.start()
    assert rig.events(len(values))[-1].text == "nice \ufffd"
    assert_threads_follow(rig)
    assert "zanzibar" not in str(rig.threads())
    assert rig.all_records(DEAD_LETTERS) == []
    sizes = [record.serialized_value_size for topic in CONFIGS for record in rig.all_records(topic)]
    assert max(sizes) < MAX_BATCH_BYTES


def test_a_group_whose_entries_kafka_has_lost_starts_afresh_and_stops_nothing(rig):
    worker = rig.start("--only", "annotate").wait_ready()
    rig.publish([said(1, "anyone here?")])
    rig.events(1)
    assert worker.stop() == 0

    async def checkpoint_and_lose_the_lines():
        async with aclosing(OffsetReader(rig.connection)) as reader:
            log = KafkaLog(reader, rig.connection.topic(STATE), partition_of(b"g", rig.partitions))
            journal = await asyncio.to_thread(Journal, log, rig.partitions, LocalStore())
        journal.index.checkpoint = None
        journal.maintain()
        await rig.sender.send(journal.outgoing())
        async with started(Admin(**rig.connection.options)) as admin:
            before = RecordsToDelete(journal.index.checkpoint.offset)
            await admin.delete_records({TopicPartition(log.topic, log.partition): before})

    rig.configure([STATE], {"cleanup.policy": "delete"})
    rig.run(checkpoint_and_lose_the_lines())
    worker = rig.start("--only", "annotate")
    rig.publish([said(2, "ann: yes", "bo")])
    assert rig.events(2)[1].parent is None
    assert "has lost entries of a group" in worker.log
