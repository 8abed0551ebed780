from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from tests.threads.chats import START, thread
from unsnarl.errors import InputError
from unsnarl.threads import Scope, parse_scope

SHANGHAI = ZoneInfo("Asia/Shanghai")
NOW = datetime(2026, 3, 4, 15, 30, tzinfo=SHANGHAI)


def day(number):
    return datetime(2026, 3, number, tzinfo=SHANGHAI)


@pytest.mark.parametrize(
    ("spellings", "scope"),
    [
        (["", " "], Scope()),
        (["100", "100条", "last 100 messages", "最近一百条", "１００"], Scope(count=100)),
        (["3h", "3 Hours", "180min", "3小时", "三个小时内", "2h 60m"], Scope(since=NOW - timedelta(hours=3))),
        (["半小时", "0.5h"], Scope(since=NOW - timedelta(minutes=30))),
        (["today", "今日", "今天", "2026-03-04"], Scope(since=day(4), until=day(5))),
        (["yesterday", "昨天"], Scope(since=day(3), until=day(4))),
        (["2026-03-01 2026-03-02"], Scope(since=day(1), until=day(3))),
        (["week", "本周"], Scope(since=day(2))),
        (["3小时内的最近10条消息", "10 3h"], Scope(count=10, since=NOW - timedelta(hours=3))),
        (["@Ann Lee 20", "20 @Ann Lee", "20 ＠Ann Lee"], Scope(count=20, person="Ann Lee")),
    ],
)
def test_the_ways_people_say_it(spellings, scope):
    assert [parse_scope(text, NOW) for text in spellings] == [scope] * len(spellings)


@pytest.mark.parametrize("text", ["soon", "0", "-5", "3x", "@", "999999999w", "2026-13-40"])
def test_anything_else_is_refused_by_name(text):
    with pytest.raises(InputError, match=text):
        parse_scope(text, NOW)


def test_hours_are_real_ones_when_the_clocks_change():
    now = datetime(2026, 3, 29, 4, tzinfo=ZoneInfo("Europe/Berlin"))
    assert now.timestamp() - parse_scope("3h", now).since.timestamp() == 3 * 3600


def test_selection():
    events = thread("Ann Lee: a", "Bob: b", "Ann Lee: c", "Annette: d", "Bob: e")
    events[4] = replace(events[4], time=None)

    def chosen(**conditions):
        return "".join(event.text for event in Scope(**conditions).select(events))

    assert chosen(count=2) == "de"
    assert chosen(since=START + timedelta(minutes=1), until=START + timedelta(minutes=3)) == "bc"
    assert chosen(person="ann") == chosen(person="ANN LEE") == "ac"
    assert chosen(person="ann", count=1) == "c"
    assert chosen(person="nobody") == ""
