"""IRC logs: irssi's, WeeChat's, ZNC's and those of irclogs.ubuntu.com."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from urllib.parse import unquote

from unsnarl.errors import InputError
from unsnarl.exports.context import NOTICES, ExportContext, ExportReader
from unsnarl.exports.dates import DATE, read_clock, read_date
from unsnarl.exports.markup import irc_text
from unsnarl.files import File, path_text
from unsnarl.schema import Kind, Message

_LINE = re.compile(
    rf"(?:\[?(?:(?P<day>{DATE})[ T])?(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)\]?"
    r"(?:\t(?P<prefix>[^\t]*)(?:\t|$)| +)|(?==== ))"
)
_SAID = re.compile(r"<[ ~&@%+!]?(?P<nick>[^\s<>:]+)(?::#\S+)?>(?: |$)|\* +[~&@%+]?(?P<actor>\S+)(?: |$)")
_NOTICE = re.compile(r"-!- |\*\*\* |=== |-\S+- ")
_DAY = re.compile(
    r"--- (?:Log opened|Day changed|Log closed)\s(?:\S+\s+(\S+)\s+(\d+)(?:\s[\d:]+)?\s(\d{4})$)?"
)
_JOIN = re.compile(r"Joins: (\S+)|(\S+) +(?:[\[(]\S*[\])] +)*has joined (\S+)")
_RENAME = re.compile(r"(\S+) is now known as (\S+)")
_WEECHAT_NOTICES = {"", "-->", "<--", "--", "=!=", "<->", "ℹ", "→", "←"}
_PATH_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)([01]\d)\2([0-3]\d)(?!\d)")
_CHANNEL = re.compile(r"(?<![A-Za-z])#.+")
_PAST_MIDNIGHT = timedelta(hours=2)  # A smaller step back is the end of daylight saving, or a late line.


def recognise(file: File) -> ExportReader | None:
    """The reader, if most of the first lines are those of an IRC log."""
    lines = [line for line in file.head.split("\n", 200)[:200] if line.strip()]
    known = [line for line in lines if _DAY.match(line) or _split(line)]
    # Headings like `=== Title ===` make no log.
    timed = any(not line.startswith("===") for line in known) or all(_RENAME.search(line) for line in known)
    return _read if 2 * len(known) > len(lines) and timed else None


def _read(file: File, context: ExportContext) -> Iterator[Message]:
    day, group = _from_path(file)
    times = context.timestamps(lambda: (line.lstrip("[") for line in file.lines()))
    wall = datetime(day.year, day.month, day.day) if day else None
    for line in file.lines():
        parts = _split(line.rstrip())
        if parts is None:
            if changed := _DAY.match(line.rstrip()):
                wall = wall if line.startswith("--- Log closed") else _midnight(changed)
            elif line.strip():
                context.leave_out("lines that are no part of an IRC log")
            continue
        stamp, nick, text = parts
        if stamp["day"]:
            wall = times.wall(stamp["day"], stamp["clock"])
        elif wall and stamp["clock"]:
            wall = _next_after(wall, stamp["clock"])
        elif not wall:
            context.remark("the log has no date, so times are unknown; put one like 2025-03-14 in its name")
        kind: Kind = "message" if nick else "notice"
        if not nick:
            nick, text = _join_or_rename(text, group)
        if not nick:
            context.leave_out(NOTICES)
            continue
        time = times.place(wall) if wall else None
        id = context.new_id(group, time)
        yield Message(kind=kind, group=group, id=id, sender=nick, sender_name=nick, time=time, text=text)


def _split(line: str) -> tuple[re.Match[str], str, str] | None:
    """A line's stamp, who speaks in it (nobody, in a notice), and its text."""
    line = line.replace("\xa0", " ")  # As a log copied from its web page has them.
    stamp = _LINE.match(line)
    if not stamp:
        return None
    rest = irc_text(line[stamp.end() :])
    if stamp["prefix"] is not None:
        prefix = irc_text(stamp["prefix"]).strip()
        if prefix in _WEECHAT_NOTICES:
            return stamp, "", rest
        if prefix != "*":
            return stamp, prefix.strip("<>").lstrip("~&@%+!"), rest.strip()
        rest = f"* {rest}"
    if said := _SAID.match(rest):
        return stamp, said["nick"] or said["actor"], rest[said.end() :].strip()
    if notice := _NOTICE.match(rest):
        return stamp, "", rest[notice.end() :]
    return None


def _join_or_rename(text: str, group: str) -> tuple[str, str]:
    """The two notices that tell the models who is who, in one wording for all clients."""
    if join := _JOIN.match(text):
        return join[1] or join[2], f"has joined {join[3] or group}"
    if rename := _RENAME.match(text):
        return rename[1], f"is now known as {rename[2]}"
    return "", ""


def _midnight(changed: re.Match[str]) -> datetime:
    month, day_of_month, year = changed.groups("")
    written = (
        f"{month[:-1]}/{day_of_month}/{year}" if month.endswith("月") else f"{month} {day_of_month} {year}"
    )
    day = read_date(written, "mdy") if re.fullmatch(DATE, written) else None
    if day is None:
        raise InputError("the date is not one like `Fri Mar 14 2025`")
    return datetime(day.year, day.month, day.day)


def _next_after(previous: datetime, clock: str) -> datetime:
    time = read_clock(clock)
    if time is None:
        raise InputError(f"{clock!r} is not a time of day")
    wall = datetime.combine(previous, time)
    return wall + timedelta(days=1) if previous - wall > _PAST_MIDNIGHT else wall


def _from_path(file: File) -> tuple[date | None, str]:
    """The date and the channel, which these logs keep in their file's name or in its folders'."""
    stem = unquote(file.stem)
    folders = [unquote(path_text(part)) for part in file.path.parent.parts[-3:]]
    dated = _PATH_DATE.search(stem) or _PATH_DATE.search("/".join(folders))
    day = dated and read_date(f"{dated[1]}-{dated[3]}-{dated[4]}", "ymd")
    name = _PATH_DATE.sub("", stem).strip("-_. ")
    channels = filter(None, map(_CHANNEL.search, (name, *reversed(folders))))
    return day, next((channel[0] for channel in channels), name or (folders[-1] if folders else "") or "irc")
