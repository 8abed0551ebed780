"""How much a word says about a subject, and which words are members' names."""

import functools
import re
from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import NamedTuple

from unsnarl.names import aliases
from unsnarl.text import HAN, chinese_cutter, has_chinese, normalise

GAP = "\n"
"""Stands where a name, a link or a placeholder was taken out of a text."""

_MAX_CACHED_NAMES = 50_000
_MAX_CACHED_WORDS = 200_000
_MAX_WORD_CHARS = 32
# Rarer than this is more often a typing error than a better keyword.
_MAX_IDF = 9.0
_RARE_IDF = 8.0
_NAME_IDF = 6.5

# The file has a heading, then a paragraph for each list, under a comment.
_FUNCTION_WORDS, _CHAT_WORDS, _COMMON_WORDS, _CHINESE_FILLER = (
    frozenset(paragraph.partition("\n")[2].split())
    for paragraph in files(__package__).joinpath("filler.txt").read_text("utf-8").split("\n\n")[1:]
)
_FILLER = _FUNCTION_WORDS | _CHAT_WORDS | _COMMON_WORDS | _CHINESE_FILLER
_NOISE = re.compile(r"a?(?:h+[aei]+){2,}h*|l+(?:o+l+)+z?|.*([^\d])\1\1.*").fullmatch
_LETTER = re.compile(r"[^\W\d_]").search
# A line of jieba's dictionary for a word seen ten times or more, by its part of speech: adverbs, pronouns,
# conjunctions, numerals and the like; or verbs, adjectives, idioms, places and times.
_NOT_A_NOUN = re.compile(rb"\n(?P<word>\S+) \d\d+ (?:(?P<function>[cdefmopqruyz]\w*)|ad|[vabilst])\b")
_LATIN_WORD = re.compile(f"[^\\W{HAN}]+(?:[-.][^\\W{HAN}]+)*")


def is_filler(word: str) -> bool:
    """Whether a normalised word is a function word, a pleasantry or a noise."""
    return word.replace("'", "") in _FILLER or _NOISE(word) is not None


@functools.cache
def _chinese_shares() -> dict[str, float]:
    """What share of its weight a word keeps, for the words that jieba's dictionary knows to be no nouns."""
    with chinese_cutter(None).get_dict_file() as file:
        entries = _NOT_A_NOUN.finditer(file.read())
    return {entry["word"].decode(): 0.0 if entry["function"] else 0.6 for entry in entries}


class NameForms(NamedTuple):
    """A member's name, normalised, and the forms of it that people type."""

    whole: str
    latin: tuple[str, ...]
    chinese: tuple[str, ...]


class Glossary(dict[str, float]):
    """The weight of each normalised word: 0 for filler and marks, up to about 10 for a rare noun."""

    def __init__(self, idf: Callable[[str], float]) -> None:
        self.idf = idf
        self.name_forms = functools.lru_cache(_MAX_CACHED_NAMES)(self._name_forms)

    def __missing__(self, word: str) -> float:
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        weight = self[word] = self._share(word) * min(self.idf(word), _MAX_IDF)
        return weight

    @staticmethod
    def is_common(word: str) -> bool:
        """Whether a word has no weight only because it is so common, as "working" is, or because it is short."""
        return (
            word in _COMMON_WORDS
            or (len(word) == 1 and word.isascii() and word not in _FILLER)
            or word[0] in "$£€¥"
        )

    @staticmethod
    def is_noise(word: str) -> bool:
        """Whether a word is a pleasantry, an interjection or laughter."""
        return word in _CHAT_WORDS or _NOISE(word) is not None

    def _name_forms(self, name: str) -> NameForms:
        whole = normalise(name)
        # A name may carry a city or a team, and a nickname may be a word too. Those remain subjects.
        rare = (
            form for form in (*aliases(whole), *_LATIN_WORD.findall(whole)) if self.idf(form) >= _RARE_IDF
        )
        parts = whole.split()
        forms = {form for form in (whole, *rare, *parts[: 2 if len(parts) == 2 else 1]) if len(form) > 1}
        chinese = set(filter(has_chinese, forms))
        latin = (form for form in forms - chinese if _LETTER(form) and not is_filler(form))
        return NameForms(whole, tuple(latin), tuple(chinese))

    @staticmethod
    def _share(word: str) -> float:
        if len(word) > _MAX_WORD_CHARS or is_filler(word):
            return 0.0
        if has_chinese(word):
            return _chinese_shares().get(word, 1.0) * (1.0 if len(word) > 1 else 0.25)
        if not _LETTER(word):
            return 0.8 if word[0].isdigit() else 0.0
        if len(word) == 1:
            return 0.0
        return 0.6 if word.endswith(("ly", "ed", "ing")) or len(word) == 2 else 1.0


class Members:
    """The names in one group, with the short forms that people type for them."""

    def __init__(self, names: Iterable[str], glossary: Glossary) -> None:
        self._glossary = glossary
        known = list(map(glossary.name_forms, names))
        self._whole = {name.whole for name in known}
        self._latin = {form for name in known for form in name.latin}
        self._chinese: dict[str, list[str]] = {}
        """By their first two characters, longest first."""
        for form in sorted({form for name in known for form in name.chinese}, key=len, reverse=True):
            self._chinese.setdefault(form[:2], []).append(form)

    def forms(self, name: str) -> list[str]:
        """The forms of a name that people type, normalised."""
        known = self._glossary.name_forms(name)
        return [*known.latin, *known.chinese]

    def is_telling(self, form: str) -> bool:
        """Whether a form of a name, wherever it stands in a text, is likely to mean its owner."""
        return form in self._latin and self._glossary.idf(form) >= _NAME_IDF

    def __contains__(self, typed: str) -> bool:
        name = normalise(typed)
        return name in self._whole or name in self._latin or name in self._chinese.get(name[:2], ())

    def mask(self, text: str) -> str:
        """Put a `GAP` for each name."""
        if self._chinese and not text.isascii():
            lower = text.lower()
            for start in sorted(self._chinese.keys() & map(str.__add__, lower, lower[1:])):
                for name in self._chinese[start]:
                    if name in lower:
                        text = re.sub(re.escape(name), GAP, text, flags=re.IGNORECASE)
        if self._latin.isdisjoint(_LATIN_WORD.findall(normalise(text))):
            return text
        return _LATIN_WORD.sub(lambda word: GAP if normalise(word[0]) in self._latin else word[0], text)
