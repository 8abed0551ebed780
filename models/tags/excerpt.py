"""The part of a thread that its tags are chosen by."""

import re
from collections.abc import Iterable

from unsnarl.text import has_chinese

MAX_LINE_BYTES = 240
MAX_THREAD_BYTES = 600
"""In UTF-8, where a Chinese character counts as three letters, and says about as much."""

_NOT_TYPED = re.compile(
    r"https?://[!-~]*|@[^\s，。：]{1,32}|\[[^\]\s]{1,12}\]|<[^<>]{1,40}>|```.*?(?:```|$)", re.DOTALL
)


def thread_text(texts: Iterable[str | None]) -> str:
    """The first messages, one a line, without links, mentions, code blocks and placeholders such as `[图片]`."""
    lines, size = [], 0
    for text in filter(None, texts):
        width = 3 if has_chinese(text) else 1
        if line := _NOT_TYPED.sub(" ", text[:MAX_THREAD_BYTES])[: MAX_LINE_BYTES // width].strip():
            lines.append(line.replace("\n", " "))
            size += width * len(line)
            if size >= MAX_THREAD_BYTES:
                break
    return "\n".join(lines)
