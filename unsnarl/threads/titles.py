"""Titles and keywords. A title is a phrase of the thread, alone or with a noun phrase that names its subject.

Of those that read well, the one is taken that is expected to share most words with a written title (ROUGE-1).
"""

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.text import has_chinese
from unsnarl.threads.glossary import Glossary
from unsnarl.threads.title_words import TitleSource, TitleWords, WordKind, WordTable

if TYPE_CHECKING:
    from unsnarl.models.registry import ModelRegistry

MAX_KEYWORDS = 5

_USUAL_WORDS, _USUAL_CHARACTERS = 5.6, 10.0
"""The mean length of a written title, in English and in Chinese."""
_MAX_WORDS, _MAX_CHARACTERS = 9, 16
_MIN_PHRASE, _MIN_NOUN_PHRASE, _MIN_SUBJECT = 0.15, 0.4, 0.2
"""Least probabilities: of being a phrase, of being a noun phrase, and of a subject's words being in the title."""

# What is taken off a title's expected ROUGE-1, which is mostly between 0.2 and 0.5.
_DOUBT_COST = 0.08
"""Times the negative log of the probability that the words are a phrase."""
_PRONOUN_COST = 0.03
_LONE_WORD_COST = 0.05
_JOINING_COST = 0.01

_MIN_TERM_WEIGHT = 2.5


class Title(NamedTuple):
    """What a thread is about. The text is empty if none of its words can name that."""

    text: str = ""
    keywords: tuple[str, ...] = ()


class Titler:
    """Names threads with the title model."""

    def __init__(self, registry: "ModelRegistry", glossary: Glossary) -> None:
        from unsnarl.models.titles.predictor import TitlePredictor

        self._predictor = TitlePredictor(registry)
        self._table = WordTable(registry, glossary)
        self._lock = threading.Lock()

    def titles(self, sources: Sequence[TitleSource]) -> list[Title]:
        """A title for each thread."""
        with self._lock:
            words = self._table.read(sources)
        if not words.texts:
            return [Title()] * len(sources)
        scores = self._predictor.probabilities(words.offsets, words.ids, words.features)
        return choose_titles(words, scores, len(sources))


class _Phrases:
    """The runs of words that may stand in a title, in order of their first word."""

    def __init__(self, words: TitleWords, scores: Mapping[str, Floats]) -> None:
        kinds, chinese = words.kinds, words.features["chinese"] > 0
        self._words = words
        self.messages = np.repeat(np.arange(len(words.texts)), np.diff(words.offsets))
        self.word_threads = words.threads[self.messages]
        self.starts, extra = np.nonzero(
            (scores["phrase"] > _MIN_PHRASE) & _may_start(kinds, words.offsets)[:, None]
        )
        self.ends = np.minimum(self.starts + extra + 1, len(kinds))
        units = np.where(chinese, np.exp(words.features["characters"]).round(), 1) * (
            kinds != WordKind.DROPPED
        )
        in_chinese = (np.bincount(self.word_threads, chinese) > 0)[self.word_threads]
        keep = (
            (self.messages[self.ends - 1] == self.messages[self.starts])
            & (self.starts + extra < len(kinds))
            & (self.sum(kinds == WordKind.BREAK) == 0)
            & (self.sum(words.features["weight"]) > _MIN_TERM_WEIGHT)
            & (self.sum(units) <= np.where(in_chinese[self.starts], _MAX_CHARACTERS, _MAX_WORDS))
            & ((kinds == WordKind.CONTENT) | chinese)[self.ends - 1]
        )
        self.starts, self.ends, extra = self.starts[keep], self.ends[keep], extra[keep]
        self.threads, self.in_chinese = self.word_threads[self.starts], in_chinese[self.starts]
        self.lengths, self.shared = self.sum(units), self.sum(scores["in_title"] * units)
        self.is_noun = scores["noun_phrase"][self.starts, extra] > _MIN_NOUN_PHRASE
        # A noun that is only fairly likely may be from another conversation, and would make nonsense of a title.
        self.is_subject = (
            self.is_noun
            & (self.shared > _MIN_SUBJECT * self.lengths)
            & (self.sum(words.features["digit"]) < self.ends - self.starts)
        )
        self.costs = _PRONOUN_COST * self.sum(kinds == WordKind.PRONOUN) - _DOUBT_COST * np.log(
            scores["phrase"][self.starts, extra]
        )
        self.noun_costs = -_DOUBT_COST * np.log(scores["noun_phrase"][self.starts, extra] + 1e-6)

    def sum(self, values: Array) -> Array:
        """Over each phrase's words."""
        sums = np.append(0, np.cumsum(values, dtype=np.float64))
        within: Array = sums[self.ends] - sums[self.starts]
        return within

    def rouge(self, shared: Array, lengths: Array) -> Array:
        """The expected F1 with a written title of the usual length, less a cost for a lone word."""
        expected: Array = 2 * shared / (lengths + np.where(self.in_chinese, _USUAL_CHARACTERS, _USUAL_WORDS))
        expected -= _LONE_WORD_COST * (lengths < np.where(self.in_chinese, 4, 2))
        return expected

    def best(self, values: Array) -> Ints:
        """For each phrase, the best one of its thread."""
        firsts = np.flatnonzero(np.diff(self.threads, prepend=-1))
        best: Ints = np.lexsort((-values, self.threads))[firsts]
        return best.repeat(np.diff(firsts, append=len(values)))

    def repeat(self, others: Ints) -> Array:
        """Whether each phrase has a telling word of the other one that is given for it."""
        marks = np.zeros(len(self._words.kinds) + 1, np.int64)
        chosen = np.unique(others)
        marks[self.starts[chosen]] += 1
        marks[self.ends[chosen]] -= 1
        keys = self.word_threads << 32 | self._words.stems
        taken = keys[(np.cumsum(marks)[:-1] > 0) & (self._words.kinds == WordKind.CONTENT)]
        repeats: Array = self.sum(np.isin(keys, taken)) > 0
        return repeats

    def text(self, index: int) -> str:
        """In its writer's spelling, less its articles."""
        words, start, end = self._words, int(self.starts[index]), int(self.ends[index])
        message = self.messages[start]
        text, place = words.texts[message], 0
        is_kept = (words.kinds[start:end] != WordKind.DROPPED.value).tolist()
        pieces: list[str] = []
        for number in range(words.offsets[message], end):
            word = words.written[number]
            found = text.find(word, place)
            if number >= start and is_kept[number - start]:
                pieces.append(" " + word if pieces and found > place else word)
            place = found + len(word)
        return "".join(pieces)


def choose_titles(words: TitleWords, scores: Mapping[str, Floats], n_threads: int) -> list[Title]:
    """A title for each source of the words, given the title model's probabilities."""
    titles = [Title()] * n_threads
    phrases = _Phrases(words, scores)
    if not len(phrases.starts):
        return titles
    alone = phrases.rouge(phrases.shared, phrases.lengths) - phrases.costs
    single = phrases.best(alone)

    def paired(nouns: Ints, mains: Ints) -> Array:
        lengths = phrases.lengths[nouns] + phrases.lengths[mains]
        value = phrases.rouge(phrases.shared[nouns] + phrases.shared[mains], lengths)
        fits = phrases.is_subject[nouns] & (
            lengths <= np.where(phrases.in_chinese, _MAX_CHARACTERS + 2, _MAX_WORDS + 1)
        )
        return np.where(
            fits, value - phrases.noun_costs[nouns] - phrases.costs[mains] - _JOINING_COST, -np.inf
        )

    # Coordinate ascent: the best subject for the best phrase, then the best phrase for that subject.
    every = np.arange(len(alone))
    noun = phrases.best(np.where(phrases.repeat(single), -np.inf, paired(every, single)))
    values = np.where(phrases.repeat(noun), -np.inf, paired(noun, every))
    main = phrases.best(values)
    keywords = _keywords(words, scores["in_title"], phrases.word_threads)
    for first in np.flatnonzero(np.diff(phrases.threads, prepend=-1)).tolist():
        if values[main[first]] > alone[single[first]]:
            text = _joined(phrases, noun[first], main[first])
        else:
            text = _capitalised(phrases.text(single[first]))
        thread = int(phrases.threads[first])
        titles[thread] = Title(text, keywords.get(thread, ()))
    return titles


def _may_start(kinds: Ints, offsets: Ints) -> Array:
    """A phrase must not start just after a negation, since it would say the opposite."""
    follows = np.roll(kinds != WordKind.BREAK, 1)
    follows[offsets[:-1]] = False
    negated = np.roll(kinds == WordKind.NEGATION, 1) & follows
    for _ in range(3):
        negated |= np.roll(negated & (kinds != WordKind.CONTENT), 1) & follows
    may_start: Array = np.isin(kinds, (WordKind.CONTENT, WordKind.OPENER, WordKind.NEGATION)) & ~negated
    return may_start


def _joined(phrases: _Phrases, noun: int, main: int) -> str:
    if not phrases.is_noun[main]:
        subject, rest = phrases.text(noun), phrases.text(main)
        return f"{subject}：{rest}" if phrases.in_chinese[main] else f"{_capitalised(subject)}: {rest}"
    first, second = map(phrases.text, sorted((noun, main)))
    return f"{first}、{second}" if phrases.in_chinese[main] else f"{_capitalised(first)} and {second}"


def _capitalised(text: str) -> str:
    """A name such as iOS or eliza-starter keeps its spelling."""
    first = text.partition(" ")[0]
    is_word = first.replace("'", "").isalpha() and first.islower() and not has_chinese(text)
    return text[0].upper() + text[1:] if is_word else text


def _keywords(words: TitleWords, in_title: Floats, threads: Ints) -> dict[int, tuple[str, ...]]:
    """For each thread, the words most likely to be in its title, less numbers and forms of each other."""
    is_term = (words.kinds == WordKind.CONTENT) & (words.features["weight"] > _MIN_TERM_WEIGHT)
    likely = in_title * is_term * (words.features["characters"] > 0)
    best = np.zeros(threads[-1] + 1, np.float32)
    np.maximum.at(best, threads, likely)
    terms = np.flatnonzero(likely > best[threads] / 4)
    terms = terms[np.argsort(-likely[terms], kind="stable")]
    found: dict[int, list[str]] = {}
    for index, thread in zip(terms.tolist(), threads[terms].tolist(), strict=True):
        chosen, term = found.setdefault(thread, []), words.plain[index]
        if len(chosen) < MAX_KEYWORDS and term[0].isalpha() and "'" not in term:
            stem = term.removesuffix("s")
            if not any(stem in word or word in term for word in chosen):
                chosen.append(term)
    return {thread: tuple(chosen) for thread, chosen in found.items()}
