"""What a conversation is about: the weights of its terms, its keywords and its title."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise

from unsnarl.text import has_chinese, normalise
from unsnarl.threads.glossary import GAP, Glossary, is_filler
from unsnarl.threads.passages import Clause, Passage, best_run, shorten, terms_of, width
from unsnarl.threads.phrasing import gist

MAX_KEYWORDS = 5
TITLE_WIDTH = 76

_OPENING_PASSAGES = 4
_NEXT_SHARE = 0.4
_REPEAT_POWER = 0.9
_KEYWORD_WEIGHT = 6.0


def term_weights(passages: Sequence[Passage], glossary: Glossary) -> dict[str, float]:
    """A term weighs more for being rare in general and for coming up again here."""
    counts = Counter(term for passage in passages for clause in passage for term in clause.terms)
    return {term: glossary[term] * count**_REPEAT_POWER for term, count in counts.items()}


def keywords(passages: Sequence[Passage], weights: Mapping[str, float]) -> list[str]:
    """The weightiest terms. Two that mostly stand together are given as one phrase."""
    opening = terms_of(passages[0]) if passages else set()
    scores = {term: weight * (1.3 if term in opening else 1) for term, weight in weights.items()}
    phrases = _phrases(passages, weights) if len(passages) > 1 else {}
    for pair, phrase in phrases.items():
        # Two characters that keep together are a word which the dictionary lacks, and weigh as one.
        scores[phrase] = (2 if len(phrase) == 2 else 0.7) * sum(scores[term] for term in pair)
    ranked = sorted(
        (term for term in scores if len(term) > 1 and not term[0].isdigit() and "'" not in term),
        key=lambda term: -scores[term],
    )
    chosen: list[str] = []
    for term in ranked:
        if len(chosen) == MAX_KEYWORDS or scores[term] < min(_KEYWORD_WEIGHT, scores[ranked[0]] / 2):
            break
        if not any(term.removesuffix("s") in word or word in term for word in chosen):
            chosen.append(term)
    return chosen


def lead(passages: Sequence[Passage], weights: Mapping[str, float]) -> int | None:
    """Which passage raises the subject: the first with any, unless one soon after says far more."""
    opening = list(islice((n for n, passage in enumerate(passages) if terms_of(passage)), _OPENING_PASSAGES))
    if len(opening) < 2:
        return opening[0] if opening else None
    scores = [
        best_run(passages[n], weights, 2 * TITLE_WIDTH)[0] * _NEXT_SHARE**place
        for place, n in enumerate(opening)
    ]
    return opening[scores.index(max(scores))]


def title(passage: Passage, weights: Mapping[str, float]) -> str:
    """The most telling phrase of a passage, in the writer's words."""
    best, phrase = 0.0, ""
    for place, sentence in enumerate(_unbroken(passage)):
        weight, start, end = best_run(sentence, weights, TITLE_WIDTH)
        weight *= 0.75**place * (1.3 if sentence[-1].bare.rstrip().endswith(("?", "？")) else 1)
        if weight > best:
            best, phrase = weight, gist("".join(clause.bare for clause in sentence[start:end]))
            if width(phrase) < 0.6 * TITLE_WIDTH:
                phrase = gist("".join(clause.bare for clause in sentence[start:]))
    phrase = re.sub(r"([?？])[?？!！]+", r"\1", phrase)
    if width(phrase) > TITLE_WIDTH:
        phrase = gist(shorten(phrase, TITLE_WIDTH)) + "…"
    # A command or a file keeps its own spelling, and so do those who write without capitals.
    first = phrase.partition(" ")[0]
    is_word = is_filler(normalise(first)) or (first.isalpha() and passage[0].text[0].isupper())
    return phrase[:1].upper() + phrase[1:] if is_word and first.islower() else phrase


def _unbroken(passage: Passage) -> list[Passage]:
    """The stretches of a passage that hold no name, no link and no end of a sentence."""
    stretches: list[list[Clause]] = [[]]
    for clause in passage:
        if GAP in clause.bare:
            for place, part in enumerate(clause.bare.split(GAP)):
                part = part.removeprefix("'s").removeprefix("’s")
                stretches += [[]] if place else []
                stretches[-1].append(Clause(part, part, [], [t for t in clause.terms if t in part.lower()]))
        elif stretches[-1] and (before := stretches[-1][-1]).bare.rstrip()[-1:].isalnum():
            # The rest of a clause that was broken up for its length is no place for a title to begin.
            stretches[-1][-1] = before._replace(bare=before.bare + clause.bare)
        else:
            stretches[-1].append(clause)
        if clause.ends_sentence:
            stretches.append([])
    return [stretch for stretch in stretches if stretch]


def _phrases(passages: Sequence[Passage], weights: Mapping[str, float]) -> dict[tuple[str, str], str]:
    """The pairs of terms that stand together more than once, and more often than apart."""
    clauses = [clause for passage in passages for clause in passage if clause.terms]
    counts = Counter([term for clause in clauses for term in clause.terms])
    # A single character next to a word is mostly a particle or a verb, not a part of it.
    pairs = Counter(
        (first, second)
        for clause in clauses
        if GAP not in clause.bare
        for first, second in pairwise(clause.words)
        if first in weights
        and second in weights
        and first != second
        and (len(first) > 1) == (len(second) > 1)
    )
    return {
        pair: ("" if has_chinese("".join(pair)) else " ").join(pair)
        for pair, count in pairs.items()
        if count > 1 and 2 * count > max(counts[term] for term in pair)
    }
