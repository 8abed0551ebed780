"""The names of months, weekdays and parts of the day, from Babel's CLDR data.

Locales load one at a time, in the order below, until one knows the word.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

_LANGUAGES = "en zh zh_Hant de fr es pt it nl ru ja ko tr id ms vi th ar fa hi pl uk cs hu ro el sv da nb fi"
_LOCALES = _LANGUAGES.split()
_IGNORED = re.compile(r"[\s.,،'’\u200c]+")
# Phones still in use write these, but CLDR has dropped them or has changed their hours.
_FORMER_PERIODS = {"vorm": 0, "nachm": 12, "傍晚": 12, "半夜": 18, "صباحًا": 0}


def normalised(word: str) -> str:
    """A word without case, spaces and dots, as the tables hold it."""
    return _IGNORED.sub("", word).lower()


@lru_cache(1024)
def month_number(name: str) -> int | None:
    """The month, from 1, of a name. Systems shorten names in their own ways, like `Mrz` for `März`."""
    word = normalised(name)
    if (number := _find(word, _months)) or not 3 <= len(word) <= 4:
        return number
    shortened = re.compile(".?".join(map(re.escape, word)))
    found = ({n for known, n in _months(locale).items() if shortened.match(known)} for locale in _LOCALES)
    return next((numbers.pop() for numbers in found if len(numbers) == 1), None)


@lru_cache(1024)
def weekday_number(name: str) -> int | None:
    """The weekday of a name, with 0 for Monday."""
    return _find(normalised(name), _weekdays)


@lru_cache(1024)
def first_hour(period: str) -> int | None:
    """The first of the twelve hours that a marker like `PM`, `晚上` or `da manhã` can mean."""
    word = normalised(period)
    return _FORMER_PERIODS[word] if word in _FORMER_PERIODS else _find(word, _periods)


def _find(word: str, table: Callable[[str], Mapping[str, int]]) -> int | None:
    return next((table(locale)[word] for locale in _LOCALES if word in table(locale)), None)


def _load(locale: str) -> Any:
    from babel import Locale

    return Locale.parse(locale)


def _names(data: Any, *widths: str) -> Iterator[tuple[Any, str]]:
    for context in ("format", "stand-alone"):
        for width in widths:
            for key, name in data[context].get(width, {}).items():
                yield key, normalised(name)


@cache
def _months(locale: str) -> dict[str, int]:
    return {name: number for number, name in _names(_load(locale).months, "wide", "abbreviated")}


@cache
def _weekdays(locale: str) -> dict[str, int]:
    # A narrow name is a whole word in Chinese, Japanese and Korean, and an ambiguous initial elsewhere.
    narrow = ["narrow"] if locale.startswith(("zh", "ja", "ko")) else []
    return {
        name: number for number, name in _names(_load(locale).days, "wide", "abbreviated", "short", *narrow)
    }


@cache
def _periods(locale: str) -> dict[str, int]:
    data = _load(locale)
    hours = {key: _first_hour_of(rules[0]) for key, rules in data.day_period_rules.get(None, {}).items()}
    names = list(_names(data.day_periods, "wide", "abbreviated"))
    flexible = {name: hours[key] for key, name in names if key in hours}
    return flexible | {name: 12 * (key == "pm") for key, name in names if key in ("am", "pm")}


def _first_hour_of(rule: Mapping[str, int]) -> int:
    """The twelve hours are centred on the period, whose bounds are in seconds and may pass midnight."""
    start = rule.get("at", rule.get("from", 0)) // 3600
    length = (rule["before"] // 3600 - start) % 24 if "before" in rule else 0
    return (start + length // 2 - 6) % 24
