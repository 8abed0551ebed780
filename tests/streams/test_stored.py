"""What an earlier release left in Kafka, with whatever weights it had, must go on working.

`python -m tests.streams.test_stored BROKER FILE` records a fixture. Add one for each new format.
"""

import base64
import json
import sys
import tempfile
import uuid
from pathlib import Path

import msgspec
import pytest

from tests.streams.chat import chat
from tests.streams.checks import assert_threads_follow
from tests.streams.rig import Rig
from tests.streams.workers import wait_until
from unsnarl.schema import Message, parse_message, to_json
from unsnarl.streams.client import decode_event
from unsnarl.streams.entries import JOURNAL_VERSION
from unsnarl.streams.topics import ANNOTATED, CONFIGS, STATE, THREAD_STATE, Outgoing

pytestmark = pytest.mark.server

MESSAGES_STORED = list(chat(24, n_groups=1, changes=False))


@pytest.mark.parametrize(
    "fixture", sorted(Path(__file__).with_name("stored").glob("*.jsonl")), ids=lambda p: p.stem
)
def test_a_worker_resumes_from_stored_topics(broker, prefix, tmp_path, fixture):
    with Rig(broker, prefix, tmp_path, partitions=1) as rig:
        for line in fixture.read_text(encoding="utf-8").splitlines():
            topic, key, value, headers = json.loads(line)
            if value is not None:
                value = base64.b64decode(value) if topic in (STATE, THREAD_STATE) else value.encode()
            headers = [(name, text.encode()) for name, text in headers]
            rig.run(
                rig.sender.send(
                    [Outgoing(rig.connection.topic(topic), value, key.encode(), 0, None, headers)]
                )
            )
        stored = rig.events(24)

        # One id from the snapshot and one from the journal after it, each repeated and each replied to.
        old = [parse_message(to_json(event)) for event in (stored[3], stored[-1])]
        rig.publish(old)
        rig.publish(
            Message(group=each.group, id=f"re-{each.id}", sender="zoe", text="hm", reply_to=each.id)
            for each in old
        )
        worker = rig.start()
        assert [event.thread for event in rig.events(len(stored) + 2)[-2:]] == [
            stored[3].thread,
            stored[-1].thread,
        ]
        assert [decode_event(each.value) for each in rig.records(ANNOTATED)[-4:-2]] == [stored[3], stored[-1]]
        assert worker.metric("unsnarl_events_total") == 4
        assert_threads_follow(rig)

        # A deletion has both agents store the group anew, in today's format.
        n_stored = {topic: len(rig.all_records(topic)) for topic in (STATE, THREAD_STATE)}
        rig.publish([Message(group=stored[5].group, kind="delete", id=stored[5].id)])
        for topic, count in n_stored.items():
            wait_until(
                lambda t=topic, n=count: any(not each.value for each in rig.records(t)[n:]), "a snapshot"
            )
        assert worker.stop() == 0
        rig.start()
        rig.publish([old[0], Message(group=old[0].group, kind="forget", sender=old[0].sender)])
        rig.events(len(stored) + 4)
        assert decode_event(rig.records(ANNOTATED)[-2].value) == stored[3]
        assert_threads_follow(rig)


def test_state_from_a_later_release_stops_the_worker_before_it_touches_anything(rig):
    rig.send(msgspec.msgpack.encode([JOURNAL_VERSION + 1]), b"key", 0, STATE)
    rig.publish(MESSAGES_STORED)
    worker = rig.start()
    assert worker.wait() == 1
    assert worker.log.endswith("from a later release; upgrade unsnarl\n")
    assert "Traceback" not in worker.log
    assert rig.all_records(ANNOTATED) == []


def record(broker, path):
    with tempfile.TemporaryDirectory() as folder, Rig(broker, uuid.uuid4().hex, folder, partitions=1) as rig:
        worker = rig.start()
        rig.publish([*MESSAGES_STORED[:20], Message(group="group-0", kind="delete", id="10")])
        for topic in (STATE, THREAD_STATE):
            wait_until(
                lambda topic=topic: any(not each.value for each in rig.records(topic)), "the snapshots"
            )
        rig.publish(MESSAGES_STORED[20:])
        rig.events(25)
        assert_threads_follow(rig)
        worker.stop()
        with path.open("w", encoding="utf-8") as file:
            for topic in CONFIGS:
                for each in rig.all_records(topic):
                    value = each.value and (
                        base64.b64encode(each.value) if topic in (STATE, THREAD_STATE) else each.value
                    )
                    headers = [(name, text.decode()) for name, text in each.headers]
                    print(
                        json.dumps([topic, each.key.decode(), value and value.decode(), headers]), file=file
                    )


if __name__ == "__main__":
    record(sys.argv[1], Path(sys.argv[2]))
