"""Turns the times of one file into instants, given its day order, its zone and the hour that DST repeats."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import groupby, pairwise

from unsnarl.errors import InputError
from unsnarl.exports.dates import DATE, ORDERS, WEEKDAY, DateOrder, needs_order, read_clock, read_date
from unsnarl.schema import in_zone

Stamps = Callable[[], Iterable[str]]
"""Goes through a file again, and gives every stamp in it."""

_DATE = re.compile(rf"{WEEKDAY}??({DATE})")
_STAMP = re.compile(rf"{WEEKDAY}??({DATE})(.*?)(?: ?(Z|UTC|GMT)?([+-][01]\d:?[0-5]\d)?)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LATE_SECONDS = 120  # A smaller step back is a message that arrived late.


class _UnreadableError(InputError):
    """One stamp is wrong, which says nothing about the others."""


def split_stamp(stamp: str) -> tuple[str, str, str] | None:
    """The date, the time of day and the UTC offset of a written time. The last two may be empty."""
    match = _STAMP.fullmatch(" ".join(stamp[:80].split()))
    return (match[1], match[2], match[4] or ("Z" if match[3] else "")) if match else None


class TimestampParser:
    """Reads the times of one file, in the file's order.

    At the first date that needs one, the order of day and month is decided from all the file's `stamps`.
    `in_order` says that the format lists its messages by time. A time that cannot be read gives None, and
    its cause goes to `report`.
    """

    def __init__(
        self,
        tz: tzinfo | None,
        order: DateOrder | None,
        stamps: Stamps,
        report: Callable[[str], None],
        *,
        in_order: bool,
    ) -> None:
        self.order = order
        """A reader that has other evidence of the order may set it."""
        self._is_order_given = order is not None
        self._tz, self._stamps, self._report, self._in_order = tz, stamps, report, in_order
        self._last = 0.0

    def read(self, stamp: str | float | None, epoch: str = "") -> datetime | None:
        """The time in any spelling: ISO, a locale's, a count since 1970 or a spreadsheet's serial number.

        `epoch` is the same time as a count, in a format that has both. It shows the order of day and month.
        """
        try:
            return self._read(stamp, epoch)
        except _UnreadableError as error:
            self._report(str(error))
            return None

    def wall(self, day: str, clock: str) -> datetime | None:
        """The wall-clock time of a date and a time of day."""
        try:
            return self._wall(day, clock)
        except _UnreadableError as error:
            self._report(str(error))
            return None

    def place(self, wall: datetime | None) -> datetime | None:
        """Give a wall-clock time its zone. One that steps back as the clocks do is in the repeated hour."""
        if wall is None or wall.tzinfo:
            return wall
        try:
            time = in_zone(wall, self._tz)
        except InputError as error:
            self._report(str(error))
            return None
        seconds = time.timestamp()
        if _LATE_SECONDS < self._last - seconds < 2 * 3600:
            time = in_zone(wall.replace(fold=1), self._tz)
            seconds = time.timestamp()
        self._last = seconds
        return time

    def _read(self, stamp: str | float | None, epoch: str) -> datetime | None:
        if not stamp:
            raise _UnreadableError("the time is missing")
        if not isinstance(stamp, str):
            return _instant(stamp)
        if stamp[4:5] == "-" and stamp[13:14] == ":":
            try:
                return self.place(datetime.fromisoformat(stamp))
            except ValueError:
                pass
        if parts := split_stamp(stamp):
            day, clock, offset = parts
            if not self.order and epoch.isdecimal():
                self.order = _order_near(day, _instant(float(epoch)).date())
            time = self._wall(day, clock or "0:00")
            return time.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo) if offset else self.place(time)
        number = float(stamp.replace(",", ".")) if _NUMBER.fullmatch(stamp) else 0
        if 25_569 < number < 100_000:
            return self.place(_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400)))
        if number > 1e8:
            return _instant(number)
        raise _UnreadableError(f"the time is {stamp[:24]!r}; expected one like 2025-03-14 09:02")

    def _wall(self, day: str, clock: str) -> datetime:
        if not self.order and needs_order(day):
            found = filter(None, map(_DATE.match, self._stamps()))
            days = [day for day, _ in groupby(match[1] for match in found) if needs_order(day)]
            self.order = _order_of(days or [day], in_order=self._in_order)
        when, time = read_date(day, self.order or "dmy"), read_clock(clock)
        if when is None and needs_order(day):
            # If the option is wrong, the dates that it does read are wrong too.
            error = InputError if self._is_order_given else _UnreadableError
            raise error(f"{day} is not a date in the order {self.order}; --date-order sets another")
        if when is None:
            raise _UnreadableError(f"{day} is not a date")
        if time is None:
            raise _UnreadableError(f"{clock.strip(' ,')[:24]!r} is not a time of day")
        return datetime.combine(when, time)


def _instant(epoch: float) -> datetime:
    """The time of a count of seconds, or of milliseconds, since 1970."""
    try:
        return datetime.fromtimestamp(epoch / 1000 if epoch > 1e11 else epoch, UTC)
    except (OverflowError, OSError, ValueError):
        raise _UnreadableError(f"the time {epoch} is out of range") from None


def _order_of(written: Sequence[str], *, in_order: bool) -> DateOrder:
    """The one order that reads the most dates and, in a file that is `in_order`, never runs backwards."""
    days = {order: [day for text in written if (day := read_date(text, order))] for order in ORDERS}
    orders = _best(ORDERS, lambda order: len(days[order]))
    # A two-digit year is rarely first; accept that only where the dates would otherwise lie years apart.
    if "ymd" in orders and (rivals := orders[:-1]):
        is_close = all(10 * _span(days["ymd"]) < _span(days[rival]) for rival in rivals)
        orders = ["ymd"] if is_close else rivals
    orders = _best(orders, lambda order: in_order and all(a <= b for a, b in pairwise(days[order])))
    # Nobody who writes dates with dots puts the month first.
    orders = _best(orders, lambda order: order == "dmy" and "." in written[0])
    for text in written:
        one, other = read_date(text, orders[0]), read_date(text, orders[-1])
        if one and other and one != other:
            raise InputError(
                f"nothing in the file shows whether {text} is {one.day} {one:%B} or {other.day} {other:%B}; "
                "give the order of day and month with --date-order dmy or --date-order mdy"
            )
    return orders[0]


def _order_near(written: str, near: date) -> DateOrder | None:
    fits = [order for order in ORDERS if (day := read_date(written, order)) and abs(day - near).days <= 1]
    return fits[0] if len(fits) == 1 else None


def _span(days: list[date]) -> int:
    return (max(days) - min(days)).days if days else 0


def _best(orders: Sequence[DateOrder], merit: Callable[[DateOrder], int]) -> list[DateOrder]:
    top = max(map(merit, orders))
    return [order for order in orders if merit(order) == top]
