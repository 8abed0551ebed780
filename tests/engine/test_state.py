import gzip
import json
from pathlib import Path

import pytest

from tests.engine.chats import said
from unsnarl import Engine, Message, Settings
from unsnarl.errors import StateError
from unsnarl.window import MAX_ANNOTATIONS, MAX_MEMBERS, MAX_TOPICS, load_group

STORED = Path(__file__).parent / "stored" / "group-v1.json.gz"


@pytest.mark.parametrize("window", [10, 40, 60])
def test_the_first_format_opens_whole(window):
    engine = Engine(Settings(window=window))
    engine.restore(gzip.decompress(STORED.read_bytes()))
    repeat = engine.feed({"group": "g", "id": "2", "sender": "x", "text": ""})
    assert (repeat.sender, repeat.parent, repeat.thread) == ("tom", "0", "0")
    reply = {"group": "g", "id": "9", "sender": "priya", "text": "tom: a Broadcom wifi card"}
    assert engine.feed(reply).parent == "2"


def test_state_of_a_later_release_or_damaged_is_refused(engine):
    with pytest.raises(StateError, match="later release"):
        engine.restore(json.dumps({"v": 99, "name": "g"}).encode())
    with pytest.raises(StateError, match="damaged"):
        engine.restore(b'{"v": 1, "name"')


def test_a_group_and_its_vectors_stay_bounded():
    engine = Engine()
    for start in range(0, MAX_ANNOTATIONS + 500, 100):
        engine.feed_many(
            Message(group="g", id=str(i), sender=f"user{i}", text=f"question {i}?")
            for i in range(start, start + 100)
        )
    group = load_group(engine.dump("g"))
    assert (len(group.entries), len(group.members), len(group.annotations)) == (
        40,
        MAX_MEMBERS,
        MAX_ANNOTATIONS,
    )
    assert len(group.topics) <= MAX_TOPICS
    assert len(engine._annotator.cache["static_embedding"]) < 400


def test_a_dropped_group_starts_afresh(engine):
    first, second = said(("a", "is anyone here?"), ("b", "a: yes"))
    engine.feed(first)
    engine.drop("g")
    assert engine.feed(second).parent is None
