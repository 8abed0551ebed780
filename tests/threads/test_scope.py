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
        (["last hour", "the past hour", "最近一小时"], Scope(since=NOW - timedelta(hours=1))),
        (["since yesterday", "昨天以来", "从昨天开始", "since tuesday", "3月3日以来"], Scope(since=day(3))),
        (["since 9am", "9点以后", "since 09:00"], Scope(since=day(4) + timedelta(hours=9))),
        (["monday", "周一", "2 days ago", "March 2nd"], Scope(since=day(2), until=day(3))),
        (["this morning", "今天上午"], Scope(since=day(4), until=day(4) + timedelta(hours=12))),
        (["from monday to yesterday", "周一到昨天"], Scope(since=day(2), until=day(4))),
        (["一下", "what did I miss?"], Scope()),
        (["一下 聚餐", "一下聚餐", "关于聚餐的讨论"], Scope(subject="聚餐")),
        (["100 docker", "docker 100", "last 100 messages about docker"], Scope(count=100, subject="docker")),
        (["windows 11"], Scope(subject="windows 11")),
        (["3d printing"], Scope(subject="3d printing")),
        (["movie night"], Scope(subject="movie night")),
        (["bob docker", "@Bob docker"], Scope(person="Bob", subject="docker")),
        (["me", "@me", "我"], Scope(person="u1")),
    ],
)
def test_the_ways_people_say_it(spellings, scope):
    assert [parse_scope(text, NOW, ["Bob"], "u1") for text in spellings] == [scope] * len(spellings)


@pytest.mark.parametrize("text", ["0", "-5", "@", "999999999w", "2026-13-40"])
def test_an_impossible_count_or_date_is_refused_by_name(text):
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
