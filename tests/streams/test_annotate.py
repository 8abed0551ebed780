"""The annotating agent's answers, through snapshots, eviction, expiry and takeovers, without Kafka."""

import time
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.streams.chat import chat, said
from tests.streams.checks import assert_same_events
from tests.streams.memory_log import OfflineAgent
from unsnarl.schema import Message
from unsnarl.streams import active_groups, annotate
from unsnarl.streams.client import decode_event

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def events_of(offline, messages):
    return [decode_event(record.value) for record in offline.step(messages)]


@pytest.mark.slow
@pytest.mark.parametrize("memory_bytes", [1, 1 << 30])
def test_answers_are_those_of_an_undisturbed_engine(undisturbed, memory_bytes):
    messages = list(chat(1500, n_groups=2))
    for place in range(300, 1500, 45):
        relay = {
            "sender": "bridge",
            "sender_name": "Relay",
            "bot": True,
            "id": f"b{place}",
            "kind": "message",
        }
        messages[place] = replace(messages[place], text="<zoe> Relay: is the wifi back?", **relay)
        old = {"kind": "correct", "group": messages[place].group, "id": str(place // 3), "time": NOON}
        messages[place + 1] = Message(
            **old, **[{"title": "Wifi"}, {"parent": "3"}, {"parent": None}][place % 4 % 3]
        )
        messages[place + 2] = replace(messages[place + 2], reply_to=str(place // 20))
    offline, found = OfflineAgent(annotate.AnnotateAgent, memory_bytes), []
    for start in range(0, len(messages), 30):
        found += events_of(offline, messages[start : start + 30])
        if start % 210 == 0:
            offline.take_over()
    assert_same_events(found, undisturbed(messages))


@pytest.mark.parametrize("age", ["recent", "old", "expired"])
def test_a_repeat_of_any_age_gets_its_first_answer_and_no_removed_text(age, monkeypatch):
    if age == "old":
        monkeypatch.setattr(annotate, "_RECENT_ROWS", 0)
    offline = OfflineAgent(annotate.AnnotateAgent, idle_seconds=0.2 if age == "expired" else 3600)
    messages = [
        said(1, "is the wifi down?"),
        said(2, "secret one", "eve", reply_to="1", mentions=("ann",)),
        said(3, "secret two", "bo"),
        said(4, "secret three", "bo"),
        said(5, "it is back", "bo", reply_to="1"),
    ]
    changes = [
        Message(group="g", kind="forget", sender="eve"),
        Message(group="g", kind="delete", id="3"),
        Message(group="g", kind="edit", id="4", text="nothing"),
        Message(group="g", kind="correct", id="5", parent=None),
    ]
    messages = [replace(message, time=NOON) for message in messages]
    firsts = events_of(offline, messages)
    events_of(offline, changes)
    if age == "expired":
        time.sleep(0.25)
        offline.step()
        assert offline.agent.journals[0].index.n_live == 0
    offline.take_over()

    repeats = events_of(offline, [*messages, Message(group="g", kind="edit", id="2", text="secret four")])
    assert "secret" not in str(repeats)
    assert (repeats[0], repeats[4]) == (firsts[0], firsts[4])
    for first, repeat in zip(firsts, repeats, strict=False):
        assert replace(repeat, text=first.text, mentions=first.mentions) == first


def test_a_group_that_falls_silent_leaves_memory_and_comes_back_whole(undisturbed, monkeypatch):
    messages = list(chat(60, n_groups=1))
    offline = OfflineAgent(annotate.AnnotateAgent)
    found = events_of(offline, messages[:30])
    assert len(offline.agent.groups) == 1
    monkeypatch.setattr(active_groups, "IDLE_SECONDS", 0)
    offline.step()
    assert len(offline.agent.groups) == 0
    assert_same_events(found + events_of(offline, messages[30:]), undisturbed(messages))


def test_changes_after_separate_expiries_have_ids_of_their_own():
    offline = OfflineAgent(annotate.AnnotateAgent, idle_seconds=0.01)
    events = events_of(offline, [said(1, "hello")])
    for text in ("one", "two"):
        time.sleep(0.02)
        events += events_of(offline, [Message(group="g", kind="edit", id="1", text=text)])
    assert len({event.event_id for event in events}) == 3


def test_groups_that_grow_long_together_are_saved_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(annotate.EngineCodec, "spare_lines", 2)
    offline, groups = OfflineAgent(annotate.AnnotateAgent), [f"g{number}" for number in range(80)]
    index = offline.agent.journals[0].index

    def n_saved():
        return sum(index[group].n_lines == 0 for group in groups)

    offline.step([Message(group=group, id=id, sender="ann", text="hello") for group in groups for id in "01"])
    for step in range(1, 4):
        offline.step([Message(group="other", id=str(step), sender="ann", text="hello")])
        assert n_saved() == step
    for _ in groups:
        offline.step()
    assert n_saved() == len(groups)
