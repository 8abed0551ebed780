"""Writing a result to a file, so that a failure leaves the earlier file whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from unsnarl.errors import OutputError


@contextmanager
def replace_file(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` when the block ends without an error.

    A symbolic link is followed and the earlier file's permissions are kept. A device or a pipe is written
    directly. An `OSError` becomes an `OutputError` that names `path`.
    """
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".unsnarl-{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
