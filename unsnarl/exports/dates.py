"""Dates and times of day in the spellings of many locales. `timestamps` adds the zone and the day order."""

import re
from datetime import date, time
from functools import lru_cache
from typing import Literal, get_args

from unsnarl.exports.locales import first_hour, month_number, normalised

DateOrder = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

MONTH = r"[^\W\d_]{3,12}\.?"
DATE = (
    r"(?:\d{1,4}[-/.年년] ?\d{1,2}[-/.月월] ?\d{1,4}[.日일]?"
    rf"|\d{{1,2}}\.?[-/ ](?:de )?{MONTH}(?: de)?[-/ ,] ?\d{{2,4}}|{MONTH} \d{{1,2}},? \d{{4}})"
)
"""A pattern for any date that `read_date` may understand."""
WEEKDAY = r"(?:[^\W\d_]{1,12}(?:-feira)?\.?,? +)"
"""A pattern for a weekday before a date."""

# Words that stand between a date and its time, or after the time, and say nothing of the hour.
_FILLERS = {"", "at", "à", "um", "às", "alas", "alle", "om", "o", "kl", "klo", "uhr", "h", "t", "г", "ч", "น"}
_CLOCK = re.compile(
    r"(\D{0,20})(\d{1,2})(?:[:.：时時]| ?h ?)(\d\d)分?(?:[:.：]?(\d\d)(?:[.,]\d{1,9})?秒?)?(\D{0,20})"
)
_CJK_WEEKDAY = re.compile(r"(?:星期|周|週).|.曜日|.요일")
_FIELD = re.compile(r"\d+|[^\W\d_]{3,}")
_BUDDHIST_ERA = 543


@lru_cache(4096)
def read_date(text: str, order: DateOrder) -> date | None:
    """The date, or None if there is none. The order counts only where the spelling leaves it open."""
    fields = _FIELD.findall(text)
    if not fields[0].isdecimal():
        order = "mdy"
    elif len(fields[0]) == 4 or "年" in text or "년" in text:
        order = "ymd"
    elif not fields[1].isdecimal():
        order = "dmy"
    day, month, year = (fields[order.index(letter)] for letter in "dmy")
    if len(year) not in (2, 4):
        return None
    number = int(year) + (2000 if len(year) == 2 else 0)
    number -= _BUDDHIST_ERA if number > 2500 else 0
    try:
        found = date(number, int(month) if month.isdecimal() else month_number(month) or 0, int(day))
    except ValueError:
        return None
    return found if 1970 <= number < 2200 else None


@lru_cache(4096)
def needs_order(text: str) -> bool:
    """Whether the date, or its being one, depends on the order."""
    day_first, month_first, year_first = (read_date(text, order) for order in ORDERS)
    return day_first != month_first or year_first not in (None, day_first)


@lru_cache(100_000)
def read_clock(text: str) -> time | None:
    """The time of day in a text like `9:02 p. m.` or `下午9:02:11`, or None if it is not one."""
    match = _CLOCK.fullmatch(text)
    if not match:
        return None
    before, hours, minutes, seconds, after = match.groups()
    hour = 0 if hours == "24" else int(hours)  # Some phones count hours from 1 to 24.
    for word in {normalised(_CJK_WEEKDAY.sub("", part)) for part in (before, after) if part} - _FILLERS:
        first = first_hour(word)
        if first is None:
            return None
        if hour <= 12:
            hour = (first + (hour - first) % 12) % 24
    try:
        return time(hour, int(minutes), int(seconds or 0))
    except ValueError:
        return None


def spelling(day: str, clock: str) -> tuple[object, ...] | None:
    """What all the stamps of one file have in common; None if this is no date and time.

    A line that looks like a header but has another spelling was pasted into a message.
    """
    shapes = _day_shape(day), _clock_shape(clock)
    return None if None in shapes else shapes


@lru_cache(4096)
def _day_shape(day: str) -> str | None:
    """The separators and the place of a four-digit year."""
    is_date = any(read_date(day, order) for order in ORDERS)
    return re.sub(r"[\w\s]", "", re.sub(r"\d{4}", "#", re.sub(MONTH, "", day))) if is_date else None


@lru_cache(100_000)
def _clock_shape(clock: str) -> tuple[bool, int, bool] | None:
    """Whether a comma leads, how many numbers there are, and whether any words."""
    if read_clock(clock) is None:
        return None
    return clock[0] in ",،", len(re.findall(r"\d+", clock)), any(map(str.isalpha, clock))
