"""Faults at the exact points that the order of the worker's steps is there for."""

import signal

import pytest
from msgspec.structs import replace

from tests.streams.chat import chat
from tests.streams.checks import assert_same_events, assert_threads_follow
from tests.streams.faulty import TRIGGER
from tests.streams.workers import wait_until
from unsnarl.schema import Message
from unsnarl.streams.topics import ANNOTATED, THREADS

pytestmark = pytest.mark.server


def test_journalled_answers_stand_under_a_successor_that_would_answer_otherwise(rig, undisturbed):
    messages = list(chat(200, n_groups=1, changes=False))
    messages[0] = replace(messages[0], text=TRIGGER)
    rig.publish(messages)
    assert rig.start(fault="die-before-publishing").wait() == -signal.SIGKILL
    assert rig.all_records(ANNOTATED) == []

    successor = rig.start("--window", "1")
    assert_same_events(rig.events(200), undisturbed(messages))
    assert successor.metric("unsnarl_events_total") == 0


def test_a_worker_frozen_with_answers_in_hand_publishes_none_of_them(rig, undisturbed):
    # The fault looks for the trigger, and of a journal entry only the group's name is not compressed.
    messages = [replace(message, group=TRIGGER) for message in chat(300, n_groups=1, changes=False)]
    frozen = rig.start("--window", "1", fault="freeze-before-journalling").wait_ready()
    rig.publish(messages[:100])
    frozen.wait_for_log("tripped")
    successor = rig.start()
    rig.events(100)

    frozen.signal(signal.SIGCONT)
    frozen.wait_for_log("another worker wrote")
    assert frozen.stop() == 0
    rig.wait_shared(successor)
    rig.publish(messages[100:])
    assert_same_events(rig.events(300), undisturbed(messages))


def test_a_stale_thread_record_from_a_frozen_worker_is_put_right(rig):
    frozen = rig.start(fault="freeze-before-threads").wait_ready()
    rig.publish([Message(group="g", id="1", sender="ann", text=f"is the {TRIGGER} password still valid?")])
    frozen.wait_for_log("tripped")
    rig.start()
    rig.publish([Message(group="g", id="2", sender="bo", text="no, it changed on Monday", reply_to="1")])
    rig.publish([Message(group="g", id="1", kind="delete")])
    rig.events(3)
    assert_threads_follow(rig)

    n_before = len(rig.all_records(THREADS))
    frozen.signal(signal.SIGCONT)
    wait_until(
        lambda: any(TRIGGER.encode() in (each.value or b"") for each in rig.records(THREADS)[n_before:]),
        "the stale record",
    )
    wait_until(lambda: TRIGGER not in str(rig.threads()), "the correction")
    assert_threads_follow(rig)
