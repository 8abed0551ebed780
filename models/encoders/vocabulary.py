"""From words to the ids of the static vectors."""

import zlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Ints
from unsnarl.text import cut as cut_words
from unsnarl.text import normalise

SPECIAL_WORDS = ("<empty>", "<unknown>", "<link>", "<number>")
_EMPTY, _UNKNOWN, _LINK, _NUMBER = range(4)

_ID_BITS = 20
_TOKEN_BYTES = 8
_MAX_PIECES = 4
_MAX_PIECE_CHARS = 14
_CHARS_PER_TOKEN = 8
_MAX_CACHED = 100_000
_MAX_CACHED_RUN = 32


class Tokens(NamedTuple):
    """The tokens of a list of texts, end to end."""

    offsets: Ints
    ids: Ints
    keys: Ints
    """One number for each distinct word, known or not, at its first token; else 0."""


class _Memo(dict[str, bytes]):
    """Keeps what a function gave for the strings that pass a test. Unlike `lru_cache`, a hit costs only the look-up."""

    def __init__(self, function: Callable[[str], bytes], is_kept: Callable[[str], object]) -> None:
        self._function, self._is_kept = function, is_kept

    def __missing__(self, key: str) -> bytes:
        value = self._function(key)
        if len(self) >= _MAX_CACHED:
            self.clear()
        if self._is_kept(key):
            self[key] = value
        return value


class Vocabulary:
    """Maps a word to its tokens, each a key and an id packed in one integer.

    A word without a vector of its own is spelled with the longest pieces that have one.
    """

    def __init__(self, known: Sequence[str], dictionary: Path | None = None) -> None:
        self.ids = {word: index for index, word in enumerate(known)}
        self._dictionary = dictionary
        self._of_word = _Memo(self._word_tokens, bool).__getitem__
        # No sentence is to outlast its message in memory, and Chinese ones have no spaces.
        self._of_run = _Memo(
            self._run_tokens, lambda run: run.isascii() and len(run) <= _MAX_CACHED_RUN
        ).__getitem__

    def tokenize(self, texts: Sequence[str], max_tokens: int, cut: Mapping[str, list[str]]) -> Tokens:
        """The first tokens of each text; an empty text has one."""
        n_chars = max_tokens * _CHARS_PER_TOKEN
        packed = []
        for text in texts:
            start = text[:n_chars]
            parts = (
                map(self._of_word, cut[start])
                if start in cut
                else map(self._of_run, normalise(start).split())
            )
            packed.append(b"".join(parts)[: max_tokens * _TOKEN_BYTES] or _pack([_EMPTY]))
        offsets = np.fromiter(accumulate(map(len, packed), initial=0), np.int64) // _TOKEN_BYTES
        tokens = np.frombuffer(b"".join(packed), np.int64)
        return Tokens(offsets, tokens & ((1 << _ID_BITS) - 1), tokens >> _ID_BITS)

    def _run_tokens(self, run: str) -> bytes:
        """Of what stands between two spaces. No word holds a space, so each run is cut only once."""
        return b"".join(map(self._of_word, cut_words(run, self._dictionary)))

    def _word_tokens(self, word: str) -> bytes:
        if word in self.ids:
            key, pieces = self.ids[word], [self.ids[word]]
        else:
            key, pieces = zlib.crc32(word.encode(errors="replace")) >> 1 | 1 << _ID_BITS, self._spell(word)
        return _pack([key << _ID_BITS | pieces[0], *pieces[1:]])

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


def _pack(tokens: Sequence[int]) -> bytes:
    return array("q", tokens).tobytes()
