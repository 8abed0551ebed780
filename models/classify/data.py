"""Labelled texts, from CSV or JSON Lines."""

from pathlib import Path
from typing import NamedTuple

from unsnarl.errors import InputError
from unsnarl.tables import read_rows

TEXT_COLUMNS = ("sentence", "message", "content", "review", "title", "文本", "内容", "消息", "评论", "标题")
_COLUMNS = {"text": TEXT_COLUMNS, "label": ("class", "category", "标签", "类别", "分类")}


class Labelled(NamedTuple):
    """One example."""

    text: str
    label: str


def read_labelled(path: Path) -> list[Labelled]:
    """The rows of a file with the columns `text` and `label`. Numbers and booleans become strings."""
    examples = []
    for line, row in read_rows(path, _COLUMNS):
        text, label = row["text"], row["label"]
        if not isinstance(text, str | int | float):
            raise InputError(f"{path}, line {line}: `text` must be a string")
        if not isinstance(label, str | int | float) or not str(label).strip():
            raise InputError(f"{path}, line {line}: no label; give each text one, or remove the row")
        spelled = str(label).lower() if isinstance(label, bool) else str(label).strip()
        examples.append(Labelled(str(text).strip(), spelled))
    if not examples:
        raise InputError(f"{path}: no examples")
    return examples
