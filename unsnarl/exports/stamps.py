"""Dates and clocks as the world's phones and spreadsheets write them. Zones and day order are for `clock`."""

import re
from datetime import date, time
from functools import lru_cache
from typing import Literal, get_args

DateOrder = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

# How the months' names begin in English, German, French, Spanish, Portuguese, Italian, Dutch and Russian.
_MONTH_NAMES = (
    "jan ene gen jän янв, feb fév fev фев, mar mär mrz mrt maa мар, apr avr abr апр, "
    "may mai mag mei май мая, jun juin giu июн, jul juil lug июл, aug aoû ago авг, "
    "sep set сен, oct okt out ott окт, nov ноя, dec déc dez dic дек"
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(","), 1) for name in names.split()}
_MONTH = r"[^\W\d_]{3,10}\.?"
DATE = (
    r"(?:\d{1,4}[-/.年년] ?\d{1,2}[-/.月월] ?\d{1,4}[.日일]?"
    rf"|\d{{1,2}}\.?[- ]{_MONTH}[- ,] ?\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})"
)
"""A pattern for any date that `read_date` may understand."""

# Each name for a part of the day, without spaces and dots, and the earliest hour that it can mean.
_PERIODS = {
    period: first_hour
    for first_hour, periods in {
        0: "am 上午 早上 清晨 凌晨 午前 오전 ص vorm morgens vormittags inthemorning damanhã damadrugada "
        "delamañana delamadrugada öö πμ sa pg fm dop ap de صباحًا قبلازظهر पूर्वाह्न सुबह",
        11: "中午 mittags noon meio-dia delmediodía",
        12: "pm 下午 傍晚 午後 오후 م nachm nachmittags abends intheafternoon intheevening datarde "
        "delatarde ös μμ ch ptg em odp ip du مساءً بعدازظهر अपराह्न दोपहर शाम",
        18: "晚上 半夜 午夜 nachts atnight midnight danoite meia-noite delanoche रात",
    }.items()
    for period in periods.split()
}
_FILLERS = {"", "at", "à", "um", "às", "alas", "alle", "om", "o", "kl", "klo", "uhr", "h", "t", "г", "ч", "น"}
_CLOCK = re.compile(
    r"(\D{0,20})(\d{1,2})(?:[:.：时時]| ?h ?)(\d\d)分?(?:[:.：]?(\d\d)(?:[.,]\d{1,9})?秒?)?(\D{0,20})"
)
_MARKS = re.compile(r"[\s.,،]+|(?:星期|周|週).")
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
    name = month.lower()
    try:
        found = date(number, _MONTHS.get(name[:3]) or _MONTHS.get(name[:4]) or int(month), int(day))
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
    hour = int(hours)
    for word in {_MARKS.sub("", before).lower(), _MARKS.sub("", after).lower()} - _FILLERS:
        first_hour = _PERIODS.get(word)
        if first_hour is None:
            return None
        if hour <= 12:
            hour = (first_hour + (hour - first_hour) % 12) % 24
    try:
        return time(hour, int(minutes), int(seconds or 0))
    except ValueError:
        return None
