"""What it means for Kafka's results to equal those of an undisturbed run."""

from contextlib import suppress
from functools import cache

from tests.engine.chats import assert_same
from tests.streams.workers import wait_until
from unsnarl.models.registry import ModelRegistry
from unsnarl.threads import Narrator, by_group, by_thread, fold


@cache
def narrator():
    return Narrator(ModelRegistry(None))


def assert_same_events(found, expected):
    """Equal within each group and in order, with scores within 1e-4."""
    found, expected = by_group(found), by_group(expected)
    assert found.keys() == expected.keys(), "the groups differ"
    for group, events in expected.items():
        assert_same(found[group], events)


def assert_threads_follow(rig):
    """Wait until every thread of the published events has a record that is up to date, and no other has."""
    messages = fold(rig.events())
    statuses = narrator().questions(messages)
    expected = {
        key: (len(events), list(dict.fromkeys(event.sender for event in events)), statuses[key].status)
        for key, events in by_thread(messages).items()
    }

    def found():
        threads = rig.threads().items()
        return {key: (each["message_count"], each["participants"], each["status"]) for key, each in threads}

    with suppress(AssertionError):
        wait_until(lambda: found() == expected, "the thread records", 0.5)
    last = found()
    wrong = [
        (key, last.get(key), expected.get(key))
        for key in last | expected
        if last.get(key) != expected.get(key)
    ]
    assert not wrong, f"{len(wrong)} of {len(expected)} threads differ, such as {wrong[:3]}"
