"""Stores the training texts that vote, as hashed terms."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from unsnarl.models.arrays import Array, unit
from unsnarl.models.tags.features import Document, with_texts

MAX_TEXTS = 100_000
N_EDGES = 48
"""How many of its strongest edges a training text keeps."""

_PRIOR_TEXTS = 5


def build_knn_index(documents: Sequence[Document], targets: Array, n_terms: int) -> dict[str, Array]:
    """The arrays of a `KnnTagger`, from the training texts and their tags [texts, tags]."""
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
    base_rates = targets.mean(axis=0)[together.col]
    # The first co-occurrence of a term and a tag may be chance, and is not counted.
    shares = (together.data - 1 + _PRIOR_TEXTS * base_rates) / (
        holds.sum(axis=1)[together.row] + _PRIOR_TEXTS
    )
    gains = (shares * np.log(shares / base_rates)).clip(min=0)
    return np.bincount(together.row, gains, n_terms) ** 0.25
