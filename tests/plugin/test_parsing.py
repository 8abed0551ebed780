import pytest

from unsnarl.errors import InputError
from unsnarl.plugin.commands import Command, parse_command, parse_time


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
    assert parse_command(text, "/") == command


@pytest.mark.parametrize(
    "text",
    ["", "/", "threads", "!threads", "/ threads", "/threadsafe", "/search/index.html", "总结一下", "/ſearch"],
)
def test_chat_is_no_command(text):
    assert parse_command(text, "/") is None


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
