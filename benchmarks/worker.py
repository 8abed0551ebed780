"""The worker on real Kafka: its rate beside the embedded engine's, latency, takeover and memory.

python -m benchmarks.worker [--broker HOST:PORT] [--file CHAT] [rate] [scale] [latency] [flat]

Without a broker it starts a local one, and without a file it makes up the chat. By default it runs `rate` and
`scale`. Memory is that of both of the worker's processes.
"""

import argparse
import asyncio
import gc
import itertools
import random
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import psutil
from msgspec.structs import replace

from benchmarks.full_journals import fill_journals, group_name
from benchmarks.speed import compare_with_peer
from deploy.local_kafka import LocalKafka
from tests.streams.chat import chat
from tests.streams.rig import Rig
from unsnarl import Engine
from unsnarl.exports import Source
from unsnarl.schema import Message
from unsnarl.streams.client import Subscriber
from unsnarl.streams.topics import DEFAULT_PARTITIONS

WARM_UP = 2000
MAX_LOAD = 5000


class Bench:
    """One worker, and a count of its events that does not read them."""

    def __init__(self, rig):
        self.rig = rig
        self.worker = rig.start().wait_ready()
        self.peak_megabytes = 0
        self._unread = rig.enter(Subscriber(rig.connection))

    def work_off(self, messages):
        """Publish them as a backlog, and return when all are annotated."""
        messages = iter(messages)
        wanted = self.n_events()
        while part := list(itertools.islice(messages, 5000)):
            self.rig.publish(part)
            wanted += len(part)
        while self.n_events() < wanted:
            self.worker.check_alive()
            self.megabytes()
            time.sleep(0.1)

    def n_events(self):
        return self.rig.run(self._unread.lag())

    def describe_all(self):
        time.sleep(2)
        while self.worker.metric("unsnarl_lag"):
            self.megabytes()
            time.sleep(0.5)

    def clocks(self):
        """The time, the CPU seconds of the annotating process, and those of both."""
        cpu = [sum(each.cpu_times()[:2]) for each in self.processes()]
        return time.perf_counter(), cpu[0], sum(cpu)

    def megabytes(self):
        now = sum(each.memory_info().rss for each in self.processes()) / 1e6
        self.peak_megabytes = max(self.peak_megabytes, now)
        return now

    def processes(self):
        process = psutil.Process(self.worker.process.pid)
        return [process, *process.children()]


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
    start = bench.clocks()
    bench.work_off(messages[WARM_UP:])
    by_wall, by_cpu, _ = (count / (end - began) for began, end in zip(start, bench.clocks(), strict=True))
    bench.describe_all()
    with_threads = count / (bench.clocks()[2] - start[2])
    print(f"embedded engine: {embedded:,.0f} messages a CPU second")
    print(f"worker, annotating: {by_cpu:,.0f} a CPU second ({by_cpu / embedded:.0%})")
    print(f"worker, by the clock: {by_wall:,.0f} a second ({by_wall / embedded:.0%})")
    print(f"with every thread record out: {with_threads:,.0f} a CPU second ({with_threads / embedded:.0%})")
    if arguments.peer:
        compare_with_peer(by_cpu, arguments.peer, arguments.peer_idle)


def latency(rig, arguments):
    messages = iter(messages_of(arguments, WARM_UP + arguments.messages + int(MAX_LOAD * arguments.seconds)))
    bench = Bench(rig)
    bench.work_off(itertools.islice(messages, WARM_UP))
    load = half_load(bench, list(itertools.islice(messages, arguments.messages)), arguments)
    time_while_deleting(bench, list(itertools.islice(messages, int(load * arguments.seconds))), load)


def half_load(bench, backlog, arguments):
    """Half the rate at which this worker, with these groups, works off a backlog; or else `--load`."""
    began = time.perf_counter()
    bench.work_off(backlog)
    full = len(backlog) / (time.perf_counter() - began)
    print(f"a backlog goes at {full:,.0f} messages a second")
    return arguments.load or full / 2


def time_while_deleting(bench, messages, load):
    """Send messages at a steady rate. In the middle, every other record deletes one of 2,000 of a thread."""
    rig = bench.rig
    thread = [
        replace(each, group="purged", id=str(number), kind="message", reply_to="root")
        for number, each in zip(range(3000), itertools.cycle(messages))
    ]
    bench.work_off(thread)
    bench.describe_all()
    deletions = [Message(group="purged", kind="delete", id=each.id) for each in thread[500:2500]]
    records, middle = messages[: -len(deletions)], max(0, len(messages) // 2 - len(deletions))
    for number, deletion in enumerate(deletions):
        records.insert(middle + 2 * number, deletion)
    places = {(record.group, record.id): place for place, record in enumerate(records)}
    subscriber = rig.enter(Subscriber(rig.connection))
    began = time.perf_counter()
    delays = []

    async def produce():
        sent = 0
        while sent < len(records):
            await asyncio.sleep(0.005)
            due = int((time.perf_counter() - began) * load) + 1
            await rig.publisher.publish(records[sent:due])
            sent = due

    async def measure():
        producer = asyncio.create_task(produce())
        while len(delays) < len(records):
            # From when each was due, so that a producer that is held up hides nothing.
            events = await subscriber.events()
            now = time.perf_counter()
            delays.extend(now - began - places[event.group, event.id] / load for event in events)
        await producer

    gc.freeze()
    rig.run(measure())
    cuts = statistics.quantiles(delays, n=100)
    found = f"median {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms"
    print(f"latency at {load:,.0f} a second, with 2,000 messages of one thread deleted: {found}", flush=True)


def scale(rig, arguments):
    """Many long groups, some of them active: latency, memory, and then a takeover of half of them."""
    length, n_active = arguments.length, arguments.active
    wanted = 2 * length + 2000
    source = list(
        itertools.islice(Source(arguments.file), wanted) if arguments.file else chat(wanted, 1, changes=False)
    )
    starts = [0, length] if len(source) == wanted else [0]
    fill_journals(rig, [source[start : start + length] for start in starts], arguments.live_groups, n_active)
    said, rng = [0] * n_active, random.Random(0)

    def next_of(number):
        said[number] += 1
        message = source[(starts[number % len(starts)] + length + said[number] - 1) % len(source)]
        return replace(message, group=group_name(number))

    def talk(count):
        return [next_of(rng.randrange(n_active)) for _ in range(count)]

    bench = Bench(rig)
    bench.work_off(map(next_of, range(n_active)))
    bench.work_off(talk(10 * n_active))
    load = half_load(bench, talk(25 * n_active), arguments)
    time_while_deleting(bench, talk(int(load * arguments.seconds)), load)
    bench.describe_all()
    held = bench.worker.metric("unsnarl_active_groups", topic="messages")
    print(
        f"{arguments.live_groups:,} groups of {length:,} messages, {n_active:,} active ({held:,.0f} in memory): "
        f"{bench.megabytes():,.0f} MB, {bench.peak_megabytes:,.0f} at the most",
        flush=True,
    )

    print(f"of that, the annotating process: {bench.processes()[0].memory_info().rss / 1e6:,.0f} MB")

    heir = rig.start()
    rig.wait_shared(bench.worker, heir)
    bench.work_off(map(next_of, range(n_active)))
    bench.worker.kill()
    bench.worker = heir
    start = bench.clocks()
    bench.work_off(map(next_of, range(n_active)))
    seconds, cpu, _ = (end - began for began, end in zip(start, bench.clocks(), strict=True))
    loading = heir.metric("unsnarl_recovery_seconds", topic="messages")
    print(
        f"one of two workers killed: every active group answered again after {seconds:.1f} s, "
        f"{loading:.1f} s of it loading the index; {cpu:.1f} CPU seconds of annotating"
    )


def flat(rig, arguments):
    messages = chat(arguments.long_run, arguments.groups, changes=False)
    bench = Bench(rig)
    for tenth in range(1, 11):
        bench.work_off(itertools.islice(messages, arguments.long_run // 10))
        print(f"after {tenth * arguments.long_run // 10:,} messages: {bench.megabytes():,.0f} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (rate, scale, latency, flat)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["rate", "scale"], help=", ".join(parts))
    parser.add_argument("--broker")
    parser.add_argument("--file", help="chat for all parts but `flat`")
    parser.add_argument("--peer", help="for `rate`: a command, as in `benchmarks.speed`")
    parser.add_argument("--peer-idle")
    parser.add_argument("--groups", type=int, default=32, help="how many talk at once")
    parser.add_argument("--messages", type=int, default=40_000, help="in a backlog")
    parser.add_argument(
        "--load", type=float, help="messages a second; by default, half of what the worker can take"
    )
    parser.add_argument("--seconds", type=float, default=20, help="of steady load")
    parser.add_argument("--live-groups", type=int, default=10_000, help="for `scale`")
    parser.add_argument("--active", type=int, default=1000, help="for `scale`: how many of them talk")
    parser.add_argument(
        "--length", type=int, default=4500, help="for `scale`: the messages that each has had"
    )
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
