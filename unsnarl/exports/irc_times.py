"""The times of an IRC log, whose stamps often lack the date or the year."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from unsnarl.exports.context import ExportContext
from unsnarl.exports.dates import DATE, MONTH, read_clock, read_date
from unsnarl.exports.irc_lines import STAMP
from unsnarl.exports.irc_names import LogName
from unsnarl.exports.locales import month_number
from unsnarl.files import File

_CTIME = re.compile(rf"({MONTH}|\d\d?月) +(\d\d?)(?: (\d\d?:\d\d:\d\d)(?: [A-Z]{{3,4}})?)? (\d{{4}})\b")
_DATE_AND_TIME = re.compile(rf"\b({DATE})(?:,? (\d\d?:\d\d(?::\d\d)?(?: [AP]M)?))?")
_PAST_MIDNIGHT = timedelta(hours=2)  # A smaller step back is the end of daylight saving, or a late line.


class LogClock:
    """The time of each line, from its stamp and from the dates that came before it."""

    def __init__(self, name: LogName, file: File, context: ExportContext) -> None:
        self._file, self._context, self._year = file, context, name.year
        self._wall = datetime.combine(name.day, time()) if name.day else None
        self._times = context.timestamps(file, self._written_days)
        self.now: datetime | None = self._times.place(self._wall)

    def start(self, heading: str) -> None:
        """Take the date from a line that opens a session or a day."""
        if ctime := _CTIME.search(heading):
            day, clock = _date(int(ctime[4]), ctime[1], ctime[2]), ctime[3]
        elif written := _DATE_AND_TIME.search(heading):
            day, clock = read_date(written[1], "mdy" if "/" in written[1] else "dmy"), written[2]
        else:
            return
        if day is None:
            self._context.irregular(self._file, "the date is not one like `Fri Mar 14 2025`")
        # A log that announces each new day needs no time to count from.
        since = read_clock(clock) if clock and not heading.startswith("---") else None
        self._wall = datetime.combine(day, since or time()) if day else None
        self.now = self._times.place(self._wall)

    def advance(self, stamp: re.Match[str]) -> None:
        """Move on to a line's stamp."""
        if stamp["epoch"]:
            self.now = self._times.read(float(stamp["epoch"]))
            return
        wall = self._times.wall(stamp["day"], stamp["clock"]) if stamp["day"] else self._without_year(stamp)
        self._wall = wall or self._wall
        if wall and stamp["offset"]:
            self.now = self._times.read(wall.isoformat() + stamp["offset"].strip())
        else:
            self.now = self._times.place(wall)

    def _written_days(self) -> Iterator[str]:
        return (stamp["day"] for stamp in map(STAMP.match, self._file.lines()) if stamp and stamp["day"])

    def _without_year(self, stamp: re.Match[str]) -> datetime | None:
        clock, previous = read_clock(stamp["clock"]), self._wall
        month, number = stamp["month"] or stamp["month2"], stamp["number"] or stamp["number2"]
        year = int(stamp["year"] or 0) or (previous.year if previous else self._year)
        if clock is None:
            self._context.irregular(self._file, f"{stamp['clock']!r} is not a time of day")
        elif month and year:
            days = filter(None, (_date(year + later, month, number) for later in (0, 1)))
            # A log is written in order, so a date long before the last one is in the next year.
            for day in days:
                if stamp["year"] or not previous or (previous.date() - day).days < 30:
                    return datetime.combine(day, clock)
            self._context.irregular(self._file, f"{month} {number} is not a date")
        elif previous:
            wall = datetime.combine(previous, clock)
            return wall + timedelta(days=1) if previous - wall > _PAST_MIDNIGHT else wall
        else:
            self._context.remark(
                "the log has no date, so times are unknown; put one like 2025-03-14 in its name"
            )
        return None


def _date(year: int, month: str, number: str) -> date | None:
    found = month.strip().removesuffix("月") if month.endswith("月") else month_number(month)
    return read_date(f"{year}-{found}-{number}", "ymd") if found and 1000 <= year <= 9999 else None
