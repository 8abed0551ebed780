"""Threads, digests and chapters as lines for a terminal. All chat text passes through `_plain`."""

import sys
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from zlib import crc32

from click import style

from unsnarl.schema import Event, Status
from unsnarl.terminal import printable
from unsnarl.threads.history import name_of, time_span
from unsnarl.threads.passages import cut_at, width
from unsnarl.threads.summaries import Chapter, Digest, Point, ThreadSummary
from unsnarl.threads.wording import Language, clock, period, say

_COLOURS = ("cyan", "magenta", "blue", "yellow", "green", "bright_red")
_STATUS_COLOURS: dict[Status, str] = {"unanswered": "red", "answered": "blue", "resolved": "green"}
_SECTION_COLOURS = {"personal": "magenta", "notable": "yellow", "open": "red", "other": "blue"}
_MAX_INDENT = 30
_MIN_TEXT_WIDTH = 24
_SELF_EVIDENT = 8
"""A thread of up to so many messages is read as fast as its summary."""


class Printer:
    """Lays out one group's views in its language."""

    def __init__(self, language: Language, tz: tzinfo | None, columns: int | None) -> None:
        """Lines are wrapped at `columns`, if given."""
        self._language = language
        self._tz = tz
        self._columns = columns or sys.maxsize

    def heading(self, group: str, events: Sequence[Event]) -> str:
        """The line above all that is shown of a group."""
        return self._heading(group, self._size(events), period(*time_span(events), self._tz))

    def tree(self, summary: ThreadSummary, number: int) -> Iterator[str]:
        """A thread's record and its messages, each under the one that it answers."""
        record, events = summary.record, summary.events
        colour = _COLOURS[number % len(_COLOURS)]
        bar = style("│", colour) + " "
        yield ""
        if len(events) == 1 and record.status == "chat":
            yield from self._message(events[0], style("○", colour) + " ", "  ", "", "")
            return
        yield from self._title(summary, style("●", colour), bar)
        if len(events) > _SELF_EVIDENT or any(point.role == "prose" for point in summary.points):
            for point in summary.points:
                yield from self._point(point, bar)
            yield bar.rstrip()
        for event, branch, trunk in _branches(events):
            yield from self._message(
                event, bar, bar, style(branch, colour), style(trunk, colour), len(branch)
            )

    def digest(self, digest: Digest) -> Iterator[str]:
        """Each section under its heading. A notice or a question is a line; another subject has its title too."""
        counts = self._count("messages", digest.message_count), self._count("threads", digest.thread_count)
        yield self._heading(digest.group, *counts, period(digest.first_time, digest.last_time, self._tz))
        for section, entries in digest.sections.items():
            yield ""
            yield style(say(section, self._language), bold=True, fg=_SECTION_COLOURS[section])
            for entry in entries:
                if section == "other":
                    size = style(self._count("messages", entry.message_count), dim=True)
                    yield f"  {style(_plain(entry.title), bold=True)}{self._badge(entry.status)}  {size}"
                for point in entry.points:
                    yield from self._point(point, "    " if section == "other" else "  ")
        if more := digest.thread_count - len(
            {entry.thread for entry in digest.entries if entry.section != "personal"}
        ):
            yield "\n" + style(self._count("more threads", more), dim=True)

    def chapters(self, chapters: Sequence[Chapter], events: Sequence[Event]) -> Iterator[str]:
        """The titles of a group's chapters, and where each lies."""
        places = {event.id: place for place, event in enumerate(events)}
        for number, chapter in enumerate(chapters, 1):
            part = events[places[chapter.first] : places[chapter.last] + 1]
            where = period(*time_span(part), self._tz) or _plain(f"{chapter.first} – {chapter.last}")
            facts = _joined(where, self._size(part))
            yield f"{number:3}. {style(_plain(chapter.title), bold=True)}  {style(facts, dim=True)}"

    def _size(self, events: Sequence[Event]) -> str:
        return self._count("messages" if events[0].sender else "sentences", len(events))

    def _heading(self, group: str, *facts: str) -> str:
        return f"{style(_plain(group), bold=True, underline=True)}  {style(_joined(*facts), dim=True)}"

    def _title(self, summary: ThreadSummary, mark: str, margin: str) -> Iterator[str]:
        record = summary.record
        line = f"{mark} {style(_plain(record.title), bold=True)}{self._badge(record.status)}"
        yield line + "".join(style(f" #{_plain(tag)}", fg="cyan") for tag in record.tags)
        facts = _joined(
            period(record.first_time, record.last_time, self._tz),
            self._count("messages", record.message_count),
            self._count("people", len(record.participants)),
            _plain(", ".join(record.keywords)),
        )
        for piece in self._wrapped(facts, 3):
            yield margin + style(piece, dim=True)

    def _badge(self, status: Status) -> str:
        return (
            ""
            if status == "chat"
            else "  " + style(f"[{say(status, self._language)}]", _STATUS_COLOURS[status])
        )

    def _point(self, point: Point, margin: str) -> Iterator[str]:
        return self._said(point.name, point.text, f"{margin}{point.mark} ", margin + "  ", 6)

    def _message(
        self, event: Event, margin: str, rest: str, branch: str, trunk: str, indent: int = 0
    ) -> Iterator[str]:
        time = clock(event.time, self._tz)[-5:] + " " if event.time else ""
        first, later = margin + style(time, dim=True) + branch, rest + " " * len(time) + trunk
        return self._said(name_of(event), event.text or "", first, later, 2 + len(time) + indent)

    def _said(self, name: str, text: str, first: str, later: str, indent: int) -> Iterator[str]:
        name = _plain(name)
        head, *tail = self._wrapped(f"{name}: {_plain(text)}" if name else _plain(text), indent)
        colour = _COLOURS[crc32(name.encode()) % len(_COLOURS)]
        yield first + style(head[: len(name)], fg=colour) + head[len(name) :]
        for piece in tail:
            yield later + piece

    def _wrapped(self, text: str, indent: int) -> Iterator[str]:
        room = max(self._columns - indent, _MIN_TEXT_WIDTH)
        while len(text) * 2 > room and width(text[: room + 1]) > room:
            end = cut_at(text, room)
            yield text[:end].rstrip()
            text = text[end:]
        yield text

    def _count(self, what: str, count: int) -> str:
        return say(what, self._language, count=count)


def _branches(events: Sequence[Event]) -> Iterator[tuple[Event, str, str]]:
    """Depth first: each message, what is drawn before it, and what is drawn below that.

    Only a fork indents. A lone reply stands right under its parent, or long talks would run off the screen.
    """
    replies: dict[str | None, list[Event]] = {None: []}
    for event in events:
        # A parent may be deleted, or older than the file.
        replies[event.parent if event.parent in replies else None].append(event)
        replies[event.id] = []
    stack = [(event, "", "") for event in reversed(replies[None])]
    while stack:
        event, branch, trunk = stack.pop()
        yield event, branch, trunk.ljust(len(branch))
        below = replies[event.id]
        if len(below) == 1:
            stack.append((below[0], trunk + "↳ ", trunk))
        elif below:
            trunk = trunk[:_MAX_INDENT]
            stack.append((below[-1], trunk + "└─ ", trunk + "   "))
            stack += [(reply, trunk + "├─ ", trunk + "│  ") for reply in reversed(below[:-1])]


def _plain(text: str) -> str:
    return " ".join(printable(text).split())


def _joined(*facts: str) -> str:
    return " · ".join(filter(None, facts))
