"""The date and the channel of an IRC log, which most clients keep in the file's name or its folders'."""

import re
from collections.abc import Hashable
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote

from unsnarl.exports.dates import read_date
from unsnarl.files import File, path_text

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)([01]\d)\2([0-3]\d)(?!\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# Dates, months, times of day and the numbers of rotated logs.
_PERIOD = re.compile(
    rf"{_DATE.pattern}(?:[._T]\d{{6}}\S*)?|(?:^|[-_. ])(?:(?:19|20)\d\d[-_.][01]\d|[01]\d-[0-3]\d)$"
    r"|[_.](?:19|20)\d\d(?:[01]\d)?$|^[\d_. -]+$"
)
_ENDINGS = re.compile(r"(?:\.(?:log|txt|weechatlog)(?:\.\d{1,3})?)+(?=$|[-_.]\d)|\.gz$", re.IGNORECASE)
_CHANNEL = re.compile(r"(?<![A-Za-z])#.+")


class LogName(NamedTuple):
    """What a log's path says."""

    day: date | None
    year: int | None
    chat: str
    key: Hashable
    """The same for the logs of one chat on any day, and different for another network's or folder's."""


def log_name(file: File) -> LogName:
    """Read a path like `libera/#choir/2025-02-21.log`, `2025/02/21/#choir.txt` or `#choir_20250221.log`."""
    stem = unquote(_ENDINGS.sub("", path_text(file.path.name).removesuffix(".gz")))
    parents = [unquote(path_text(part)) for part in file.path.parent.parts]
    nearest = "/".join(parents[-3:])
    dated = _DATE.search(stem) or _DATE.search(nearest) or _DATE.search(f"{nearest}/{stem}")
    day = read_date(f"{dated[1]}-{dated[3]}-{dated[4]}", "ymd") if dated else None
    year = _YEAR.search(stem) or _YEAR.fullmatch(parents[-1] if parents else "")
    names = [name for part in (*parents, stem) if (name := _PERIOD.sub("", part).strip("-_. /"))]
    for depth in range(len(names), max(len(names) - 4, 0), -1):
        if channel := _CHANNEL.search(names[depth - 1]):
            return LogName(day, year and int(year[0]), channel[0], tuple(names[:depth]))
    return LogName(day, year and int(year[0]), names[-1] if names else "irc", tuple(names))
