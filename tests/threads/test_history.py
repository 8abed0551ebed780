import pytest
from msgspec.structs import replace

from tests.threads.chats import chat, thread
from unsnarl.schema import Event
from unsnarl.threads import fold
from unsnarl.threads.history import is_spoken


def change(kind, event_id, group="g", **fields):
    return Event(event_id=event_id, kind=kind, group=group, **fields)


def texts(events):
    return [event.text for event in fold(events)]


def test_repeats_and_notices_are_dropped():
    first, second = thread("Ann: one", "Bob: two")
    assert texts([first, replace(second, id="9", kind="notice"), first, second]) == ["one", "two"]


def test_a_redelivered_edit_does_not_undo_a_later_one():
    old, new = change("edit", "e1", id="0", text="old"), change("edit", "e2", id="0", text="new")
    assert texts([*thread("Ann: first"), old, new, old]) == ["new"]


def test_deleted_text_does_not_come_back():
    events = thread("Ann: secret", "Bob: reply")
    later = [change("delete", "d", id="0"), events[0], change("edit", "e", id="0", text="secret")]
    assert texts(events + later) == ["reply"]


def test_forgetting_removes_what_came_before_in_that_group_only():
    before, other, after = thread("Ann: before", "Bob: other", "Ann: after")
    elsewhere = chat(("t", "Ann", "elsewhere"), group="h")
    forget = change("forget", "f", sender="ann")
    assert texts([before, other, *elsewhere, forget, after, forget]) == ["other", "elsewhere", "after"]


def test_a_change_to_an_unknown_message_is_ignored():
    assert texts([change("delete", "d", id="7"), *thread("Ann: one")]) == ["one"]


@pytest.mark.parametrize(
    ("line", "spoken"),
    [
        ("Ann: /summary 100", False),
        ("Ann: /summary@some_bot", False),
        ("Ann: !grub | bob", False),
        ("Ann: /总结 今天", False),
        ("Ann:  ", False),
        ("newsbot: Release 2.0 is out", False),
        ("Ann: /etc/fstab is broken", True),
        ("Ann: /boot is full and I do not dare to delete the old kernels", True),
        ("Ann: !!! wow", True),
    ],
)
def test_what_counts_as_spoken(line, spoken):
    assert is_spoken(thread(line)[0]) is spoken
