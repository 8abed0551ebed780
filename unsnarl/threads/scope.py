"""Which messages a summary is asked for: a count, a period, a person, as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from unsnarl.errors import InputError
from unsnarl.schema import Event
from unsnarl.text import normalise
from unsnarl.threads.history import name_of

_MINUTES = {
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 1),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时", "个小时", "钟头", "个钟头"), 60),
    **dict.fromkeys(("d", "day", "days", "天", "日"), 24 * 60),
    **dict.fromkeys(("w", "week", "weeks", "周", "星期", "个星期"), 7 * 24 * 60),
}
_DAYS_AGO = {"today": 0, "今日": 0, "今天": 0, "yesterday": 1, "昨日": 1, "昨天": 1, "前天": 2}
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000}
_NUMBER = r"\d{1,9}(?:\.\d{1,3})?|[零一二两三四五六七八九十百千]{1,8}|半"
_UNIT = "|".join(sorted(_MINUTES, key=len, reverse=True))
_PART = re.compile(
    rf"""\s*(?:(?P<date>\d{{4}}[-/]\d\d?[-/]\d\d?)
    |(?P<day>{"|".join(_DAYS_AGO)})
    |(?P<week>(?:this\ )?week|本周|这周)
    |(?P<length>{_NUMBER})\s*(?P<unit>{_UNIT})(?![a-z])
    |(?P<count>{_NUMBER})(?![a-z.])
    |last|past|the|messages?|最近|过去|以?内|的|条|消息)\s*""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The conditions that a message must all meet. With none, every message does."""

    count: int | None = None
    """Only the latest so many of those that meet the rest."""
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""
    person: str | None = None
    """A sender's id, display name, or the first word of one."""

    def select(self, events: Sequence[Event]) -> list[Event]:
        """The messages in scope, in their order. One of unknown time is in no period."""
        chosen = list(events)
        if self.since:
            chosen = [event for event in chosen if event.time and event.time >= self.since]
        if self.until:
            chosen = [event for event in chosen if event.time and event.time < self.until]
        if self.person:
            senders = _senders(self.person, events)
            chosen = [event for event in chosen if event.sender in senders]
        return chosen[-self.count :] if self.count else chosen


def parse_scope(text: str, now: datetime) -> Scope:
    """Read "100", "3h", "今天 @ann", "3小时内的最近10条" and the like. Days are those of `now`'s zone."""
    rest, at, after = text.replace("＠", "@").partition("@")
    # A name may have spaces in it; it ends where all that follows is a count or a period.
    names = after.split()
    size = next((n for n in range(1, len(names)) if _parts(" ".join(names[n:])) is not None), len(names))
    parts = _parts(" ".join([*rest.split(), *names[size:]]))
    if parts is None or (at and not names):
        raise InputError(
            f"cannot read {text[:80]!r}; give a count (100), a period (3h, today, 2026-05-01) or @person"
        )
    scope = Scope(person=" ".join(names[:size]) or None)
    try:
        for part in parts:
            scope = _narrowed(scope, part, now)
    except (OverflowError, ValueError):
        raise InputError(f"the count or the period in {text[:80]!r} is out of range") from None
    return scope


def _parts(text: str) -> list[re.Match[str]] | None:
    parts = list(_PART.finditer(text))
    return parts if sum(len(part[0]) for part in parts) == len(text) else None


def _narrowed(scope: Scope, part: re.Match[str], now: datetime) -> Scope:
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if part["count"]:
        if (count := int(_number(part["count"]))) < 1:
            raise ValueError(count)
        return replace(scope, count=count)
    if part["length"]:
        length = timedelta(minutes=_number(part["length"]) * _MINUTES[part["unit"].lower()])
        start = scope.since if scope.since and not scope.until else now
        # Through the timestamp, since a zone's wall clock jumps.
        return replace(
            scope, since=datetime.fromtimestamp(start.timestamp() - length.total_seconds(), now.tzinfo)
        )
    if part["week"]:
        return replace(scope, since=midnight - timedelta(days=now.weekday()))
    if part["day"]:
        day = midnight - timedelta(days=_DAYS_AGO[part["day"].lower()])
    elif part["date"]:
        day = datetime.strptime(part["date"].replace("/", "-"), "%Y-%m-%d").replace(tzinfo=now.tzinfo)
    else:
        return scope
    # Two days stand for those and the days between.
    return replace(
        scope, since=min(day, scope.since or day), until=max(day + timedelta(days=1), scope.until or day)
    )


def _number(text: str) -> float:
    if text[0].isdecimal():
        return float(text)
    if text == "半":
        return 0.5
    total = digit = 0
    for character in text:
        if character in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[character], 0
        else:
            digit = _DIGITS[character]
    return total + digit


def _senders(person: str, events: Sequence[Event]) -> set[str | None]:
    wanted = normalise(person)
    people = [(sender, normalise(name)) for sender, name in {(e.sender, name_of(e)) for e in events}]
    exact = {sender for sender, name in people if wanted in (name, normalise(sender or "").removeprefix("@"))}
    return exact or {sender for sender, name in people if name.partition(" ")[0] == wanted}
