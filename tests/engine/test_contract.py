"""What each kind of record does, and what each field of an event means."""

import gzip
import json
from contextlib import contextmanager
from datetime import timedelta, timezone
from pathlib import Path

import pytest

from tests.engine.chats import START, assert_same, said, tangle
from unsnarl import Engine, InputError, Message, Settings
from unsnarl.schema import to_json

WIFI = ("priya", "My wifi stopped working after the kernel update, does anyone know a fix?")
PIZZA = ("marta", "Who wants to order pizza for lunch on Friday?")


def chatter(count):
    return [(f"user{i % 7}", f"remark number {i} about the weather") for i in range(count)]


def test_interleaved_conversations_come_apart(engine):
    events = engine.feed_many(
        said(
            WIFI,
            PIZZA,
            ("tom", "priya: which wifi card do you have?"),
            ("leo", "@marta count me in for pizza"),
            ("priya", "tom: a Broadcom one"),
            ("tom", "priya: reinstall the driver and reboot"),
            ("priya", "that fixed it, thanks tom!"),
        )
    )
    assert [event.parent for event in events] == [None, None, "0", "1", "2", "4", "5"]
    assert [event.thread for event in events] == list("0101000")
    assert [event.act for event in events[4:]] == ["answer", "statement", "thanks"]
    assert all(event.parent_source == "model" and 0 < event.confidence <= 1 for event in events)


def test_chinese_nicknames_find_their_owner(engine):
    events = engine.feed_many(
        said(
            ("1", "工具房的钥匙在谁那儿？我下午要用割草机", {"sender_name": "林小满"}),
            ("2", "周六有人一起去看电影吗？新上映的科幻片", {"sender_name": "周远舟"}),
            ("3", "小满，钥匙在我这儿", {"sender_name": "何青禾"}),
            ("4", "@周远舟我也想去看电影", {"sender_name": "陈默"}),
        )
    )
    assert [event.parent for event in events[2:]] == ["0", "1"]


def test_every_key_is_always_present(engine):
    keys = {tuple(json.loads(to_json(event))) for event in engine.feed_many(tangle(0, 200))}
    assert len(keys) == 1
    assert set(keys.pop()) >= {*Message.__struct_fields__, "v", "event_id", "parent", "topic_score", "labels"}


def test_a_native_reply_wins_also_beyond_the_window(engine):
    events = engine.feed_many(
        said(
            WIFI,
            ("tom", "try this", {"reply_to": "0"}),
            *chatter(60),
            ("leo", "user3: no", {"reply_to": "1"}),
        )
    )
    last = events[-1]
    assert (last.parent, last.parent_source, last.confidence, last.thread) == ("1", "native", 1, "0")
    assert (last.topic, last.topic_shift) == (events[1].topic, False)


def test_a_reply_to_an_unknown_id_has_it_as_its_thread(engine):
    events = engine.feed_many(said(("a", "yes", {"reply_to": "gone"}), ("b", "no", {"reply_to": "0"})))
    assert [(event.parent, event.thread) for event in events] == [("gone", "gone"), ("0", "gone")]


def test_a_reply_to_itself_is_no_link(engine):
    assert engine.feed_many(said((*WIFI, {"reply_to": "0", "thread_root": "0"})))[0].parent is None


def test_the_parent_is_sought_inside_the_container(engine):
    inside = {"thread_root": "0"}
    events = engine.feed_many(
        said(
            WIFI,
            PIZZA,
            ("tom", "marta: pizza on Friday sounds good", inside),
            ("priya", "tom: wrong thread, which pizza?", inside),
            *chatter(45),
            ("leo", "late to this", inside),
        )
    )
    assert [(event.parent, event.thread) for event in events[2:4]] == [("0", "0"), ("2", "0")]
    assert (events[-1].parent, events[-1].parent_source, events[-1].thread) == ("0", "native", "0")
    assert not {event.parent for event in events[4:-1]} & {"2", "3"}


def test_notices_take_no_place_and_renames_are_followed(engine):
    joins = [(f"guest{i}", "has joined #ubuntu", {"kind": "notice", "time": START}) for i in range(50)]
    renamed = ("priya", "is now known as pnair", {"kind": "notice", "time": START})
    reply = ("tom", "pnair: which card is it?", {"time": START + timedelta(minutes=1)})
    events = engine.feed_many(said(WIFI, PIZZA, *joins, renamed, reply))
    assert events[-1].parent == "0"
    assert (events[2].parent, events[2].thread, events[2].act, events[2].confidence) == (
        None,
        "2",
        None,
        None,
    )


def test_a_repeated_id_gives_its_first_event_and_changes_nothing(engine):
    messages = said(WIFI, PIZZA, ("tom", "priya: which card?"))
    repeat = Message(group="g", id="0", sender="eve", text="something else")
    events = engine.feed_many([*messages[:2], repeat, messages[2]])
    assert events.pop(2) == events[0]
    assert_same(events, Engine().feed_many(messages))


def test_a_repeat_beyond_the_window_is_byte_identical(engine):
    messages = said(WIFI, ("tom", "priya: which card?"), *chatter(100))
    events = engine.feed_many(messages)
    assert to_json(engine.feed(messages[1])) == to_json(events[1])


def test_an_edit_replaces_the_text_and_keeps_the_links(engine):
    first = engine.feed_many(said(WIFI, ("tom", "priya: which card is the zebra?")))
    edit = {"group": "g", "id": "1", "text": "priya: which card is it?", "kind": "edit"}
    edits = engine.feed_many([edit, edit])
    assert (edits[0].kind, edits[0].thread, edits[0].parent) == ("edit", "0", None)
    assert len({event.event_id for event in first + edits}) == 4
    assert b"zebra" not in engine.dump("g")
    assert (
        engine.feed({"group": "g", "id": 2, "sender": "priya", "text": "Intel", "reply_to": 1}).thread == "0"
    )


@pytest.mark.parametrize("removal", [{"kind": "delete", "id": "0"}, {"kind": "forget", "sender": "priya"}])
def test_removed_text_leaves_the_state_and_does_not_come_back(engine, removal):
    messages = said(WIFI, ("tom", "which card?", {"reply_to": "0"}), ("leo", "same here", {"reply_to": "0"}))
    engine.feed_many(messages[:2])
    assert b"kernel" in engine.dump("g")
    engine.feed({"group": "g", **removal})
    assert engine.feed(messages[0]).text == ""
    assert engine.feed({"group": "g", "kind": "edit", "id": "0", "text": "kernel"}).text == ""
    assert b"kernel" not in engine.dump("g")
    assert (b"priya" in engine.dump("g")) == (removal["kind"] == "delete")
    assert engine.feed(messages[2]).thread == "0"


def test_a_missing_time_is_the_previous_one_and_a_bare_one_gets_the_zone():
    zone = timezone(timedelta(hours=8))
    base = {"group": 1, "sender": 2, "text": ""}
    events = Engine(Settings(tz=zone)).feed_many(
        [base | {"id": 1}, base | {"id": 2, "time": "2026-03-02T17:00:00"}, base | {"id": 3, "time": None}]
    )
    assert [event.time for event in events] == [None, START, START]
    assert (events[0].group, events[0].id, events[0].sender_name) == ("1", "1", "2")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sender": None}, "`sender` is missing"),
        ({"time": "yesterday"}, "time"),
        ({"text": "字" * 22_000}, "64 KB"),
        ({"kind": "shout"}, "kind"),
        ({"id": ""}, "`id` is empty"),
    ],
)
def test_a_bad_record_is_refused_before_any_takes_effect(engine, fields, cause):
    good = {"group": "g", "id": "1", "sender": "a", "text": "hello"}
    with pytest.raises(InputError, match=cause):
        engine.feed_many([good, good | fields])
    assert not engine.groups


@pytest.mark.parametrize(
    "text", ["", " ", "🙂" * 500, "a " * 32_000, "字" * 21_000, "@" * 9000, "İİ: \0", "ж"]
)
def test_odd_texts_are_ordinary(engine, text):
    events = engine.feed_many(said(WIFI, ("İİ", text), ("b", text)))
    assert events[1].text == text
    assert all(0 <= event.confidence <= 1 and 0 <= event.topic_score <= 1 for event in events[1:])


def test_the_probe_hears_whether_the_model_agrees_with_native_replies():
    class Probe:
        def __init__(self):
            self.stages, self.agreed = set(), []

        @contextmanager
        def stage(self, name):
            self.stages.add(name)
            yield

        def native_reply(self, agreed):
            self.agreed.append(agreed)

    probe = Probe()
    Engine(probe=probe).feed_many(
        said(
            WIFI,
            PIZZA,
            ("tom", "priya: which wifi card?", {"reply_to": "0"}),
            ("leo", "marta: pizza on Friday, yes", {"reply_to": "0"}),
        )
    )
    assert probe.agreed == [True, False]
    assert probe.stages == {"encoder", "reply", "topic", "classify"}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_everyday_chat_is_threaded_far_better_than_by_the_previous_message(engine, language):
    with gzip.open(
        Path(__file__).parents[2] / f"recipes/data/chat/{language}-everyday/dev.jsonl.gz"
    ) as lines:
        rows = [json.loads(line) for line in lines]
    events = engine.feed_many(rows)
    decided = [i for i, row in enumerate(rows) if "reply_to" not in row and i]
    right = sum([events[i].parent] == (rows[i]["parents"] or [None]) for i in decided)
    naive = sum([rows[i - 1]["id"]] == rows[i]["parents"] for i in decided)
    assert right > naive + 0.1 * len(decided)


@pytest.mark.parametrize("sender", ["ann", "bob"])
def test_an_unrelated_message_days_later_starts_a_thread(engine, sender):
    later = (sender, "I adopted a kitten", {"time": START + timedelta(days=8, seconds=7)})
    assert engine.feed_many(said(("ann", "who has the key to the room?"), later))[1].parent is None
