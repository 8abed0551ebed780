"""One account that relays many people, and people who only quote in that form."""

import pytest

from tests.engine.chats import said
from unsnarl.bridges import parse_relayed
from unsnarl.threads import fold

TALK = [
    ("ann", "my wifi driver will not load since the update"),
    ("bob", "who is coming to the pizza place tonight?"),
    ("ann", "it is a broadcom card"),
    ("cat", "I can be there at seven"),
    ("dan", "ann: try reinstalling the broadcom package"),
    ("bob", "cat: great, I will book a table"),
    ("ann", "dan: that worked, thanks"),
]


def relayed(form="<{}> {}", **fields):
    return said(*(("relay", form.format(name, text), fields) for name, text in TALK))


@pytest.mark.parametrize("form", ["<{}> {}", "[discord] <{}> {}", "<\x0304{}\x0f> {}", "**<{}>** {}"])
def test_each_relayed_person_is_a_speaker(engine, form):
    events = engine.feed_many(relayed(form))
    assert [(e.sender, e.sender_name, e.relayed) for e in events[3:]] == [
        ("relay", name, name) for name, _ in TALK[3:]
    ]
    assert [(m.sender, m.sender_name, m.text) for m in fold(events)] == [
        (f"relay/{name}", name, text) for name, text in TALK
    ]


def test_the_models_see_the_people_behind_a_bot_bridge(engine):
    direct = engine.feed_many(said(*TALK, group="direct"))
    bridged = engine.feed_many(relayed(bot=True))
    assert [(e.parent, e.act) for e in bridged] == [(e.parent, e.act) for e in direct]


def test_quoting_lines_makes_nobody_a_bridge(engine):
    quotes = [("eve", f"<{name}> {text}") for name, text in TALK]
    pasted = ("eve", "<zed> one\n<yan> two\n<zed> three")
    chat = said(*TALK, *quotes, ("eve", "see?"), *[pasted] * 5, ("eve", "<zed> from another channel"))
    assert not any(event.relayed for event in engine.feed_many(chat))


@pytest.mark.parametrize(
    "text", ["<@1234> hi", "<:smile:12> ok", "<https://a.example> see", "<3 you", "<b>x</b>"]
)
def test_mentions_emoji_links_and_markup_are_no_relayed_names(text):
    assert parse_relayed(text) is None


def test_a_relayed_name_is_not_the_member_of_that_name(engine):
    chat = [*relayed(bot=True), *said(("ann", "my own words", {"id": "own"}))]
    kept = fold(engine.feed_many([*chat, {"kind": "forget", "group": "g", "sender": "ann"}]))
    assert len(kept) == len(TALK)


def test_forgetting_a_bridge_removes_those_whom_it_relayed(engine):
    events = engine.feed_many([*relayed(), {"kind": "forget", "group": "g", "sender": "relay"}])
    assert fold(events) == []
    assert not any(word in engine.dump("g") for word in (b'"cat"', b"relay/", b"broadcom"))
