"""The grammar of a line in an IRC log, across clients: a stamp, and then speech, an action or a notice."""

import re
from typing import Literal, NamedTuple

from unsnarl.exports.dates import DATE, MONTH, WEEKDAY
from unsnarl.exports.markup import irc_text

_CLOCK = r"(?P<clock>\d\d?[:.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?(?:\s?[AaPp]\.? ?[Mm]\b\.?)?)"
_ZONE = r"(?:(?P<offset>Z|\s?[+-]\d\d:?\d\d)| [A-Z]{3,4}(?:[+-][\d:]{1,5})?(?=[\])]))?"
_YEARLESS = rf"(?P<month>{MONTH}| ?\d\d?月) +(?P<number>\d\d?)|(?P<number2>\d\d?) (?P<month2>{MONTH})"
STAMP = re.compile(
    rf"(?:[\[(]?(?:{WEEKDAY}??(?:(?P<day>{DATE})|{_YEARLESS})(?:\] ?\[|,? +(?:[@-] )?|[T_/-]))??{_CLOCK}"
    rf"(?: (?P<year>\d{{4}})\b)?{_ZONE}(?:[\])]|:?(?=[\s<]|$))|(?P<epoch>1\d{{9}})(?:\d{{3}})?(?= +[<:*-]))"
    r"(?:\t(?P<prefix>[^\t<]*|<--|<->)\t|[ \t]*)"
)
# The lines that open a session or a day, in any language. They hold a date as C's `ctime` writes it, or as ISO.
HEADING = re.compile(
    r"(?:\[00:00(?::00)?\] )?--- (?=Log |Day |.*\d{4}$)|\*{4} |\*{3} (?:Logfile started|on )|### Log "
    r"|Session (?:Start|Close|Time|Ident)|Conversation with \S+ at |# (?:Start|Stop) logging"
)

NICK = r"(?![\d-]+\b)[\w\[\]\\`^{|}][\w\[\]\\`^{|}.~-]{0,39}"
_MODE = r"[~&@%+!]*"
_SAID = re.compile(
    rf"(?:\[?(?P<before>#[^\s\]:]+)[\]:]? +)?<(?![-=]) *{_MODE}(?P<nick>[^\s<>][^<>]{{0,39}}?)"
    r"(?:![^\s<>]+@[^\s<>]+)?(?:[:/](?P<after>#[^\s>]+))? *>[ \t]?"
)
_SAID_WITH_COLON = re.compile(rf"{_MODE}(?P<nick>{NICK}(?: [A-Z][\w.'-]*){{0,2}}):(?:[ \t]|$)")
_ACTION = re.compile(
    rf"(?P<mark>\*\*?|-\*-|—|•|Action:|\*\*\*(?=\w))(?:[ \t]+|(?<=\*\*\*)){_MODE}(?P<nick>\S+)(?: |$)"
)
_PRIVMSG = re.compile(r":(?P<nick>[^\s!]+)!\S+ PRIVMSG (?P<channel>\S+) :(?:ACTION )?")
_PERSONAL_NOTICE = re.compile(
    rf"-(?P<nick>{NICK})(?:\([^\s()]+\)|[:/]\S+)?-[ \t]|Notice\((?P<weechat>{NICK})\)(?: -> \S+)?: "
)
_NOTICE = re.compile(r"(?:-!-|\*\*\*+|===|-{2,3}>?|<-{2,3}|<->|=!=|=-=|[→←⇐⇒ℹ])[ \t]+|-\S+-[ \t]")
_SERVICE = re.compile(
    r"\*.*|(?:Nick|Chan|Memo|Host|Oper|Bot|Sasl|Info)Serv|Global|[\w-]+(?:\.[\w-]+){2,}", re.I
)
_LABELS = {
    "Join",
    "Joins",
    "Part",
    "Parts",
    "Quit",
    "Quits",
    "Mode",
    "Topic",
    "Nick",
    "Kick",
    "Users",
    "Names",
}

_MAX_SERVER_CHARS = 600  # The protocol's lines are shorter.
_HOST = r"[\[(<]\S*@\S+[\])>]"
PLAINLY_SERVER = re.compile(
    rf"\S+ +{_HOST}|(?:Joins|Parts|Quits): |Now talking (?:in|on) |Topic (?:is[: ]|for [#&])"
    r"|\S+ (?:has )?(?:joined|left|parted) (?:channel )?[#&]|\S+ (?:is now known as|changed nick to) \S+$"
    r"|\S+,? (?:has )?quit(?:ting)?(?: IRC)?\.? [\[(]|\S+ (?:has )?(?:joined|left|entered) the (?:channel|room)\b"
    r"|.*[\[(](?:Quit: .*|Client Quit|(?:Ping timeout|Read error|Remote host closed|Connection reset).*"
    r"|\S+\.net \S+\.split)[\])]$"
)
"""Wording that shows a file to be an IRC log."""
_SERVER = re.compile(
    r"\S+ (?:(?:has )?(?:joined|left|quit|parted)(?: IRC)?(?:\.?$| [\[(])"
    r"|(?:has )?(?:changed|changes|set) (?:the )?topic|(?:was|has been) kicked |has kicked \S+ from "
    r"|sets? (?:\w+ )?(?:modes?|ban|quiet|exempt|limit|keyword)\b|(?:nick|→) \S+$|mode [+-]\w|is now away\b"
    r"|(?:gives|removes) (?:channel \S+ status|voice) (?:to|from) "
    r"|removes (?:\w+ )?(?:ban|quiet|exempt|keyword|limit)\b)"
    r"|(?:You(?:'re| are| have| were|r nick)|Set by|Channel \S+ (?:created|modes|url)|Users on|Disconnected"
    r"|Rejoined|Attempting to rejoin|Retrieving|Connect(?:ed|ing|ion)|Looking up|Loaded log|Cannot join"
    r"|Received a|Notify:)(?:\W|$)"
)
_JOIN = re.compile(
    rf"Joins: (\S+)|{_MODE}(\S+) +(?:[\[(<]\S*[\])>] +)*(?:(?:has )?joined|join$|entered the room)"
    r"(?: (?:channel )?([#&][^\s,]*[^\s,.]))?"
)
_RENAME = re.compile(r"(?:Nick change: )?(\S+) (?:is now known as|changed nick to|nick|→|->) (\S*[^\s.])\.?$")


class LogLine(NamedTuple):
    """What a line says after its stamp."""

    kind: Literal["speech", "action", "notice", "continuation", "unknown"]
    text: str
    nick: str = ""
    channel: str | None = None
    """Where the line itself names one, in a log of several."""
    mark: str = ""
    """What opens an action. Some clients open the server's lines with the same mark."""

    @property
    def whole(self) -> str:
        """An action or a notice, with the word that may be a nick."""
        return f"{self.nick} {self.text[:_MAX_SERVER_CHARS]}".strip()


def split_line(line: str, *, colons: bool) -> tuple[re.Match[str] | None, LogLine]:
    """A line's stamp and the rest. With `colons`, speech is written `nick: text`."""
    line = irc_text(
        line.replace("\xa0", " ").rstrip("\n ")
    )  # A log copied from its web page has no-break spaces.
    stamp = STAMP.match(line)
    rest = line[stamp.end() :].strip() if stamp else line.strip()
    prefix = stamp["prefix"] if stamp else None
    if prefix is None:
        return stamp, _parse(rest, colons)
    prefix = prefix.strip()
    nick = prefix.lstrip("~&@%+!")
    if not prefix:
        return stamp, LogLine("continuation", rest)
    if prefix == "*":
        return stamp, _parse(f"* {rest}", colons)._replace(mark="")
    if any(map(str.isalnum, nick)) or re.fullmatch(NICK, nick):
        return stamp, _speech(nick, rest)
    return stamp, _parse(rest if rest.startswith("Notice(") else f"-- {rest}", colons)


def is_server_wording(line: LogLine) -> bool:
    """Whether what looks like an action is worded as the server's lines are."""
    return bool(PLAINLY_SERVER.match(line.whole) or _SERVER.match(line.whole))


def join_or_rename(text: str, channel: str) -> tuple[str, str]:
    """The nick and text of the two notices that the models use, in one wording for all clients."""
    text = text[:_MAX_SERVER_CHARS]
    if join := _JOIN.match(text):
        return ("", "") if join[2] == "You" else (join[1] or join[2], f"has joined {join[3] or channel}")
    if rename := _RENAME.match(text):
        return rename[1], f"is now known as {rename[2]}"
    return "", ""


def _parse(text: str, colons: bool) -> LogLine:
    if said := _SAID.match(text):
        return _speech(said["nick"], text[said.end() :], said["before"] or said["after"])
    if action := _ACTION.match(text):
        return LogLine("action", text[action.end() :].strip(), action["nick"], mark=action["mark"])
    if notice := _PERSONAL_NOTICE.match(text):
        return _speech(notice["nick"] or notice["weechat"], text[notice.end() :], is_notice=True)
    if notice := _NOTICE.match(text):
        nick, _, rest = text[notice.end() :].partition(" ")
        if notice[0].startswith("==="):  # Ubuntu's older logs write actions so too.
            return LogLine("action", rest.strip(), nick, mark="===")
        return LogLine("notice", text[notice.end() :])
    if text.startswith("| ") or text == "|":  # The Lounge's.
        return LogLine("continuation", text[2:])
    if raw := _PRIVMSG.match(text):
        return _speech(raw["nick"], text[raw.end() :], raw["channel"])
    if colons and (said := _SAID_WITH_COLON.match(text)) and said["nick"] not in _LABELS:
        return _speech(said["nick"], text[said.end() :])
    return LogLine("notice" if PLAINLY_SERVER.match(text[:_MAX_SERVER_CHARS]) else "unknown", text)


def _speech(nick: str, text: str, channel: str | None = None, *, is_notice: bool = False) -> LogLine:
    """A bouncer's modules speak as `*name`; services and servers speak in notices."""
    if nick.startswith("*") or (is_notice and _SERVICE.fullmatch(nick)):
        return LogLine("notice", "")
    return LogLine("speech", text.strip(), nick, channel)
