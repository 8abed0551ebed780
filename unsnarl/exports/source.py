"""A file's messages, whatever its format: the entry point for every command that takes one."""

import codecs
import logging
import os
import sqlite3
import stat
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import tzinfo
from functools import partial
from io import BufferedReader
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import cast

from unsnarl.errors import InputError, UnsnarlError
from unsnarl.exports import formats, jsonl, overwrite, refusals
from unsnarl.exports.context import ExportContext
from unsnarl.exports.dates import ORDERS, DateOrder
from unsnarl.exports.folders import ExportFolder, open_folder, saved
from unsnarl.exports.progress import bar, watched
from unsnarl.exports.sorting import MessageSorter
from unsnarl.files import BLOCK_BYTES, File, MalformedFileError
from unsnarl.schema import MAX_RECORD_BYTES, Message
from unsnarl.terminal import printable

_log = logging.getLogger(__name__)

_LARGE_BYTES = 256 * 1024
_PIECE = 256


class Source:
    """The messages of a file, a folder, a zip archive or, for `-`, standard input.

    Message JSON Lines come as they are read. An export's messages come in order of time, once it has all
    been read; what was left out is then logged, and counted in `left_out`.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        tz: tzinfo | None = None,
        date_order: DateOrder | None = None,
        encoding: str | None = None,
    ) -> None:
        if date_order not in (None, *ORDERS):
            raise InputError(f"the date order is {date_order!r}; expected dmy, mdy or ymd")
        self._encoding = _codec(encoding) if encoding else None
        self.path = Path(path)
        self._is_stdin = str(path) == "-"
        self.name = "standard input" if self._is_stdin else str(path)
        self.progress = True
        """Whether a large file gets a bar, when standard error is a terminal."""
        self.left_out: Counter[str] = Counter()
        self._tz, self._date_order = tz, date_order
        try:
            mode = stat.S_IFIFO if self._is_stdin else self.path.stat().st_mode
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from None
        self._is_pipe = stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)
        self._file: File | None = None

    def __iter__(self) -> Iterator[Message]:
        return chain.from_iterable(self._pieces())

    def batches(self, size: int, max_size: int = 0) -> Iterator[list[Message]]:
        """The messages in lists of `size`; a shorter one at the end, or rather than wait on a pipe.

        With `max_size`, each list is twice as long as the last, up to that, so that the first comes soon.
        """
        batch: list[Message] = []
        try:
            for piece in self._pieces():
                batch += piece
                while len(batch) >= size or (batch and self._file is None):
                    yield batch[:size]
                    del batch[:size]
                    size = max(size, min(2 * size, max_size))
        except InputError:
            if batch:
                yield batch
            raise
        if batch:
            yield batch

    def document(self) -> str:
        """The file as plain text, for when reading it as a chat raised `UnknownFormatError`."""
        file = self._file or File.on_disk(self.path, self._encoding)
        with file.named_in_errors():
            return "".join(file.lines())

    def check_output(self, output: Path, *, also_read: Path | None = None) -> None:
        """Refuse a path that cannot be written, or whose file would be lost as input. Call it before the work."""
        if not output.parent.is_dir():
            raise InputError(f"{output}: the folder {output.parent} does not exist")
        if overwrite.is_input(output, self._origin()):
            raise InputError(f"{output} is the chat itself, or part of a chat; give the output another name")
        if also_read and output.exists() and output.samefile(also_read):
            raise InputError(f"{output} is one of the inputs; give the output another name")

    def check_standard_output(self) -> None:
        """Refuse to read what standard output is being added to, which would damage it and never end."""
        with suppress(OSError):  # A stream in memory has no descriptor.
            target = os.fstat(sys.stdout.fileno())
            if (
                stat.S_ISREG(target.st_mode)
                and target.st_size
                and overwrite.is_within(target, self._origin())
            ):
                raise InputError(f"standard output goes to a file of {self.name}; send it elsewhere")

    def _origin(self) -> Path | int:
        return 0 if self._is_stdin else self.path

    def _pieces(self) -> Iterator[list[Message]]:
        if not self._is_pipe:
            self._file = File.on_disk(self.path, self._encoding)
        elif self._file is None:
            with ExitStack() as stack:
                pipe = sys.stdin.buffer if self._is_stdin else stack.enter_context(self.path.open("rb"))
                start = pipe.readline(MAX_RECORD_BYTES).removeprefix(codecs.BOM_UTF8)
                while start.isspace() and (more := pipe.readline(MAX_RECORD_BYTES - len(start))):
                    start += more
                if self._encoding in (None, "utf-8") and jsonl.is_message(start.decode(errors="replace")):
                    blocks = iter(partial(cast(BufferedReader, pipe).read1, BLOCK_BYTES), b"")
                    yield from jsonl.read(chain([start], blocks), self.name, self._tz)
                    return
                self._file = saved(start, pipe, self.name, self._encoding)
        try:
            with open_folder(self._file, self._encoding) as folder:
                yield from self._read(folder)
        except sqlite3.OperationalError as error:
            raise UnsnarlError(f"cannot sort {self.name} in the temporary folder: {error}") from None

    def _read(self, folder: ExportFolder) -> Iterator[list[Message]]:
        context = ExportContext(folder, self._tz, self._date_order)
        self.left_out = context.left_out
        size = sum(file.size for file in folder.files)
        wanted = self.progress and size > _LARGE_BYTES
        streamed = 0
        with closing(MessageSorter(context)) as sorter:
            with bar("Reading", size, wanted=wanted) as show:
                for file in watched(folder.files, show):
                    for piece in self._take(file, context, sorter):
                        streamed += len(piece)
                        yield piece
            if not streamed and not sorter.has_messages:
                raise InputError("; ".join([f"{self.name}: no messages found", *context.report()]))
            with bar("Messages", sorter.length, wanted=wanted and sorter.has_messages) as show:
                messages, done = iter(sorter), 0
                while piece := list(islice(messages, _PIECE)):
                    yield piece
                    show(done := done + len(piece))
        for line in context.report():
            _log.warning("%s", printable(f"{self.name}: {line}"))

    def _take(self, file: File, context: ExportContext, sorter: MessageSorter) -> Iterator[list[Message]]:
        """Stream a file of messages, or add an export to the sorter."""
        if file.path in context.folder.used:
            return
        alone = context.folder.given is not None
        try:
            with file.named_in_errors():
                if formats.holds_messages(file, alone=alone):
                    yield from jsonl.read(file.blocks(), file.name, self._tz)
                    return
                file.lenient = True
                if reader := formats.recognise(file):
                    sorter.add(file, reader(file, context))
                    if file.encoding != self._encoding and not file.encoding.startswith("utf"):
                        context.remark(f"read as {file.encoding}; if letters look wrong, give --encoding")
                    return
                file.lenient = False
                if alone:
                    raise refusals.why_unknown(file)
                if problem := refusals.near_miss(file):
                    raise MalformedFileError(f"{file.name}: {problem}")
                context.folder.others.append(file.path)
        except MalformedFileError as error:
            if alone:
                raise
            context.leave_out_file(str(error))


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is no encoding; give one like gb18030 or cp1250") from None
    return codecs.lookup(encoding).name
