"""Tells a command from chat, and reads its words."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.quoting import INVISIBLE
from unsnarl.settings import parse_zone

Name = Literal[
    "threads", "thread", "summary", "unanswered", "topics", "tags", "tag", "search",
    "digest", "forget", "optout", "optin", "help",
]  # fmt: skip

ALIASES: dict[Name, tuple[str, ...]] = {
    "threads": ("对话列表", "在聊什么", "讨论"),
    "thread": ("对话", "上下文"),
    "summary": ("总结", "摘要", "summarize", "recap", "tldr"),
    "unanswered": ("未回答", "待回答", "未解答"),
    "topics": ("话题",),
    "tags": ("标签列表",),
    "tag": ("标签",),
    "search": ("搜索",),
    "digest": ("日报", "总结定时", "定时总结"),
    "forget": ("忘记", "忘掉"),
    "optout": ("退出记录", "停止记录"),
    "optin": ("加入记录", "恢复记录"),
    "help": ("帮助",),
}
ME = ("me", "我")
OFF = ("off", "stop", "cancel", "取消", "关闭")

_MAX_ARGUMENT_CHARS = 200
_NAMES = {word: name for name, words in ALIASES.items() for word in (name, *words)}
# Chinese needs no space after the command.
_WORD = "|".join(w + r"(?!\S)" * w.isascii() for w in sorted(_NAMES, key=len, reverse=True))
_COMMAND = re.compile(rf"({_WORD})(.*)", re.IGNORECASE | re.DOTALL)
_PRIVATE = re.compile(r"(?<!\S)(?:private(?:ly)?|dm|pm)(?!\S)|私[聊信发]我?", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:at\s+|每天)?(?P<half>早上|上午|下午|晚上)?(?P<hour>\d\d?)(?:[:.点](?P<minute>\d\d|半)?分?)?"
    r"\s*(?P<noon>[ap]m)?(?:\s+(?P<zone>\S+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Command:
    """What someone asked of the bot."""

    name: Name
    argument: str = ""
    private: bool = False
    chinese: bool = False
    """Whether it was typed in Chinese, which settles the language where the chat does not."""


def parse_command(text: str, prefix: str) -> Command | None:
    """The command in a text. None for chat, and for other bots' commands."""
    text = text[: 2 * _MAX_ARGUMENT_CHARS].replace(INVISIBLE, "").strip()
    # Chinese keyboards give the full-width form of the prefix.
    if unicodedata.normalize("NFKC", text[:1]) != prefix or not (match := _COMMAND.match(text, 1)):
        return None
    if (name := _NAMES.get(match[1].lower())) is None:
        return None
    argument, private = (match[2], 0) if name == "search" else _PRIVATE.subn(" ", match[2])
    argument = " ".join(argument.split())[:_MAX_ARGUMENT_CHARS]
    if name in ("tag", "tags"):
        name = "tag" if argument else "tags"
    return Command(name, argument, private > 0, not match[1].isascii())


def parse_time(text: str) -> tuple[int, str | None]:
    """The minute of the day and the zone's name in "21:30 Asia/Shanghai", "9pm" or "晚上9点半"."""
    if match := _CLOCK.fullmatch(unicodedata.normalize("NFKC", text)):
        hour, minute = int(match["hour"]), int((match["minute"] or "0").replace("半", "30"))
        if match["noon"] and hour <= 12:
            hour = hour % 12 + 12 * (match["noon"].lower() == "pm")
        elif match["half"] in ("下午", "晚上") and hour <= 12:
            hour = hour % 12 + 12 * ((match["half"], hour) != ("晚上", 12))
        if hour < 24 and minute < 60:
            if match["zone"]:
                parse_zone(match["zone"])
            return hour * 60 + minute, match["zone"]
    raise InputError("expected a time of day such as 21:00, and perhaps a zone such as Asia/Shanghai")
