"""LabelledText texts, from CSV or JSON Lines."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from unsnarl.errors import InputError
from unsnarl.tables import read_rows

_TEXT_COLUMNS = ("sentence", "message", "content", "review", "title", "文本", "内容", "消息", "评论", "标题")
_LABEL_COLUMNS = ("class", "category", "标签", "类别", "分类")


class LabelledText(NamedTuple):
    """One example."""

    text: str
    label: str


def read_examples(path: Path, column: str, spellings: Sequence[str]) -> list[tuple[int, str, Any]]:
    """The line, text and other column of each row. Rows with no text teach nothing, and are left out."""
    rows = []
    for line, row in read_rows(path, {"text": _TEXT_COLUMNS, column: spellings}):
        if isinstance(row["text"], list | dict):
            raise InputError(f"{path}, line {line}: `text` must be a string")
        if row["text"] is not None and (text := str(row["text"]).strip()):
            rows.append((line, text, row[column]))
    if not rows:
        raise InputError(f"{path}: no row has a text")
    return rows


def read_labelled(path: Path) -> list[LabelledText]:
    """The rows of a file with the columns `text` and `label`."""
    examples = []
    for line, text, label in read_examples(path, "label", _LABEL_COLUMNS):
        if not isinstance(label, str | int | float) or not str(label).strip():
            raise InputError(f"{path}, line {line}: no label; give each text one, or remove the row")
        examples.append(LabelledText(text, _spelled(label)))
    # "Spam" in a column of "spam" is a slip, not a class.
    spellings = reversed(Counter(example.label for example in examples).most_common())
    usual = {label.casefold(): label for label, _ in spellings}
    return [LabelledText(text, usual[label.casefold()]) for text, label in examples]


def _spelled(label: str | float) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    # A spreadsheet or a data frame may write the class 1 as 1.0.
    number = re.fullmatch(r"\s*(-?(?!0\d)\d{1,18})(?:[.,]0+)?\s*", str(label))
    return str(int(number[1])) if number else str(label).strip()
