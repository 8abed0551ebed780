"""Tagged texts, from CSV or JSON Lines."""

import re
from pathlib import Path
from typing import NamedTuple

from unsnarl.errors import InputError
from unsnarl.models.classify.data import read_examples

_TAGS_COLUMNS = ("tag", "labels", "label", "keywords", "标签", "关键词")
_SEPARATORS = re.compile(r"[,;|<>，；、\n]")


class Tagged(NamedTuple):
    """One example. With no tags, it teaches the model to give none."""

    text: str
    tags: list[str]


def read_tagged(path: Path) -> list[Tagged]:
    """The rows of a file with the columns `text` and `tags`: a list, or a cell such as `a, b`."""
    examples = []
    for line, text, given in read_examples(path, "tags", _TAGS_COLUMNS):
        tags = given or []
        if isinstance(tags, str):
            tags = [tag.strip().strip("[]'\"") for tag in _SEPARATORS.split(tags)]
        if not isinstance(tags, list) or not all(isinstance(tag, str | int) for tag in tags):
            raise InputError(f"{path}, line {line}: `tags` must be a list of strings")
        names = dict.fromkeys(str(tag).strip() for tag in tags)
        examples.append(Tagged(text, [name for name in names if name]))
    return examples
