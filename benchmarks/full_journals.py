"""Fills the journals with thousands of long groups in a minute, where annotating them would take hours.

A few groups are annotated and described for real, and their stored state is copied under other names.
"""

import asyncio
import time
from contextlib import aclosing

from msgspec.structs import replace

from tests.streams.memory_log import OfflineAgent
from unsnarl.schema import Message
from unsnarl.streams.annotate import AnnotateAgent
from unsnarl.streams.client import decode_event
from unsnarl.streams.describe import DescribeAgent
from unsnarl.streams.entries import compress
from unsnarl.streams.journal import Journal
from unsnarl.streams.kafka_log import KafkaLog, OffsetReader
from unsnarl.streams.local_store import LocalStore
from unsnarl.streams.topics import MESSAGES, STATE, THREAD_STATE, partition_of


def group_name(number):
    """All are equally long, so that one can stand for another in a stored page."""
    return f"copy-{number:06}"


def fill_journals(rig, histories, n_groups, n_active):
    """Group N gets the state of `histories[N % len(histories)]`.

    The pages of groups from `n_active` on are never read, and hold a placeholder. Their index is of full size.
    """
    for partition in range(rig.partitions):
        rig.send(b"", b"", partition, MESSAGES)  # Takes the offset 0, which the copies claim to have seen.
    for topic, pages in _pages_of(histories).items():
        for partition in range(rig.partitions):
            numbers = [
                n
                for n in range(n_groups)
                if partition_of(group_name(n).encode(), rig.partitions) == partition
            ]
            rig.run(_write(rig, topic, partition, pages, numbers, n_active))


def _pages_of(histories):
    agents = {STATE: OfflineAgent(AnnotateAgent), THREAD_STATE: OfflineAgent(DescribeAgent)}
    names = [group_name(number) for number in range(len(histories))]
    for name, history in zip(names, histories, strict=True):
        # A removal is followed by a snapshot.
        messages = [
            *(replace(each, group=name) for each in history),
            Message(group=name, kind="delete", id="-"),
        ]
        for start in range(0, len(messages), 512):
            events = [decode_event(each.value) for each in agents[STATE].step(messages[start : start + 512])]
            agents[THREAD_STATE].step(events)
    pages = {}
    for topic, offline in agents.items():
        journal = offline.agent.journals[0]
        while journal.index.erasing:
            time.sleep(0.1)
            offline.step()
        pages[topic] = [
            {page: journal.page(name, page) for page in journal.index[name].pages} for name in names
        ]
    return pages


async def _write(rig, topic, partition, originals, numbers, n_active):
    async with aclosing(OffsetReader(rig.connection)) as reader:
        log = KafkaLog(reader, rig.connection.topic(topic), partition)
        journal = await asyncio.to_thread(Journal, log, rig.partitions, LocalStore(max_bytes=1 << 24))
    placeholder = compress(b"-")
    for number in numbers:
        name, original = group_name(number), group_name(number % len(originals))
        pages = {
            page: compress(data.replace(original.encode(), name.encode()))
            if number < n_active
            else placeholder
            for page, data in originals[number % len(originals)].items()
        }
        journal.append(name, [(0, b"")], False)
        journal.snapshot(name, pages)
        if number < n_active or number % 50 == 0 or number == numbers[-1]:
            journal.maintain()
            assert journal.confirm(await rig.sender.send(journal.outgoing()))
