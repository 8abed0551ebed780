"""From words to the ids of the static vectors."""

import zlib
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Ints
from unsnarl.text import words

SPECIAL_WORDS = ("<empty>", "<unknown>", "<link>", "<number>")
_EMPTY, _UNKNOWN, _LINK, _NUMBER = range(4)

_ID_BITS = 20
_MAX_PIECES = 4
_MAX_PIECE_CHARS = 14
_CHARS_PER_TOKEN = 8
_MAX_CACHED_WORDS = 100_000


class Tokens(NamedTuple):
    """The tokens of a list of texts, end to end."""

    offsets: Ints
    ids: Ints
    keys: Ints
    """One number for each distinct word, known or not, at its first token; else 0."""


class Vocabulary(dict[str, tuple[int, ...]]):
    """Maps a word to its tokens, each a key and an id packed in one integer.

    A word without a vector of its own is spelled with the longest pieces that have one.
    """

    def __init__(self, known: Sequence[str], dictionary: Path | None = None) -> None:
        self.ids = {word: index for index, word in enumerate(known)}
        self._dictionary = dictionary

    def tokenize(self, texts: Sequence[str], max_tokens: int, cut: Mapping[str, list[str]]) -> Tokens:
        """The first tokens of each text; an empty text has one."""
        lookup, n_chars = self.__getitem__, max_tokens * _CHARS_PER_TOKEN
        packed: list[int] = []
        offsets = [0]
        for text in texts:
            start = text[:n_chars]
            tokens = chain.from_iterable(map(lookup, cut.get(start) or words(start, self._dictionary)))
            packed += list(tokens)[:max_tokens] or [_EMPTY]
            offsets.append(len(packed))
        array = np.array(packed, np.int64)
        return Tokens(np.array(offsets), array & ((1 << _ID_BITS) - 1), array >> _ID_BITS)

    def __missing__(self, word: str) -> tuple[int, ...]:
        if word in self.ids:
            key, pieces = self.ids[word], [self.ids[word]]
        else:
            key, pieces = zlib.crc32(word.encode(errors="replace")) >> 1 | 1 << _ID_BITS, self._spell(word)
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        tokens = self[word] = (key << _ID_BITS | pieces[0], *pieces[1:])
        return tokens

    def _spell(self, word: str) -> list[int]:
        if word.startswith(("http://", "https://")):
            return [_LINK]
        if not any(map(str.isalpha, word)):
            return [_NUMBER if word[0].isdigit() else _UNKNOWN]
        pieces: list[int] = []
        shortest = 3 if word.isascii() else 1
        start = 0
        while start < len(word) and len(pieces) < _MAX_PIECES:
            ends = range(min(len(word), start + _MAX_PIECE_CHARS), start + shortest - 1, -1)
            end = next((end for end in ends if word[start:end] in self.ids), None)
            if end:
                pieces.append(self.ids[word[start:end]])
            start = end or start + 1
        return pieces or [_UNKNOWN]
