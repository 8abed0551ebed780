"""The delivery promise under faults: two workers, 10,000 messages, nothing lost, contradicted or changed."""

import os
import random
import signal

import pytest

from tests.streams.chat import chat
from tests.streams.checks import assert_same_events, assert_threads_follow
from tests.streams.rig import Rig
from tests.streams.workers import wait_until
from unsnarl.streams.client import Subscriber
from unsnarl.streams.topics import DEAD_LETTERS, STATE, THREAD_STATE

pytestmark = pytest.mark.server


class Trial:
    """Two workers on one log. Each fault strikes while they are busy with a part of it."""

    def __init__(self, rig, messages, expected, part=2500, kafka=None):
        self.rig, self.kafka = rig, kafka
        self.messages, self.expected, self.part = messages, expected, part
        self.n_sent = 0
        self.pair = [rig.start(), rig.start()]
        rig.wait_shared(*self.pair)
        self.feed()
        self.catch_up()

    def feed(self):
        """Publish the next part, and return as its first events appear."""
        before, self.n_sent = self.n_sent, min(self.n_sent + self.part, len(self.messages))
        self.rig.publish(self.messages[before : self.n_sent])
        self.rig.events(min(before + 1, self.n_sent))

    def catch_up(self):
        self.rig.events(self.n_sent)

    def replace_first(self):
        self.pair = [self.pair[1], self.rig.start()]
        self.rig.wait_shared(*self.pair)

    def kill(self):
        self.feed()
        self.pair[0].kill()
        self.replace_first()

    def kill_in_recovery(self):
        self.feed()
        self.pair[0].kill()
        assert self.rig.start(fault="die-recovering").wait() == -signal.SIGKILL
        self.replace_first()

    def leave(self):
        self.feed()
        assert self.pair[0].stop() == 0
        self.replace_first()

    def join(self):
        third = self.rig.start()
        third.wait_for_log("metrics on")
        self.feed()
        self.rig.wait_shared(*self.pair, third)
        self.feed()
        assert third.stop() == 0

    def freeze(self):
        self.feed()
        self.pair[0].signal(signal.SIGSTOP)
        self.rig.wait_shared(self.pair[1])
        self.feed()
        self.pair[0].signal(signal.SIGCONT)
        self.rig.wait_shared(*self.pair)

    def restart_broker(self):
        self.feed()
        self.kafka.stop()
        self.kafka.start()

    def compact(self):
        """Have Kafka compact both journals, then recover from what it left, with both workers new."""
        hurry = {"segment.ms": 200, "min.cleanable.dirty.ratio": 0.001, "delete.retention.ms": 1000}
        self.rig.configure((STATE, THREAD_STATE), hurry)
        self.feed()
        self.catch_up()
        for topic in (STATE, THREAD_STATE):
            wait_until(
                lambda topic=topic: self.rig.run(_has_gaps(self.rig.connection, topic)), "compaction", 1
            )
        self.feed()
        for worker in self.pair:
            worker.kill()
        self.pair = [self.rig.start(), self.rig.start()]

    def finish(self):
        while self.n_sent < len(self.messages):
            self.feed()
        assert_same_events(self.rig.events(len(self.expected)), self.expected)
        assert_threads_follow(self.rig)
        assert [worker.stop() for worker in self.pair] == [0, 0]
        assert len(self.rig.events()) == len(self.expected)
        assert self.rig.all_records(DEAD_LETTERS) == []


async def _has_gaps(connection, topic):
    async with Subscriber(connection, topic, from_start=True) as subscriber:
        n_written, n_left = await subscriber.lag(), 0
        while fetched := await subscriber.records(0.5):
            n_left += len(fetched)
        return n_left < n_written and not await subscriber.lag()


@pytest.fixture(scope="module")
def log(undisturbed):
    messages = list(chat(10_000, n_groups=24))
    return messages, undisturbed(messages)


@pytest.mark.parametrize("faults", ["kill kill_in_recovery", "join leave", "freeze", "compact"])
def test_fault(rig, log, faults):
    trial = Trial(rig, *log)
    for fault in faults.split():
        getattr(trial, fault)()
    trial.finish()


def test_broker_restart(local_kafka, prefix, tmp_path, log):
    with Rig(local_kafka.address, prefix, tmp_path) as rig:
        trial = Trial(rig, *log, kafka=local_kafka)
        trial.restart_broker()
        trial.finish()


@pytest.mark.timeout(3600)
@pytest.mark.skipif(
    not os.environ.get("UNSNARL_SOAK"), reason="`make soak` runs it; UNSNARL_SOAK is the seed"
)
def test_soak(local_kafka, prefix, tmp_path, undisturbed):
    seed = int(os.environ["UNSNARL_SOAK"])
    faults = ["kill", "kill_in_recovery", "leave", "join", "freeze", "restart_broker", "compact"] * 3
    random.Random(seed).shuffle(faults)
    messages = list(chat(65_000, n_groups=60, seed=seed))
    with Rig(local_kafka.address, prefix, tmp_path) as rig:
        trial = Trial(rig, messages, undisturbed(messages), part=2000, kafka=local_kafka)
        for fault in faults:
            print(fault, "after", trial.n_sent)
            getattr(trial, fault)()
        trial.finish()
