"""The logs of IRC clients, bouncers and bots."""

import re
from collections.abc import Iterator
from functools import cache, partial

from unsnarl.exports.context import NOTICES, ExportContext, ExportReader
from unsnarl.exports.irc_dialects import IrcDialect, detect_dialect
from unsnarl.exports.irc_lines import HEADING, LogLine, is_server_wording, join_or_rename, split_line
from unsnarl.exports.irc_names import log_name
from unsnarl.exports.irc_times import LogClock
from unsnarl.files import File
from unsnarl.schema import Kind, Message

_OWN_CHANNEL = re.compile(
    r"^(?:Session Ident: |Conversation with |.{0,30}\*\sNow talking [io]n )(#\S+)", re.M
)
_SENTENCE_START = re.compile(r"[A-Z][a-z]+[:,]?|\W.*|.*[^\x00-\x7f].*")


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file is an IRC log from its first line on, and could be nothing else."""
    dialect = detect_dialect(file, strict=True)
    return partial(_read, dialect) if dialect else None


def recognise_loosely(file: File) -> ExportReader | None:
    """The reader, if most of the first lines are those of an IRC log."""
    dialect = detect_dialect(file, strict=False)
    return partial(_read, dialect) if dialect else None


def _read(dialect: IrcDialect, file: File, context: ExportContext) -> Iterator[Message]:
    name = log_name(file)
    stated = _OWN_CHANNEL.search(file.head)
    # mIRC's `#choir.Libera.log` says more than the channel, and a log that was renamed may say nothing of it.
    chat = stated[1] if stated and (stated[1] in name.chat or not name.chat.startswith("#")) else name.chat
    clock = LogClock(name, file, context)
    for line, lines in _entries(dialect, file, clock, context):
        channel = line.channel or chat
        group = context.group(("irc", name.key, channel.lower()), channel)
        kind: Kind = "notice" if line.kind == "notice" else "message"
        nick, text = join_or_rename(line.text, channel) if kind == "notice" else (line.nick, "\n".join(lines))
        if nick:
            id = context.new_id(group, clock.now)
            yield Message(
                kind=kind, group=group, id=id, sender=nick, sender_name=nick, time=clock.now, text=text
            )
        else:
            context.leave_out(NOTICES)


def _entries(
    dialect: IrcDialect, file: File, clock: LogClock, context: ExportContext
) -> Iterator[tuple[LogLine, list[str]]]:
    """Each speech, action or notice with its lines of text, while `clock` stands at its time."""

    @cache
    def speakers() -> set[str]:
        parsed = (split_line(line, colons=dialect.colons)[1] for line in file.lines())
        return {rest.nick for rest in parsed if rest.kind == "speech"}

    def is_notice(action: LogLine) -> bool:
        if not action.mark or (action.mark != "===" and dialect.stars_are_actions):
            return False
        if is_server_wording(action):
            return True
        is_doubtful = action.mark == "===" or _SENTENCE_START.fullmatch(action.nick)
        return bool(is_doubtful) and action.nick not in speakers()

    entry: tuple[LogLine, list[str]] | None = None
    last_clock = None
    for raw in filter(str.strip, file.lines()):
        is_heading = HEADING.match(raw)
        stamp, line = split_line(raw, colons=dialect.colons)
        is_entry = stamp or line.mark == "===" or (not dialect.is_stamped and line.kind != "unknown")
        if entry and entry[0].kind != "notice" and not is_heading:
            if stamp and line.kind == "continuation" and stamp["clock"] == last_clock:
                context.continue_text(entry[1], line.text, like_header=False)
                continue
            if not is_entry and (dialect.colons or raw[0] in " \t"):
                context.continue_text(entry[1], raw.strip(), like_header=False)
                continue
        if entry:
            yield entry
            entry = None
        if is_heading:
            clock.start(raw)
        elif not is_entry:
            context.leave_out("lines that are no part of an IRC log")
        else:
            if stamp:
                clock.advance(stamp)
                last_clock = stamp["clock"]
            if line.kind in ("unknown", "continuation") or (line.kind == "action" and is_notice(line)):
                line = LogLine("notice", line.whole)
            entry = line, [line.text]
    if entry:
        yield entry
