"""Picks the reader for a file from its content."""

import re

from unsnarl.exports import (
    chatlab,
    discord_csv,
    discord_json,
    discord_text,
    element,
    irc,
    json_stream,
    jsonl,
    line,
    messenger,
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
from unsnarl.exports.refusals import HTML_START, JSON_START, lookalike
from unsnarl.files import File

_TELEGRAM_PAGE = re.compile(r"""<div [^<>]*class=["']message (?:default|service)\b""")
_DISCORD_PAGE = re.compile(r"""\.chatlog__message-group\b|<div class=["']?chatlog__message-group\b""")
# A key at the top of the document that only this format has.
_BY_DOCUMENT: dict[str, ExportReader] = {
    "chatlab": chatlab.read_json,
    "chatInfo": qq_json.read,
    "chats.list": telegram.read_account,
    "guild": discord_json.read,
    "room_name": element.read,
}
# Failing that, keys that its first messages have between them.
_BY_MESSAGE: dict[str, ExportReader] = {
    "origin_server_ts": element.read,
    "author timestamp content": discord_json.read,
    "ts text": slack.read,
    "ts type": slack.read,
    "sender_name timestamp_ms": messenger.read,
    "sender_name timestamp content": messenger.read,
    "senderName timestamp isUnsent": messenger.read,
    "createTime": wechat_json.read,
    "accountName": chatlab.read_json,
    "seq sender": qq_json.read,
    "messageSeq": qq_json.read,
    "id date from text": telegram.read_chat,
    "id date type text": telegram.read_chat,
    "id date type from_id": telegram.read_chat,
    "id date type action": telegram.read_chat,
}
# A chat can quote any format, so those that a file's first lines prove come first.
_BY_TEXT = (
    qq_text.recognise,
    discord_text.recognise,
    line.recognise,
    irc.recognise,
    whatsapp.recognise,
    wechat_csv.recognise,
    discord_csv.recognise,
    plain_csv.recognise,
    irc.recognise_loosely,
    qq_text.recognise_below_title,
    whatsapp.recognise_below_title,
)


def holds_messages(file: File, *, alone: bool) -> bool:
    """Whether the file is message JSON Lines. If given `alone`, its first line may be invalid."""
    first, *rest = file.head.lstrip().split("\n", 4)[:4]
    if jsonl.is_message(first):
        return True
    if not alone or not first or recognise_lines(file):
        return False
    named = not {".jsonl", ".ndjson"}.isdisjoint(map(str.lower, file.path.suffixes))
    if JSON_START.match(file.head):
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
    if JSON_START.match(file.head):
        return _recognise_json(file)
    if HTML_START.match(file.head):
        return _recognise_page(file)
    return None if lookalike(file) else next(filter(None, (recognise(file) for recognise in _BY_TEXT)), None)


def _recognise_json(file: File) -> ExportReader | None:
    keys, message_keys = json_stream.outline(file)
    if reader := next((reader for key, reader in _BY_DOCUMENT.items() if key in keys), None):
        return reader
    if not message_keys:
        is_empty = "messages" in keys or file.head.strip() == "[]"
        return (lambda file, context: iter(())) if is_empty else None
    if "threadName" in keys:
        return messenger.read
    if message_keys >= {"participants", "conversation"}:
        return messenger.read_conversations
    if message_keys >= {"author", "channel_id"}:
        return None  # Discord's API, whose names and replies are not where the exporter puts them.
    fitting = (reader for wanted, reader in _BY_MESSAGE.items() if message_keys.issuperset(wanted.split()))
    # Only Slack writes a bare list of messages.
    return next((reader for reader in fitting if "messages" in keys or reader is slack.read), None)


def _recognise_page(file: File) -> ExportReader | None:
    from unsnarl.exports import discord_html, telegram_html  # Only pages need lxml.

    if _TELEGRAM_PAGE.search(file.head):
        return telegram_html.read
    return discord_html.read if _DISCORD_PAGE.search(file.head) else None
