"""A list that stands for one partition of a journal, and an agent that works on it without Kafka."""

import asyncio

from aiokafka import ConsumerRecord

from unsnarl.schema import to_json
from unsnarl.settings import Settings
from unsnarl.streams.connection import Connection
from unsnarl.streams.consumer import StateLimits
from unsnarl.streams.fetching import Fetched
from unsnarl.streams.journal import Journal
from unsnarl.streams.local_store import LocalStore
from unsnarl.streams.topics import CONFIGS, Layout


def stored(offset, key, value, headers=()):
    return ConsumerRecord("chat", 0, offset, None, 0, key, value, None, len(key), len(value or b""), headers)


class MemoryLog:
    topic, partition = "chat.state", 0

    def __init__(self):
        self.stored = []
        self.n_written = self.n_read = 0

    def end(self):
        return self.n_written

    def records(self, start, end):
        found = [record for record in self.stored if start <= record.offset < end]
        self.n_read += len(found)
        return iter(found)

    def add(self, key, value):
        self.stored.append(stored(self.n_written, key, value))
        self.n_written += 1
        return self.n_written - 1

    def write(self, journal, limit=None):
        """Store what the journal has queued, or only the first `limit` records of it."""
        return journal.confirm([self.add(record.key, record.value) for record in journal.outgoing()[:limit]])

    def compact(self):
        latest = {record.key: record for record in self.stored}
        self.stored = [record for record in self.stored if latest[record.key] is record and record.value]

    def load(self, n_homes=1, **options):
        return Journal(self, n_homes, LocalStore(**options))


class OfflineAgent:
    """Takes an agent through its steps, with a `MemoryLog` as its journal."""

    def __init__(self, kind, memory_bytes=1 << 30, idle_seconds=3600):
        async def make():
            limits = StateLimits(idle_seconds=idle_seconds, memory_bytes=memory_bytes)
            return kind(
                Connection("127.0.0.1:1"), Layout(dict.fromkeys(CONFIGS, 1), 1, 1e9), limits, Settings()
            )

        self.agent, self.log, self._offset = asyncio.run(make()), MemoryLog(), 0
        self.agent.journals[0] = self.log.load()

    def take_over(self):
        """Go on from nothing but the compacted journal."""
        self.agent.groups.drop_partition(self.agent.journals[0])
        self.log.compact()
        self.agent.journals[0] = self.log.load()

    def step(self, items=()):
        """What it publishes for these messages or events."""
        records = [
            stored(offset, item.group.encode(), to_json(item), [("unsnarl-offset", b"%d" % offset)])
            for offset, item in enumerate(items, self._offset)
        ]
        self._offset += len(records)
        outgoing = self.agent.work(Fetched({0: records}, {0: self._offset}))
        journal = self.agent.journals[0]
        assert self.log.write(journal)
        journal.position = self._offset
        return outgoing
