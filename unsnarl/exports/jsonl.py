"""Message JSON Lines, streamed: the one format that is never held or reordered."""

import re
from collections.abc import Iterable, Iterator
from datetime import tzinfo

from unsnarl.errors import InputError
from unsnarl.files import FileError
from unsnarl.schema import MAX_RECORD_BYTES, Message, parse_message

_OPENING = re.compile(r'\s*\{.*?(?<!\\)"(?:group|sender|text|kind)"\s*:')
_EXPORT = re.compile(r'(?<!\\)"(?:(?:messages|chats|sender|chatlab)"\s*:\s*[\[{]|_type"\s*:|left_chats"\s*:)')
_GROUP = re.compile(r'\s*\{[^{\[]*(?<!\\)"group"\s*:')


def is_message(line: str) -> bool:
    """Whether a line is meant as a message, valid or not, rather than being a whole export on one line."""
    return bool(_GROUP.match(line) or (_OPENING.match(line) and not is_export(line)))


def is_export(text: str) -> bool:
    """Whether JSON has keys that only exports have."""
    return bool(_EXPORT.search(text))


def read(blocks: Iterable[bytes], name: str, tz: tzinfo | None) -> Iterator[list[Message]]:
    """The messages that each block completes. Those before a bad line come out before its error."""
    number = 0
    for lines in _whole_lines(blocks):
        messages = []
        try:
            for line in lines:
                number += 1
                if not line.isspace():
                    messages.append(parse_message(line, tz))
        except InputError as error:
            yield messages
            raise FileError(f"{name}, line {number}: {error}") from None
        yield messages


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    rest = b""
    for block in blocks:
        lines = (rest + block).splitlines(keepends=True)
        # A line past the limit goes on unfinished, to be refused without reading the rest of it.
        unfinished = lines and not lines[-1].endswith(b"\n") and len(lines[-1]) <= MAX_RECORD_BYTES
        rest = lines.pop() if unfinished else b""
        yield lines
    if rest:
        yield [rest]
