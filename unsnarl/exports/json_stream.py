"""Values out of a JSON document of any size, in bounded memory and with a limit on nesting."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import ijson
import msgspec

from unsnarl.errors import InputError
from unsnarl.exports.context import ExportContext
from unsnarl.exports.markup import nested_text
from unsnarl.files import File, MalformedFileError
from unsnarl.schema import replace_lone_surrogates

MAX_DEPTH = 64
MAX_VALUE_BYTES = 16 * 1024 * 1024

T = TypeVar("T")

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
# Some releases of Telegram Desktop write control characters as `\x01`, or as they are. Neither is JSON.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_BAD_ESCAPE = re.compile(rb"\\\\|\\x([0-9a-fA-F]{2})|([%s])" % _CONTROLS)
_PATH_STEP = re.compile(r"\.([^.\[`]+)|\[(\d+)\]")
_EXPECTS_TEXT = re.compile(r"Expected `[^`]*\bstr\b")
_NO_MESSAGE = "entries that hold no message"
_MAX_REPAIRS = 20
_OUTLINED_MESSAGES = 10
_PARSE_ERRORS = (ijson.JSONError, UnicodeDecodeError)


class JsonOutline(NamedTuple):
    """Enough of a document to tell which program wrote it."""

    keys: set[str]
    """Those at the top and in `chats`, up to the first messages."""
    message_keys: set[str]
    """Those of the first items of `messages`, or of the document itself if it is a list."""


def outline(file: File) -> JsonOutline:
    """Read a document up to the end of its first few messages, or the start of its first chat."""
    found, count = JsonOutline(set(), set()), 0
    for prefix, event, value in events(file):
        if prefix in ("item", "messages.item"):
            if event == "map_key":
                found.message_keys.add(value)
            count += event == "end_map"
        elif prefix in ("", "chats") and event == "map_key":
            found.keys.add(f"{prefix}.{value}".lstrip("."))
        if count == _OUTLINED_MESSAGES or prefix == "chats.list" or (prefix, event) == ("", "end_map"):
            break
    return found


def events(file: File) -> Iterator[tuple[str, str, Any]]:
    """The parser's events: a path, a kind and a value."""
    with _located(file):
        yield from ijson.parse(ijson.from_iter(_guarded(file)))


def items(file: File, path: str, shape: type[T], context: ExportContext | None = None) -> Iterator[T]:
    """The values at a path like `messages.item`, as `convert` gives them, with the file's place at each."""
    with _located(file):
        for number, item in enumerate(ijson.items(ijson.from_iter(_guarded(file)), path), 1):
            file.unit, file.number = "message", number
            if (value := convert(item, shape, file, context)) is not None:
                yield value
    file.number = 0


def first(file: File, path: str, shape: Any) -> Any:
    """The value at a path, or None. Reading stops there."""
    with _located(file):
        for item in ijson.items(ijson.from_iter(_guarded(file)), path):
            return convert(item, shape, file)
    return None


def records(file: File, context: ExportContext) -> Iterator[dict[str, Any]]:
    """The objects of an export in JSON Lines. A line may be a `#` comment."""
    for line in map(str.strip, file.lines()):
        if line and not line.startswith("#"):
            try:
                yield msgspec.json.decode(replace_lone_surrogates(line.encode()), type=dict[str, Any])
            except (msgspec.DecodeError, RecursionError) as error:
                context.irregular(file, str(error))
                context.leave_out(_NO_MESSAGE)


def convert(value: Any, shape: type[T], file: File, context: ExportContext | None = None) -> T | None:
    """A JSON value as a type, or None. A part of the wrong type becomes text if it can, or else is dropped.

    The entry is then counted as irregular in `context`.
    """
    for _ in range(_MAX_REPAIRS):
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError as error:
            cause = str(error)
        holder, key = _part(value, cause.partition(" - at `$")[2])
        wrong = value if holder is None else holder[key]
        wants_text = holder is not None and _EXPECTS_TEXT.match(cause)
        if wants_text and type(wrong) in (int, Decimal):
            holder[key] = str(wrong)
            continue
        if context and wrong is not None:
            context.irregular(file, cause.replace("`$.", "`"))
        if holder is None:
            break
        if wants_text and (text := nested_text(wrong)):
            holder[key] = text
        else:
            del holder[key]
    if context:
        context.leave_out(_NO_MESSAGE)
    return None


def _part(value: Any, path: str) -> tuple[Any, Any]:
    """The container and key of the innermost part that a path like `.files[0].name` leads to."""
    holder = key = None
    for name, index in _PATH_STEP.findall(path):
        step = name or int(index)
        if name and not (isinstance(value, dict) and name in value):
            break
        holder, key, value = value, step, value[step]
    return holder, key


def _guarded(file: File) -> Iterator[bytes]:
    """The document's bytes, refused once they nest too deeply: the parser's memory is quadratic in that."""
    depth, in_string = 0, 0
    for piece in _pieces(file):
        structure = piece.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
        parts = structure.split(b'"')
        depths = list(accumulate(map(_STEP.__getitem__, b"".join(parts[in_string::2])), initial=depth))
        if max(depths) > MAX_DEPTH:
            raise InputError(f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels")
        depth, in_string = depths[-1], (in_string + len(parts) - 1) % 2
        if b"\\x" in piece or len(piece.translate(None, _CONTROLS)) < len(piece):
            piece = _BAD_ESCAPE.sub(_proper_escape, piece)
        yield replace_lone_surrogates(piece)


def _proper_escape(match: re.Match[bytes]) -> bytes:
    digits = match[1] or (match[2] and match[2].hex().encode())
    return rb"\u00" + digits if digits else match[0]


def _pieces(file: File) -> Iterator[bytes]:
    """The bytes cut after commas, which never fall inside an escape."""
    rest = bytearray()
    for block in file.blocks():
        whole, comma, tail = block.rpartition(b",")
        if comma:
            yield bytes(rest) + whole + comma
            rest.clear()
        rest += tail
        if len(rest) > MAX_VALUE_BYTES:
            raise InputError(f"a JSON value is over the limit of {MAX_VALUE_BYTES:,} bytes")
    yield bytes(rest)


@contextmanager
def _located(file: File) -> Iterator[None]:
    try:
        yield
    except _PARSE_ERRORS as error:
        file.unit, file.number = "line", _broken_line(file)
        # The parser goes on to quote the document, which is chat.
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause = cause.partition("\n")[0].replace("premature EOF", "the file is cut short")
        raise MalformedFileError(f"{file.place}: broken JSON ({cause})") from None


def _broken_line(file: File) -> int:
    """The parser tells no position, so parse again a line at a time."""
    number = 1

    def counted() -> Iterator[bytes]:
        nonlocal number
        for piece in _guarded(file):
            for line in piece.splitlines(keepends=True):
                yield line
                number += line.endswith(b"\n")

    with suppress(*_PARSE_ERRORS):
        for _ in ijson.basic_parse(ijson.from_iter(counted())):
            pass
    return number
