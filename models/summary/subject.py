"""What a conversation is about: the weights of its terms, its keywords and its title."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from unsnarl.models.summary.glossary import GAP, Glossary, is_filler
from unsnarl.models.summary.passages import Clause, Passage, best_run, shorten
from unsnarl.models.summary.phrasing import gist
from unsnarl.models.text import has_chinese, normalise

MAX_KEYWORDS = 5
TITLE_WIDTH = 64

_OPENING_PASSAGES = 4
_REPEAT_POWER = 0.9
_KEYWORD_WEIGHT = 6.0


def term_weights(passages: Sequence[Passage], glossary: Glossary) -> dict[str, float]:
    """A term weighs more for being rare in general and for coming up again here."""
    counts = Counter(term for passage in passages for clause in passage for term in clause.terms)
    return {term: glossary[term] * count**_REPEAT_POWER for term, count in counts.items()}


def keywords(passages: Sequence[Passage], weights: Mapping[str, float]) -> list[str]:
    """The weightiest terms. Two that mostly stand together are given as one phrase."""
    opening = {term for clause in passages[0] for term in clause.terms} if passages else set()
    ranked = sorted(
        (term for term in weights if len(term) > 1 and not term[0].isdigit() and "'" not in term),
        key=lambda term: -weights[term] * (1.3 if term in opening else 1),
    )
    phrases = _phrases(passages, weights) if len(passages) > 1 else {}
    chosen: list[str] = []
    for term in ranked:
        if len(chosen) == MAX_KEYWORDS or weights[term] < min(_KEYWORD_WEIGHT, weights[ranked[0]] / 2):
            break
        if not any(term.removesuffix("s") in word or word in term for word in chosen):
            chosen.append(phrases.get(term, term))
    return chosen


def title(passages: Sequence[Passage], weights: Mapping[str, float]) -> str:
    """The most telling phrase of the first passages, in the writer's words. Empty if there is only filler."""
    best, phrase = 0.0, ""
    opening = [passage for passage in passages if any(clause.terms for clause in passage)]
    for place, passage in enumerate(opening[:_OPENING_PASSAGES]):
        for sentence in _unbroken(passage):
            weight, start, end = best_run(sentence, weights, TITLE_WIDTH + 8)
            text = "".join(clause.bare for clause in sentence[start:end])
            weight *= 0.4**place * (1.25 if text.rstrip().endswith(("?", "？")) else 1)
            if weight > best:
                best, phrase = weight, text
    phrase = shorten(re.sub(r"([?？])[?？!！]+", r"\1", gist(phrase)), TITLE_WIDTH + 16)
    # A command or a product keeps its own spelling.
    return phrase[:1].upper() + phrase[1:] if is_filler(normalise(phrase.partition(" ")[0])) else phrase


def _unbroken(passage: Passage) -> list[Passage]:
    """The stretches of a passage that hold no name, no link and no end of a sentence."""
    stretches: list[list[Clause]] = [[]]
    for clause in passage:
        if GAP in clause.bare:
            for place, part in enumerate(clause.bare.split(GAP)):
                part = part.removeprefix("'s").removeprefix("’s")
                stretches += [[]] if place else []
                stretches[-1].append(Clause(part, part, [], [t for t in clause.terms if t in part.lower()]))
        else:
            stretches[-1].append(clause)
        if clause.text.rstrip().endswith((".", "?", "!", "。", "？", "！")):
            stretches.append([])
    return [stretch for stretch in stretches if stretch]


def _phrases(passages: Sequence[Passage], weights: Mapping[str, float]) -> dict[str, str]:
    """For each term that is mostly used in one pair of terms, that pair."""
    clauses = [clause for passage in passages for clause in passage if clause.terms]
    counts = Counter(term for clause in clauses for term in clause.terms)
    pairs = Counter(
        (first, second)
        for clause in clauses
        if GAP not in clause.bare
        for first, second in pairwise(clause.words)
        if first in weights and second in weights and first != second
    )
    phrases: dict[str, str] = {}
    for pair, count in pairs.most_common():
        if count < 2:
            break
        for term in pair:
            if 2 * count > counts[term]:
                phrases.setdefault(term, ("" if has_chinese("".join(pair)) else " ").join(pair))
    return phrases
