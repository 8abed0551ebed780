"""Builds the graph of a training corpus: its words, and the texts that stay to vote."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from unsnarl.models.arrays import Array, unit
from unsnarl.models.tags.features import Document, name_terms, with_texts
from unsnarl.models.tags.terms import Terms
from unsnarl.models.training.corpus import positive_pmi

MAX_TERMS = 48_000
PMI_WINDOW = 20
N_NEIGHBOURS = 6
MAX_TEXTS = 100_000
N_EDGES = 48
"""How many of its strongest edges a training text keeps."""

_PRIOR_TEXTS = 5


def build_graph(corpus: Sequence[Terms], tags: Sequence[str]) -> dict[str, Array]:
    """The arrays of a `WordGraph`: the commonest terms, those of the tags' names, and PMI edges."""
    distinct = np.fromiter(chain.from_iterable({*terms.words, *terms.parts} for terms in corpus), np.int64)
    seen, counts = np.unique(distinct, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MAX_TERMS]
    terms = np.union1d(seen[common[counts[common] > 1]], [term for tag in tags for term in name_terms(tag)])
    frequency = np.zeros(len(terms))
    frequency[np.isin(terms, seen)] = counts[np.isin(seen, terms)]

    words = np.fromiter(chain.from_iterable(text.words for text in corpus), np.int64)
    offsets = np.cumsum([0, *(len(text.words) for text in corpus)])
    nodes = (np.searchsorted(terms, words) + 1) * np.isin(words, terms)
    left, right, strength = positive_pmi(nodes, offsets, len(terms) + 1, window=PMI_WINDOW)
    order = np.lexsort((-strength, left))
    linked, first, row = np.unique(left[order], return_index=True, return_inverse=True)
    rank = np.arange(len(order)) - first[row]
    strongest = rank < N_NEIGHBOURS
    neighbours, pmi = np.zeros((2, len(linked), N_NEIGHBOURS))
    neighbours[row[strongest], rank[strongest]] = right[order][strongest] - 1
    pmi[row[strongest], rank[strongest]] = strength[order][strongest]
    return {
        "terms": terms.astype(np.uint32),
        "idf": (np.log((len(corpus) + 1) / (frequency + 1)) + 1).astype(np.float16),
        "linked": (linked - 1).astype(np.int32),
        "neighbours": neighbours.astype(np.int32),
        "pmi": (pmi / (1 + pmi.sum(axis=1, keepdims=True))).astype(np.float16),
    }


def remember(documents: Sequence[Document], targets: Array, n_terms: int) -> dict[str, Array]:
    """The arrays of `Voters`, from the training texts and their tags [texts, tags]."""
    salience = _salience(documents, targets, n_terms)
    kept = np.linspace(0, len(documents) - 1, min(len(documents), MAX_TEXTS)).astype(np.int64)
    nodes, weights = np.zeros((len(kept), N_EDGES), np.int32), np.zeros((len(kept), N_EDGES), np.float32)
    # The padding names one tag past the last.
    tags = np.full((len(kept), targets.sum(axis=1).max()), targets.shape[1], np.int16)
    for row, index in enumerate(kept):
        document, own = documents[index], np.flatnonzero(targets[index])
        edges = document.weights * salience[document.nodes]
        strongest = np.argsort(-edges, kind="stable")[:N_EDGES]
        nodes[row, : len(strongest)] = document.nodes[strongest]
        weights[row, : len(strongest)] = edges[strongest]
        tags[row, : len(own)] = own
    return {
        "salience": salience.astype(np.float16),
        "text_nodes": nodes,
        "text_weights": unit(weights).astype(np.float16),
        "text_tags": tags,
    }


def _salience(documents: Sequence[Document], targets: Array, n_terms: int) -> Array:
    """How much each term tells of the tags: a root of the information that it gains over their base rates."""
    texts, nodes = with_texts([document.nodes for document in documents])
    holds = sparse.csr_array((np.ones(len(nodes)), (nodes, texts)), (n_terms, len(documents)))
    together = (holds @ sparse.csr_array(targets)).tocoo()
    usual = targets.mean(axis=0)[together.col]
    # One meeting of a term and a tag may be chance, and is not counted.
    shares = (together.data - 1 + _PRIOR_TEXTS * usual) / (holds.sum(axis=1)[together.row] + _PRIOR_TEXTS)
    gains = (shares * np.log(shares / usual)).clip(min=0)
    return np.bincount(together.row, gains, n_terms) ** 0.25
