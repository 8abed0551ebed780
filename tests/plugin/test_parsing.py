import re

import pytest

from unsnarl.errors import InputError
from unsnarl.plugin.commands import MENU, Command, parse_time
from unsnarl.plugin.parsing import parse_command


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("/threads", Command("threads")),
        ("  /Summary   3h  ", Command("summary", "3h")),
        ("/tldr 100 privately", Command("summary", "100", private=True)),
        ("／总结100私聊", Command("summary", "100", private=True, chinese=True)),
        ("/总结定时取消", Command("digest", "取消", chinese=True)),
        ("/忘记我", Command("forget", "我", chinese=True)),
        ("/标签", Command("tags", chinese=True)),
        ("/tags python", Command("tag", "python")),
        ("/search private keys", Command("search", "private keys")),
        ("/t\u200bhread 3", Command("thread", "3")),
    ],
)
def test_commands(text, command):
    assert parse_command(text, ["/"]) == command


def read(text, prefixes=("/",), **more):
    command = parse_command(text, prefixes, ("unsnarl", "小助手"), **more)
    return command and f"{command.name} {command.argument}".strip()


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("/catchup", "summary"),
        ("/tldr_since yesterday", "summary yesterday"),
        ("/summary since 3 pm", "summary since 3pm"),
        ("/今日总结", "summary 今天"),
        ("/群分析", "summary 1天"),
        ("/群分析 3", "summary 3天"),
        ("/总结一下 聚餐", "summary 聚餐"),
        ("/settings history open", "history open"),
        ("/auto-thread on", "autothread on"),
        ("总结 20", "summary 20"),
        ("$总结 100 聚餐", "summary 100 聚餐"),
        ("/sumary", "unknown summary"),
        ("/hlep", "unknown help"),
        ("/unanswerd 3h", "unknown unanswered"),
        ("unsnarl: help", "help"),
        ("unsnarl: /threads", "threads"),
        ("Unsnarl, what did I miss?", "summary"),
        ("@unsnarl can you summarize the last hour please", "summary the last hour"),
        ("unsnarl summary 3h", "summary 3h"),
        ("what’s going on, unsnarl?", "threads"),
        ("unsnarl: any open questions?", "unanswered"),
        ("unsnarl: has this been asked?", "search"),
        ("unsnarl: has anyone asked about fonts?", "search fonts"),
        ("unsnarl: how do I install fonts?", "search how do I install fonts?"),
        ("unsnarl: sumary", "unknown summary"),
        ("unsnarl: banana", "unknown"),
        ("小助手总结", "summary"),
        ("小助手，帮我总结一下今天", "summary 今天"),
        ("小助手 昨天大家聊了什么？", "summary 昨天"),
        ("@小助手 有人问过奖学金吗", "search 奖学金"),
    ],
)
def test_other_ways_of_asking(text, meaning):
    assert read(text) == meaning


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "/",
            "threads",
            "!threads",
            "/ threads",
            "/search/index.html",
            "/ſearch",
            "/weather",
            "/topic x",
        ),
        *("总结一下", "总结3点", "总结 3点：先吃饭，再唱歌", "what did I miss?"),
        *("unsnarl is neat", "unsnarl threads everything nicely", "unsnarl's help", "unsnarl: thanks!"),
        *("unsnarled: help", "I like it, unsnarl", "小助手真好用", "小助手总结得不错"),
    ],
)
def test_chat_is_no_command(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("总结", "summary"),
        ("总结一下 聚餐", "summary 聚餐"),
        ("忘记我", "forget 我"),
        ("summary last hour", "summary last hour"),
        ("总结一下，今天就到这里", None),
        ("忘记带钥匙了", None),
        ("讨论", None),
        ("已解决", None),
        ("help me please", None),
        ("search engines are getting worse", None),
    ],
)
def test_a_host_that_needs_no_prefix_does_not_lose_its_chat(text, meaning):
    assert read(text, ("/", "")) == meaning


@pytest.mark.parametrize(
    "text", ["/停止记录是什么意思", "/optout what does this do", "/forget", "/forget it"]
)
def test_asking_about_an_optout_is_none(text):
    assert not parse_command(text, ["/"]).is_privacy_request


def test_every_entry_of_the_menu_is_a_command_that_platforms_accept():
    for entry in MENU:
        assert read(f"/{entry.name} x").startswith(entry.name)
        assert re.fullmatch("[a-z]{1,32}", entry.name)
        assert max(map(len, entry[1:])) <= 100


@pytest.mark.parametrize(
    ("text", "hour", "minute", "zone"),
    [
        ("22", 22, 0, None),
        ("at 9.05pm Europe/Berlin", 21, 5, "Europe/Berlin"),
        ("12 am", 0, 0, None),
        ("２１：３０ +08:00", 21, 30, "+08:00"),
        ("每天晚上9点半", 21, 30, None),
        ("晚上12点", 0, 0, None),
    ],
)
def test_times(text, hour, minute, zone):
    assert parse_time(text) == (hour * 60 + minute, zone)


@pytest.mark.parametrize(
    "text", ["24:00", "9:60", "soon", "9:00 Mars/Base", "9:00 ../../etc/passwd", "9:00 Europe"]
)
def test_bad_times(text):
    with pytest.raises(InputError):
        parse_time(text)
