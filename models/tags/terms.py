"""The word nodes of the graph: words and their parts.

Parts let `UITableView` or `烤鸭店` join the graph though training never saw them whole.
"""

import functools
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from unsnarl.text import HAN, has_chinese, words

MAX_CHARS = 1500

_PART_CHARS = 4
_MAX_WORD_CHARS = 30
_HAN_PAIRS = re.compile(f"(?=([{HAN}]{{2}}))")


class Terms(NamedTuple):
    """A text's terms in order, each as a hash: even for a whole word, odd for a part."""

    words: list[int]
    parts: list[int]


def terms_of(text: str, dictionary: Path | None = None) -> Terms:
    """The terms of the beginning of a text."""
    text = text[:MAX_CHARS]
    terms = Terms([], [] if text.isascii() else [_hash(pair) | 1 for pair in _HAN_PAIRS.findall(text)])
    for word in words(text, dictionary):
        whole, parts = _split(word[:_MAX_WORD_CHARS])
        terms.words.append(whole)
        terms.parts.extend(parts)
    return terms


@functools.lru_cache(maxsize=50_000)
def _split(word: str) -> tuple[int, list[int]]:
    marked = f"<{word}>"
    if has_chinese(word):
        parts = list(word)
    elif "://" in word:
        parts = []
    else:
        parts = [marked[start : start + _PART_CHARS] for start in range(len(marked) - _PART_CHARS + 1)]
    return _hash(word) & ~1, [_hash(part) | 1 for part in parts]


def _hash(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))
