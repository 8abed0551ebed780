import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.threads.chats import START, WIFI, chat, thread


def test_a_record_tells_what_was_asked_what_answered_and_how_it_ended(narrator):
    (record,) = narrator.records(thread(*WIFI))
    assert "wifi driver crashes" in record.title.lower()
    assert record.summary.text.splitlines() == [
        "Ann: does anyone know why my wifi driver crashes after the kernel update?",
        "Bob: reinstall the Broadcom driver package and reboot",
        "Ann: that worked, thanks!",
    ]
    assert record.summary.sources == ("0", "3", "4")
    assert {"wifi", "driver"} <= set(record.keywords)
    assert (record.status, record.thread, record.topic, record.message_count) == ("resolved", "0", "0", 6)
    assert (record.participants, record.first_time) == (("ann", "bob", "cleo"), START)


def test_a_chinese_record(narrator):
    (record,) = narrator.records(
        thread(
            "林小满: 请问一下，数据库连接总是超时怎么办？",
            "王建国: 小满，把数据库连接池调大一点",
            "林小满: 谢谢王哥，解决了",
        )
    )
    assert "数据库连接" in record.title
    assert record.status == "resolved"
    assert any("数据库" in keyword for keyword in record.keywords)
    assert not any(name in keyword for name in ("小满", "王", "谢谢") for keyword in record.keywords)
    assert "王建国: 把数据库连接池调大一点" in record.summary.text


def test_titles_and_keywords_hold_no_names_links_or_filler(narrator):
    events = chat(
        (
            "a",
            "Zoltan Kiss",
            "hey Ingeborg, lol, the sourdough starter at https://example.org/bread smells sour",
        ),
        ("a", "quux_", "@Zoltan Kiss haha yeah, Zoltan should ask Mehmet about the sourdough [image]"),
        ("a", "Zoltan Kiss", "quux: okay, mail baker@example.org or see www.example.org"),
        ("b", "Ingeborg", "morning"),
    )
    record = narrator.records(events, members={"g": ["Mehmet"]})[0]
    shown = " ".join([record.title, *record.keywords]).lower()
    assert "sourdough" in record.title.lower()
    for unwanted in (
        "zoltan",
        "kiss",
        "ingeborg",
        "quux",
        "mehmet",
        "example",
        "http",
        "lol",
        "haha",
        "image",
    ):
        assert unwanted not in shown


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("Ann: hahaha ok", "Small talk"),
        ("Ann: ", "Small talk"),
        ("小林: 哈哈哈哈", "闲聊"),
        ("Ann: https://example.org/a", "Links and media"),
        ("Ann: [sticker]", "Links and media"),
        ("Ann: /summary", "Bots and commands"),
    ],
)
def test_a_thread_with_no_subject_is_named_for_its_kind(narrator, line, title):
    (record,) = narrator.records(thread(line))
    assert (record.title, record.keywords, record.tags) == (title, (), ())


@pytest.mark.parametrize(
    "pasted",
    [
        "<Media omitted>",
        "fffff801`5e2a1000 jmp dword ptr [rax+0x40]",
        "```\nfor item in basket:\n    checkout(item)\n```",
        "2026-03-02 09:00:01 ERROR scheduler heartbeat lost",
        "const basket = await checkout(items);",
    ],
)
def test_a_title_is_never_code_a_log_line_or_a_placeholder(narrator, pasted):
    (record,) = narrator.records(thread(f"Ann: {pasted}", "Ann: my debugger freezes on startup"))
    assert "debugger freezes" in record.title.lower()
    assert not set(record.title.lower().replace(":", "").split()) & set(re.findall("[a-z]+", pasted.lower()))


def test_a_title_keeps_a_negation(narrator):
    (record,) = narrator.records(thread("Ann: do not install the nvidia driver update"))
    assert "install" not in record.title.lower() or "not" in record.title.lower()


def test_a_programming_question_gets_tags(narrator):
    (record,) = narrator.records(thread("Ann: How do I sort a dictionary by value in Python?"))
    assert "python" in record.tags


def test_an_excerpt_of_a_long_message_is_marked_and_keeps_its_link_whole(narrator):
    link = "https://example.org/" + "manual/" * 20
    padding = "and then you just have to do that one thing over there, " * 10
    (record,) = narrator.records(
        thread(f"Ann: {padding}calibrate the extruder nozzle {link} first, {padding}")
    )
    assert record.summary.text.startswith("Ann: …")
    assert f"calibrate the extruder nozzle {link}" in record.summary.text


def test_a_point_is_not_repeated(narrator):
    (record,) = narrator.records(thread(*["Ann: the projector cable is missing"] * 3))
    assert record.summary.sources == ("0",)


def test_a_long_thread_is_summed_up_from_start_to_end(narrator):
    subjects = ["tomato seedlings", "bicycle brakes", "violin strings", "passport photos", "kitchen tiles"]
    lines = [f"P{n % 4}: we compared {subjects[n // 100]} number {n}" for n in range(500)]
    (record,) = narrator.records(thread(*lines))
    assert sum(subject in record.summary.text for subject in subjects) >= 4


def test_a_record_does_not_depend_on_other_groups(narrator):
    others = chat(("t", "Broadcom", "the kernel of a walnut"), group="other")
    assert narrator.records(others + thread(*WIFI))[1:] == narrator.records(thread(*WIFI))


PIECES = st.sampled_from(
    ["Ann", "@", ": ", "? ", ", ", "。", "\n", "> ", "http://a.b/", "wifi ", "数据", "x" * 200]
)


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(PIECES | st.text(max_size=5), max_size=8).map("".join), min_size=1, max_size=5))
def test_any_texts_give_a_record_that_rests_on_them(narrator, texts):
    events = chat(*(("t", ("Ann", "王建国")[n % 2], text) for n, text in enumerate(texts)))
    (record,) = narrator.records(events)
    assert record.title
    assert set(record.summary.sources) <= {event.id for event in events}
    assert len(record.summary.text.splitlines()) == len(record.summary.sources)
