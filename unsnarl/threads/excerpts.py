"""Choosing the excerpts that cover most of a conversation in few words."""

from collections.abc import Mapping, Sequence

from unsnarl.threads.passages import Passage, best_run, shorten, terms_of, width
from unsnarl.threads.phrasing import details, without_pleasantries

_CORE_WIDTH = 140
_FINISHED_BYTES = 230
"""In bytes, since a Chinese character says about as much as three letters."""
_MAX_WIDTH = 400
_REPEAT_SHARE = 0.6
_DETAIL_FACTOR = 1.25
_LENGTH_OFFSET = 60


class Excerpts:
    """Greedy coverage: the terms of an excerpt that is taken count for less in the next ones."""

    def __init__(self, passages: Sequence[Passage], weights: Mapping[str, float]) -> None:
        self._passages = passages
        self._weights = dict(weights)
        self._said: set[str] = set()
        self._gains: dict[int, float] = {}

    def gain(self, index: int) -> float:
        """What the best excerpt of a passage would add, for its length."""
        if index not in self._gains:
            passage = self._passages[index]
            weight, start, end = best_run(passage, self._weights, _CORE_WIDTH)
            if self._said and self._said >= terms_of(passage[start:end]):
                weight = 0.0
            text = "".join([clause.text for clause in passage[start:end]])
            self._gains[index] = weight and weight * _DETAIL_FACTOR ** details(text) / (
                1 + width(text) / _LENGTH_OFFSET
            )
        return self._gains[index]

    def take(self, index: int, *, whole: bool = False) -> str:
        """The best excerpt of a passage, in the writer's words; with `whole`, all of it if it is short."""
        passage = self._passages[index]
        weight, start, end = best_run(passage, self._weights, _CORE_WIDTH)
        if not weight or (whole and _fits(passage)):
            start, end = 0, len(passage)
        # Half a sentence is hard to follow, and can say the opposite of the whole.
        while not _ends(passage, start) and _fits(passage[start - 1 : end]):
            start -= 1
        while end < len(passage) and not _ends(passage, end) and _fits(passage[start : end + 1]):
            end += 1
        self._cover(terms_of(passage[start:end]))
        text = shorten("".join(clause.text for clause in passage[start:end]), _MAX_WIDTH)
        text = without_pleasantries(text)
        if end < len(passage) and not _ends(passage, end):
            text = text.rstrip(",;，；…") + "…"
        return text if _ends(passage, start) else "…" + text

    def _cover(self, terms: set[str]) -> None:
        self._said |= terms
        for term in terms:
            self._weights[term] *= _REPEAT_SHARE
        for index in list(self._gains):
            if any(not terms.isdisjoint(clause.terms) for clause in self._passages[index]):
                del self._gains[index]


def _fits(passage: Passage) -> bool:
    return sum([len(clause.text.encode(errors="replace")) for clause in passage]) <= _FINISHED_BYTES


def _ends(passage: Passage, place: int) -> bool:
    """Whether no sentence runs across the place before this clause."""
    return place == 0 or passage[place - 1].ends_sentence
