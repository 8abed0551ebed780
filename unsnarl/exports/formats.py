"""Which reader a file needs, told from its content; and, for a file that none can read, why."""

import re

from unsnarl.errors import InputError
from unsnarl.exports import (
    chatlab,
    discord,
    element,
    irc,
    json_stream,
    jsonl,
    plain_csv,
    qq_json,
    qq_text,
    slack,
    telegram,
    wechat_csv,
    wechat_json,
    whatsapp,
)
from unsnarl.exports.context import ExportReader
from unsnarl.files import File, FileError

_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*[\[{\]])')

# A key that only this format's first message has, or failing that, one at the top of its document.
_BY_MESSAGE: dict[str, ExportReader] = {
    "origin_server_ts": element.read,
    "author": discord.read_json,
    "ts": slack.read,
    "createTime": wechat_json.read,
    "accountName": chatlab.read_json,
    "seq": qq_json.read,
    "messageSeq": qq_json.read,
    "date": telegram.read_chat,
}
_BY_DOCUMENT: dict[str, ExportReader] = {
    "chatlab": chatlab.read_json,
    "chatInfo": qq_json.read,
    "chats": telegram.read_account,
    "guild": discord.read_json,
    "room_name": element.read,
    "session": wechat_json.read,
}
# Chat can quote any format, so those that a file's first line proves come first.
_BY_TEXT = (
    qq_text.recognise,
    whatsapp.recognise,
    wechat_csv.recognise,
    discord.recognise,
    plain_csv.recognise,
    irc.recognise,
    qq_text.recognise_below_title,
    whatsapp.recognise_below_title,
)


class UnknownFormatError(FileError):
    """The file is text, but no chat."""


def holds_messages(file: File, *, alone: bool) -> bool:
    """Whether the file is message JSON Lines. One given `alone` may open with a bad line, to be told so."""
    first, *rest = file.head.lstrip().split("\n", 4)[:4]
    if jsonl.is_message(first):
        return True
    if not alone or not first or recognise_lines(file):
        return False
    named = not {".jsonl", ".ndjson"}.isdisjoint(map(str.lower, file.path.suffixes))
    if _JSON.match(file.head):
        one_a_line = first.startswith("{") and first.strip() != "{" and bool(rest) and rest[0].startswith("{")
        return one_a_line or (named and first.startswith("{") and not jsonl.is_export(file.head))
    return (named or any(map(jsonl.is_message, rest))) and not recognise(file)


def is_chat(file: File) -> bool:
    """Whether the file holds messages in any format."""
    return holds_messages(file, alone=False) or recognise(file) is not None


def recognise_lines(file: File) -> ExportReader | None:
    """The reader for an export in JSON Lines."""
    return chatlab.recognise_lines(file) or qq_json.recognise_chunk(file)


def recognise(file: File) -> ExportReader | None:
    """The reader for an export, or None if the file is not one."""
    if reader := recognise_lines(file):
        return reader
    if not _JSON.match(file.head):
        return next(filter(None, (recognise(file) for recognise in _BY_TEXT)), None)
    keys, message_keys = json_stream.outline(file)
    readers = [reader for key, reader in _BY_DOCUMENT.items() if key in keys]
    if not message_keys and ("messages" in keys or file.head.strip() == "[]"):
        readers.append(lambda file, context: iter(()))
    if "messages" in keys or message_keys >= {"ts", "type"} or message_keys >= {"ts", "text"}:
        readers += [reader for key, reader in _BY_MESSAGE.items() if key in message_keys]
    return readers[0] if readers else None


def why_unknown(file: File) -> InputError:
    """The error for a file that no reader takes."""
    head = file.head.lstrip()
    if not head:
        return InputError("the file is empty, so it has no messages")
    if head.count("\0") + head.count("\ufffd") > len(head) / 10 or head.startswith("%PDF"):
        return InputError("unknown format: it is not text in any known encoding")
    if _JSON.match(head):
        return InputError(
            "unknown format: it is JSON, but no known chat export; messages of your own go one to a line, "
            "each with `group`, `id`, `sender` and `text`"
        )
    if head[:20].lower().startswith(("<!doctype html", "<html", "from: <save by")):
        return InputError("unknown format: it is a web page; export the chat as JSON or text")
    if head.startswith(("//", "```")) and _JSON.match(head.partition("\n")[2]):
        return UnknownFormatError(f"{file.name}, line 1: unknown format: delete this line, which is not JSON")
    return UnknownFormatError(
        f"{file.name}: unknown format: expected message JSON Lines, a CSV file whose header names `sender`, "
        "`time` and `text`, or an export from Telegram, Discord, Slack, WhatsApp, QQ, WeChat, Element, "
        "ChatLab or IRC"
    )
