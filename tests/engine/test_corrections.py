"""A person's word on a message wins over the models and over a native reply."""

import pytest

from tests.engine.chats import said
from unsnarl import InputError
from unsnarl.threads import fold

CHAIN = said(*(("ab"[i % 2], f"line {i}", {"reply_to": str(i - 1) if i else None}) for i in range(4)))
OTHER = {"group": "g", "id": "x", "sender": "c", "text": "elsewhere", "reply_to": "gone"}


def correct(id, **fields):
    return {"kind": "correct", "group": "g", "id": id, **fields}


def threads(events):
    return {message.id: message.thread for message in fold(events)}


def test_a_split_takes_earlier_and_later_replies_along(engine):
    later = {"group": "g", "id": "4", "sender": "a", "text": "more", "reply_to": "3"}
    *_, change, last = events = engine.feed_many([*CHAIN, correct("2", parent=None), later])
    assert (change.parent, change.parent_source, change.thread, last.thread) == (None, "correction", "2", "2")
    assert threads(events) == {"0": "0", "1": "0", "2": "2", "3": "2", "4": "2"}


def test_a_merge_reaches_replies_behind_a_deleted_message(engine):
    delete = {"kind": "delete", "group": "g", "id": "1"}
    events = engine.feed_many([*CHAIN, OTHER, delete, correct("0", parent="x")])
    assert set(threads(events).values()) == {"gone"}


@pytest.mark.parametrize("parent", ["1", "3"])
def test_a_link_that_would_make_a_cycle_changes_nothing(engine, parent):
    events = engine.feed_many([*CHAIN, correct("1", parent=parent)])
    assert [message.parent for message in fold(events)] == [None, "0", "1", "2"]


def test_a_status_and_a_title_leave_the_links_and_each_other(engine):
    events = engine.feed_many([*CHAIN, correct("1", status="resolved"), correct("1", title=" Two\nlines ")])
    corrected = fold(events)[1]
    assert (corrected.parent, corrected.status, corrected.title) == ("0", "resolved", "Two lines")


@pytest.mark.parametrize("fields", [{}, {"status": "done"}, {"title": ""}, {"parent": ["1"]}])
def test_a_bad_correction_is_refused(engine, fields):
    with pytest.raises(InputError, match=next(iter(fields), "at least one")):
        engine.feed(correct("1", **fields))


def test_other_kinds_may_carry_anything_under_those_names(engine):
    event = engine.feed(OTHER | {"status": 200, "parent": {"id": 1}, "title": ["x"]})
    assert (event.parent, event.status, event.title) == ("gone", None, None)
