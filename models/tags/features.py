"""A new text joins the trained word nodes through its own TF-IDF edges."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.mentions import N_PHRASE_FEATURES, TagNames
from unsnarl.models.tags.terms import MAX_CHARS, Terms, terms_of

N_MENTION_FEATURES = 2 + N_PHRASE_FEATURES

_TITLE_CHARS = 160
_TITLE_WEIGHT = 2
_MIN_NAME_SHARE = 0.3


class Document(NamedTuple):
    """One text's place in the graph."""

    nodes: Ints
    weights: Floats
    """TF-IDF of the edge to each node."""
    named: Ints
    """The tags whose names it holds, in whole or in part."""
    mentions: Floats
    """For each: the shares of its name's terms in the text and in the title; then `TagNames.find`."""


class Batch(NamedTuple):
    """Some texts and the part of the graph within two steps of them, as the network takes them."""

    nodes: Ints
    """[nodes] rows of the term table."""
    word_edges: Ints
    """[2, edges] from one index into `nodes` to another."""
    pmi: Floats
    text_edges: Ints
    """[2, edges] from an index into `nodes` to a text."""
    tf_idf: Floats
    named: Ints
    """[2, mentions]: a text and a tag."""
    mentions: Floats
    """[mentions, N_MENTION_FEATURES]"""
    sentences: Floats
    """[texts, encoder width]"""
    vectors: Floats
    """[texts, tokens, encoder width]"""
    words: Ints
    """[texts, tokens]"""
    mask: Floats
    """[texts, tokens]"""


def name_terms(tag: str) -> list[int]:
    """The distinct terms of a tag's name, such as those of "food safety" for `food-safety`."""
    terms = terms_of(re.sub("[-_]", " ", tag))
    return sorted({*terms.words, *terms.parts} or terms_of(tag).words)


def with_texts(indexes: Sequence[Ints]) -> Ints:
    """[2, all]: each index under the number of the text that it belongs to."""
    return np.stack([np.repeat(np.arange(len(indexes)), list(map(len, indexes))), np.concatenate(indexes)])


class WordGraph:
    """Stored `terms` (sorted hashes), their `idf`, and the `neighbours` and `pmi` of the `linked` ones."""

    def __init__(
        self, config: TagsConfig, arrays: Mapping[str, Array], dictionary: Path | None = None
    ) -> None:
        self._max_tokens, self._dictionary = config.max_tokens, dictionary
        self._terms, self._idf = arrays["terms"].astype(np.int64), arrays["idf"].astype(np.float32)
        self._lexicon = Lexicon(arrays["lexicon"])
        shape = len(self._terms), arrays["pmi"].shape[1]
        self._neighbours, self._pmi = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        self._neighbours[arrays["linked"]], self._pmi[arrays["linked"]] = arrays["neighbours"], arrays["pmi"]
        names = [self._find(name_terms(tag)) for tag in config.tags]
        self._name_nodes = np.concatenate(names)
        self._name_shares = np.concatenate([self._idf[name] / self._idf[name].sum() for name in names])
        self._name_tags = np.repeat(np.arange(len(names)), [len(name) for name in names])
        self._n_tags, self._names = len(names), TagNames(config.tags)

    def document(self, text: str) -> Document:
        """Join a text to the graph. Its first line counts for more, as a title does."""
        title = text[:MAX_CHARS].partition("\n")[0][:_TITLE_CHARS]
        found = self._nodes(terms_of(text, self._dictionary))
        heading = found if title == text else self._nodes(terms_of(title, self._dictionary))
        nodes, counts = np.unique(np.concatenate([found, *[heading] * _TITLE_WEIGHT]), return_counts=True)
        weights = (np.log1p(counts) * self._idf[nodes]).astype(np.float32)
        # Words and their many parts weigh the same in all.
        kinds = self._terms[nodes] & 1
        weights /= np.sqrt(np.bincount(kinds, weights**2))[kinds]
        in_full, titled = (self._name_share(present) for present in (found, heading))
        phrases = self._names.find(text[:MAX_CHARS], title)
        named = np.array(sorted({*phrases, *np.flatnonzero(in_full > _MIN_NAME_SHARE).tolist()}), np.int64)
        mentions = np.zeros((len(named), N_MENTION_FEATURES), np.float32)
        mentions[:, 0], mentions[:, 1] = in_full[named] ** 2, titled[named] ** 2
        for row, tag in enumerate(named.tolist()):
            mentions[row, 2:] = phrases.get(tag, 0)
        return Document(nodes, weights, named, mentions)

    def batch(self, documents: Sequence[Document], encoded: Encoded, texts: Ints) -> Batch:
        """The texts with these indexes into `documents` and `encoded`."""
        chosen = [documents[index] for index in texts]
        near = np.unique(np.concatenate([document.nodes for document in chosen]))
        rows, columns = np.nonzero(self._pmi[near])
        targets = near[rows]
        sources = self._neighbours[targets, columns]
        nodes = np.union1d(near, np.append(sources, 0))
        places = np.empty(len(self._terms), np.int64)
        places[nodes] = np.arange(len(nodes))
        ids, vectors, mask = encoded.pad(texts, self._max_tokens)
        return Batch(
            nodes=nodes,
            word_edges=places[np.stack([sources, targets])],
            pmi=self._pmi[targets, columns],
            text_edges=with_texts([places[document.nodes] for document in chosen])[::-1].copy(),
            tf_idf=np.concatenate([document.weights for document in chosen]),
            named=with_texts([document.named for document in chosen]),
            mentions=np.concatenate([document.mentions for document in chosen]),
            sentences=encoded.sentences[texts],
            vectors=vectors,
            words=self._lexicon.rows(ids),
            mask=mask,
        )

    def _name_share(self, nodes: Ints) -> Array:
        present = np.zeros(len(self._terms), bool)
        present[nodes] = True
        return np.bincount(self._name_tags, self._name_shares * present[self._name_nodes], self._n_tags)

    def _nodes(self, terms: Terms) -> Ints:
        return self._find(terms.words + terms.parts)

    def _find(self, hashes: list[int]) -> Ints:
        wanted = np.array(hashes, np.int64)
        places = np.searchsorted(self._terms, wanted)
        known: Ints = places[self._terms.take(places, mode="clip") == wanted]
        return known
