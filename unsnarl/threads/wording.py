"""The English and Chinese words that views put around a chat's own."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import islice
from typing import Literal

from unsnarl.text import has_chinese

Language = Literal["en", "zh"]

_SAMPLE = 2000
_NOT_TYPED = re.compile(r"https?://\S+|\[[^\[\]]{1,24}\]|@\S+")

# English has a second form, after the bar, for a count of one.
_WORDS: dict[str, tuple[str, str]] = {
    "unanswered": ("unanswered", "待回答"),
    "answered": ("answered", "已回答"),
    "resolved": ("resolved", "已解决"),
    "chat": ("chat", "讨论"),
    "asked": ("asked", "提问"),
    "answer": ("answer", "回答"),
    "outcome": ("outcome", "结果"),
    "said": ("said", "发言"),
    "prose": ("summary", "摘要"),
    "personal": ("Replies and mentions", "回复与提及"),
    "notable": ("Worth knowing", "重要消息"),
    "open": ("Open questions", "待回答的问题"),
    "other": ("Also discussed", "其他话题"),
    "messages": ("{count:,} messages|1 message", "{count:,} 条消息"),
    "sentences": ("{count:,} sentences|1 sentence", "{count:,} 句"),
    "people": ("{count:,} people|1 person", "{count:,} 人"),
    "threads": ("{count:,} threads|1 thread", "{count:,} 个对话"),
    "more threads": ("and {count:,} more threads|and 1 more thread", "另有 {count:,} 个对话"),
    "small talk": ("Small talk", "闲聊"),
    "shared": ("Links and media", "链接和图片"),
    "automated": ("Bots and commands", "机器人和指令"),
}


def language_of(texts: Iterable[str | None]) -> Language:
    """Chinese if a third of the first texts with words hold Chinese, since such chats are full of English."""
    typed = (_NOT_TYPED.sub("", text[:200]) for text in texts if text)
    sample = list(islice((text for text in typed if any(map(str.isalpha, text))), _SAMPLE))
    return "zh" if 3 * sum(map(has_chinese, sample)) >= len(sample) > 0 else "en"


def say(key: str, language: Language, **values: object) -> str:
    """A status, a point's role or a count such as "messages", in words."""
    forms = _WORDS[key][language == "zh"].split("|")
    return forms[-1 if values.get("count") == 1 else 0].format(**values)


def phrasebook(language: Language) -> dict[str, str]:
    """All the words of one language, for a view that fills them in itself."""
    return {key: forms[language == "zh"] for key, forms in _WORDS.items()}


def period(first: datetime | None, last: datetime | None, tz: tzinfo | None) -> str:
    """From when to when in `tz` (None: the local zone), the date given once if it is one day."""
    if first is None or last is None:
        return ""
    start, end = clock(first, tz), clock(last, tz)
    return start if start == end else f"{start} – {end.removeprefix(start[:11])}"


def clock(time: datetime, tz: tzinfo | None) -> str:
    """A time in `tz`, as 2026-05-01 09:30."""
    return wall_clock(time, tz).isoformat(" ")[:16]


def wall_clock(time: datetime, tz: tzinfo | None) -> datetime:
    """What a clock in `tz` shows at that time."""
    # The first and last days of the calendar do not exist in every zone.
    with suppress(OverflowError, OSError, ValueError):
        time = time.astimezone(tz)
    return time.replace(tzinfo=None)
