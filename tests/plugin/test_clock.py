"""A clock that jumps."""

import time

import pytest

from tests.plugin.conversations import ENGLISH
from unsnarl.plugin.clock import TRUST_AFTER, WatchedClock
from unsnarl.plugin.options import DAY


def test_a_jump_ahead_is_trusted_once_it_has_lasted_or_the_platform_agrees():
    wall = [1000.0 * DAY]
    clock = WatchedClock(lambda: wall[0], trusted=wall[0] - 40 * DAY)
    for _ in range(TRUST_AFTER - 1):
        clock.tick()
    assert clock.trusted == 960 * DAY
    clock.tick()
    assert clock.trusted == 1000 * DAY
    wall[0] += 40 * DAY
    clock.tick()
    clock.confirm(1000 * DAY)
    assert clock.trusted == 1000 * DAY
    clock.confirm(1040 * DAY - 2)
    assert clock.trusted == 1040 * DAY


@pytest.mark.slow
def test_a_moment_forty_days_ahead_deletes_nothing_and_leaves_no_trace(memory, monkeypatch):
    monkeypatch.setattr("unsnarl.plugin.clock.TRUST_AFTER", TRUST_AFTER * 1000)
    memory.start().play("c", ENGLISH)
    memory.advance(40 * DAY)
    memory.say("c", "annika", "the pottery exhibition moves to Saturday")
    time.sleep(0.5)
    memory.advance(-40 * DAY)
    time.sleep(0.5)
    assert memory.ask("c", "emeka", "summary today").startswith("Summary of 8 messages")


def test_a_clock_that_goes_back_locks_nobody_out(memory):
    memory.start(cooldown=0.01).ask("c", "annika", "threads")
    memory.advance(-3600)
    time.sleep(0.02)
    assert memory.ask("c", "annika", "threads").startswith("Nothing has been said")
