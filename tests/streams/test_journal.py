"""The journal's rules, over a list that stands for one partition."""

import os
import random

import msgspec
import pytest
from cramjam import snappy

from tests.streams.memory_log import MemoryLog
from unsnarl.errors import StateError
from unsnarl.streams import journal as journal_module
from unsnarl.streams.entries import JOURNAL_VERSION, compress
from unsnarl.streams.journal import LostEntryError
from unsnarl.streams.journal_reading import ReloadError
from unsnarl.streams.topics import MAX_BATCH_BYTES


def state_of(journal):
    return {
        group: (journal.page(group, "a") + b"".join(line for _, line in journal.lines(group)), stored.last)
        for group in "abc"
        if (stored := journal.index[group]).last >= 0
    }


def test_the_second_of_two_writers_is_refused_and_then_ignored():
    log = MemoryLog()
    owner, stale = log.load(), log.load()
    owner.append("g", [(0, b"owner")], False)
    stale.append("g", [(0, b"stale")], False)
    assert log.write(owner)
    assert not log.write(stale)

    successor = log.load()
    assert successor.lines("g") == [(0, b"owner")]
    successor.heartbeat()
    assert log.write(successor) and log.write(successor)
    log.compact()
    assert not any(b"stale" in record.value for record in log.stored)


def test_a_refused_snapshot_removes_nothing():
    log = MemoryLog()
    stale = log.load()
    stale.append("g", [(0, b"first")], False)
    log.write(stale)
    owner = log.load()
    owner.append("g", [(1, b"second")], False)
    log.write(owner)

    stale.snapshot("g", {})
    assert not log.write(stale)
    assert stale.outgoing() == []
    assert log.load().lines("g") == [(0, b"first"), (1, b"second")]


def test_a_page_is_not_buried_while_its_snapshot_may_still_land():
    log = MemoryLog()
    slow = log.load()
    slow.append("g", [(0, b"line")], False)
    log.write(slow)
    slow.snapshot("g", {"a": compress(b"page")})
    page, snapshot = slow.outgoing()
    log.add(page.key, page.value)
    successor = log.load()
    log.add(snapshot.key, snapshot.value)

    successor.maintain()
    assert not log.write(successor)
    log.compact()
    assert log.load().page("g", "a") == b"page"


def test_only_the_last_step_is_unpublished_and_not_once_it_is_committed():
    log = MemoryLog()
    journal = log.load()
    journal.append("g", [(0, b"a")], False)
    journal.position, journal.until = 1, 3
    journal.append("g", [(1, b"b")], False)
    journal.append("h", [(2, b"c")], False)
    log.write(journal)

    last_step = [("g", [(1, b"b")]), ("h", [(2, b"c")])]
    for committed, expected in ((1, last_step), (2, last_step), (3, [])):
        successor = log.load()
        successor.position = committed
        assert list(successor.unpublished()) == expected


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_removal_stays_due_through_a_crash(checkpoint):
    log = MemoryLog()
    journal = log.load()
    journal.append("g", [(0, b"secret")], False)
    assert not journal.index.erasing
    journal.append("g", [(1, b"delete")], True)
    if checkpoint:
        journal.maintain()
    log.write(journal)
    assert list(log.load().index.erasing) == ["g"]


@pytest.mark.parametrize("seed", range(4))
def test_writers_that_clash_and_crash_never_lose_or_repeat_a_line(seed, monkeypatch):
    monkeypatch.setattr(journal_module, "CHECKPOINT_BYTES", 20_000)
    monkeypatch.setattr(journal_module, "MAX_PART_BYTES", 100)
    rng = random.Random(seed)
    log = MemoryLog()
    writers = [log.load(), log.load()]
    confirmed = {}
    for _ in range(120):
        which = int(rng.random() < 0.2)
        journal = writers[which]
        try:
            state = state_of(journal)
        except ReloadError as error:
            assert not isinstance(error, LostEntryError)
            writers[which] = log.load()
            continue
        journal.maintain()
        for group in rng.sample("abc", 2):
            if group in state and rng.random() < 0.3:
                journal.snapshot(group, {"a": compress(state[group][0])})
            journal.append(group, [(journal.index[group].last + 1, rng.randbytes(1))], False)
        crashes = rng.random() < 0.1
        if log.write(journal, rng.randrange(6) if crashes else None) and not crashes:
            assert state_of(log.load()) == state_of(journal)
            for group, (whole, last) in state_of(journal).items():
                assert len(whole) == last + 1
                assert whole.startswith(confirmed.get(group, b""))
                confirmed[group] = whole
        else:
            writers[which] = log.load()
        if rng.random() < 0.3:
            log.compact()
    assert all(len(whole) > 20 for whole in confirmed.values())

    heir = log.load()
    heir.heartbeat()
    assert log.write(heir) and log.write(heir)
    log.compact()
    needed = [heir.index.checkpoint, *(ref for group in "abc" for ref in heir.index[group].refs())]
    assert {record.key for record in log.stored} == {b"heartbeat"}.union(
        *(ref.record_keys() for ref in needed)
    )


def test_state_of_any_size_is_kept_in_records_that_a_broker_takes():
    log = MemoryLog()
    journal = log.load()
    page, lines = os.urandom(17 << 20), [(number, os.urandom(60_000)) for number in range(1, 100)]
    journal.append("g", [(0, b"a")], False)
    journal.snapshot("g", {"a": compress(page)})
    journal.append("g", lines, False)
    journal.maintain()
    log.write(journal)
    assert max(len(record.value) for record in log.stored) < MAX_BATCH_BYTES
    successor = log.load(max_bytes=1 << 20)
    assert (successor.page("g", "a"), successor.lines("g"), successor.page("g", "a")) == (page, lines, page)


def test_a_takeover_reads_the_index_and_then_only_the_groups_that_speak():
    log = MemoryLog()
    journal = log.load()
    for number in range(500):
        journal.append(str(number), [(number, b"line %d" % number)], False)
    journal.maintain()
    log.write(journal)
    successor = log.load()
    assert successor.index.n_live == 500
    assert successor.lines("7") == [(7, b"line 7")]
    assert log.n_read < 30


def test_a_quiet_journal_is_written_to_so_that_kafka_compacts_it(monkeypatch):
    log = MemoryLog()
    journal = log.load()
    journal.maintain()
    log.write(journal)
    journal.maintain()
    assert journal.outgoing() == []
    monkeypatch.setattr(journal_module, "_HEARTBEAT_SECONDS", 0)
    journal.maintain()
    assert [record.key for record in journal.outgoing()] == [b"heartbeat"]


def test_an_entry_that_kafka_has_lost_names_its_group():
    log = MemoryLog()
    journal = log.load()
    journal.append("g", [(0, b"a")], False)
    journal.maintain()
    log.write(journal)
    del log.stored[0]
    with pytest.raises(LostEntryError) as raised:
        log.load().lines("g")
    assert raised.value.group == "g"


def test_a_journal_of_format_1_whose_topic_has_grown_is_refused():
    log = MemoryLog()
    for offset, group in enumerate("abcdefgh"):
        data = bytes(snappy.compress_raw(msgspec.msgpack.encode([(offset, b"line")])))
        log.add(
            b"old-%d" % offset, msgspec.msgpack.encode([1, offset, 0, 8, group, offset, 0.0, 1, False, data])
        )
    assert log.load(n_homes=1).lines("c") == [(2, b"line")]
    with pytest.raises(StateError, match="parted from their state"):
        log.load(n_homes=2)


@pytest.mark.parametrize(
    ("value", "cause"),
    [(msgspec.msgpack.encode([JOURNAL_VERSION + 1, "new"]), "later release"), (b"{}", "not unsnarl's")],
)
def test_a_record_that_cannot_be_read_is_named(value, cause):
    log = MemoryLog()
    log.add(b"key", value)
    with pytest.raises(StateError, match=cause):
        log.load()
