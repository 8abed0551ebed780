"""The word nodes of the graph: hashed words and subwords.

Subwords let `UITableView` or `烤鸭店` join the graph though training never saw them whole.
"""

import functools
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from unsnarl.text import HAN, has_chinese, words

MAX_CHARS = 1500
MAX_TITLE_CHARS = 160

_SUBWORD_CHARS = 4
_MAX_WORD_CHARS = 30
_HAN_PAIRS = re.compile(f"(?=([{HAN}]{{2}}))")


class CutText(NamedTuple):
    """The part of a text that is read, and its title, each with its words."""

    text: str
    words: list[str]
    title: str
    title_words: list[str]


class Terms(NamedTuple):
    """A text's terms in order, each as a hash: even for a word, odd for a subword."""

    words: list[int]
    subwords: list[int]


def title_of(text: str) -> str:
    """A text's first line, which counts as its title."""
    return text[:MAX_TITLE_CHARS].partition("\n")[0]


def cut_text(text: str, max_bytes: int | None, dictionary: Path | None) -> CutText:
    """Cut the beginning of a text into words. A title that is a whole line is cut only once."""
    text = text[:MAX_CHARS]
    if max_bytes:
        text = text.encode(errors="replace")[:max_bytes].decode(errors="ignore")
    title = title_of(text)
    title_words = words(title, dictionary)
    if len(title) == MAX_TITLE_CHARS:
        return CutText(text, words(text, dictionary), title, title_words)
    return CutText(text, title_words + words(text[len(title) :], dictionary), title, title_words)


def terms_of(text: str, its_words: list[str], subwords: bool = True) -> Terms:
    """The terms of a text that is cut into words."""
    terms = Terms(list(map(_word_hash, its_words)), [])
    if subwords:
        if not text.isascii():
            terms.subwords.extend(_hash(pair) | 1 for pair in _HAN_PAIRS.findall(text))
        for word in its_words:
            terms.subwords.extend(_subword_hashes(word))
    return terms


def name_terms(tag: str) -> list[int]:
    """The distinct terms of a tag's name, such as those of "food safety" for `food-safety`."""
    spaced = re.sub("[-_]", " ", tag)
    terms = terms_of(spaced, words(spaced))
    return sorted({*terms.words, *terms.subwords} or terms_of(tag, words(tag)).words)


@functools.lru_cache(maxsize=50_000)
def _word_hash(word: str) -> int:
    return _hash(word[:_MAX_WORD_CHARS]) & ~1


@functools.lru_cache(maxsize=50_000)
def _subword_hashes(word: str) -> list[int]:
    word = word[:_MAX_WORD_CHARS]
    marked = f"<{word}>"
    if has_chinese(word):
        pieces = list(word)
    elif "://" in word:
        pieces = []
    else:
        pieces = [marked[start : start + _SUBWORD_CHARS] for start in range(len(marked) - _SUBWORD_CHARS + 1)]
    return [_hash(piece) | 1 for piece in pieces]


def _hash(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))
