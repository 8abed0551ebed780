"""Finding listed words and phrases in a text, with no need to cut Chinese into words."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from unsnarl.text import HAN, normalise

Units = tuple[str, ...]

_UNIT = re.compile(f"[{HAN}]|[^\\W_{HAN}]+[+#]*")
_ASCII_UNIT = re.compile("[a-z0-9]+[+#]*")


def units_of(text: str) -> Units:
    """A text's Chinese characters and other words, in lower case and without punctuation."""
    return tuple((_ASCII_UNIT if text.isascii() else _UNIT).findall(normalise(text)))


def plural_of(phrase: Units) -> Units:
    """A phrase's regular English plural. Chinese, numbers and two letters, as in `js`, stay as they are."""
    last = phrase[-1]
    if len(last) < 3 or not (last.isascii() and last.isalpha()):
        return phrase
    if last.endswith(("s", "x", "z", "ch", "sh")):
        return (*phrase[:-1], last + "es")
    return (*phrase[:-1], last[:-1] + "ies" if last[-1] == "y" and last[-2] not in "aeou" else last + "s")


class PhraseMatch(NamedTuple):
    """One occurrence of a phrase."""

    phrase: Units
    tags: list[int]
    start: int
    """In units."""
    nested: bool
    """Whether a longer match covers it, as "ice cream" covers "cream"."""
    overlapped: bool
    """Whether it starts inside an earlier match, as 中考 does in 集中考虑."""


class PhraseIndex:
    """Each tag's phrases, looked up by their first two units."""

    def __init__(self, phrases_by_tag: Iterable[Iterable[Units]], *, plurals: bool) -> None:
        """With `plurals`, a phrase's plural is a match of the phrase."""
        tags: dict[Units, list[int]] = {}
        for tag, phrases in enumerate(phrases_by_tag):
            for phrase in dict.fromkeys(filter(None, phrases)):
                tags.setdefault(phrase, []).append(tag)
        self._tags = tags
        self._forms = {plural_of(phrase): phrase for phrase in tags if plurals} | {
            phrase: phrase for phrase in tags
        }
        self._single = {form[0] for form in self._forms if len(form) == 1}
        self._longer: dict[Units, list[Units]] = {}
        for form in sorted((form for form in self._forms if len(form) > 1), key=len, reverse=True):
            self._longer.setdefault(form[:2], []).append(form)

    def find(self, units: Units) -> list[PhraseMatch]:
        """Every match, from left to right and the longest first."""
        single, longer = self._single, self._longer
        starts = [n for n, pair in enumerate(pairwise((*units, ""))) if pair[0] in single or pair in longer]
        matches, end = [], 0
        for start in starts:
            for form in (*longer.get(units[start : start + 2], ()), units[start : start + 1]):
                stop = start + len(form)
                if units[start:stop] == form and (phrase := self._forms.get(form)):
                    matches.append(PhraseMatch(phrase, self._tags[phrase], start, stop <= end, start < end))
                    end = max(end, stop)
        return matches
