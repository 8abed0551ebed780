"""An answer depends only on its message and the earlier ones of its group."""

import random
from functools import partial

import pytest
from msgspec.structs import replace

from tests.engine.chats import SAMPLE, assert_same, tangle
from unsnarl import Engine, Message, Settings
from unsnarl.annotator import Annotator

SEEDS = range(3)


@pytest.fixture(scope="module", params=SEEDS)
def run(request):
    records = tangle(request.param, 700)
    return records, Engine().feed_many(records), random.Random(request.param)


def test_cutting_off_the_input_changes_no_answer(engine, run):
    records, events, rng = run
    cut = rng.randrange(100, 600)
    assert_same(engine.feed_many(records[:cut]), events[:cut])


def test_other_groups_change_no_answer(engine, run):
    records, events, _ = run
    assert_same(
        engine.feed_many([r for r in records if r.group == "g1"]), [e for e in events if e.group == "g1"]
    )


@pytest.mark.parametrize("size", [1, 7, 100])
def test_batch_size_changes_no_answer(engine, run, size):
    records, events, _ = run
    assert_same(
        [e for i in range(0, len(records), size) for e in engine.feed_many(records[i : i + size])], events
    )


def test_dumping_and_restoring_changes_no_answer(engine, run):
    records, events, rng = run
    found = []
    while len(found) < len(records):
        found += engine.feed_many(records[len(found) : len(found) + rng.randint(1, 90)])
        for stored in [engine.dump(group) for group in engine.groups]:
            engine.restore(stored)
    assert_same(found, events)


def test_a_replay_leaves_the_state_that_feeding_does(engine, run):
    records, events, _ = run
    engine.replay(records[:400], events[:400])
    assert_same(engine.feed_many(records[400:]), events[400:])


@pytest.mark.parametrize("window", [1, 5, 80])
def test_any_window_is_online_and_bounds_the_parents(window):
    records = [r for r in tangle(9, 300, n_groups=1) if r.kind == "message"]
    settings = Settings(window=window)
    events = Engine(settings).feed_many(records)
    assert_same(list(map(Engine(settings).feed, records)), events)
    order = {id: place for place, id in enumerate(dict.fromkeys(event.id for event in events))}
    distances = [order[e.id] - order[e.parent] for e in events if e.parent and e.parent_source == "model"]
    assert distances and all(1 <= distance <= window for distance in distances)


def test_edits_and_deletions_do_not_cut_a_batch_short(monkeypatch):
    sizes, annotate = [], Annotator.annotate
    monkeypatch.setattr(
        Annotator,
        "annotate",
        lambda self, arrivals, *rest: sizes.append(len(arrivals)) or annotate(self, arrivals, *rest),
    )
    records = []
    for message in SAMPLE[:60]:
        change = partial(Message, group=SAMPLE[0].group, id=message.id)
        records += [replace(message, group=SAMPLE[0].group), change(kind="edit", text="is it on friday?")]
        records += [change(kind="delete")] * (len(records) % 3 == 0)
    events = Engine().feed_many(records)
    assert len(sizes) == 1
    assert_same(list(map(Engine().feed, records)), events)


def test_changes_leave_no_vectors_behind(engine, run):
    records, _, _ = run
    engine.feed_many(records)
    for group in list(engine.groups):
        engine.drop(group)
    cache = engine._annotator.cache
    assert sorted(cache._free) == list(range(1, cache._n_used))


def test_leaving_topics_out_changes_nothing_else(run):
    records, events, _ = run
    expected = [replace(event, topic=None, topic_shift=None, topic_score=None) for event in events]
    assert_same(Engine(topics=False).feed_many(records), expected)
