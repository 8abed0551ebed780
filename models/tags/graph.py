"""Builds the graph of a training corpus: its terms, and the PMI edges between them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from unsnarl.models.arrays import Array
from unsnarl.models.tags.terms import Terms, name_terms
from unsnarl.models.training.corpus import positive_pmi

PMI_WINDOW = 20
N_NEIGHBOURS = 6


def build_graph(corpus: Sequence[Terms], tags: Sequence[str], max_terms: int) -> dict[str, Array]:
    """The arrays of a `TagFeaturizer`: the commonest terms, those of the tags' names, and PMI edges."""
    distinct = np.fromiter(chain.from_iterable({*terms.words, *terms.subwords} for terms in corpus), np.int64)
    seen, counts = np.unique(distinct, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:max_terms]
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
