"""The bounded store of a group's threads."""

from datetime import datetime

import msgspec
import pytest
from msgspec.structs import asdict

from unsnarl.errors import StateError
from unsnarl.schema import Event, to_json
from unsnarl.streams.history import MAX_MESSAGES, History


def message(number, thread, sender="ann", **more):
    fields = {"id": str(number), "sender": sender, "text": f"text {number}", "thread": thread} | more
    return Event(event_id="", group="g", **fields)


def change(kind, **fields):
    return Event(event_id=f"{kind}-{fields}", group="g", kind=kind, **fields)


def history_of(events):
    history = History()
    for event in events:
        history.add(event)
    return History.load(history.dump())


def texts(history, thread):
    return [event.text for event in history.threads[thread].messages()]


def test_a_message_comes_back_whole_with_the_offset_of_its_time():
    event = message(
        1, "1", time=datetime.fromisoformat("2026-01-01T08:00+08:00"), mentions=("bo",), act="question"
    )
    assert [to_json(asdict(each)) for each in history_of([event]).threads["1"].messages()] == [to_json(event)]


def test_changes_name_just_the_threads_that_they_touch():
    history = history_of(
        [message(1, "1"), message(2, "2", "eve"), message(3, "1", "bo"), message(4, "4", "eve")]
    )
    assert history.add(change("edit", id="3", text="better", thread="1")) == ["1"]
    assert history.add(change("delete", id="1")) == ["1"]
    assert history.add(change("delete", id="unknown")) == []
    assert history.add(change("forget", sender="eve")) == ["2", "4"]
    assert texts(history, "1") == ["better"]
    assert b"eve" not in history.dump()
    assert b"text" not in history.dump()


def test_a_repeat_neither_counts_nor_brings_a_deleted_message_back():
    history = history_of([message(1, "1"), message(2, "1"), change("delete", id="2", thread="1")])
    history.add(message(1, "1"))
    history.add(message(2, "1"))
    assert texts(history, "1") == ["text 1"]


def test_the_longest_quiet_threads_go_first():
    events = [
        message(number, "busy" if number % 100 == 0 else str(number)) for number in range(3 * MAX_MESSAGES)
    ]
    history = history_of(events)
    assert sum(thread.n_packed for thread in history.threads.values()) == MAX_MESSAGES
    assert texts(history, "busy")[0] == "text 0"
    assert "1" not in history.threads


def test_an_endless_thread_keeps_its_opening_its_end_and_its_count():
    thread = history_of(message(number, "0") for number in range(10_000)).threads["0"]
    held = thread.messages()
    assert (held[0].id, held[-1].id) == ("0", "9999")
    assert len(held) < MAX_MESSAGES
    assert len(held) + thread.n_dropped == 10_000


def test_a_later_format_is_refused():
    with pytest.raises(StateError, match="later release"):
        History.load(msgspec.msgpack.encode({"v": 2}))
