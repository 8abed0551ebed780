"""Choosing the excerpts that cover most of a conversation in few words."""

from collections.abc import Mapping, Sequence

from unsnarl.models.summary.passages import Passage, best_run, shorten, width
from unsnarl.models.summary.phrasing import without_pleasantries

EXCERPT_WIDTH = 140

_SENTENCE_ENDS = (".", "?", "!", "。", "？", "！")
_REPEAT_SHARE = 0.6
_LENGTH_OFFSET = 60
_LENGTH_POWER = 0.8


class Excerpts:
    """Greedy coverage: the terms of an excerpt that is taken count for less in the next ones."""

    def __init__(self, passages: Sequence[Passage], weights: Mapping[str, float]) -> None:
        self._passages = passages
        self._weights = dict(weights)
        self._said: set[str] = set()

    def gain(self, index: int) -> float:
        """What the best excerpt of a passage would add, for its length."""
        passage = self._passages[index]
        weight, start, end = best_run(passage, self._weights, EXCERPT_WIDTH)
        if self._said and all(self._said.issuperset(clause.terms) for clause in passage[start:end]):
            return 0.0
        length = _width(passage[start:end])
        return float(weight / (1 + length / _LENGTH_OFFSET) ** _LENGTH_POWER)

    def take(self, index: int, *, whole: bool = False) -> str:
        """The best excerpt of a passage, in the writer's words; with `whole`, all of it if it is short."""
        passage = self._passages[index]
        weight, start, end = best_run(passage, self._weights, EXCERPT_WIDTH)
        if not weight or (whole and _width(passage) <= EXCERPT_WIDTH):
            start, end = 0, len(passage)
        # Half a sentence can say the opposite of the whole, so finish it where there is room.
        while (
            end < len(passage)
            and not _ends(passage, end)
            and _width(passage[start : end + 1]) <= EXCERPT_WIDTH
        ):
            end += 1
        while not _ends(passage, start) and _width(passage[start - 1 : end]) <= EXCERPT_WIDTH:
            start -= 1
        for term in {term for clause in passage[start:end] for term in clause.terms}:
            self._said.add(term)
            self._weights[term] *= _REPEAT_SHARE
        text = shorten("".join(clause.text for clause in passage[start:end]), 2 * EXCERPT_WIDTH)
        text = without_pleasantries(text)
        if end < len(passage) and not _ends(passage, end):
            text = text.rstrip(",;，；…") + "…"
        return text if _ends(passage, start) else "…" + text


def _width(passage: Passage) -> int:
    return width("".join([clause.text for clause in passage]))


def _ends(passage: Passage, place: int) -> bool:
    """Whether no sentence runs across the place before this clause."""
    return place == 0 or passage[place - 1].text.rstrip().endswith(_SENTENCE_ENDS)
