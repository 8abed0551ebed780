"""One prefix on a real broker, with its workers and all that they publish, driven from plain test code."""

import asyncio
import json
from contextlib import AsyncExitStack, aclosing

from aiokafka.admin import NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tests.streams.workers import Worker, wait_until
from unsnarl.schema import to_json
from unsnarl.streams.admin import Admin, ensure_topics
from unsnarl.streams.client import Connection, Publisher, Subscriber, decode_event
from unsnarl.streams.connection import started
from unsnarl.streams.sender import Sender
from unsnarl.streams.topics import ANNOTATED, CONFIGS, MESSAGES, THREADS, Outgoing


class Rig:
    def __init__(self, broker, prefix, folder, partitions=4, show_logs=True):
        """With `show_logs` it prints the workers' logs at the end, which pytest shows if the test failed."""
        self._show_logs = show_logs
        self.connection = Connection(broker, prefix)
        self.partitions = partitions
        self.options = ["--broker", broker, "--prefix", prefix]
        self.workers = []
        self._folder = folder
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        self._stack = AsyncExitStack()
        self._followed = {}
        self._firsts = {}
        self._n_decoded = 0

    def __enter__(self):
        self.run(ensure_topics(self.connection, CONFIGS, self.partitions))
        self.publisher = self.enter(Publisher(self.connection, timeout=None))
        self.sender = self.enter(aclosing(Sender(self.connection)))
        return self

    def __exit__(self, *_error):
        for worker in self.workers:
            worker.kill()
            if self._show_logs:
                print(
                    f"--- worker {worker.process.pid}, exit status {worker.process.returncode}\n{worker.log}"
                )
        self.run(self._stack.aclose())
        self._runner.close()

    def enter(self, manager):
        return self.run(self._stack.enter_async_context(manager))

    def start(self, *options, **keywords):
        """A new worker, which may not be ready yet."""
        worker = Worker(self.connection.broker, self.connection.prefix, self._folder, *options, **keywords)
        self.workers.append(worker)
        return worker

    def wait_shared(self, *workers):
        """Until these workers have all the partitions, and each has some."""

        def shared():
            held = [
                worker.metric("unsnarl_partitions") * worker.metric("unsnarl_ready") for worker in workers
            ]
            return all(held) and sum(held) == self.partitions

        wait_until(shared, "the workers to share the partitions", 0.25)

    def configure(self, topics, changes):
        """Give these topics our settings with some changes."""
        for topic in topics:
            config = {name: str(value) for name, value in (CONFIGS[topic] | changes).items()}
            resource = ConfigResource(ConfigResourceType.TOPIC, self.connection.topic(topic), config)
            self.run(self._admin().alter_configs([resource]))

    def grow(self, topics, count):
        """Add partitions, and from then on publish to them too."""
        admin = self._admin()
        self.run(
            admin.create_partitions({self.connection.topic(topic): NewPartitions(count) for topic in topics})
        )
        wait_until(
            lambda: self.run(admin.count_partitions(self.connection))[MESSAGES] == count, "the partitions"
        )
        self.publisher = self.enter(Publisher(self.connection, timeout=None))

    def _admin(self):
        async def connect():
            return await self._stack.enter_async_context(started(Admin(**self.connection.options)))

        return self.run(connect())

    def publish(self, messages):
        self.run(self.publisher.publish(messages))

    def send(self, value, key, partition=0, topic=MESSAGES, timestamp_ms=None):
        """One raw record; returns its offset."""
        record = Outgoing(self.connection.topic(topic), value, key, partition, timestamp_ms)
        return self.run(self.sender.send([record]))[0]

    def records(self, topic):
        """All that the topic has been seen to hold."""
        if topic not in self._followed:
            self._followed[topic] = self.enter(Subscriber(self.connection, topic, from_start=True)), []
        subscriber, records = self._followed[topic]
        while fetched := self.run(subscriber.records(0.02)):
            records += fetched
        return records

    def all_records(self, topic):
        """All that the topic holds now."""
        self.records(topic)
        subscriber, records = self._followed[topic]
        wait_until(
            lambda: self.records(topic) is None or not self.run(subscriber.lag()), f"the end of {topic}"
        )
        return records

    def latest(self, topic):
        """What compaction leaves of the topic."""
        values = {record.key: record.value for record in self.records(topic)}
        return {key: value for key, value in values.items() if value is not None}

    def events(self, count=0):
        """The distinct events in order of first delivery, once there are `count`. None may conflict.

        A repeat of an earlier release's event may have the keys that were added since.
        """

        def enough():
            for record in self.records(ANNOTATED)[self._n_decoded :]:
                event = decode_event(record.value)
                first = self._firsts.setdefault(event.event_id, (event, record.value))[1]
                assert record.value in (first, to_json(decode_event(first))), "a redelivery conflicts"
                self._n_decoded += 1
            return len(self._firsts) >= count

        wait_until(enough, f"{count} events", 0.03)
        return [event for event, _ in self._firsts.values()]

    def threads(self):
        """The latest record of each group and thread."""
        return {tuple(json.loads(key)): json.loads(value) for key, value in self.latest(THREADS).items()}
