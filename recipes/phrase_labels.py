"""Which runs of a message's words can stand alone as a phrase, and which of those are noun phrases.

English is judged by spaCy's parse (`en_core_web_sm`, MIT), and Chinese by the parts of speech in jieba's
dictionary. The title model learns to give the same answers, so neither is needed to run it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unsnarl.models.arrays import Array
from unsnarl.models.titles.config import MAX_PHRASE_WORDS, PHRASE_OUTPUTS
from unsnarl.text import has_chinese
from unsnarl.threads.title_words import TitleWords, WordKind

_COMPLEMENTS = {"dobj", "pobj", "attr", "acomp", "xcomp", "ccomp", "prt", "pcomp", "oprd", "dative", "agent"}
_INSEPARABLE = _COMPLEMENTS | {"compound", "neg", "nummod", "nmod", "case"}
_MODIFIERS = {"compound", "amod", "nummod", "nmod", "poss", "case", "punct", "det", "appos"}
_NOUNS = ("NOUN", "PROPN")


class PhraseLabeller:
    """Labels the words of messages."""

    def __init__(self) -> None:
        import jieba.posseg
        import spacy

        self._english = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
        self._chinese: dict[str, str] = jieba.posseg.dt.word_tag_tab
        self.known: dict[str, Array] = {}

    def labels(self, words: TitleWords) -> Array:
        """[words, `MAX_PHRASE_WORDS`, `PHRASE_OUTPUTS`]: for each word, the runs of each length that start there."""
        spans = {
            text: slice(*words.offsets[n : n + 2])
            for n, text in enumerate(words.texts)
            if text not in self.known
        }
        english = [text for text in spans if not has_chinese(text)]
        parsed = dict(
            zip(english, self._english.pipe(text.replace("|", ".")[:320] for text in english), strict=True)
        )
        for text, span in spans.items():
            written, kinds = words.written[span], words.kinds[span].tolist()
            judge = (
                _EnglishJudge(parsed[text], text, written)
                if text in parsed
                else _ChineseJudge(written, kinds, self._chinese)
            )
            labels = self.known[text] = np.zeros((len(written), MAX_PHRASE_WORDS, len(PHRASE_OUTPUTS)), bool)
            for start, end in _runs(kinds):
                labels[start, end - start - 1] = judge.judge(start, end)
        return np.concatenate([self.known[text] for text in words.texts])


def _runs(kinds: Sequence[int]) -> Iterator[tuple[int, int]]:
    for start, first in enumerate(kinds):
        if first in (WordKind.CONTENT, WordKind.OPENER, WordKind.NEGATION):
            for end in range(start + 1, min(start + MAX_PHRASE_WORDS, len(kinds)) + 1):
                if kinds[end - 1] == WordKind.BREAK:
                    break
                yield start, end


class _EnglishJudge:
    """A phrase is a connected part of the parse that lacks no complement, under a noun or a verb."""

    def __init__(self, doc: Any, text: str, written: Sequence[str]) -> None:
        self._tokens = list(doc)
        self._heads = [token.head.i if token.head.i != token.i else -1 for token in doc]
        self._needs = [self._needed(token) for token in doc]
        starts, place = [token.idx for token in doc], 0
        self._edges = []
        for word in written:
            found = text.find(word, place)
            place = found + len(word)
            self._edges.append(
                (int(np.searchsorted(starts, found, "right")) - 1, int(np.searchsorted(starts, place)))
            )

    def judge(self, start: int, end: int) -> tuple[bool, bool]:
        inside = range(self._edges[start][0], self._edges[end - 1][1])
        roots = [index for index in inside if self._heads[index] not in inside]
        if len(roots) != 1 or any(need not in inside for index in inside for need in self._needs[index]):
            return False, False
        root, first, last = (self._tokens[index] for index in (roots[0], inside[0], inside[-1]))
        if last.pos_ in ("ADP", "AUX", "CCONJ", "SCONJ", "DET", "PRON", "PART") and last.dep_ != "prt":
            return False, False
        if root.pos_ in _NOUNS:
            is_plain = all(self._tokens[index].dep_ in _MODIFIERS for index in inside if index != root.i)
            return root.dep_ != "compound", is_plain and root.dep_ != "compound"
        has_subject = any(child.dep_.startswith("nsubj") and child.i in inside for child in root.children)
        opens_well = has_subject or (
            root.tag_ in ("VB", "VBG", "VBN", "VBD")
            and (first is root or first.tag_[0] == "W" or first.dep_ in ("neg", "aux"))
        )
        return root.pos_ in ("VERB", "AUX") and opens_well and len(inside) > 1, False

    @staticmethod
    def _needed(token: Any) -> list[int]:
        has_object = any(child.dep_ in _COMPLEMENTS for child in token.rights)
        needs_preposition = token.pos_ not in _NOUNS and not has_object
        return [
            child.i
            for child in token.children
            if child.dep_ in _INSEPARABLE
            or (
                child.dep_ == "prep"
                and child.i == token.i + 1
                and (needs_preposition or child.lower_ == "of")
            )
        ]


class _ChineseJudge:
    """A phrase runs from the start of a clause, or of its predicate or object, to its end or to the end of a noun."""

    def __init__(self, written: Sequence[str], kinds: Sequence[int], tags: dict[str, str]) -> None:
        self._written, self._kinds = [*written, ""], [*kinds, WordKind.BREAK]
        self._tags = [
            tags.get(word, "n") if has_chinese(word) else "m" if word[0].isdigit() else "n"
            for word in written
        ] + ["x"]
        self._is_noun = [
            kind == WordKind.CONTENT and (tag[0] in "njs" or tag in ("vn", "an", "b", "l"))
            for kind, tag in zip(self._kinds, self._tags, strict=True)
        ]

    def judge(self, start: int, end: int) -> tuple[bool, bool]:
        kinds, nouns = self._kinds, self._is_noun
        if self._parts_word(start) or self._parts_word(end):
            return False, False
        before = kinds[start - 1]
        if all(nouns[start:end]):
            whole = not nouns[start - 1] and not nouns[end] and len("".join(self._written[start:end])) > 1
            return whole, whole
        opens_clause = (
            all(kind != WordKind.CONTENT for kind in self._clause_before(start))
            and self._written[start - 1] != "的"
        )
        opens_object = (
            before != WordKind.BREAK
            and not nouns[start - 1]
            and nouns[start]
            and self._tags[start - 1][0] in "vpc"
        )
        closes_clause = kinds[end] == WordKind.BREAK or (
            self._tags[end][0] in "uy" and kinds[end + 1] == WordKind.BREAK
        )
        closes_noun = nouns[end - 1] and not nouns[end] and self._written[end] != "的"
        has_verb = any(tag[0] == "v" for tag in self._tags[start:end])
        is_open_ended = self._tags[end - 1][0] in "pcdr" or self._written[end - 1] in "能会要是有在把给想"
        if is_open_ended:
            return False, False
        return (opens_clause and (closes_clause or (closes_noun and has_verb))) or (
            opens_object and (closes_noun or closes_clause) and not (closes_noun and has_verb)
        ), False

    def _clause_before(self, start: int) -> Iterator[int]:
        while start > 0 and self._kinds[start - 1] != WordKind.BREAK:
            start -= 1
            yield self._kinds[start]

    def _parts_word(self, place: int) -> bool:
        """Characters that stand alone side by side are often a word that the dictionary lacks; so is 9 with 点."""
        pair = slice(place - 1, place + 1)
        if place == 0 or any(kind != WordKind.CONTENT for kind in self._kinds[pair]):
            return place > 0 and self._tags[place - 1] == "m" and self._tags[place][0] in "mq"
        return all(len(word) == 1 for word in self._written[pair]) or self._tags[place - 1] == "m"
