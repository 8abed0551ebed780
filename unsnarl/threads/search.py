"""Finding messages by their words and by their meaning."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.schema import Event
from unsnarl.text import has_chinese, normalise, words
from unsnarl.threads.glossary import Glossary
from unsnarl.threads.history import by_thread

if TYPE_CHECKING:
    from unsnarl.models.registry import ModelRegistry

MIN_SCORE = 0.5
"""The share of a query's weight that a message must match."""

_MAX_TERMS = 12
_MAX_SYNONYMS = 12
_MIN_COSINE = 0.66
_SYNONYM_SCORE = 0.85
_MIN_STEM_CHARS = 4
_READ_CHARS = 4000
_BEFORE, _AFTER = 2, 12
"""How many messages of its thread come with a match. A long thread drifts to other subjects."""


class _Term(NamedTuple):
    weight: float
    forms: dict[str, float]
    """The word, its stem and its synonyms, each with how well it stands for the word."""


class Searcher:
    """Scores texts against a query. A word is also matched by its neighbours among the static vectors."""

    def __init__(self, models: "ModelRegistry", glossary: Glossary) -> None:
        self._static = models.static
        self._dictionary = models.settings.dictionary
        self._glossary = glossary
        self._forms = lru_cache(1024)(self._forms_of)

    def terms(self, query: str) -> list[list[str]]:
        """For each word of the query that counts: itself, then its other forms and synonyms."""
        return [list(term.forms) for term in self._terms(query)]

    def scores(self, query: str, texts: Sequence[str]) -> Floats:
        """From 0 to a little over 1: the share of the query that each text has, and how alike they are."""
        terms = self._terms(query)
        lowered = [normalise(text[:_READ_CHARS]) for text in texts]
        scores = np.zeros(len(texts), np.float32)
        for term in terms:
            best = np.zeros(len(texts), np.float32)
            for form, score in term.forms.items():
                hits = [n for n, text in enumerate(lowered) if form in text and _has_word(text, form)]
                best[hits] = np.maximum(best[hits], score)
            scores += best * term.weight / sum(term.weight for term in terms)
        if hits := np.flatnonzero(scores).tolist():
            vectors = self._static.encode([query, *(lowered[n] for n in hits)]).sentences
            scores[hits] += 0.2 * (vectors[1:] @ vectors[0]).clip(0)
        return scores

    def _terms(self, query: str) -> list[_Term]:
        found = list(dict.fromkeys(words(query, self._dictionary)))[: 4 * _MAX_TERMS]
        telling = [word for word in found if self._glossary[word]][:_MAX_TERMS]
        telling = telling or [word for word in found if self._glossary.is_common(word)][:_MAX_TERMS]
        if not telling or all(len(word) == 1 for word in telling):
            # Filler, or a Chinese word that the dictionary lacks: only its very spelling can match.
            return [_Term(1.0, {word: 1.0}) for word in normalise(query).split()[:_MAX_TERMS]]
        return [_Term(self._glossary[word] or 1.0, self._forms(word)) for word in telling]

    def _forms_of(self, word: str) -> dict[str, float]:
        forms = {word: 1.0}
        for ending in ("s", "es", "ed", "ing"):
            if word.endswith(ending) and len(word) - len(ending) >= _MIN_STEM_CHARS:
                forms[word.removesuffix(ending)] = 0.95
        static = self._static
        encoded = static.encode([word])
        # The pieces of an unknown English word say little about it; the characters of a Chinese one do.
        if len(word) > 1 and (has_chinese(word) or static.words[encoded.ids[0]] == word):
            cosines = static.table @ encoded.sentences[0] / static.width**0.5
            close = np.flatnonzero(cosines >= _MIN_COSINE)
            for index in close[np.argsort(-cosines[close])][:_MAX_SYNONYMS].tolist():
                other = static.words[index]
                if self._glossary[other] and len(other) > (1 if has_chinese(other) else 2):
                    forms.setdefault(other, _SYNONYM_SCORE * float(cosines[index]))
        return forms


def around(matches: Sequence[Event], events: Sequence[Event]) -> list[Event]:
    """The matches with the messages near them in their threads, in the order of `events`."""
    matched = {event.id for event in matches}
    threads = {event.thread for event in matches}
    near: set[str | None] = set()
    for thread in by_thread(event for event in events if event.thread in threads).values():
        for place, event in enumerate(thread):
            if event.id in matched:
                near.update(other.id for other in thread[max(place - _BEFORE, 0) : place + _AFTER + 1])
    return [event for event in events if event.id in near]


def _has_word(text: str, form: str) -> bool:
    """Whether a word of the text starts with the form and is little longer, as "grub2" and "fonts" are."""
    if has_chinese(form) or not form[0].isalnum():
        return True
    longest_ending = 3 if len(form) >= _MIN_STEM_CHARS else 0
    place = -1
    while (place := text.find(form, place + 1)) >= 0:
        end = place + len(form)
        ending = text[end : end + longest_ending + 1]
        runs_on = len(ending) > longest_ending and ending.isascii() and ending.isalpha()
        if not runs_on and not (place and text[place - 1].isascii() and text[place - 1].isalpha()):
            return True
    return False
