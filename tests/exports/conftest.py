import json
import zipfile
from datetime import UTC

import pytest

from unsnarl.exports import Source


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or a JSON value to a file, or a mapping of those to `files.zip`."""

    def as_bytes(content):
        if not isinstance(content, bytes | str):
            content = json.dumps(content, ensure_ascii=False, indent=1)
        return content.encode() if isinstance(content, str) else content

    def save(content, name="chat"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".zip"):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, value in content.items():
                    archive.writestr(member, as_bytes(value))
        else:
            path.write_bytes(as_bytes(content))
        return path

    return save


@pytest.fixture
def read(save):
    """The messages of a file with this content, in UTC unless a zone is given."""
    return lambda content, name="chat", **options: list(Source(save(content, name), **{"tz": UTC} | options))
