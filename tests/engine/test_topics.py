from datetime import timedelta

import pytest

from tests.engine.chats import START, said

WIFI = [
    ("ann", "My laptop's wifi driver stopped working after the kernel update"),
    ("bob", "ann: which wifi card does the laptop have?"),
    ("ann", "bob: a Broadcom wireless card, and the driver will not load"),
    ("bob", "ann: reinstall the wifi driver for the new kernel and reboot"),
]
CAKE = [
    ("cat", "Does anyone have a good recipe for a chocolate birthday cake?"),
    ("dan", "cat: my chocolate cake recipe uses cocoa, butter and four eggs"),
    ("cat", "dan: how long does the cake bake in the oven?"),
    ("dan", "cat: bake the cake for forty minutes, then add the chocolate icing"),
]


def test_two_threads_taking_turns_is_no_shift(engine):
    events = engine.feed_many(said(*WIFI[:2], CAKE[0], WIFI[2], CAKE[1], WIFI[3], CAKE[2]))
    assert [event.topic_shift for event in events] == [False, False, True, False, False, False, False]
    assert [event.topic for event in events] == list("0020202")


def test_a_subject_keeps_its_id_when_the_group_returns_to_it(engine):
    later = ("eve", "Does anyone know why my laptop wifi driver will not load with the new kernel?")
    events = engine.feed_many(said(*WIFI, *CAKE, *((s, t + " again") for s, t in CAKE), later))
    assert events[-1].topic == events[0].topic != events[4].topic


@pytest.mark.parametrize("filler", ["ok", "哈哈", "lol", "👍", "", "好的", "okie", "嗯呢"])
def test_fillers_shift_nothing(engine, filler):
    assert not engine.feed_many(said(*WIFI, ("eve", filler)))[-1].topic_shift


def test_a_change_of_subject_inside_a_thread_is_a_shift_in_chinese_too(engine):
    lines = [
        "我的电脑升级系统以后无线网卡驱动不能用了",
        "你的网卡是什么型号的？",
        "博通的网卡，驱动加载不了",
        "重新安装驱动再重启电脑就好了",
        "周末有人想一起去吃火锅吗？新开的那家餐厅很不错",
    ]
    events = engine.feed_many(
        said(*(("ab"[i % 2], t, {"reply_to": str(i - 1) if i else None}) for i, t in enumerate(lines)))
    )
    assert [event.topic_shift for event in events] == [False] * 4 + [True]
    assert events[4].topic_score < min(event.topic_score for event in events[1:4])


def test_threads_on_one_subject_share_a_topic_and_others_do_not(engine):
    again = (
        "eve",
        "Which cocoa is best for a chocolate birthday cake recipe?",
        {"time": START + timedelta(days=1)},
    )
    events = engine.feed_many(said(*CAKE, *WIFI, again))
    assert len({events[0].thread, events[4].thread, events[8].thread}) == 3
    assert events[8].topic == events[0].topic != events[4].topic
