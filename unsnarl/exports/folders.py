"""The files of an export: one file and its neighbours, a folder, or a zip archive. Nothing is extracted."""

import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, TypeVar

from unsnarl.errors import InputError
from unsnarl.files import GZIP_MAGIC, File, FileError, check_growth, guess_encoding

MAX_FILES = 100_000
MAX_UNPACKED_BYTES = 8 * 1024**3

T = TypeVar("T")

_TEXT_SUFFIX = re.compile(
    r"|\.(?:csv|html?|jsonl?|log(?:-\d+)?|ndjson|tsv|txt|weechatlog|\d[\d-]*)", re.IGNORECASE
)
# Beside or below one of these, the other files are what people sent to the chat.
_MAIN_FILE = re.compile(r"result\.json|_chat\.txt|.*WhatsApp.*\.txt|messages\d*\.html|message_\d+\.json")
# Where DiscordChatExporter and slackdump put what people sent.
_ATTACHMENT_FOLDER = re.compile(r".+\.(?:csv|html|json|txt)_Files|__uploads")
_DIGITS = re.compile(r"([0-9]{1,30})")
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1


class ExportFolder:
    """The files that may hold chat, outermost first, and access to the others that they depend on."""

    def __init__(
        self, files: Iterable[File], find: Callable[[PurePath], File | None], given: File | None = None
    ) -> None:
        every = sorted(files, key=lambda file: (len(file.path.parts), _natural_order(file.path), file.path))
        mains = {file.path for file in every if _MAIN_FILE.fullmatch(file.path.name)}
        # Telegram can write both forms at once, and the JSON says more.
        in_json = {path.parent for path in mains if path.name == "result.json"}
        mains = {path for path in mains if path.suffix != ".html" or in_json.isdisjoint(path.parents)}
        homes = {path.parent for path in mains}
        self.given = given
        """The one file that was asked for, unless that was a folder or an archive."""
        self.files: list[File] = []
        self.others: list[PurePath] = []
        """Media, attachments, and whatever turns out to be no chat."""
        for file in every:
            attached = (homes and not homes.isdisjoint(file.path.parents)) or any(
                map(_ATTACHMENT_FOLDER.fullmatch, file.path.parent.parts[-3:])
            )
            if file is given or file.path in mains or (_is_text(file.path) and file.size and not attached):
                self.files.append(file)
            else:
                self.others.append(file.path)
        self.used: set[PurePath] = set()
        """The files that were read on behalf of another."""
        self._find = find
        self._loaded: dict[PurePath, Any] = {}

    def companion(self, path: PurePath) -> File | None:
        """The file at a path, if there is one. It is not read again as a chat of its own."""
        self.used.add(path)
        if file := self._find(path):
            file.lenient = True
        return file

    def has(self, path: PurePath) -> bool:
        """Whether there is a file at a path."""
        return self._find(path) is not None

    def load(self, path: PurePath, parse: Callable[[File], T]) -> T | None:
        """What `parse` makes of a companion, which is read once however many files ask."""
        if path not in self._loaded:
            self._loaded[path] = None
            if file := self.companion(path):
                with file.named_in_errors():
                    self._loaded[path] = parse(file)
        loaded: T | None = self._loaded[path]
        return loaded


@contextmanager
def open_folder(file: File, encoding: str | None) -> Iterator[ExportFolder]:
    """The export at a file, which may be a folder or a zip archive."""

    def on_disk(path: PurePath) -> File | None:
        return File.on_disk(Path(path), encoding) if path.is_absolute() and Path(path).is_file() else None

    with ExitStack() as stack:
        with file.named_in_errors():
            if file.path.is_absolute() and Path(file.path).is_dir():
                folder = ExportFolder((File.on_disk(path, encoding) for path in _walk(file.name)), on_disk)
            elif is_zip(file):
                stored = stack.enter_context(file.opener())
                _check_count(_stated_count(stored, file.size))
                archive = stack.enter_context(zipfile.ZipFile(stored))
                members = {member.path: member for member in _members(archive, file, encoding)}
                folder = ExportFolder(members.values(), members.get)
            else:
                folder = ExportFolder([file], on_disk, given=file)
        yield folder


def saved(start: bytes, stream: IO[bytes], name: str, encoding: str | None) -> File:
    """A pipe as a file that can be read again. Its private copy lasts as long as the result does."""
    folder = tempfile.TemporaryDirectory(prefix="unsnarl-")
    with Path(folder.name, "input").open("wb") as copy:
        copy.write(start)
        shutil.copyfileobj(stream, copy)
        size = copy.tell()
    return File(name, PurePath("chat"), lambda: Path(folder.name, "input").open("rb"), size, encoding)


def is_zip(file: File) -> bool:
    """Whether the file opens as a zip archive does."""
    with file.opener() as stored:
        return stored.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _stated_count(stored: IO[bytes], size: int) -> int:
    """The count of files in a large archive's last record, known long before `zipfile` has listed them."""
    stored.seek(max(size - 1024, 0))
    _, found, record = stored.read().rpartition(b"PK\x06\x06")
    return int.from_bytes(record[28:36], "little") if found else 0


def _walk(root: str) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise FileError(f"{error.filename}: {error.strerror}")

    count = 0
    for parent, folders, names in os.walk(root, onerror=fail):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        _check_count(count := count + len(names))
        yield from filter(Path.is_file, (Path(parent, name) for name in names if not _is_clutter(name)))


def _members(archive: zipfile.ZipFile, outer: File, encoding: str | None) -> Iterator[File]:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    _check_count(len(entries))
    paths = [PurePosixPath(name.replace("\\", "/").lstrip("/")) for name in _names(entries)]
    if PurePosixPath("[Content_Types].xml") in paths:
        raise InputError("unknown format: it is an Office document; save it as CSV or plain text")
    # Media is never unpacked, so it does not count.
    unpacked = sum(e.file_size for e, path in zip(entries, paths, strict=True) if _is_text(path))
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to {unpacked:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
    check_growth(outer.size, unpacked)
    for entry, path in zip(entries, paths, strict=True):
        if not any(map(_is_clutter, path.parts)):
            opener = partial(_open_member, archive, entry)
            yield File(f"{outer.name}/{path}", outer.stem / path, opener, entry.file_size, encoding)


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED:
        raise InputError("it is protected by a password; unpack the archive and give the folder")
    # The other methods unpack a whole block at once, however large it turns out.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(
            "it is packed by a method other than deflate; unpack the archive and give the folder"
        )
    check_growth(entry.compress_size, entry.file_size)
    member = archive.open(entry)
    if member.read(2) == GZIP_MAGIC:
        raise InputError("it is an archive inside an archive; unpack the outer one")
    member.seek(0)
    return member


def _names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """Most programs do not mark a name as UTF-8, and Chinese Windows writes GBK; `zipfile` assumes CP437."""
    raw = [entry.filename.encode("utf-8" if entry.flag_bits & _UTF8_NAME else "cp437") for entry in entries]
    sample = b"\n".join([name for name in raw if not name.isascii()][:500])
    encoding = guess_encoding(sample) if sample else "ascii"
    return [name.decode(encoding, "replace") for name in raw]


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"it holds more files than the limit of {MAX_FILES:,}")


def _natural_order(path: PurePath) -> list[str]:
    """Puts `messages.html` before `messages2.html`, and that before `messages10.html`."""
    return [
        part.zfill(30) if part.isdecimal() else part for part in _DIGITS.split(f"{path.parent}/{path.stem}")
    ]


def _is_clutter(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name != "..")


def _is_text(path: PurePath) -> bool:
    # Logs on disk are often gzipped, but no archive is opened inside another.
    return bool(_TEXT_SUFFIX.fullmatch(path.suffix)) or (path.suffix == ".gz" and path.is_absolute())
