"""The records that enter and leave unsnarl, and their JSON form."""

import re
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any, Literal, get_args

import msgspec

from unsnarl.errors import InputError

FORMAT_VERSION = 1
MAX_TEXT_BYTES = 64 * 1024
MAX_NAME_CHARS = 512
MAX_MENTIONS = 1000
MAX_TITLE_CHARS = 200
MAX_RECORD_BYTES = 1024 * 1024

Kind = Literal["message", "notice", "edit", "delete", "forget", "correct"]
Act = Literal["question", "answer", "thanks", "greeting", "statement"]
Status = Literal["unanswered", "answered", "resolved", "chat"]
QuestionStatus = Literal["unanswered", "answered", "resolved"]
ParentSource = Literal["native", "model", "correction"]

REQUIRED_FIELDS: dict[Kind, tuple[str, ...]] = {
    "message": ("group", "id", "sender", "text"),
    "notice": ("group", "id", "sender", "text"),
    "edit": ("group", "id", "text"),
    "delete": ("group", "id"),
    "forget": ("group", "sender"),
    "correct": ("group", "id"),
}


class Message(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One input record. A field that its kind does not use is empty."""

    group: str
    id: str = ""
    sender: str = ""
    text: str = ""
    time: datetime | None = None
    sender_name: str | None = None
    reply_to: str | None = None
    thread_root: str | None = None
    mentions: tuple[str, ...] = ()
    bot: bool = False
    kind: Kind = "message"
    parent: str | msgspec.UnsetType | None = msgspec.UNSET
    """Of a correction: the message's true parent, or None if it starts a thread."""
    status: Status | msgspec.UnsetType = msgspec.UNSET
    title: str | msgspec.UnsetType = msgspec.UNSET


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """A record with what the engine says about it. What does not apply to its kind is null."""

    v: int = FORMAT_VERSION
    event_id: str
    kind: Kind = "message"
    group: str
    id: str | None = None
    sender: str | None = None
    sender_name: str | None = None
    time: datetime | None = None
    text: str | None = None
    reply_to: str | None = None
    thread_root: str | None = None
    mentions: tuple[str, ...] = ()
    bot: bool = False
    parent: str | None = None
    parent_source: ParentSource | None = None
    confidence: float | None = None
    thread: str | None = None
    topic_shift: bool | None = None
    topic_score: float | None = None
    topic: str | None = None
    act: Act | None = None
    labels: dict[str, str] = {}
    relayed: str | None = None
    """Where `sender` is a bridge, the name of the person whose words these are."""
    status: Status | None = None
    """With `title`, a person's word: on a correction, and on its message after `fold`."""
    title: str | None = None


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """A text, and the ids of the messages that it rests on."""

    text: str
    sources: tuple[str, ...]


class Question(msgspec.Struct, frozen=True, kw_only=True):
    """The message that asks, and the one that answers it if that is known with confidence."""

    id: str
    status: QuestionStatus
    answer: str | None = None


class ThreadRecord(msgspec.Struct, frozen=True, kw_only=True):
    """What one thread is about, and how it stands."""

    v: int = FORMAT_VERSION
    group: str
    thread: str
    topic: str | None
    title: str
    keywords: tuple[str, ...]
    tags: tuple[str, ...]
    summary: Summary
    status: Status
    participants: tuple[str, ...]
    message_count: int
    first_time: datetime | None
    last_time: datetime | None
    questions: tuple[Question, ...] = ()


_Id = str | int | float


class WireMessage(msgspec.Struct, gc=False):
    """A message as producers may write it: numbers for ids, null for absent."""

    group: _Id | None = None
    id: _Id | None = None
    sender: _Id | None = None
    text: str | None = None
    time: datetime | None = None
    sender_name: _Id | None = None
    reply_to: _Id | None = None
    thread_root: _Id | None = None
    mentions: list[_Id] | None = None
    bot: bool | None = None
    kind: Kind | None = None
    # Only a correction has these. On other kinds they are unknown fields, which may hold anything.
    parent: Any = msgspec.UNSET
    status: Any = None
    title: Any = None


_decode_wire = msgspec.json.Decoder(WireMessage).decode
to_json = msgspec.json.Encoder().encode
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


def parse_message(record: bytes | str | Mapping[str, Any], tz: tzinfo | None = None) -> Message:
    """Check one JSON record or mapping. A time without an offset is in `tz` (None: the local zone).

    The `InputError` names the cause and never quotes the text; the caller adds the place.
    """
    try:
        if not isinstance(record, bytes | str):
            wire = msgspec.convert(record, WireMessage)
        elif len(record) > MAX_RECORD_BYTES:
            raise InputError(f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes")
        else:
            wire = _decode(record)
        return _checked(wire, tz)
    except msgspec.DecodeError as error:
        raise InputError(str(error).replace("`$.", "`")) from None
    except UnicodeError:
        raise InputError("the record is not valid UTF-8") from None
    except RecursionError:
        raise InputError("the record is nested too deeply") from None


def replace_lone_surrogates(json: bytes) -> bytes:
    """Put U+FFFD for an escape like `\\ud83d` without its pair, which a client leaves where it cuts an emoji."""
    if not _SURROGATE_ESCAPE.search(json):
        return json
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], json)


def in_zone(time: datetime, tz: tzinfo | None) -> datetime:
    """Give a wall-clock time its zone (None: the local one). A time that has one keeps it."""
    if time.tzinfo is not None:
        return time
    try:
        return time.replace(tzinfo=tz) if tz else time.astimezone()
    except (OverflowError, OSError, ValueError):
        raise InputError(f"the time {time.isoformat()} is out of range") from None


def _decode(record: bytes | str) -> WireMessage:
    try:
        return _decode_wire(record)
    except (msgspec.DecodeError, UnicodeEncodeError):
        data = _well_formed(record).encode() if isinstance(record, str) else record
        return _decode_wire(replace_lone_surrogates(data))


def _well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which `json.loads` lets through and UTF-8 cannot hold."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _checked(wire: WireMessage, tz: tzinfo | None) -> Message:
    kind = wire.kind or "message"
    for field in REQUIRED_FIELDS[kind]:
        value = getattr(wire, field)
        if value is None or (value == "" and field != "text"):
            state = "missing" if value is None else "empty"
            raise InputError(f"`{field}` is {state}; kind {kind} needs {', '.join(REQUIRED_FIELDS[kind])}")
    if kind == "correct":
        return _correction(wire, tz)
    text = _well_formed(wire.text or "")
    if (size := len(text.encode())) > MAX_TEXT_BYTES:
        raise InputError(f"`text` has {size:,} bytes; the limit is 64 KB ({MAX_TEXT_BYTES:,} bytes)")
    mentions = wire.mentions or ()
    if len(mentions) > MAX_MENTIONS:
        raise InputError(f"`mentions` has {len(mentions):,} entries; the limit is {MAX_MENTIONS:,}")
    return Message(
        group=_name(wire.group, "group"),
        id=_name(wire.id, "id"),
        sender=_name(wire.sender, "sender"),
        text=text,
        time=wire.time and in_zone(wire.time, tz),
        sender_name=_name(wire.sender_name, "sender_name") or None,
        reply_to=_name(wire.reply_to, "reply_to") or None,
        thread_root=_name(wire.thread_root, "thread_root") or None,
        mentions=tuple([_name(mention, "mentions") for mention in mentions]),
        bot=bool(wire.bot),
        kind=kind,
    )


def _correction(wire: WireMessage, tz: tzinfo | None) -> Message:
    given: dict[str, Any] = {}
    if wire.parent is not msgspec.UNSET:
        if isinstance(wire.parent, bool) or not isinstance(wire.parent, _Id | None):
            raise InputError("`parent` is not an id or null")
        given["parent"] = _name(wire.parent, "parent") or None
    if wire.status is not None:
        if wire.status not in get_args(Status):
            raise InputError(f"`status` is not one of {', '.join(get_args(Status))}")
        given["status"] = wire.status
    if wire.title is not None:
        title = " ".join(_well_formed(wire.title).split()) if isinstance(wire.title, str) else ""
        if not 0 < len(title) <= MAX_TITLE_CHARS:
            raise InputError(f"`title` is not a text of 1 to {MAX_TITLE_CHARS} characters")
        given["title"] = title
    if not given:
        raise InputError("kind correct needs at least one of parent, status, title")
    group, message_id = _name(wire.group, "group"), _name(wire.id, "id")
    return Message(
        kind="correct", group=group, id=message_id, time=wire.time and in_zone(wire.time, tz), **given
    )


def _name(value: _Id | None, field: str) -> str:
    if value is None:
        return ""
    name = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(name) > MAX_NAME_CHARS:
        raise InputError(f"`{field}` has {len(name):,} characters; the limit is {MAX_NAME_CHARS}")
    return _well_formed(name)
