"""The inputs of G-RNN. A new text joins the trained word nodes through its own TF-IDF edges."""

from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.base import Encoded, Encoder
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.features.tags import MENTION_FEATURES
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.mentions import Mention, Mentions, NameShares
from unsnarl.models.tags.terms import CutText, name_terms, terms_of

_TITLE_WEIGHT = 2
"""How many times more a word of the title is counted."""
_MIN_NAME_SHARE = 0.3


class Document(NamedTuple):
    """One text's node in the graph."""

    nodes: Ints
    weights: Floats
    """TF-IDF of the edge to each node."""
    mentioned: Ints
    """The tags that it mentions, in whole or in part."""
    mentions: Floats
    """[those tags, columns] of `MENTION_FEATURES`."""


class TagBatch(NamedTuple):
    """Some texts and the part of the graph within two steps of them, as the network takes them."""

    nodes: Ints
    """[nodes] rows of the term table."""
    word_edges: Ints
    """[2, edges] from one index into `nodes` to another."""
    pmi: Floats
    text_edges: Ints
    """[2, edges] from an index into `nodes` to a text."""
    tf_idf: Floats
    mentioned: Ints
    """[2, mentions]: a text and a tag."""
    mentions: Floats
    """[mentions, columns] of `MENTION_FEATURES`."""
    sentences: Floats
    """[texts, encoder width]"""
    vectors: Floats
    """[texts, tokens, encoder width]"""
    words: Ints
    """[texts, tokens]"""
    mask: Floats
    """[texts, tokens]"""


def with_texts(indexes: Sequence[Ints]) -> Ints:
    """[2, all]: each index under the number of the text that it belongs to."""
    return np.stack([np.repeat(np.arange(len(indexes)), list(map(len, indexes))), np.concatenate(indexes)])


def encode(texts: Sequence[CutText], encoder: Encoder, max_tokens: int) -> Encoded:
    """The texts' vectors. The static encoder is spared cutting them again."""
    written = [text.text for text in texts]
    if isinstance(encoder, StaticEncoder):
        return encoder.encode(written, max_tokens, {text.text: text.words for text in texts})
    return encoder.encode(written, max_tokens)


class TagFeaturizer:
    """Turns texts into the inputs of one model.

    It reads the stored `terms` (sorted hashes), their `idf`, the `neighbours` and `pmi` of the `linked` ones, the
    `lexicon`, and for a model with cues their sentence embeddings, `cue_vectors`.
    """

    def __init__(self, config: TagsConfig, arrays: Mapping[str, Array]) -> None:
        self._max_tokens, self._subwords = config.max_tokens, "subwords" not in config.without
        self._columns = MENTION_FEATURES.read_by(config)
        self._terms, self._idf = arrays["terms"].astype(np.int64), arrays["idf"].astype(np.float32)
        self._lexicon = Lexicon(arrays["lexicon"])
        shape = len(self._terms), arrays["pmi"].shape[1]
        self._neighbours, self._pmi = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        self._neighbours[arrays["linked"]], self._pmi[arrays["linked"]] = arrays["neighbours"], arrays["pmi"]
        self._cue_vectors = arrays.get("cue_vectors")
        self._names = None
        if not config.cues:
            names = [np.searchsorted(self._terms, name_terms(tag)) for tag in config.tags]
            self._names = NameShares(names, self._idf)

    def documents(
        self, texts: Sequence[CutText], mentions: Sequence[Mentions], sentences: Floats
    ) -> list[Document]:
        """Join texts to the graph, given their mentions and sentence embeddings."""
        in_texts = self._edges([(text.text, text.words) for text in texts])
        in_titles = self._edges([(text.title, text.title_words) for text in texts])
        edges, counts = np.unique(
            np.concatenate([in_texts, *[in_titles] * _TITLE_WEIGHT]), return_counts=True
        )
        rows, nodes = np.divmod(edges, len(self._terms))
        weights = (np.log1p(counts) * self._idf[nodes]).astype(np.float32)
        # A text's words are normalised apart from its subwords, which are many more.
        kinds = 2 * rows + (self._terms[nodes] & 1)
        weights /= np.sqrt(np.bincount(kinds, weights**2))[kinds]

        values: dict[str, Array] = {}
        if self._names:
            mentions, values = self._with_name_shares(self._names, mentions, in_texts, in_titles)
        mentioning = np.repeat(np.arange(len(texts)), list(map(len, mentions)))
        tags = np.fromiter(chain.from_iterable(mentions), np.int64)
        raw = np.array([mention for found in mentions for mention in found.values()], np.float32)
        values.update(zip(Mention._fields, raw.reshape(-1, len(Mention._fields)).T, strict=True))
        if self._cue_vectors is not None:
            values["cue_similarity"] = (sentences[mentioning] * self._cue_vectors[tags]).sum(axis=1)
        features = self._columns.stack(values)
        return [
            Document(nodes[its_edges], weights[its_edges], tags[its_tags], features[its_tags])
            for its_edges, its_tags in zip(
                _slices(rows, len(texts)), _slices(mentioning, len(texts)), strict=True
            )
        ]

    def batch(self, documents: Sequence[Document], encoded: Encoded, texts: Ints) -> TagBatch:
        """The texts with these indexes into `documents` and `encoded`."""
        chosen = [documents[index] for index in texts]
        adjacent = [document.nodes for document in chosen]
        near = np.unique(np.concatenate(adjacent))
        rows, columns = np.nonzero(self._pmi[near])
        targets = near[rows]
        sources = self._neighbours[targets, columns]
        nodes = np.union1d(near, np.append(sources, 0))
        local = np.empty(len(self._terms), np.int64)
        local[nodes] = np.arange(len(nodes))
        owners, their_nodes = with_texts(adjacent)
        ids, vectors, mask = encoded.pad(texts, self._max_tokens)
        return TagBatch(
            nodes=nodes,
            word_edges=local[np.stack([sources, targets])],
            pmi=self._pmi[targets, columns],
            text_edges=np.stack([local[their_nodes], owners]),
            tf_idf=np.concatenate([document.weights for document in chosen]),
            mentioned=with_texts([document.mentioned for document in chosen]),
            mentions=np.concatenate([document.mentions for document in chosen]),
            sentences=encoded.sentences[texts],
            vectors=vectors,
            words=self._lexicon.rows(ids),
            mask=mask,
        )

    def _edges(self, texts: Sequence[tuple[str, list[str]]]) -> Ints:
        """One number for each occurrence of a known term: its text's index times the graph's size, plus its node."""
        terms = [
            found.words + found.subwords for found in (terms_of(*text, self._subwords) for text in texts)
        ]
        hashes = np.fromiter(chain.from_iterable(terms), np.int64)
        nodes = np.searchsorted(self._terms, hashes)
        rows = np.repeat(np.arange(len(texts)), list(map(len, terms)))
        edges: Ints = (rows * len(self._terms) + nodes)[self._terms.take(nodes, mode="clip") == hashes]
        return edges

    def _with_name_shares(
        self, names: NameShares, mentions: Sequence[Mentions], in_texts: Ints, in_titles: Ints
    ) -> tuple[list[Mentions], dict[str, Array]]:
        """The mentions with the tags that are named in part, and the name shares of each."""
        nodes_of_texts, nodes_of_titles = (
            [nodes[own] for own in _slices(rows, len(mentions))]
            for rows, nodes in (np.divmod(edges, len(self._terms)) for edges in (in_texts, in_titles))
        )
        widened: list[Mentions] = []
        shares, title_shares = [], []
        for found, nodes, title_nodes in zip(mentions, nodes_of_texts, nodes_of_titles, strict=True):
            share = names.of(nodes)
            tags = sorted({*found, *np.flatnonzero(share > _MIN_NAME_SHARE).tolist()})
            widened.append({tag: found.get(tag, Mention()) for tag in tags})
            shares.append(share[tags])
            title_shares.append(names.of(title_nodes)[tags])
        return widened, {
            "name_share": np.concatenate(shares) ** 2,
            "title_name_share": np.concatenate(title_shares) ** 2,
        }


def _slices(rows: Ints, n_rows: int) -> list[slice]:
    """Where each row's entries stand in an array that is sorted by row."""
    return [slice(*bounds) for bounds in pairwise(np.searchsorted(rows, np.arange(n_rows + 1)).tolist())]
