"""The journal's rules, over a list that stands for one partition."""

import os
import random

import msgspec
import pytest

from unsnarl.errors import StateError
from unsnarl.streams.journal import Journal
from unsnarl.streams.topics import MAX_STATE_BYTES


class Partition:
    def __init__(self):
        self.records = []

    def write(self, journal, limit=None):
        """Store what the journal has queued, or only the first `limit` records of it."""
        first = len(self.records)
        self.records += [(record.key, record.value) for record in journal.outgoing()[:limit]]
        return journal.confirm(range(first, len(self.records)))

    def compacted(self):
        latest = {key: (offset, value) for offset, (key, value) in enumerate(self.records)}
        return {key: record for key, record in latest.items() if record[1] is not None}

    def load(self):
        return Journal("chat.state", 0, self.compacted(), len(self.records))


def state_of(journal):
    return {group: (saved.snapshot, saved.lines, saved.last) for group, saved in journal.groups.items()}


def test_the_second_of_two_writers_is_refused_and_then_ignored():
    partition = Partition()
    owner, stale = partition.load(), partition.load()
    owner.append("g", [(0, b"owner")], False)
    stale.append("g", [(0, b"stale")], False)
    assert partition.write(owner)
    assert not partition.write(stale)

    successor = partition.load()
    assert successor.groups["g"].lines == [(0, b"owner")]
    assert partition.write(successor)
    assert len(partition.compacted()) == 1


def test_a_refused_snapshot_removes_nothing():
    partition = Partition()
    stale = partition.load()
    stale.append("g", [(0, b"first")], False)
    partition.write(stale)
    owner = partition.load()
    owner.append("g", [(1, b"second")], False)
    partition.write(owner)

    stale.replace("g", b"")
    assert not partition.write(stale)
    assert stale.outgoing() == []
    assert partition.load().groups["g"].lines == [(0, b"first"), (1, b"second")]


def test_only_the_last_step_is_unpublished_and_not_once_it_is_committed():
    partition = Partition()
    journal = partition.load()
    journal.append("g", [(0, b"a")], False)
    journal.position, journal.until = 1, 3
    journal.append("g", [(1, b"b")], False)
    journal.append("h", [(2, b"c")], False)
    partition.write(journal)

    assert list(partition.load().unpublished()) == [("g", [(1, b"b")]), ("h", [(2, b"c")])]
    for committed, n_entries in ((2, 2), (3, 0)):
        successor = partition.load()
        successor.position = committed
        assert len(list(successor.unpublished())) == n_entries


def test_a_removal_stays_due_through_a_crash():
    partition = Partition()
    journal = partition.load()
    journal.append("g", [(0, b"secret")], False)
    assert not journal.due
    journal.append("g", [(1, b"delete")], True)
    partition.write(journal)
    assert list(partition.load().due) == ["g"]


@pytest.mark.parametrize("seed", range(10))
def test_writers_that_clash_and_crash_never_lose_or_repeat_a_line(seed):
    rng = random.Random(seed)
    partition = Partition()
    writers = [partition.load(), partition.load()]
    confirmed = {}
    for _ in range(300):
        which = int(rng.random() < 0.2)
        journal = writers[which]
        for group in rng.sample("abc", 2):
            saved = journal.groups.get(group)
            if saved and rng.random() < 0.3:
                journal.replace(group, saved.snapshot + b"".join(line for _, line in saved.lines))
            journal.append(group, [(saved.last + 1 if saved else 0, rng.randbytes(1))], False)
        crashes = rng.random() < 0.1
        if partition.write(journal, rng.randrange(3) if crashes else None) and not crashes:
            assert state_of(partition.load()) == state_of(journal)
            for group, saved in journal.groups.items():
                whole = saved.snapshot + b"".join(line for _, line in saved.lines)
                assert len(whole) == saved.last + 1
                assert whole.startswith(confirmed.get(group, b""))
                confirmed[group] = whole
        else:
            writers[which] = partition.load()
    assert all(len(whole) > 50 for whole in confirmed.values())
    assert len(partition.compacted()) < 60, "what is left depends on the state, not on the history"


def test_a_snapshot_that_kafka_would_refuse_ends_its_group_instead():
    journal = Partition().load()
    journal.append("g", [(0, b"a")], False)
    journal.replace("g", os.urandom(MAX_STATE_BYTES))
    assert not journal.groups


@pytest.mark.parametrize(
    ("value", "cause"), [(msgspec.msgpack.encode([2, "new"]), "later release"), (b"{}", "not unsnarl's")]
)
def test_a_record_that_cannot_be_read_is_named(value, cause):
    with pytest.raises(StateError, match=cause):
        Journal("chat.state", 0, {b"key": (0, value)}, 1)
