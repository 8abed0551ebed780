"""k-nearest-neighbour tagging: the training texts nearest to a new text vote with their own tags.

It complements the network, which averages over many texts and so misses a near duplicate among them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from unsnarl.models.arrays import Array, Floats, unit
from unsnarl.models.device import softmax
from unsnarl.models.tags.features import Document

N_NEIGHBOURS = 30

_SHARPNESS = 15
_SMOOTHING = 0.02
"""Added to the votes for and against a tag, so that no tag is ruled out."""


class KnnTagger:
    """Stored `salience` [terms], and the `text_nodes`, `text_weights` and `text_tags` of the training texts."""

    def __init__(self, arrays: Mapping[str, Array], n_tags: int) -> None:
        self._salience, self._tags, self._n_tags = arrays["salience"], arrays["text_tags"], n_tags
        texts, slots = np.nonzero(arrays["text_weights"])
        nodes = arrays["text_nodes"][texts, slots]
        order = np.argsort(nodes, kind="stable")
        self._texts, self._weights = texts[order], arrays["text_weights"][texts, slots][order]
        self._offsets = np.searchsorted(nodes[order], np.arange(len(self._salience) + 1))

    def logits(self, documents: Sequence[Document]) -> Floats:
        """[texts, tags]: the log-odds of each tag among the neighbours, of whom the nearer count for more."""
        votes = np.zeros((len(documents), self._n_tags + 1), np.float32)
        for row, document in zip(votes, documents, strict=True):
            similarities = self._similarities(document)
            near = np.flatnonzero(similarities)
            if len(near):
                neighbours = near[
                    np.argpartition(-similarities[near], min(N_NEIGHBOURS, len(near)) - 1)[:N_NEIGHBOURS]
                ]
                np.add.at(
                    row, self._tags[neighbours], softmax(_SHARPNESS * similarities[neighbours])[:, None]
                )
        odds: Floats = np.log((votes[:, :-1] + _SMOOTHING) / (1 - votes[:, :-1] + _SMOOTHING))
        return odds

    def _similarities(self, document: Document) -> Array:
        """The cosine of a text with each training text."""
        starts = self._offsets[document.nodes]
        counts = self._offsets[document.nodes + 1] - starts
        edges = np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)
        weights = np.repeat(unit(document.weights * self._salience[document.nodes]), counts)
        return np.bincount(self._texts[edges], self._weights[edges] * weights, len(self._tags))
