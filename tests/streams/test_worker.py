"""The worker on a real broker, with nothing going wrong but its input."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime

import psutil
import pytest
from aiokafka import AIOKafkaProducer
from msgspec.structs import replace

from tests.streams.chat import chat, said
from tests.streams.checks import assert_same_events, assert_threads_follow
from tests.streams.faulty import TRIGGER
from tests.streams.workers import PATIENCE, http_get, tool, wait_until
from unsnarl.schema import Message, to_json
from unsnarl.streams.client import Subscriber, decode_event
from unsnarl.streams.connection import started
from unsnarl.streams.topics import (
    ANNOTATED,
    CONFIGS,
    DEAD_LETTERS,
    MESSAGES,
    THREADS,
    partition_of,
)

pytestmark = pytest.mark.server


def run(*command, given=None):
    done = subprocess.run(command, input=given, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.splitlines()


def unsnarl(*arguments):
    return run(sys.executable, "-m", "unsnarl", *arguments)


def test_the_api_the_command_line_and_kafka_give_the_same_results(rig, tmp_path, undisturbed):
    messages = list(chat(480, n_groups=4, changes=False))
    messages[100] = replace(messages[100], time=None)
    file = tmp_path / "chat.jsonl"
    file.write_bytes(b"\n".join(map(to_json, messages)))
    worker = rig.start()
    unsnarl("publish", file, *rig.options)

    expected = undisturbed(messages)
    assert_same_events(map(decode_event, unsnarl("annotate", file)), expected)
    assert_same_events(map(decode_event, unsnarl("tail", "-n", "480", *rig.options)), expected)
    assert_threads_follow(rig)
    from_file = {
        (each["group"], each["thread"]): each for each in map(json.loads, unsnarl("threads", file, "--json"))
    }
    assert rig.threads() == from_file
    assert json.loads(unsnarl("tail", "--topic", "threads", "-n", "1", *rig.options)[0])["title"]

    assert worker.stop() == 0
    rig.start().wait_ready()
    assert len(rig.all_records(ANNOTATED)) == 480, "a clean stop leaves nothing to send twice"


def test_bad_records_become_dead_letters_and_stall_nothing(rig, undisturbed):
    good = [said(number, f"message {number}", time=datetime(2026, 1, 1, tzinfo=UTC)) for number in range(40)]
    home = partition_of(b"g", rig.partitions)
    bad = [
        (b"{broken secret", b"g", "JSON is malformed"),
        (b"\xff\xfe", b"g", "JSON is malformed"),
        (None, b"g", "no value"),
        (b'{"group": "g", "id": "1", "text": "secret"}', b"g", "`sender` is missing"),
        (to_json(said("long", "secret " * 10_000)), b"g", "the limit is 64 KB"),
        (b'{"padding": "%b"}' % (b"x" * 900_000), b"g", "the limit is 512 KB"),
        (to_json(said("stray", "secret")), b"other", "the key must be"),
        (to_json(said("keyless", "secret")), None, "the key must be"),
        (to_json(said("poison", f"secret {TRIGGER}", "eve")), b"g", "the models failed with ValueError"),
    ]
    rig.publish(good[:20])
    offsets = [rig.send(value, key, home) for value, key, _ in bad]
    rig.publish(good[20:])
    worker = rig.start("--only", "annotate", fault="engine-fails-on-trigger")

    assert_same_events(rig.events(40), undisturbed(good))
    letters = {
        each["offset"]: each for each in (json.loads(one.value) for one in rig.all_records(DEAD_LETTERS))
    }
    assert sorted(letters) == offsets
    for offset, (_, _, cause) in zip(offsets, bad, strict=True):
        assert cause in letters[offset]["cause"]
        assert (letters[offset]["topic"], letters[offset]["partition"]) == (
            rig.connection.topic("messages"),
            home,
        )
    counts = [
        worker.metric("unsnarl_dead_letters_total", reason=each) for each in ("invalid", "key", "model")
    ]
    assert counts == [6, 2, 1]
    assert "secret" not in worker.log


def test_a_subscriber_passes_over_what_is_not_an_event(rig, undisturbed, caplog):
    (event,) = undisturbed([said("1", "hello")])
    subscriber = rig.enter(Subscriber(rig.connection))
    for value in (b"secret", b"{}", None, b'{"group": "\xff"}', to_json(event)):
        rig.send(value, b"g", 0, ANNOTATED)
    found = []
    wait_until(lambda: found.extend(rig.run(subscriber.events())) or found, "the event")
    assert found == [event]
    assert caplog.text.count("not an event") == 4
    assert "secret" not in caplog.text


def test_models_that_fail_on_everything_stop_the_worker_and_lose_nothing(rig):
    rig.publish([said(1, TRIGGER)])
    worker = rig.start(fault="engine-breaks-on-trigger")
    assert worker.wait() == 1
    assert "the models fail on any input" in worker.log
    assert TRIGGER not in worker.log
    assert rig.all_records(DEAD_LETTERS) == []
    rig.start()
    assert rig.events(1)[0].text == TRIGGER


def test_a_thread_that_cannot_be_described_holds_up_no_other(rig):
    rig.publish([said(1, f"secret {TRIGGER}", reply_to="a"), said(2, "where is the manual?", reply_to="b")])
    worker = rig.start(fault="narrator-fails-on-trigger")
    assert wait_until(rig.threads, "a thread record").keys() == {("g", "b")}
    assert "ValueError" in worker.log
    assert "secret" not in worker.log


def test_producers_of_other_kinds(rig):
    """kcat hashes keys its own way and compresses; a transaction leaves gaps and may be aborted."""
    messages = list(chat(120, n_groups=12, changes=False))
    kcat = (tool("kcat"), "-q", "-b", rig.connection.broker, "-t")
    worker = rig.start()
    for codec, part in (("zstd", messages[:40]), ("lz4", messages[40:80]), ("snappy", messages[80:])):
        lines = b"".join(b"%b\t%b\n" % (message.group.encode(), to_json(message)) for message in part)
        run(*kcat, rig.connection.topic("messages"), "-P", "-K", "\t", "-z", codec, given=lines)
    found = [decode_event(line) for line in run(*kcat, rig.connection.topic(ANNOTATED), "-C", "-c", "120")]
    for number in range(12):
        assert [each.id for each in found if each.group == f"group-{number}"] == list("0123456789")
    assert worker.metric("unsnarl_forwarded_total") > 0

    seconds = int(time.time()) - 3600
    sent_at = datetime.fromtimestamp(seconds, UTC)

    async def transact():
        topic = rig.connection.topic("messages")
        async with started(AIOKafkaProducer(**rig.connection.options, transactional_id=topic)) as producer:
            for number, end in enumerate([producer.abort_transaction, producer.commit_transaction] * 2):
                await producer.begin_transaction()
                await producer.send_and_wait(
                    topic, to_json(said(number, "hi")), b"g", timestamp_ms=seconds * 1000
                )
                await end()

    rig.run(transact())
    committed = [(each.id, each.time) for each in rig.events(122) if each.group == "g"]
    assert committed == [("1", sent_at), ("3", sent_at)]
    wait_until(lambda: worker.metric("unsnarl_lag") == 0, "the lag to end")


def test_metrics_count_the_work_and_name_nobody(rig):
    worker = rig.start().wait_ready()
    rig.publish(chat(400, n_groups=4, changes=False))
    events = rig.events(400)
    wait_until(lambda: worker.metric("unsnarl_latency_seconds_count") == 400, "the latencies")

    n_native = sum(event.reply_to is not None for event in events)
    assert worker.metric("unsnarl_events_total", kind="message") == 400
    assert worker.metric("unsnarl_links_total", source="native") == n_native
    assert worker.metric("unsnarl_links_total", source="none") == sum(not event.parent for event in events)
    assert worker.metric("unsnarl_active_groups", topic="messages") == 4
    wait_until(
        lambda: worker.metric("unsnarl_model_seconds_sum", model="narrator"), "the second process's metrics"
    )
    assert 0 < worker.metric("unsnarl_native_replies_total") <= n_native
    assert worker.metric("unsnarl_confidence_count") == 400 - n_native
    assert worker.metric("unsnarl_live_groups") == 4
    for model in ("encoder", "reply", "topic", "classify"):
        assert worker.metric("unsnarl_model_seconds_sum", model=model) > 0
    exposed = http_get(worker.url + "/metrics")[1] + worker.log
    assert not any(word in exposed for word in ("group-0", "alice", "wifi"))
    assert worker.url.startswith("http://127.0.0.1:")
    assert [worker.status(path) for path in ("/healthz", "/table/", "/router/")] == [200, 404, 404]


def test_the_two_agents_run_as_separate_workers(rig):
    annotating = rig.start("--only", "annotate")
    rig.publish(chat(200, n_groups=4))
    rig.events(200)
    assert rig.all_records(THREADS) == []
    assert annotating.stop() == 0
    describing = rig.start("--only", "describe")
    assert_threads_follow(rig)
    assert describing.metric("unsnarl_thread_records_total") > 0
    assert describing.metric("unsnarl_events_total") == 0
    assert describing.stop() == 0


@pytest.mark.parametrize("victim", ["parent", "child"])
def test_neither_process_outlives_the_other(rig, victim):
    worker = rig.start().wait_ready()
    parent = psutil.Process(worker.process.pid)
    child = max(parent.children(), key=lambda each: each.memory_info().rss)
    {"parent": parent, "child": child}[victim].kill()
    if victim == "child":
        assert worker.wait() == 1
        assert "the process that describes threads has died" in worker.log
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, "the child to end")


def test_corrections_questions_and_relayed_speakers_reach_the_thread_records(rig):
    rig.start()
    rig.publish(
        [
            said(1, "how do I reset the router?", reply_to="a"),
            said(2, "<zoe> hold its button for ten seconds", "bridge", bot=True, reply_to="b"),
            said(3, "for how long did you say?", reply_to="2"),
            Message(group="g", kind="correct", id="2", parent="1"),
            Message(group="g", kind="correct", id="1", title="Router reset", status="resolved"),
        ]
    )
    rig.events(5)
    assert_threads_follow(rig)
    [record] = rig.threads().values()
    assert (record["thread"], record["title"], record["status"]) == ("a", "Router reset", "resolved")
    assert (record["participants"], record["message_count"]) == (["ann", "bridge/zoe"], 3)
    assert (record["questions"][0]["id"], record["questions"][0]["status"]) == ("1", "resolved")


def test_groups_keep_their_state_when_partitions_are_added(rig, undisturbed):
    """To the messages topic while a worker runs, and then to every topic between two workers."""
    messages = list(chat(360, n_groups=12))
    worker = rig.start("--only", "annotate")
    rig.publish(messages[:120])
    rig.events(120)
    rig.grow([MESSAGES], 6)
    rig.publish(messages[120:240])
    rig.events(240)
    assert worker.metric("unsnarl_forwarded_total") > 0
    assert worker.stop() == 0

    rig.grow(CONFIGS, 7)
    rig.publish(messages[240:])
    worker = rig.start()
    assert_same_events(rig.events(360), undisturbed(messages))
    assert_threads_follow(rig)
    assert "groups stay in the first 4 partitions" in worker.log
