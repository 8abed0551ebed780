"""Turns a platform's markup into what the person wrote, for exports and live adapters alike."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# A colour takes two digits at most, so that those after it stay text.
_IRC_CODES = re.compile(
    r"\x03(?:[0-9]{1,2}(?:,[0-9]{1,2})?)?|\x04(?:[0-9a-fA-F]{6}(?:,[0-9a-fA-F]{6})?)?"
    r"|[\x01\x02\x0f\x11\x16\x1d-\x1f]|\x1b\[[0-9;]*m"
)
_SLACK_TOKEN = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
_MATRIX_FALLBACK = re.compile(r"> (?:\* )?<@[^\n]*(?:\n>[^\n]*)*\n*")
_MATRIX_MEDIA = {
    "m.image": "image",
    "m.video": "video",
    "m.audio": "audio",
    "m.file": "file",
    "m.location": "location",
}
_FILE_NAME = re.compile(r".*\.\w{1,8}|[!-~]*", re.DOTALL)
_TEXT_KEYS = {
    "text",
    "blocks",
    "items",
    "rows",
    "cells",
    "title",
    "caption",
    "credit",
    "source",
    "content",
    "body",
}
_EXTENSIONS = {
    "image": ("gif", "heic", "jpeg", "jpg", "png", "webp"),
    "video": ("3gp", "mkv", "mov", "mp4", "webm"),
    "audio": ("aac", "m4a", "mp3", "ogg", "opus", "wav"),
}


def placeholder(kind: str) -> str:
    """What stands for media that has no caption."""
    return f"[{kind}]"


def file_placeholder(name: str) -> str:
    """The placeholder for an attachment with this name or address."""
    extension = name.partition("?")[0].rpartition(".")[2].lower()
    return placeholder(next((kind for kind, known in _EXTENSIONS.items() if extension in known), "file"))


def nested_text(value: object, separator: str = "") -> str:
    """The words in a tree of JSON blocks and spans, such as Telegram's formatted posts."""
    if isinstance(value, list):
        return separator.join(filter(None, map(nested_text, value)))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    # In some blocks, `content` and `source` name the kind and hold no words.
    skipped = {"content"} if len(value.keys() & _TEXT_KEYS) > 1 else set()
    skipped |= set() if value.get("type") == "math" else {"source"}
    parts = (
        nested_text(part, {"text": "", "cells": " | "}.get(key, "\n"))
        for key, part in value.items()
        if key in _TEXT_KEYS and key not in skipped
    )
    return "\n".join(filter(None, parts))


def irc_text(raw: str) -> str:
    """The text without colour and style codes."""
    return raw if raw.isprintable() else _IRC_CODES.sub("", raw)


def slack_text(raw: str, name_of: Callable[[str], str | None]) -> tuple[str, tuple[str, ...]]:
    """The text as Slack shows it, and the users it mentions. `name_of` takes a user's or channel's id."""
    mentions: dict[str, None] = {}

    def shown(token: re.Match[str]) -> str:
        sign, target, label = token.groups()
        if sign == "@":
            mentions[target] = None
        if sign in ("@", "#"):
            return f"{sign}{name_of(target) or label or target}"
        if sign == "!" and target in ("here", "channel", "everyone"):
            return f"@{target}"
        return label or target

    text = _SLACK_TOKEN.sub(shown, raw) if "<" in raw else raw
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), tuple(mentions)


class MatrixContent(NamedTuple):
    """What the content of a Matrix message says."""

    text: str
    reply_to: str | None
    thread_root: str | None
    mentions: tuple[str, ...]
    replaces: str | None
    """The event that this one edits; `text` is then its new text."""


def matrix_content(content: Mapping[str, Any]) -> MatrixContent:
    """Read an event's content. Any member can send any JSON there, so a part of the wrong type is ignored."""
    relation = _object(content, "m.relates_to")
    kind, related = _string(relation, "rel_type"), _string(relation, "event_id")
    replied = _string(_object(relation, "m.in_reply_to"), "event_id")
    shown = _object(content, "m.new_content") or content
    text = _string(shown, "body") or _extensible_text(shown)
    if kind == "m.replace" and shown is content:
        text = text.lstrip().removeprefix("* ")
    # An edit of a reply may repeat the quote, but does not say that it is a reply.
    quotes = replied or kind == "m.replace" or shown is not content
    quotes = quotes or (_string(shown, "formatted_body") or "").startswith("<mx-reply>")
    if quotes and (fallback := _MATRIX_FALLBACK.match(text)):
        text = text[fallback.end() :]
    media = _MATRIX_MEDIA.get(_string(shown, "msgtype") or "")
    if media and not _is_caption(text, media, _string(shown, "filename")):
        text = placeholder(media)
    users = _object(shown, "m.mentions").get("user_ids")
    return MatrixContent(
        text=text,
        reply_to=None if kind == "m.thread" and relation.get("is_falling_back") else replied,
        thread_root=related if kind == "m.thread" else None,
        mentions=tuple(user for user in users if isinstance(user, str)) if isinstance(users, list) else (),
        replaces=related if kind == "m.replace" else None,
    )


def _extensible_text(content: Mapping[str, Any]) -> str:
    """The text of an event in the newer form, which polls use too."""
    poll = _object(content, "m.poll") or _object(content, "m.poll.start")
    if poll := poll or _object(content, "org.matrix.msc3381.poll.start"):
        question = _object(poll, "question")
        return f"{placeholder('poll')} {_string(question, 'body') or _extensible_text(question)}".strip()
    for key in ("m.text", "org.matrix.msc1767.text", "m.message", "org.matrix.msc1767.message"):
        forms = content.get(key)  # A list holds the same text in several formats.
        if text := nested_text(forms[-1:] if isinstance(forms, list) else forms):
            return text
    return ""


def _is_caption(body: str, media: str, filename: str | None) -> bool:
    """The body of media is the file's name, unless that is given apart or the body is plainly words."""
    if filename is not None:
        return body not in (filename, "")
    return media in ("image", "video") and not _FILE_NAME.fullmatch(body)


def _object(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _string(parent: Mapping[str, Any], key: str) -> str | None:
    value = parent.get(key)
    return value if isinstance(value, str) else None
