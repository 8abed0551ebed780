"""Whether writing to a path would destroy what is being read."""

import os
import re
from contextlib import suppress
from pathlib import Path

from unsnarl.errors import InputError
from unsnarl.exports import formats
from unsnarl.exports.folders import is_zip
from unsnarl.exports.slack import DIRECTORIES
from unsnarl.files import File

_OWN_PAGE = re.compile(r"<title>[^<]*\bunsnarl</title>")


def is_input(output: Path, source: Path | int) -> bool:
    """Whether the file `output` is, or may be, part of a source: a path or an open file descriptor.

    Any chat counts, since a pipe does not tell where it comes from, and one file of an export leads to others.
    """
    if not output.is_file() or not output.stat().st_size:
        return False
    if is_within(output.stat(), source):
        return not (isinstance(source, Path) and source.is_dir() and _is_own_page(output))
    file = File.on_disk(output)
    with suppress(InputError), file.named_in_errors():
        return output.name in DIRECTORIES or is_zip(file) or formats.is_chat(file)
    return False


def is_within(file: os.stat_result, source: Path | int) -> bool:
    """Whether a file is the source itself, or lies in its folder under any name."""
    if isinstance(source, int):
        return os.path.samestat(file, os.fstat(source))
    if not source.is_dir():
        return os.path.samestat(file, source.stat())
    paths = (Path(parent, name) for parent, _, names in os.walk(source) for name in names)
    return any(path.is_file() and os.path.samestat(file, path.stat()) for path in paths)


def _is_own_page(path: Path) -> bool:
    """A report may be kept in its export's folder, and written again."""
    with path.open("rb") as page:
        return bool(_OWN_PAGE.search(page.read(8192).decode(errors="replace")))
