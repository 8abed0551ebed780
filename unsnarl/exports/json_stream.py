"""Values out of a JSON document of any size, in bounded memory and with a limit on nesting."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import ijson
import msgspec

from unsnarl.errors import InputError
from unsnarl.files import File
from unsnarl.schema import replace_lone_surrogates

MAX_DEPTH = 64
MAX_VALUE_BYTES = 16 * 1024 * 1024

T = TypeVar("T")

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_PARSE_ERRORS = (ijson.JSONError, UnicodeDecodeError)


class JsonOutline(NamedTuple):
    """Enough of a document to tell which program wrote it."""

    keys: set[str]
    """Those at the top, up to the first message."""
    message_keys: set[str]
    """Those of the first item of `messages`, or of the document itself if it is a list."""


def outline(file: File) -> JsonOutline:
    """Read a document up to the end of its first message or the start of its first chat."""
    found = JsonOutline(set(), set())
    for prefix, event, value in events(file):
        if prefix in ("item", "messages.item") and event == "map_key":
            found.message_keys.add(value)
        elif prefix == "" and event == "map_key":
            found.keys.add(value)
        elif prefix == "chats.list" or (prefix in ("", "item", "messages.item") and event == "end_map"):
            break
    return found


def events(file: File) -> Iterator[tuple[str, str, Any]]:
    """The parser's events: a path, a kind and a value."""
    with _located(file):
        yield from ijson.parse(ijson.from_iter(_guarded(file)))


def items(file: File, path: str, shape: type[T], unit: str = "message") -> Iterator[T]:
    """The values at a path like `messages.item`, checked against `shape`, with the file's place at each."""
    with _located(file):
        for number, item in enumerate(ijson.items(ijson.from_iter(_guarded(file)), path), 1):
            file.unit, file.number = unit, number
            yield convert(item, shape)
    file.number = 0


def first(file: File, path: str, shape: Any) -> Any:
    """The value at a path, or None. Reading stops there."""
    for value in items(file, path, shape, unit=f"`{path}` number"):
        file.number = 0
        return value
    return None


def convert(value: object, shape: type[T]) -> T:
    """Check a JSON value against a type. A number may be written as text."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None


def decode(line: str) -> Any:
    """The value on one line of an export in JSON Lines."""
    try:
        return msgspec.json.decode(replace_lone_surrogates(line.encode()))
    except msgspec.DecodeError as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError("the record is nested too deeply") from None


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
        yield replace_lone_surrogates(piece)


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
        raise InputError(f"broken JSON ({cause})") from None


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
