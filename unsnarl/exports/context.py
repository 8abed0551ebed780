"""What the readers share while one export is read: its options, its chats' names, and what was left out."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime, tzinfo

from unsnarl.errors import InputError
from unsnarl.exports.dates import DateOrder
from unsnarl.exports.folders import ExportFolder
from unsnarl.exports.timestamps import Stamps, TimestampParser
from unsnarl.files import File, path_text
from unsnarl.schema import Message

NOTICES = "system notices"
DELETED = "deleted messages"
STRAY = "lines outside any message"
MAX_LINES = 100_000

Id = str | int | float
"""An id as JSON may hold it."""


def as_id(value: Id | None) -> str:
    """The id as a string, empty if there is none."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


class ExportContext:
    """One pass over an export, which may be many files."""

    def __init__(self, folder: ExportFolder, tz: tzinfo | None, date_order: DateOrder | None) -> None:
        self.folder = folder
        self.left_out: Counter[str] = Counter()
        self.notice_ids: set[tuple[str, str]] = set()
        self.names: dict[tuple[str, str], str] = {}
        """Display names by group and sender, for the messages that came before any was known."""
        self._tz, self._date_order = tz, date_order
        self._remarks: dict[str, None] = {}
        self._groups: dict[Hashable, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()

    def timestamps(self, stamps: Stamps = tuple, *, in_order: bool = True) -> TimestampParser:
        """A clock for one file."""
        return TimestampParser(self._tz, self._date_order, stamps, in_order=in_order)

    def group(self, key: Hashable, name: str) -> str:
        """The group of the chat known by `key`: its name, numbered if another chat has the same."""
        if key not in self._groups:
            self._namesakes[name] += 1
            count = self._namesakes[name]
            self._groups[key] = name if count == 1 else self.group((name, count), f"{name} ({count})")
        return self._groups[key]

    def new_id(self, group: str, time: datetime | None) -> str:
        """An id for a message that has none. With the time in it, two days' logs never share one."""
        count = self._counts[group] = self._counts[group] + 1
        return f"{time.timestamp():.0f}-{count}" if time else str(count)

    def leave_out(self, what: str) -> None:
        """Count one record that gives no message."""
        self.left_out[what] += 1

    def leave_out_notice(self, group: str, id: str) -> None:
        """Count a notice, and see that nothing is taken for a reply to it."""
        self.left_out[NOTICES] += 1
        self.notice_ids.add((group, id))

    def continue_text(self, lines: list[str], line: str, *, like_header: bool) -> None:
        """Add a line to a message of a text export."""
        if len(lines) == MAX_LINES:
            raise InputError(f"the message is over the limit of {MAX_LINES:,} lines")
        if like_header:
            self.remark("lines that look like a header, but not like the file's own, were kept as text")
        lines.append(line.rstrip())

    def remark(self, text: str) -> None:
        """Tell the user something about how the export was read, once."""
        self._remarks[text] = None

    def report(self) -> list[str]:
        """What the user should know: what was left out, and the remarks."""
        left_out = [f"{what} ({count:,})" for what, count in self.left_out.most_common() if count]
        if others := [path_text(path.name) for path in self.folder.others if path not in self.folder.used]:
            names = ", ".join(others[:3]) + (", …" if len(others) > 3 else "")
            left_out.append(f"attachments, inner archives and other files ({len(others):,}: {names})")
        return ([f"left out {', '.join(left_out)}"] if left_out else []) + list(self._remarks)


ExportReader = Callable[[File, ExportContext], Iterator[Message]]
"""Gives a file's messages, edits and deletions in any order."""
