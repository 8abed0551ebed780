"""A file as bytes, lines or text: unpacked, decoded, bounded, and named in its errors.

`tables` and the readers in `exports` interpret the lines.
"""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any, Self

from unsnarl.errors import InputError
from unsnarl.schema import MAX_RECORD_BYTES

GZIP_MAGIC = b"\x1f\x8b"
BLOCK_BYTES = 64 * 1024
MAX_GROWTH = 250
"""How many times its packed size a file may unpack to, once it is past `SMALL_BYTES`."""
SMALL_BYTES = 32 * 1024 * 1024

# With more candidates, a few short lines fit several of them equally well.
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "big5hkscs", "cp1251", "cp1252", "gb18030")
_SAMPLE_LINES = 30
# chardet takes a text with many IRC colour and style codes for binary data.
_BLANK_IRC_CODES = bytes.maketrans(b"\x01\x02\x03\x0f\x16\x1b\x1d\x1f", b" " * 8)
# The last two are what `zipfile` makes of damage in a header or in a name.
_ARCHIVE_ERRORS = (
    EOFError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
    UnicodeDecodeError,
)
_JSON_OR_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?:\[\s*)?\{|<!doctype html)", re.IGNORECASE)
_UNDECODED = re.compile("[\ud800-\udfff]")


class FileError(InputError):
    """An `InputError` that already names its file."""


class MalformedFileError(FileError):
    """The file is not what its format requires. The other files of a folder can still be read."""


def guess_encoding(data: bytes) -> str:
    """The likeliest encoding of some bytes, by chardet."""
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )
    return codecs.lookup(found["encoding"] or "utf-8").name


def path_text(name: str) -> str:
    """A file's name without the escapes that stand for bytes outside the locale's encoding."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def check_growth(packed: int, unpacked: int) -> None:
    """Refuse what unpacks to far more than any chat does."""
    if unpacked > max(SMALL_BYTES, MAX_GROWTH * packed):
        raise InputError(f"it unpacks to over {MAX_GROWTH} times its size, which is the limit")


class File:
    """A file that can be read several times. One that is gzipped reads as its content."""

    def __init__(
        self, name: str, path: PurePath, opener: Callable[[], IO[bytes]], size: int, encoding: str | None
    ) -> None:
        self.name = name
        self.path = path
        """Only for the names in it, such as a log's date. It cannot be opened if it lies in an archive."""
        self.size = size
        self.given_encoding = encoding
        self.unit, self.number = "line", 0
        """Where the current pass stands."""
        self.on_read: Callable[[int], None] = lambda position: None
        self.opener = opener
        """Opens the bytes as they are stored."""
        self.lenient = False
        """Whether bytes that the encoding forbids become U+FFFD, rather than an error."""
        self.has_bad_bytes = False

    @classmethod
    def on_disk(cls, path: Path, encoding: str | None = None) -> Self:
        """The file at `path`. If it is missing, reading it says so."""
        size = path.stat().st_size if path.is_file() else 0
        return cls(str(path), path.absolute(), lambda: path.open("rb"), size, encoding)

    @property
    def stem(self) -> str:
        """The name without its endings, as text whatever the locale."""
        return path_text(self.path.name).removesuffix(".gz").rsplit(".", 1)[0] or "chat"

    @property
    def place(self) -> str:
        """The name, and the line or entry being read."""
        return f"{self.name}, {self.unit} {self.number}" if self.number else self.name

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Give what goes wrong inside the block this file's name, and the place being read."""
        try:
            yield
        except FileError:
            raise
        except InputError as error:
            raise FileError(f"{self.place}: {error}") from None
        except _ARCHIVE_ERRORS as error:
            raise FileError(f"{self.name}: the archive is damaged or cut short ({error})") from None
        except OSError as error:
            raise FileError(f"{self.name}: {error.strerror or error}") from None

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The content, as bytes."""
        with self.opener() as stored:
            packed = stored.read(2) == GZIP_MAGIC
            stored.seek(0)
            content = gzip.GzipFile(fileobj=stored) if packed else stored
            yield io.BufferedReader(_LimitedReader(content, stored, self.on_read), BLOCK_BYTES)

    @cached_property
    def encoding(self) -> str:
        """The encoding that was given, or that the content shows."""
        if self.given_encoding:
            return self.given_encoding
        with self.open() as stream:
            # JSON is UTF-8 by definition, and exported pages declare it, so a bad byte in them is damage.
            if _JSON_OR_HTML.match(stream.peek()):
                return "utf-8"
            blocks = iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(4 * MAX_RECORD_BYTES), b"")
            lines = (line for block in blocks if _is_evidence(block) for line in block.splitlines(True))
            # Only these lines: with the ASCII around them, a little Chinese would pass for Windows-1252.
            sample = b"".join(islice((line for line in lines if _is_evidence(line)), _SAMPLE_LINES))
        return guess_encoding(sample.translate(_BLANK_IRC_CODES)) if sample else "utf-8"

    @cached_property
    def head(self) -> str:
        """The beginning of the text, for telling formats apart."""
        with self._text(self.encoding, "replace") as text:
            return text.read(BLOCK_BYTES).lstrip("\ufeff")

    def lines(self) -> Iterator[str]:
        """The lines, each ending in a plain newline."""
        self.unit, before = "line", self.number  # A reader may look ahead in a pass of its own.
        with self._text(self.encoding, "surrogateescape") as text:
            for self.number, line in enumerate(iter(partial(text.readline, MAX_RECORD_BYTES), ""), 1):
                if len(line) == MAX_RECORD_BYTES:
                    raise InputError(f"the line is over the limit of {MAX_RECORD_BYTES:,} characters")
                yield line if line.isascii() else self._checked(line)
        self.number = before

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in pieces that end anywhere."""
        if self.encoding == "utf-8" and not self.lenient:
            with self.open() as stream:
                yield stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
                yield from iter(partial(stream.read, BLOCK_BYTES), b"")
        else:
            with self._text(self.encoding, "surrogateescape") as text:
                while block := text.read(BLOCK_BYTES):
                    yield self._checked(block).encode()

    @contextmanager
    def _text(self, encoding: str, errors: str) -> Iterator[io.TextIOWrapper]:
        try:
            with self.open() as stream, closing(io.TextIOWrapper(stream, encoding, errors)) as text:
                yield text
        except UnicodeError:
            raise self._undecodable() from None

    def _checked(self, text: str) -> str:
        try:
            text.encode()
        except UnicodeEncodeError:
            if not self.lenient:
                raise self._undecodable() from None
            self.has_bad_bytes = True
            text = _UNDECODED.sub("\ufffd", text)
        return text.lstrip("\ufeff")

    @property
    def encoding_problem(self) -> str:
        """What to tell the user about bytes that the encoding forbids."""
        return f"the text is not valid {self.encoding.upper()}; save it as UTF-8, or give --encoding"

    def _undecodable(self) -> InputError:
        return InputError(self.encoding_problem)


def _is_evidence(data: bytes) -> bool:
    """Plain ASCII says nothing about a file's encoding."""
    return not data.isascii() or b"\0" in data


class _LimitedReader(io.RawIOBase):
    """A file's content, which reports how far into the stored bytes it is and cannot grow without bound."""

    def __init__(self, content: Any, stored: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._content, self._stored, self._on_read = content, stored, on_read
        self._unpacked = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._content.readinto(buffer)
        self._unpacked += count
        position = self._stored.tell()
        check_growth(position, self._unpacked)
        self._on_read(position)
        return count
