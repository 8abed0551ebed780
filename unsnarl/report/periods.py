"""The periods that get a digest of their own, and the one that the page opens on.

A day is a count of days since 1970 on the report's wall clock.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

Unit = Literal["day", "week", "month", "range", "all"]

_ENOUGH_MESSAGES = 40
_SHORT_CHAT = 250
"""A chat of up to so many messages opens whole, since its digest fits one screen."""


class Period(NamedTuple):
    """Some days, from the first to the last on which anybody wrote."""

    unit: Unit
    days: tuple[int, ...]


def _month_of(day: int) -> date:
    return (date(1970, 1, 1) + timedelta(days=day)).replace(day=1)


# Weeks start on Monday; 1 January 1970 was a Thursday.
_CALENDAR: dict[Unit, Callable[[int], object]] = {
    "day": lambda day: day,
    "week": lambda day: (day + 3) // 7,
    "month": _month_of,
}


def calendar_periods(days: list[int]) -> Iterator[Period]:
    """Each day, week and month that holds any of these sorted days."""
    for unit, key in _CALENDAR.items():
        for _, own in groupby(days, key):
            yield Period(unit, tuple(own))


def opening_period(counts: Mapping[int, int]) -> Period:
    """The latest period that has enough to read, given the number of messages by people on each day."""
    days = sorted(counts)
    if len(days) < 2 or sum(counts.values()) <= _SHORT_CHAT:
        return Period("all", tuple(days))
    start, total = len(days), 0
    while total < _ENOUGH_MESSAGES:
        start -= 1
        total += counts[days[start]]
    # Fewer than enough messages follow days[start], so a period that reaches it passes over little.
    candidates = [
        period
        for period in calendar_periods(days)
        if period.days[-1] >= days[start] and sum(counts[day] for day in period.days) >= _ENOUGH_MESSAGES
    ]
    return max(candidates, key=lambda period: period.days[0], default=Period("range", tuple(days[start:])))
