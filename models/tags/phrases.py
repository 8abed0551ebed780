"""Finding listed words and phrases in a text, with no need to cut Chinese into words."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from unsnarl.text import HAN, normalise

Units = tuple[str, ...]

_UNIT = re.compile(f"[{HAN}]|[^\\W_{HAN}]+[+#]*")
_ASCII_UNIT = re.compile("[a-z0-9]+[+#]*")


def units_of(text: str) -> Units:
    """A text's Chinese characters and other words, in lower case and without punctuation."""
    return tuple((_ASCII_UNIT if text.isascii() else _UNIT).findall(normalise(text)))


def with_plural(phrase: Units) -> list[Units]:
    """The phrase, and its regular English plural if it has one. Two letters, as in `js`, take none."""
    last = phrase[-1] if phrase else ""
    if len(last) < 3 or not (last.isascii() and last.isalpha()):
        return [phrase]
    if last.endswith(("s", "x", "z", "ch", "sh")):
        plural = last + "es"
    else:
        plural = last[:-1] + "ies" if last[-1] == "y" and last[-2] not in "aeou" else last + "s"
    return [phrase, (*phrase[:-1], plural)]


class PhraseMatch(NamedTuple):
    """One occurrence of a phrase."""

    phrase: Units
    tags: list[int]
    start: int
    """In units."""
    nested: bool
    """Whether a longer match covers it, as "ice cream" covers "cream"."""


class PhraseIndex:
    """Phrases, each with the indexes of its tags, looked up by their first two units."""

    def __init__(self, phrases: Iterable[tuple[Units, int]]) -> None:
        self._tags: dict[Units, list[int]] = {}
        for phrase, tag in dict.fromkeys(phrases):
            self._tags.setdefault(phrase, []).append(tag)
        self._single = {phrase[0] for phrase in self._tags if len(phrase) == 1}
        self._longer: dict[Units, list[Units]] = {}
        for phrase in sorted((phrase for phrase in self._tags if len(phrase) > 1), key=len, reverse=True):
            self._longer.setdefault(phrase[:2], []).append(phrase)

    @classmethod
    def with_plurals(cls, phrases_by_tag: Iterable[Sequence[str]]) -> "PhraseIndex":
        """An index of each tag's phrases as written and in the plural."""
        return cls(
            (form, tag)
            for tag, phrases in enumerate(phrases_by_tag)
            for phrase in phrases
            for form in with_plural(units_of(phrase))
        )

    def find(self, units: Units) -> list[PhraseMatch]:
        """Every match, from left to right and the longest first."""
        single, longer = self._single, self._longer
        starts = [n for n, pair in enumerate(pairwise((*units, ""))) if pair[0] in single or pair in longer]
        matches, end = [], 0
        for start in starts:
            for phrase in (*longer.get(units[start : start + 2], ()), units[start : start + 1]):
                stop = start + len(phrase)
                if units[start:stop] == phrase and phrase in self._tags:
                    matches.append(PhraseMatch(phrase, self._tags[phrase], start, stop <= end))
                    end = max(end, stop)
        return matches
