"""Cutting English, Chinese and mixed text into words."""

import functools
import re
import unicodedata
import warnings
from pathlib import Path
from typing import Any

from unsnarl.files import File

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
_LETTERS = f"[^\\W{HAN}]+"
_TOKEN = re.compile(f"https?://[!-~]+|{_LETTERS}(?:['’.-]{_LETTERS})*(?:\\+\\+|#)?|[{HAN}]+|[^\\s\ufe0f]")
_ASCII_TOKEN = re.compile(r"https?://[!-~]+|\w+(?:['.-]\w+)*(?:\+\+|#)?|\S", re.ASCII)
_HAS_HAN = re.compile(f"[{HAN}]").search


def has_chinese(text: str) -> bool:
    """Whether the text holds a Chinese character."""
    return _HAS_HAN(text) is not None


def normalise(text: str) -> str:
    """Lower case, with full-width and curly forms made plain."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def cut(text: str, dictionary: Path | None = None) -> list[str]:
    """The words, links and marks of a text, as written. `dictionary` is a jieba user dictionary."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if len(token) > 1 and _HAS_HAN(token):
            # The HMM guesses words outside the dictionary, at twice the cost; they would have no vector.
            tokens += chinese_cutter(dictionary).cut(token, HMM=False)
        else:
            tokens.append(token)
    return tokens


def words(text: str, dictionary: Path | None = None) -> list[str]:
    """As `cut`, normalised."""
    return cut(normalise(text), dictionary)


@functools.cache
def chinese_cutter(dictionary: Path | None) -> Any:
    """A jieba tokenizer. Loaded on first use, since English chat never needs it."""
    with warnings.catch_warnings(action="ignore"):
        import jieba

    cutter = jieba.Tokenizer()
    # Its own start-up would unmarshal a cache from the shared temporary folder, and is no quicker.
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    if dictionary:
        file = File.on_disk(dictionary)
        with file.named_in_errors():
            cutter.load_userdict(file.lines())
    return cutter
