"""Where a text mentions a tag, by its name or its cues. A tag with few examples is mostly found this way."""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Ints
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.phrases import PhraseIndex, PhraseMatch, Units, units_of
from unsnarl.models.tags.terms import MAX_CHARS, title_of

_ENDING = re.compile("(?<=[a-z]{3})(?:ing|ie[sd]|e[sd]|[sey])$")
_EARLY_UNITS = 30


class Mention(NamedTuple):
    """Raw values of `MENTION_FEATURES`, by their names."""

    mentioned: bool = False
    in_title: bool = False
    earliness: float = 0
    log_mentions: float = 0
    mention_share: float = 0
    nested: bool = False
    log_distinct_cues: float = 0
    log_strong_cues: float = 0


Mentions = Mapping[int, Mention]
"""One text's, by tag."""


@functools.lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def _stems_of(text: str) -> Units:
    return tuple(map(_stem, units_of(text)))


class MentionFinder:
    """Finds the tags' cues or, if the model has none, their stemmed names: `ice-cream` in "two ice creams"."""

    def __init__(self, config: TagsConfig) -> None:
        self._n_tags, self._by_cues = len(config.tags), bool(config.cues)
        self._strong: list[set[Units]] = []
        if self._by_cues:
            # Stemming would be too coarse to decide by: it makes "car" of "care".
            self._units = units_of
            self._strong = [set(map(units_of, config.cues[tag])) for tag in config.tags]
            weak = (map(units_of, config.weak_cues.get(tag, ())) for tag in config.tags)
            cues = [[*strong, *others] for strong, others in zip(self._strong, weak, strict=True)]
            self._index = PhraseIndex([*cues, map(units_of, config.false_cues)], plurals=True)
        else:
            self._units = _stems_of
            self._index = PhraseIndex(([_stems_of(tag)] for tag in config.tags), plurals=False)

    def find(self, text: str) -> Mentions:
        """The tags that a text mentions."""
        matches: dict[int, list[PhraseMatch]] = {}
        nested: set[int] = set()
        for match in self._index.find(self._units(text[:MAX_CHARS])):
            for rank, tag in enumerate(match.tags):
                # Tags may share a cue. Of names with one stem, such as `file` and `files`, the first counts.
                if not self._by_cues and (match.nested or rank):
                    nested.add(tag)
                elif tag < self._n_tags and not (self._by_cues and match.overlapped):
                    matches.setdefault(tag, []).append(match)
        if self._by_cues:
            matches = {tag: found for tag, found in matches.items() if self._suffice(tag, found)}
        mentions = dict.fromkeys(nested, Mention(nested=True))
        if matches:
            n_title_units, total = len(units_of(title_of(text))), sum(map(len, matches.values()))
            for tag, found in matches.items():
                phrases = {match.phrase for match in found}
                mentions[tag] = Mention(
                    mentioned=True,
                    in_title=found[0].start < n_title_units,
                    earliness=math.exp(-found[0].start / _EARLY_UNITS),
                    log_mentions=math.log1p(len(found)),
                    mention_share=len(found) / (total + 1),
                    nested=tag in nested,
                    log_distinct_cues=math.log1p(len(phrases)),
                    log_strong_cues=math.log1p(len(phrases & self._strong[tag])) if self._by_cues else 0,
                )
        return mentions

    def _suffice(self, tag: int, found: Sequence[PhraseMatch]) -> bool:
        """Whether these are a strong cue, or two different ones."""
        first = found[0].phrase
        return first in self._strong[tag] or any(match.phrase != first for match in found)


class NameShares:
    """How much of each tag's name a text holds, as words and subwords in any order, weighted by IDF."""

    def __init__(self, names: Sequence[Ints], idf: Array) -> None:
        """`names` has the graph nodes of each tag's name."""
        self._nodes, self._n_terms, self._n_tags = np.concatenate(names), len(idf), len(names)
        self._shares = np.concatenate([idf[name] / idf[name].sum() for name in names])
        self._tags = np.repeat(np.arange(len(names)), [len(name) for name in names])

    def of(self, nodes: Ints) -> Array:
        """[tags], for a text with these nodes."""
        present = np.zeros(self._n_terms, bool)
        present[nodes] = True
        return np.bincount(self._tags, self._shares * present[self._nodes], self._n_tags)
