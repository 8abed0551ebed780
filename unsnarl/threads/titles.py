"""Titles and keywords: the phrase of a thread that is expected to share most words with a written title."""

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.text import has_chinese
from unsnarl.threads.glossary import Glossary
from unsnarl.threads.passages import MessageParser
from unsnarl.threads.title_words import TitleSource, TitleWords, WordKind, WordTable

if TYPE_CHECKING:
    from unsnarl.models.registry import ModelRegistry

MAX_KEYWORDS = 5

P = dict(
    maxw=12,
    en=5.6,
    zh=10.0,
    cut=0.10,
    opens=0.02,
    closes=0.02,
    pron=0.03,
    inner=0.08,
    zinner=0.02,
    clause=0.015,
    label=0.0,
    zmax=16,
    emax=9,
    short=0.05,
)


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

    def titles(self, sources: Sequence[TitleSource], parser: MessageParser) -> list[Title]:
        """A title for each thread."""
        with self._lock:
            words = self._table.read(sources, parser)
        if not words.texts:
            return [Title()] * len(sources)
        return choose_titles(
            words, self._predictor.probabilities(words.offsets, words.ids, words.features), len(sources)
        )


def choose_titles(words: TitleWords, scores: Mapping[str, Floats], n_threads: int) -> list[Title]:
    """A title for each source of the words, given the title model's probabilities."""
    titles = [Title()] * n_threads
    chinese = words.features["chinese"] > 0
    units = np.where(chinese, np.exp(words.features["characters"]).round(), 1) * (
        words.kinds != WordKind.DROPPED
    )
    message = np.repeat(np.arange(len(words.texts)), np.diff(words.offsets))
    values, ends = _best_phrases(words, scores, units, message)
    threads = words.threads[message]
    firsts = np.flatnonzero(np.diff(threads, prepend=-1))
    starts = np.lexsort((-values, threads))[firsts].tolist()
    is_term = (
        (words.kinds == WordKind.CONTENT)
        & (words.features["weight"] > 2.5)
        & (words.features["characters"] > 0)
    )
    likely = scores["in_title"] * is_term
    ranked = np.lexsort((-likely, threads))
    for first, start, size in zip(
        firsts.tolist(), starts, np.diff(firsts, append=len(threads)).tolist(), strict=True
    ):
        if values[start] > -1:
            best = ranked[first : first + min(size, 2 * MAX_KEYWORDS)]
            terms = best[likely[best] > likely[best[0]] / 4].tolist()
            text = _as_written(words, message[start], start, ends[start])
            if terms and P["label"] < 5:
                text = _with_subject(text, words, scores["in_title"], units, terms, slice(start, ends[start]))
            titles[threads[first]] = Title(text, _keywords([words.plain[term] for term in terms]))
    return titles


def _best_phrases(
    words: TitleWords, scores: Mapping[str, Floats], units: Array, message: Ints
) -> tuple[Array, Ints]:
    """For each word, the value of the best phrase that starts there, and where that ends."""
    kinds, chinese, size = words.kinds, words.features["chinese"] > 0, len(units)
    breaks = kinds == WordKind.BREAK
    last = np.append(message[1:] != message[:-1], True)
    clause_ends = last | np.roll(breaks, -1)
    clause_starts = np.roll(last | breaks, 1)
    content = kinds == WordKind.CONTENT
    # A cut between two words that carry meaning may part a name or a noun from what it belongs to.
    parts_chunk = content & np.roll(content, -1) & ~last
    single = chinese & (units == 1)
    cut_cost = ~clause_ends * (
        P["clause"] + parts_chunk * (P["cut"] * scores["joins"] + np.where(chinese, P["zinner"], P["inner"]))
    )
    cut_cost += parts_chunk * single * np.roll(single, -1)
    negated = np.roll(kinds == WordKind.NEGATION, 1) & ~clause_starts
    for _ in range(3):
        negated |= np.roll(negated & ~content, 1) & ~clause_starts
    may_start = (content | (kinds == WordKind.OPENER) | (kinds == WordKind.NEGATION)) & ~negated
    opening = np.where(
        may_start,
        P["opens"] * np.log(scores["opens"] + 0.02) - np.roll(cut_cost, 1) * ~clause_starts,
        -np.inf,
    )
    may_end = content | (chinese & clause_ends & (kinds != WordKind.PRONOUN) & ~breaks)
    closing = np.where(may_end, P["closes"] * np.log(scores["closes"] + 0.02) - cut_cost, -np.inf)

    reach = P["maxw"]
    ends = np.minimum(np.arange(size)[:, None] + np.arange(1, reach + 1), size)

    def within(values: Array) -> Array:
        sums = np.append(0, np.cumsum(values, dtype=np.float64))
        spans: Array = (sums[ends] - sums[:-1, None]).astype(np.float32)
        return spans

    in_chinese = (np.bincount(words.threads[message], chinese) > 0)[words.threads[message], None]
    lengths = within(units)
    expected = 2 * within(scores["in_title"] * units) / (lengths + np.where(in_chinese, P["zh"], P["en"]))
    values = expected + opening[:, None] + closing[ends - 1] - P["pron"] * within(kinds == WordKind.PRONOUN)
    values -= P["short"] * (lengths < np.where(in_chinese, 4, 2))
    allowed = (
        (within(breaks) == 0)
        & (message[ends - 1] == message[:, None])
        & (within(words.features["weight"]) > 2.5)
    )
    values[~allowed | (lengths > np.where(in_chinese, P["zmax"], P["emax"]))] = -np.inf
    best = values.argmax(axis=1)
    return values[np.arange(size), best], ends[np.arange(size), best]


def _as_written(words: TitleWords, message: int, start: int, end: int) -> str:
    """The phrase in its writer's spelling, less its articles, with a capital unless it opens with a name of a thing."""
    text, place, pieces = words.texts[message], 0, []
    for index in range(words.offsets[message], end):
        word = words.written[index]
        found = text.find(word, place)
        if index >= start and words.kinds[index] != WordKind.DROPPED:
            pieces.append(" " + word if pieces and found > place else word)
        place = found + len(word)
    return _capitalised("".join(pieces))


def _capitalised(text: str) -> str:
    first = text.partition(" ")[0]
    return (
        text[0].upper() + text[1:]
        if first.replace("'", "").isalpha() and first.islower() and not has_chinese(text)
        else text
    )


def _with_subject(
    text: str, words: TitleWords, in_title: Floats, units: Array, terms: Sequence[int], span: slice
) -> str:
    lower = text.lower()
    term = next((t for t in terms if words.plain[t].removesuffix("s") not in lower), None)
    if term is None or (words.features["digit"][term] and words.plain[term][0].isdigit()):
        return text
    zh = has_chinese(text)
    have = 2 * float(in_title[span] @ units[span]) / (units[span].sum() + (P["zh"] if zh else P["en"]))
    if 2 * in_title[term] < have + P["label"]:
        return text
    return f"{words.written[term]}：{text}" if zh else f"{_capitalised(words.written[term])}: {text}"


def _keywords(terms: Sequence[str]) -> tuple[str, ...]:
    chosen: list[str] = []
    for term in terms:
        stem = term.removesuffix("s")
        if (
            not term[0].isdigit()
            and "'" not in term
            and not any(stem in word or word in term for word in chosen)
        ):
            chosen.append(term)
    return tuple(chosen[:MAX_KEYWORDS])
