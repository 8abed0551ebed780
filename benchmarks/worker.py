"""The worker on real Kafka: its rate beside the embedded engine's, latency, takeover and memory.

python -m benchmarks.worker [--broker HOST:PORT] [--file CHAT] [rate] [latency] [groups] [flat]

Without a broker it starts a local one, and without a file it makes up the chat.
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import psutil
from msgspec.structs import replace

from benchmarks.speed import compare_with_peer
from deploy.local_kafka import LocalKafka
from tests.streams.chat import chat
from tests.streams.rig import Rig
from unsnarl import Engine
from unsnarl.exports import Source
from unsnarl.streams.client import Subscriber
from unsnarl.streams.topics import DEFAULT_PARTITIONS

WARM_UP = 2000


class Bench:
    """One worker, and a count of its events that does not read them."""

    def __init__(self, rig):
        self.rig = rig
        self.worker = rig.start().wait_ready()
        self.process = psutil.Process(self.worker.process.pid)
        self._unread = rig.enter(Subscriber(rig.connection))
        self._n_sent = 0

    def work_off(self, messages):
        """Publish them as a backlog, and return when all are annotated."""
        messages = iter(messages)
        while part := list(itertools.islice(messages, 5000)):
            self.rig.publish(part)
            self._n_sent += len(part)
        while self.rig.run(self._unread.lag()) < self._n_sent:
            self.worker.check_alive()
            time.sleep(0.05)

    def describe_all(self):
        time.sleep(3)
        while self.worker.metric("unsnarl_lag"):
            time.sleep(0.5)

    def clocks(self):
        return time.perf_counter(), sum(self.process.cpu_times()[:2])

    def megabytes(self):
        return self.process.memory_info().rss / 1e6


def messages_of(arguments, count):
    """The file's chat in as many groups at once as were asked for, or made-up chat."""
    if not arguments.file:
        return list(chat(count, arguments.groups, changes=False))
    source = list(itertools.islice(Source(arguments.file), count))
    length = -(-count // arguments.groups)
    starts = [number * length % max(1, len(source) - length) for number in range(arguments.groups)]
    copies = [
        [replace(each, group=f"{n}-{each.group}") for each in source[at : at + length]]
        for n, at in enumerate(starts)
    ]
    return [message for row in zip(*copies, strict=True) for message in row]


def embedded_rate(messages):
    engine = Engine()
    engine.feed_many(messages[:WARM_UP])
    began = time.process_time()
    engine.feed_many(messages[WARM_UP:])
    return len(messages[WARM_UP:]) / (time.process_time() - began)


def rate(rig, arguments):
    messages = messages_of(arguments, WARM_UP + arguments.messages)
    count, embedded = len(messages) - WARM_UP, embedded_rate(messages)
    bench = Bench(rig)
    bench.work_off(messages[:WARM_UP])
    bench.describe_all()
    wall, cpu = bench.clocks()
    bench.work_off(messages[WARM_UP:])
    by_wall, by_cpu = (count / (end - start) for start, end in zip((wall, cpu), bench.clocks(), strict=True))
    print(f"embedded engine: {embedded:,.0f} messages a CPU second")
    print(f"worker: {by_cpu:,.0f} a CPU second ({by_cpu / embedded:.0%})")
    print(f"worker, by the clock: {by_wall:,.0f} a second ({by_wall / embedded:.0%})")
    bench.describe_all()
    print(f"with every thread record out: {count / (bench.clocks()[1] - cpu):,.0f} a CPU second")
    if arguments.peer:
        compare_with_peer(by_cpu, arguments.peer, arguments.peer_idle)
    arguments.load = arguments.load or by_wall / 2


def latency(rig, arguments):
    load = arguments.load or 1000
    messages = messages_of(arguments, WARM_UP + int(load * arguments.seconds))
    bench = Bench(rig)
    bench.work_off(messages[:WARM_UP])
    bench.describe_all()
    messages = messages[WARM_UP:]
    places = {(message.group, message.id): place for place, message in enumerate(messages)}
    subscriber = rig.enter(Subscriber(rig.connection))
    began = time.perf_counter()
    delays = []

    async def produce():
        sent = 0
        while sent < len(messages):
            await asyncio.sleep(0.005)
            due = int((time.perf_counter() - began) * load) + 1
            await rig.publisher.publish(messages[sent:due])
            sent = due

    async def measure():
        producer = asyncio.create_task(produce())
        while len(delays) < len(messages):
            # From when each was due, so that a producer that is held up hides nothing.
            events = await subscriber.events()
            now = time.perf_counter()
            delays.extend(now - began - places[event.group, event.id] / load for event in events)
        await producer

    rig.run(measure())
    cuts = statistics.quantiles(delays, n=100)
    print(f"latency at {load:,.0f} a second: median {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms")


def groups(rig, arguments):
    n_groups = arguments.live_groups
    messages = chat(41 * n_groups, n_groups, changes=False)
    bench = Bench(rig)
    bench.work_off(itertools.islice(messages, 40 * n_groups))
    print(f"{n_groups:,} live groups with full windows: {bench.megabytes():,.0f} MB")

    heir = rig.start()
    rig.wait_shared(bench.worker, heir)
    bench.worker.kill()
    bench.worker, began = heir, time.perf_counter()
    bench.work_off(itertools.islice(messages, 100))
    loading = heir.metric("unsnarl_recovery_seconds", topic="messages")
    print(f"takeover after kill -9: {time.perf_counter() - began:.1f} s, {loading:.1f} s of it loading")


def flat(rig, arguments):
    messages = chat(arguments.long_run, arguments.groups, changes=False)
    bench = Bench(rig)
    for tenth in range(1, 11):
        bench.work_off(itertools.islice(messages, arguments.long_run // 10))
        print(f"after {tenth * arguments.long_run // 10:,} messages: {bench.megabytes():,.0f} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (rate, latency, groups, flat)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--broker")
    parser.add_argument("--file", help="chat for `rate` and `latency`")
    parser.add_argument("--peer", help="for `rate`: a command, as in `benchmarks.speed`")
    parser.add_argument("--peer-idle")
    parser.add_argument("--groups", type=int, default=32, help="how many talk at once")
    parser.add_argument("--messages", type=int, default=40_000, help="for `rate`")
    parser.add_argument(
        "--load", type=float, help="messages a second for `latency`; half of `rate` by default"
    )
    parser.add_argument("--seconds", type=float, default=20, help="for `latency`")
    parser.add_argument("--live-groups", type=int, default=10_000, help="for `groups`")
    parser.add_argument("--long-run", type=int, default=1_000_000, help="messages for `flat`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        broker = arguments.broker or stack.enter_context(LocalKafka(Path(folder))).address
        for name in arguments.parts:
            with Rig(
                broker, f"benchmark-{uuid.uuid4().hex[:8]}", folder, DEFAULT_PARTITIONS, show_logs=False
            ) as rig:
                parts[name](rig, arguments)


if __name__ == "__main__":
    main()
