"""Says why a file is refused, and names the formats that a reader would otherwise misread."""

import re
from collections.abc import Sequence

from unsnarl.errors import InputError
from unsnarl.exports import discord_csv, wechat_csv
from unsnarl.exports.dates import DATE
from unsnarl.files import File, FileError
from unsnarl.tables import Table

JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*[\[{\]])')
HTML_START = re.compile(
    r"\s*(?:<(?:!--|\?xml)[^>]*>\s*)*<(?:!doctype html|html|head|body|meta|div)[\s>]", re.I
)

_LEVEL = "INFO|WARN(?:ING)?|ERROR|DEBUG|TRACE|FATAL|CRITICAL"
_PROGRAM_LINE = re.compile(
    rf"\W?[\d:.,/TZ+ -]{{8,}}(?:[AP]M)?[\]):]?\s*(?:(?:[^:<>\t]{{0,40}}[ .\[/])?(?:{_LEVEL})\b"
    rf"|(?:- )?\[?(?i:{_LEVEL})(?:[\]:\t]| - ))"
)
_STAMPED = re.compile(r"\W?\d")
# The name of each format, with any advice, and a pattern for the start of its files.
_TEXTS = {
    "a chat saved by LINE for the desktop, which does not mark where a name ends; export it on a phone": (
        r"(?:.*\n){0,3}\d{4}\.\d\d\.\d\d \w+\n+\d\d:\d\d [^\t\n]+(?:\n|$)"
    ),
    "a KakaoTalk export": rf"[^:\n]*(?:KakaoTalk|카카오톡)|{DATE}[^\n,]{{4,14}}\d\d(?: [AP]M)?, [^\n:]+ : ",
    "a Zoom chat": r"(?:[\d-]{10} )?\d\d:\d\d:\d\d\s+(?:From\s.+(?:\sto\s.+|\s):|[^\t\n]+:\t)",
    "slackdump's text; give its JSON": r"> .* \[\w+\] @ \d\d/\d\d/\d{4} ",
}
_DOCUMENTS = {
    "a Google Chat export": r'"creator"\s*:[\s\S]*"created_date"',
    "a Skype export": r'"conversations"\s*:[\s\S]*"MessageList"',
    "a Hangouts export": r'"conversations?(?:_state)?"\s*:[\s\S]*"gaia_id"',
    "Discord's data package, which holds only one person's messages": r'"ID"\s*:[\s\S]{0,200}"Contents"\s*:',
    "messages from Discord's API; export the channel with DiscordChatExporter": (
        r'"channel_id"\s*:[\s\S]*"(?:mention_everyone|global_name)"\s*:'
    ),
}
_META_PAGE = re.compile(r"\b_a6-[a-z]\b|\b_2lej\b|uiBoxWhite")


class UnknownFormatError(FileError):
    """The file is text, but no chat."""


def lookalike(file: File) -> str | None:
    """What a text is, if it is one of those that a chat reader would misread."""
    head = file.head[:4000].lstrip()
    stamped = list(filter(_STAMPED.match, head.split("\n")))
    if 2 * sum(bool(_PROGRAM_LINE.match(line)) for line in stamped) > len(stamped):
        return "a program's log"
    return next((name for name, start in _TEXTS.items() if re.match(start, head)), None)


def near_miss(file: File) -> str | None:
    """Why a file that looks like a chat is not read. None if it does not look like one."""
    if JSON_START.match(file.head):
        name = next((name for name, keys in _DOCUMENTS.items() if re.search(keys, file.head[:4000])), None)
    elif HTML_START.match(file.head):
        name = "a Messenger or Instagram page; download it as JSON" if _META_PAGE.search(file.head) else None
    else:
        name = lookalike(file)
        if not name:
            return _missing_columns(file)
    return f"unknown format: it is {name}" if name else None


def why_unknown(file: File) -> InputError:
    """The error for a file that no reader takes."""
    head = file.head.lstrip()
    if not head:
        return InputError("the file is empty, so it has no messages")
    if head.startswith("SQLite format 3"):
        return InputError("unknown format: it is a database; export the chat from it as JSON")
    if head.count("\0") + head.count("\ufffd") > len(head) / 10 or head.startswith("%PDF"):
        return InputError("unknown format: it is not text in any known encoding")
    if cause := near_miss(file):
        # A text that is no chat can still be read as a document.
        return UnknownFormatError(f"{file.name}: {cause}") if lookalike(file) else InputError(cause)
    if JSON_START.match(head):
        return InputError(
            "unknown format: it is JSON, but no known chat export; messages of your own go one to a line, "
            "each with `group`, `id`, `sender` and `text`"
        )
    if HTML_START.match(head) and "page_body" in head:
        return InputError("this page of a Telegram export holds no chat; give the export's folder")
    if HTML_START.match(head) or head[:20].lower().startswith("from: <save by"):
        return InputError(
            "unknown format: it is a web page, but not Telegram's or DiscordChatExporter's; "
            "export the chat as JSON or text"
        )
    if head.startswith(("//", "```")) and JSON_START.match(head.partition("\n")[2]):
        return UnknownFormatError(f"{file.name}, line 1: unknown format: delete this line, which is not JSON")
    return UnknownFormatError(
        f"{file.name}: unknown format: expected message JSON Lines, a CSV file whose header names `sender`, "
        "`time` and `text`, or an export from Telegram, Discord, Slack, WhatsApp, Messenger, Instagram, LINE, "
        "QQ, WeChat, Element, ChatLab or IRC"
    )


def _missing_columns(file: File) -> str | None:
    """A header with most of an exporter's columns is that exporter's, less what somebody has deleted."""
    if Table.find(file, dict.fromkeys(("ID", "Timestamp", "Contents"), ())):
        return "unknown format: it is Discord's data package, which holds only one person's messages"
    headers: list[tuple[str, Sequence[str], Sequence[str]]] = [
        ("DiscordChatExporter", discord_csv.REQUIRED, discord_csv.OWN_COLUMNS),
        *(("WeChat", required, optional) for _, required, optional in wechat_csv.HEADERS),
    ]
    for exporter, required, optional in headers:
        for anchor in (*required, *optional):
            table = Table.find(file, {anchor: ()}, dict.fromkeys((*required, *optional), ()))
            if (
                table
                and len(table.positions) >= 3
                and (missing := [one for one in required if one in table.absent])
            ):
                names = " and ".join(f"`{name}`" for name in missing)
                return f"it looks like a {exporter} CSV, but its header lacks {names}"
    return None
