"""Checking a language model's sentences against the messages that they claim to rest on."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.text import has_chinese, words
from unsnarl.threads.glossary import Glossary
from unsnarl.threads.passages import width

_MIN_SUPPORT = 0.5
"""The share of a sentence's weight that must be in words of its sources."""
_MAX_WIDTH = 400
_MAX_SOURCES = 3
_CITATION = re.compile(r"\s*[\[【](\d{1,6}(?:\s*[,，]\s*\d{1,6})*)[\]】]")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)、])\s+")
_REFUSAL = re.compile(
    r"(?i)^\W*(?:(?:i'?m |i am )?sorry|i (?:can'?t|cannot|won'?t|am unable|apologi[sz]e)"
    r"|as an ai|很?抱歉|对不起|我无法)"
)


class Sentence(NamedTuple):
    """A sentence, and the indexes of the messages that bear it out."""

    text: str
    sources: tuple[int, ...]


def grounded(answer: str, messages: Sequence[str], glossary: Glossary) -> list[Sentence]:
    """The lines of an answer with their sources, or none at all if any line is not borne out.

    A line cites messages by number, from 1. One that cites none is given those that share most of its words.
    """
    known = [{_stem(word) for word in words(message)} for message in messages]
    sentences: dict[str, Sentence] = {}
    for line in answer.splitlines():
        text = _BULLET.sub("", _CITATION.sub("", line)).strip()
        if not text or text.endswith((":", "：")):
            continue
        terms = {word: glossary[word] for word in words(text) if glossary[word] or "://" in word}
        cited = [int(number) - 1 for group in _CITATION.findall(line) for number in re.findall(r"\d+", group)]
        sources = tuple(sorted(set(cited))) or _likely_sources(terms, known)
        if not sources or sources[0] < 0 or sources[-1] >= len(messages):
            return []
        support = set().union(*(known[source] for source in sources))
        if _REFUSAL.match(text) or width(text) > _MAX_WIDTH or not _supported(terms, support):
            return []
        sentences.setdefault(text, Sentence(text, sources))
    return list(sentences.values())


def _supported(terms: dict[str, float], support: set[str]) -> bool:
    """Wording may differ; numbers and links may not."""
    missing = [word for word in terms if _stem(word) not in support]
    if any(map(_is_exact, missing)):
        return False
    return sum(terms[word] for word in missing) < (1 - _MIN_SUPPORT) * sum(terms.values())


def _likely_sources(terms: dict[str, float], known: Sequence[set[str]]) -> tuple[int, ...]:
    left = {_stem(word): weight or 1.0 for word, weight in terms.items()}
    sources = []
    for _ in range(_MAX_SOURCES):
        shared = [sum(weight for stem, weight in left.items() if stem in message) for message in known]
        if max(shared) == 0:
            break
        sources.append(shared.index(max(shared)))
        left = {stem: weight for stem, weight in left.items() if stem not in known[sources[-1]]}
    return tuple(sorted(sources))


def _is_exact(word: str) -> bool:
    return "." in word or any(map(str.isdigit, word))


def _stem(word: str) -> str:
    if _is_exact(word):
        return word.rstrip(".,;)")
    return word if has_chinese(word) else word.removesuffix("'s").removesuffix("s")[:5]
