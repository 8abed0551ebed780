"""Periods as people type them: "3h", "last week", "since 9am", "昨天下午", "3月5日以来".

The patterns find a period among other words. dateparser reads weekdays, months and clock times.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

_MINUTES = {
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 1),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时", "钟头"), 60),
    **dict.fromkeys(("d", "day", "days", "天", "日"), 24 * 60),
    **dict.fromkeys(("w", "wk", "week", "weeks", "周", "星期", "礼拜"), 7 * 24 * 60),
    **dict.fromkeys(("mo", "month", "months", "个月"), 30 * 24 * 60),
    **dict.fromkeys(("y", "year", "years"), 365 * 24 * 60),
}
_DAYS_AGO = {"today": 0, "今日": 0, "今天": 0, "yesterday": 1, "昨日": 1, "昨天": 1, "前天": 2}
_HOURS = {
    **dict.fromkeys(("morning", "早上", "上午"), (0, 12)),
    **dict.fromkeys(("afternoon", "下午"), (12, 18)),
    **dict.fromkeys(("evening", "night", "晚上"), (18, 30)),
    "中午": (11, 14),
}
_SPELLED_OUT = {
    "tonight": "today night",
    "last night": "yesterday night",
    "this morning": "today morning",
    "this afternoon": "today afternoon",
    "this evening": "today evening",
    "half an hour": "30 minutes",
    "今早": "今天早上",
    "今晚": "今天晚上",
    "昨晚": "昨天晚上",
}
_NUMBER_WORDS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7}
_NUMBER_WORDS |= {"eight": 8, "nine": 9, "ten": 10, "twelve": 12, "couple of": 2, "few": 3, "几": 3}
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000}

NUMBER = r"\d{1,9}(?:\.\d{1,3})?|[零一二两三四五六七八九十百千]{1,8}"
START, END = r"(?<![a-z\d_./#+-])", r"(?![a-z\d_/#+-]|\.\w)"
"""Around a pattern, these keep it from matching inside a word, a version or a path."""

_UNIT = "|".join(sorted(_MINUTES, key=len, reverse=True))
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
_PERIOD = re.compile(
    rf"""(?:{START}|(?![!-~]))(?=\S)(?P<side>(?:since|from|after|until|till|to|before)\ |自从|自|从|到|至)?\s*(?:
        (?:(?P<amount>{NUMBER}|半|几|(?:{"|".join(_NUMBER_WORDS)})(?=\ ))\s*个?|(?:last|past)\ (?!week|month))
            (?P<unit>{_UNIT})(?!(?<=[23]d)\ ?(?:print|model|打印|建模))(?P<ago>\ ago|前)?
        |(?P<which>this\ |last\ |past\ |本|这个?|上个?)?
            (?P<calendar>week|month|(?<=[本这上个])(?:周|星期|月)(?![一二三四五六日天]))
        |(?:(?P<day>{"|".join(_DAYS_AGO)})
            |(?P<date>\d{{4}}[-/]\d\d?[-/]\d\d?
                |(?:last\ )?(?:mon|tues|wednes|thurs|fri|satur|sun)day
                |(?:{_MONTH}\ {_DAY_NUMBER}|{_DAY_NUMBER}\ {_MONTH})(?:,?\ \d{{4}}(?!\d))?
                |(?:\d{{4}}年)?\d\d?月\d\d?[日号]|[上本这]?(?:周|星期)[一二三四五六日天]))?
            (?:\s*(?P<hours>{"|".join(_HOURS)}))?
            (?:\s*(?:at\ )?(?P<clock>\d\d?(?::\d\d)?\ ?[ap]m|\d\d?:\d\d|noon|midnight)
                |(?P<hour>\d\d?|[一二两三四五六七八九十]{{1,3}})点(?P<half>半)?)?
    )(?:{END}|(?<![!-~]))(?P<suffix>以来|[以之]后|开始|起|到现在|至今|[以之]前)?""",
    re.VERBOSE,
)
_SPELLING = re.compile(rf"(?<![a-z])(?:{'|'.join(_SPELLED_OUT)})(?![a-z])")
_DAY = timedelta(days=1)


class TimeRange(NamedTuple):
    """From `since` up to, and without, `until`. None leaves that end open."""

    since: datetime | None = None
    until: datetime | None = None


def take_period(text: str, now: datetime) -> tuple[TimeRange, str]:
    """The period in a normalised text, and the text without it. A ValueError says that a date does not exist."""
    text = _SPELLING.sub(lambda found: _SPELLED_OUT[found[0]], text)
    period, rest, place = TimeRange(), "", 0
    for found in _periods(text):
        rest, place = f"{rest}{text[place : found.start()]} ", found.end()
        period = _joined(period, found, now)
    return period, rest + text[place:]


def number(text: str) -> float:
    """The value of digits, or of a number in Chinese or English words."""
    if text[0].isdecimal():
        return float(text)
    if text == "半":
        return 0.5
    if text in _NUMBER_WORDS:
        return _NUMBER_WORDS[text]
    total = digit = 0
    for character in text:
        if character in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[character], 0
        else:
            digit = _DIGITS[character]
    return total + digit


def _periods(text: str) -> Iterator[re.Match[str]]:
    for found in _PERIOD.finditer(text):
        # An English "night" alone is part of a subject, as in "movie night".
        says_when = found["hours"] and not found["hours"].isascii()
        if says_when or any(found.group("unit", "calendar", "day", "date", "clock", "hour")):
            yield found


def _joined(period: TimeRange, found: re.Match[str], now: datetime) -> TimeRange:
    """Two lengths add up; two days stand for those and the days between."""
    side, suffix = (found["side"] or "").strip(), found["suffix"] or ""
    adds_up = found["unit"] and not found["ago"] and period.since and not period.until
    since, until = _span(found, period.since if adds_up and period.since else now)
    if side == "before" or suffix.endswith("前"):
        return TimeRange(period.since, since)
    if side in ("until", "till", "to", "到", "至"):
        return TimeRange(period.since, until or since)
    if side == "after":
        return TimeRange(until or since, period.until)
    if side or suffix:
        return TimeRange(since, period.until)
    if period.since and period.until and until:
        return TimeRange(min(since, period.since), max(until, period.until))
    return TimeRange(since, until)


def _span(found: re.Match[str], now: datetime) -> tuple[datetime, datetime | None]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if found["unit"]:
        minutes = number(found["amount"] or "1") * _MINUTES[found["unit"]]
        if found["ago"] and _MINUTES[found["unit"]] == _MINUTES["day"]:
            day = today - timedelta(minutes=minutes)
            return day, day + _DAY
        # Through the timestamp, since a zone's wall clock jumps.
        return datetime.fromtimestamp(now.timestamp() - 60 * minutes, now.tzinfo), None
    if found["calendar"]:
        return _week_or_month(found["calendar"] in ("month", "月"), (found["which"] or "").strip(), today)
    day = _date(found["date"], today) if found["date"] else today - _DAYS_AGO.get(found["day"], 0) * _DAY
    first, last = _HOURS.get(found["hours"], (0, 24))
    if found["clock"]:
        time = datetime.combine(day.date(), _parsed(found["clock"], today).time(), now.tzinfo)
    elif found["hour"]:
        hour = number(found["hour"]) + 0.5 * bool(found["half"])
        time = day + timedelta(hours=hour + 12 * (hour < first))
    else:
        return day + timedelta(hours=first), day + timedelta(hours=last)
    return time - _DAY * (time > now and not found["day"] and not found["date"]), None


def _week_or_month(is_month: bool, which: str, today: datetime) -> tuple[datetime, datetime | None]:
    start = today.replace(day=1) if is_month else today - today.weekday() * _DAY
    if which in ("last", "past"):
        return today - (30 if is_month else 7) * _DAY, None
    if which.startswith("上"):
        return (start - _DAY).replace(day=1) if is_month else start - 7 * _DAY, start
    return start, None


def _date(text: str, today: datetime) -> datetime:
    """The latest such day that is not in the future."""
    if text[0].isdigit() and not text[-1].isascii():
        *given, month, day_number = map(int, re.findall(r"\d+", text))
        day = datetime(given[0] if given else today.year, month, day_number, tzinfo=today.tzinfo)
        return day.replace(year=day.year - 1) if day > today and not given else day
    if text[:4].isdigit():
        return datetime.strptime(text.replace("/", "-"), "%Y-%m-%d").replace(tzinfo=today.tzinfo)
    if text[0] in "上本这":
        monday = today - (today.weekday() + 7 * (text[0] == "上")) * _DAY
        return monday + _date(text[1:], today).weekday() * _DAY
    is_weekday = not any(map(str.isdigit, text)) and not text.startswith("last")
    return _parsed(text.replace("天", "日"), today + _DAY * is_weekday)


def _parsed(text: str, base: datetime) -> datetime:
    import dateparser

    settings = {"RELATIVE_BASE": base.replace(tzinfo=None), "PREFER_DATES_FROM": "past"}
    time: datetime | None = dateparser.parse(text, languages=["en", "zh"], settings=settings)
    if time is None:
        raise ValueError(text)
    return time.replace(tzinfo=base.tzinfo)
