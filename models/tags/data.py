"""Tagged texts, from CSV or JSON Lines."""

import re
from pathlib import Path
from typing import NamedTuple

from unsnarl.errors import InputError
from unsnarl.models.classify.data import TEXT_COLUMNS
from unsnarl.tables import read_rows

_COLUMNS = {"text": TEXT_COLUMNS, "tags": ("tag", "labels", "label", "keywords", "标签", "关键词")}
_SEPARATORS = re.compile(r"[,;|<>，；、\n]")


class Tagged(NamedTuple):
    """One example. With no tags, it teaches the model to give none."""

    text: str
    tags: list[str]


def read_tagged(path: Path) -> list[Tagged]:
    """The rows of a file with the columns `text` and `tags`: a list, or a cell such as `a, b` or `['a', 'b']`."""
    examples = []
    for line, row in read_rows(path, _COLUMNS):
        text, tags = row["text"], row["tags"] or []
        if isinstance(tags, str):
            tags = [tag.strip().strip("[]'\"") for tag in _SEPARATORS.split(tags)]
        if not isinstance(text, str | int | float):
            raise InputError(f"{path}, line {line}: `text` must be a string")
        if not isinstance(tags, list) or not all(isinstance(tag, str | int) for tag in tags):
            raise InputError(f"{path}, line {line}: `tags` must be a list of strings")
        names = dict.fromkeys(str(tag).strip() for tag in tags)
        examples.append(Tagged(str(text).strip(), [name for name in names if name]))
    if not examples:
        raise InputError(f"{path}: no examples")
    return examples
