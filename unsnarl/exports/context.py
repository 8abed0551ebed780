"""State that the readers share while one export is read: options, group names, and counts for the user."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime, tzinfo
from functools import cached_property, partial

from unsnarl.errors import InputError
from unsnarl.exports.dates import DateOrder
from unsnarl.exports.folders import ExportFolder
from unsnarl.exports.timestamps import Stamps, TimestampParser
from unsnarl.files import File, path_text
from unsnarl.schema import Message

NOTICES = "system notices"
DELETED = "deleted messages"
STRAY = "lines outside any message"
EMPTY_ROWS = "rows with neither a time nor a text"
UNREADABLE = "files that could not be read whole"
UNKNOWN_SENDER = "unknown"
MAX_LINES = 100_000
_MAX_NAMED_FILES = 5
_SAYS_NOTHING = re.compile(r"(?:chat|export|history|log|messages?|page|part)?[\W_\d]{0,4}", re.IGNORECASE)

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
        self.topics: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """For each Telegram forum, the group of every message that is in a topic."""
        self.last_times: dict[str, datetime] = {}
        """For each chat in numbered files, the time of its last message so far."""
        self.irregular_count = 0
        self.irregular_in_file = ""
        """The place and cause of the current file's first irregular entry."""
        self._first_irregular = self._last_place = ""
        self._tz, self._date_order = tz, date_order
        self._remarks: dict[str, None] = {}
        self._groups: dict[Hashable, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()

    def timestamps(self, file: File, stamps: Stamps = tuple, *, in_order: bool = True) -> TimestampParser:
        """A parser for the times of one file."""
        report = partial(self.irregular, file)
        return TimestampParser(self._tz, self._date_order, stamps, report, in_order=in_order)

    def group(self, key: Hashable, name: str) -> str:
        """The group of the chat known by `key`: its name, numbered if another chat has the same."""
        if key not in self._groups:
            name = unicodedata.normalize("NFC", name)
            self._namesakes[name] += 1
            count = self._namesakes[name]
            self._groups[key] = name if count == 1 else self.group((name, count), f"{name} ({count})")
        return self._groups[key]

    def file_group(self, file: File) -> str:
        """The group of a file that does not name its chat."""
        return self.group(file.path, self.file_name(file, file.stem))

    def file_name(self, file: File, name: str) -> str:
        """`name`, taken from the file's own. Its folder's name is added where it does not tell the chats apart."""
        if self.folder.given or (self._stems[file.stem] == 1 and not (name.isdecimal() and len(name) < 5)):
            return name
        folder = path_text(file.path.parent.name)
        return folder if _SAYS_NOTHING.fullmatch(name) else f"{folder}/{name}"

    @cached_property
    def _stems(self) -> Counter[str]:
        return Counter(stem for _, stem in {(file.path.parent, file.stem) for file in self.folder.files})

    def new_id(self, group: str, time: datetime | None) -> str:
        """An id for a message that has none. With the time in it, two days' logs never share one."""
        count = self._counts[group] = self._counts[group] + 1
        return f"{time.timestamp():.0f}-{count}" if time else str(count)

    def leave_out(self, what: str) -> None:
        """Count one record that gives no message."""
        self.left_out[what] += 1

    def leave_out_notice(self, group: str, id: str) -> None:
        """Count a notice, and record its id so that no message counts as a reply to it."""
        self.left_out[NOTICES] += 1
        self.notice_ids.add((group, id))

    def irregular(self, file: File, cause: str) -> None:
        """Count the entry being read as one that breaks its format. The reader keeps what it can of it."""
        if file.place != self._last_place:
            self._last_place = file.place
            self.irregular_count += 1
            self.irregular_in_file = self.irregular_in_file or f"{file.place}: {cause}"
            self._first_irregular = self._first_irregular or self.irregular_in_file

    def discard_irregular(self, count: int) -> None:
        """Go back to an earlier count, because the file has been refused."""
        self.irregular_count = count
        self._first_irregular = self._first_irregular if count else ""

    def continue_text(self, lines: list[str], line: str, *, like_header: bool) -> None:
        """Add a line to a message of a text export."""
        if len(lines) == MAX_LINES:
            raise InputError(f"the message is over the limit of {MAX_LINES:,} lines")
        if like_header:
            self.remark("lines that look like a header, but not like the file's own, were kept as text")
        lines.append(line.rstrip())

    def leave_out_file(self, problem: str) -> None:
        """Count a file of a folder that cannot be read, and tell the user why for the first few."""
        self.leave_out(UNREADABLE)
        if self.left_out[UNREADABLE] <= _MAX_NAMED_FILES:
            self.remark(problem)

    def remark(self, text: str) -> None:
        """Tell the user something about how the export was read, once."""
        self._remarks[text] = None

    def report(self) -> list[str]:
        """What the user should know: what was left out, and the remarks."""
        left_out = [f"{what} ({count:,})" for what, count in self.left_out.most_common() if count]
        if others := [path_text(path.name) for path in self.folder.others if path not in self.folder.used]:
            names = ", ".join(others[:3]) + (", …" if len(others) > 3 else "")
            left_out.append(f"attachments, inner archives and other files ({len(others):,}: {names})")
        lines = [f"left out {', '.join(left_out)}"] if left_out else []
        if self.irregular_count:
            lines.append(
                f"read irregular entries as far as possible ({self.irregular_count:,}); "
                f"the first is {self._first_irregular}"
            )
        return lines + list(self._remarks)


ExportReader = Callable[[File, ExportContext], Iterator[Message]]
"""Gives a file's messages, edits and deletions in any order."""
