"""A file's messages, whatever its format."""

import gzip
import sys
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice
from os import PathLike
from pathlib import Path

from unsnarl.errors import InputError
from unsnarl.schema import Message, parse_message


class UnknownFormatError(InputError):
    """The file is text, but no chat."""


class Source:
    """The messages of a file, or of standard input for `-`."""

    def __init__(
        self, path: str | PathLike[str], *, tz: tzinfo | None = None, date_order: str | None = None
    ) -> None:
        self.path = Path(path)
        self.name = "standard input" if str(path) == "-" else str(path)
        self._tz = tz

    def __iter__(self) -> Iterator[Message]:
        opener = gzip.open if self.path.suffix == ".gz" else open
        with sys.stdin.buffer if str(self.path) == "-" else opener(self.path, "rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        yield parse_message(line, self._tz)
                except InputError as error:
                    raise InputError(f"{self.name}, line {number}: {error}") from None

    def batches(self, size: int) -> Iterator[list[Message]]:
        """The messages in lists of at most `size`."""
        messages = iter(self)
        while batch := list(islice(messages, size)):
            yield batch

    def document(self) -> str:
        """The file as plain text, after reading it as a chat raised `UnknownFormatError`."""
        return self.path.read_text(encoding="utf-8")
