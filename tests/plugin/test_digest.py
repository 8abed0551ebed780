"""A scheduled digest goes out once."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import pytest

from tests.plugin.conversations import ENGLISH
from tests.plugin.running import wait_for
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError

pytestmark = pytest.mark.slow


@pytest.fixture
def stage(memory):
    """At noon UTC, with a digest due at 21:00 in Shanghai, an hour later."""
    memory.start()
    memory.play("c", ENGLISH)
    memory.ask("c", "annika", "digest 21:00 Asia/Shanghai")
    memory.heard.clear()
    return memory


def until_due(stage, moment):
    """Wait until the next digest is the one at that moment, and return what was said."""

    def is_next():
        with closing(sqlite3.connect(stage.store)) as store:
            return store.execute("SELECT due FROM digests").fetchone()[0] == due

    due = datetime.fromisoformat(moment).timestamp()
    wait_for(is_next)
    return [said.text for said in stage.heard.pop("c", [])]


def test_it_goes_out_once_across_restarts_and_covers_each_message_once(stage):
    assert until_due(stage, "2026-03-10T13:00Z") == []
    stage.set_clock("2026-03-10T13:00Z")
    [digest] = until_due(stage, "2026-03-11T13:00Z")
    assert digest.startswith("Daily digest: 7 messages, 2026-03-10 20:0")
    stage.stop()
    stage.start()
    stage.say("c", "bertil", "the pottery exhibition moves to Saturday")
    stage.set_clock("2026-03-11T13:00Z")
    [digest] = until_due(stage, "2026-03-12T13:00Z")
    assert digest.startswith("Daily digest: 1 message,")


def test_days_away_give_one_digest_and_a_silent_day_none(stage):
    stage.stop()
    stage.set_clock("2026-03-14T14:00Z")
    stage.start()
    assert len(until_due(stage, "2026-03-15T13:00Z")) == 1
    stage.set_clock("2026-03-15T13:00Z")
    assert until_due(stage, "2026-03-16T13:00Z") == []


def test_a_digest_cut_off_halfway_goes_on_where_it_stopped(stage):
    refused = []

    def go_away_after_one(to):
        if to.chat == "c" and stage.heard["c"]:
            refused.append(to)
            raise TryAgainError("away")

    stage.adapter.limits = replace(stage.adapter.limits, size=100)
    stage.play("whole", ENGLISH)
    stage.ask("whole", "annika", "digest 21:00 Asia/Shanghai")
    stage.heard.clear()
    stage.adapter.before_send = go_away_after_one
    stage.set_clock("2026-03-10T13:00Z")
    wait_for(lambda: refused and any("More: " in said.text for said in stage.poll("whole")))
    stage.stop()
    stage.adapter.before_send = lambda to: None
    stage.start()
    messages = until_due(stage, "2026-03-11T13:00Z")
    assert len(messages) > 2
    assert messages[1:] == [said.text for said in stage.poll("whole")[1:]]


def test_a_chat_that_refuses_is_not_tried_again_until_the_next_day(stage):
    tries = []

    def refuse(to):
        tries.append(to)
        raise RefusedError("muted")

    stage.adapter.before_send = refuse
    stage.set_clock("2026-03-10T13:00Z")
    until_due(stage, "2026-03-11T13:00Z")
    assert len(tries) == 1


def test_moving_it_to_later_in_the_day_repeats_nothing(stage):
    stage.set_clock("2026-03-10T13:00Z")
    until_due(stage, "2026-03-11T13:00Z")
    assert "22:00 (Asia/Shanghai)" in stage.ask("c", "annika", "digest 22")
    stage.heard.clear()
    stage.set_clock("2026-03-10T14:00Z")
    assert until_due(stage, "2026-03-11T14:00Z") == []


@pytest.mark.parametrize(
    ("now", "first", "second"),
    [
        ("2026-03-28T12:00Z", "2026-03-29T01:30Z", "2026-03-30T00:30Z"),
        ("2026-10-24T12:00Z", "2026-10-25T00:30Z", "2026-10-26T01:30Z"),
    ],
)
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(memory, now, first, second):
    memory.set_clock(now)
    memory.start().play("c", ENGLISH[:1])
    memory.ask("c", "annika", "digest 2:30 Europe/Berlin")
    until_due(memory, first)
    memory.set_clock(first)
    assert len(until_due(memory, second)) == 1


def test_it_is_short_however_much_was_said(stage):
    for n in range(12):
        stage.play("c", [(who, f"{text} (case {n})", parent) for who, text, parent in ENGLISH])
    stage.set_clock("2026-03-10T13:00Z")
    [digest] = until_due(stage, "2026-03-11T13:00Z")
    assert digest.startswith("Daily digest: 91 messages")
    assert len(digest.splitlines()) <= 7


def test_after_a_clock_that_was_far_ahead_it_goes_on_daily(stage):
    stage.set_clock("2026-04-20T12:00Z")
    until_due(stage, "2026-04-20T13:00Z")
    stage.set_clock("2026-03-10T12:30Z")
    until_due(stage, "2026-03-10T13:00Z")
