"""Which messages a view is asked for: a count, a period, a person and a subject, as people type them."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol, TypeVar

from unsnarl.errors import InputError
from unsnarl.text import normalise
from unsnarl.threads.periods import END, NUMBER, START, TimeRange, number, take_period

MAX_SCOPE_CHARS = 300

_ME = ("me", "my", "mine", "myself", "我", "我的")
_COUNT = re.compile(
    rf"(?:{START}|(?=[^!-~]))(?:(?P<marked>{NUMBER})\s*(?:条|messages?|msgs?|lines?)"
    rf"|(?P<bare>-?\d{{1,9}}{END}|(?<!\S)(?:{NUMBER})(?!\S)))"
)
_FILLER = re.compile(
    "last|past|latest|recent|the|of|in|on|for|from|by|with|about|over|during|and|messages?|chat|please|pls"
    "|what|was|were|said|happened|did|i|miss|missed|us"
).fullmatch
_CHINESE_FILLER = re.compile(
    r"(?<!\S)(?:一下|下(?!\S)|最近|过去|[以之]?内(?=的|\s|$)|的|关于|有关|[近这](?!\S)|@)+"
    r"|(?:相关|有关)?的?(?:消息|聊天记录|聊天|内容|讨论|发言|[说聊]了?(?:什么|啥)|(?<![酒网])吧|[,?!。])*(?!\S)"
)


class _Written(Protocol):
    """What a `Message` and an `Event` share."""

    @property
    def id(self) -> str | None: ...
    @property
    def sender(self) -> str | None: ...
    @property
    def sender_name(self) -> str | None: ...
    @property
    def time(self) -> datetime | None: ...


W = TypeVar("W", bound=_Written)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The conditions that a message must all meet. With none, every message does."""

    count: int | None = None
    """Only the latest so many of those that meet the period and the person."""
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""
    person: str | None = None
    """A sender's id, display name, or the first word of one."""
    subject: str | None = None
    """Words to match, by spelling or meaning. It takes the models: see `Narrator.select`."""
    ids: Container[str | None] | None = None
    """For a store that has chosen the messages itself."""

    def select(self, events: Sequence[W]) -> list[W]:
        """The messages that meet all but the subject, in their order. One of unknown time is in no period."""
        chosen = list(events) if self.ids is None else [event for event in events if event.id in self.ids]
        if self.since:
            chosen = [event for event in chosen if event.time and event.time >= self.since]
        if self.until:
            chosen = [event for event in chosen if event.time and event.time < self.until]
        if self.person:
            senders = senders_named(self.person, events)
            chosen = [event for event in chosen if event.sender in senders]
        return chosen[-self.count :] if self.count else chosen


def parse_scope(text: str, now: datetime, names: Iterable[str] = (), me: str | None = None) -> Scope:
    """Read "100", "last hour", "今天 @ann", "1w docker" and the like. Days are those of `now`'s zone.

    One of `names` is a person even without an @, and "me" stands for `me`. Other words are the subject.
    """
    if len(text) > MAX_SCOPE_CHARS:
        raise InputError(f"the scope has {len(text):,} characters; the limit is {MAX_SCOPE_CHARS}")
    known = {normalise(name): name for name in names}
    try:
        person, rest = _take_person(text.replace("＠", "@"), known, now)
        period, count, subject = _conditions(rest, now)
    except (OverflowError, OSError, ValueError):
        raise InputError(f"the count or the period in {text[:80]!r} is out of range") from None
    if person is None:
        first, _, others = subject.partition(" ")
        if subject in known or (me and subject in _ME):
            person, subject = known.get(subject, subject), ""
        elif first in known or (me and first in _ME):
            person, subject = known.get(first, first), others
    if me and person and normalise(person) in _ME:
        person = me
    return Scope(count=count, since=period.since, until=period.until, person=person, subject=subject or None)


def latest_time(events: Sequence[_Written], now: datetime | None = None) -> datetime | None:
    """The time that a file's periods count back from: that of its last message.

    A wrong clock must not move it, so a time in the future does not count, nor one far ahead of what follows it.
    """
    times = [event.time for event in events if event.time]
    horizon = (now or datetime.now(UTC)) + timedelta(days=1)
    times = [time for time in times if time <= horizon] or times
    if len(times) > 2:
        ending = sorted(times[-3:])[1]
        ahead = [time for time in times[:-1] if time > ending + timedelta(days=30)]
        if len(ahead) <= len(times) // 100 + 1:
            times = [time for time in times if time not in ahead]
    return max(times, default=None)


def senders_named(person: str, events: Iterable[_Written]) -> set[str | None]:
    """The senders with this id or display name, or else with this first name."""
    wanted = normalise(person).removeprefix("@")
    people = [
        (one, normalise(name or one or "")) for one, name in {(e.sender, e.sender_name) for e in events}
    ]
    exact = {sender for sender, name in people if wanted in (name, normalise(sender or "").removeprefix("@"))}
    return exact or {sender for sender, name in people if name.partition(" ")[0] == wanted}


def _take_person(text: str, known: Container[str], now: datetime) -> tuple[str | None, str]:
    before, at, after = text.partition("@")
    if not at:
        return None, text
    if not (words := after.split()):
        raise InputError(f"cannot read {text[:80]!r}; give a name after the @")
    # A name may have spaces in it. Unless it is known, it ends where only a count or a period follows.
    sizes = range(len(words), 0, -1)
    size = next((n for n in sizes if normalise(" ".join(words[:n])) in known), None) or next(
        n for n in reversed(sizes) if not _conditions(" ".join(words[n:]), now)[2]
    )
    return " ".join(words[:size]), " ".join([before, *words[size:]])


def _conditions(text: str, now: datetime) -> tuple[TimeRange, int | None, str]:
    period, text = take_period(" ".join(normalise(text).rstrip("?!。").split()), now)
    count = None
    for found in _COUNT.finditer(text):
        value = int(found["bare"]) if found[0].startswith("-") else _whole(found["marked"] or found["bare"])
        # After a subject, a number may be part of it, as in "windows 11".
        if found["marked"] or not _subject(text[: found.start()]) or (value >= 20 and value % 10 == 0):
            if value < 1:
                raise ValueError(value)
            count, text = value, f"{text[: found.start()]} {text[found.end() :]}"
            break
    return period, count, _subject(text)


def _whole(text: str) -> int:
    return int(number(text))


def _subject(text: str) -> str:
    return " ".join(word for word in _CHINESE_FILLER.sub(" ", text).split() if not _FILLER(word))
