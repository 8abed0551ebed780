"""Cuts an answer into messages that fit a platform."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from unsnarl.plugin.adapters.base import Adapter, Line
from unsnarl.terminal import printable
from unsnarl.threads.passages import shorten, width

Block = list[Line]
"""Lines that belong together, such as a thread's title and points."""
Response = list[Block]
"""An answer of the bot's."""

_FEW_LINES = 6
_FEW_MESSAGES = 4
_FEW_COLUMNS = 800


def is_short(response: Response, adapter: Adapter) -> bool:
    """Whether it is few enough lines to be said in a group."""
    lines = list(chain(*response))
    if len(lines) > _FEW_LINES or sum(width(line.text) for line in lines) > _FEW_COLUMNS:
        return False
    return len(split(response, adapter)) <= _FEW_MESSAGES


def beginning(response: Response) -> Response:
    """The first lines, which leave a short answer room for one more."""
    lines = list(chain(*response))[: _FEW_LINES - 1]
    return [[line._replace(text=shorten(line.text, _FEW_COLUMNS // _FEW_LINES)) for line in lines]]


def split(response: Response, adapter: Adapter) -> list[list[Line]]:
    """Fill as few messages as the platform's measure allows, taken after escaping.

    Where a message has only one line, each block starts a message of its own.
    """

    def fits(lines: Sequence[Line]) -> bool:
        return adapter.measure(adapter.compose(lines)) <= adapter.limits.size

    messages: list[list[Line]] = []
    for block in [list(chain(*response))] if adapter.limits.multiline else response:
        start = len(messages)
        for line in chain.from_iterable(_wrap(line, fits) for line in block):
            if len(messages) > start and fits([*messages[-1], line]):
                messages[-1].append(line)
            else:
                messages.append([line])
    return messages


def _wrap(line: Line, fits: Callable[[Sequence[Line]], bool]) -> Iterator[Line]:
    # Without line breaks and control codes, quoted text cannot pass for a line or a command of the bot's.
    text = " ".join(printable(" ".join(line.text.split())).split())

    def too_long(length: int) -> bool:
        return not fits([Line(text[:length], line.url)])

    while len(text) > 1 and too_long(len(text)):
        end = max(1, bisect_right(range(len(text)), False, key=too_long) - 1)
        if (space := text.rfind(" ", end // 2, end + 1)) > 0:
            end = space
        yield Line(text[:end])
        text = text[end:].lstrip()
    if text:
        yield Line(text, line.url)
