"""Whether a file is an IRC log, and how its client writes, judged from its first lines."""

import re
from collections import Counter
from typing import NamedTuple

from unsnarl.exports.irc_lines import HEADING, NICK, PLAINLY_SERVER, LogLine, is_server_wording, split_line
from unsnarl.exports.irc_names import log_name
from unsnarl.files import File

_Parsed = list[tuple[re.Match[str] | None, LogLine]]

_STAR_CLIENT = re.compile(r"^(?:Session Start|\*{4} )", re.MULTILINE)
_SAMPLED_LINES = 200


class IrcDialect(NamedTuple):
    """The choices that differ between clients and that one line does not show."""

    colons: bool
    """Whether speech is written `nick: text`."""
    is_stamped: bool
    stars_are_actions: bool
    """Whether the server's lines have a mark of their own. In mIRC and HexChat they open with `*` too."""


def detect_dialect(file: File, *, strict: bool) -> IrcDialect | None:
    """The dialect, if most of the first lines are an IRC log's. With `strict`, it can be no other format."""
    every = [line for line in file.head.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES] if line.strip()]
    lines = [line for line in every if not HEADING.match(line)]
    angled, with_colons = ([split_line(line, colons=colons) for line in lines] for colons in (False, True))
    colons = _speakers(with_colons).total() > 2 * _speakers(angled).total()
    parsed = with_colons if colons else angled
    is_stamped = any(stamp and line.kind != "unknown" for stamp, line in parsed)
    server_lines = [line for _, line in parsed if line.kind != "speech" and PLAINLY_SERVER.match(line.whole)]
    has_server = bool(server_lines) or len(lines) < len(every)
    # Beside a server's lines, the stamped lines that say nothing familiar are the server's too.
    known = [_is_known(stamp, line, is_stamped) or bool(stamp and has_server) for stamp, line in parsed]
    if 2 * known.count(False) >= len(every) or (strict and not (HEADING.match(every[0]) or known[0])):
        return None
    if colons and "\u200e" in file.head:  # WhatsApp's mark.
        return None
    if not has_server and not _is_log_without_server(file, parsed, colons=colons, strict=strict):
        return None
    has_own_mark = any(stamp and line.kind == "notice" and line.text for stamp, line in parsed)
    uses_stars = _STAR_CLIENT.search(file.head) or any(line.mark == "*" for line in server_lines)
    return IrcDialect(colons, is_stamped, stars_are_actions=has_own_mark and not uses_stars)


def _speakers(parsed: _Parsed) -> Counter[str]:
    return Counter(line.nick for stamp, line in parsed if stamp and line.kind == "speech")


def _is_known(stamp: re.Match[str] | None, line: LogLine, is_stamped: bool) -> bool:
    if stamp:
        return line.kind != "unknown"
    if line.mark == "===":  # A heading like `=== Title ===` makes no log.
        return is_stamped or is_server_wording(line)
    return not is_stamped and (line.kind == "speech" or (line.kind == "action" and is_server_wording(line)))


def _is_log_without_server(file: File, parsed: _Parsed, *, colons: bool, strict: bool) -> bool:
    """Markup, timetables, transcripts and WhatsApp can have the shape of speech alone."""
    stamps = [stamp for stamp, line in parsed if stamp and line.kind != "unknown"]
    if not stamps:
        return "</" not in file.head[:2000]
    speakers = _speakers(parsed)
    if colons:
        are_nicks = all(re.fullmatch(NICK, nick) for nick in speakers)
        is_likely = stamps[0][0].startswith(("[", "(")) or max(speakers.values()) > 1
        return (are_nicks and log_name(file).chat.startswith("#")) or (is_likely and not strict)
    if stamps[0]["prefix"] is not None:
        is_dated = stamps[0]["day"] or log_name(file).chat.startswith("#")
        return bool(is_dated) and all(
            any(map(str.isalpha, nick)) or re.fullmatch(NICK, nick) for nick in speakers
        )
    return bool(speakers) or any(stamp and line.mark == "*" for stamp, line in parsed)
