"""The training texts stay in the graph, and those nearest to a new text vote with their own tags.

The network smooths over many texts, and so forgets the one earlier question that was nearly the same.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from unsnarl.models.arrays import Array, Floats, softmax, unit
from unsnarl.models.tags.features import Document

N_VOTERS = 30

_SHARPNESS = 15
_DOUBT = 0.02
"""Added to the votes for and against a tag, as so few voters rule nothing out."""


class Voters:
    """Stored `salience` [terms], and the `text_nodes`, `text_weights` and `text_tags` of the training texts."""

    def __init__(self, arrays: Mapping[str, Array], n_tags: int) -> None:
        self._salience, self._tags, self._n_tags = arrays["salience"], arrays["text_tags"], n_tags
        texts, places = np.nonzero(arrays["text_weights"])
        nodes = arrays["text_nodes"][texts, places]
        order = np.argsort(nodes, kind="stable")
        self._texts, self._weights = texts[order], arrays["text_weights"][texts, places][order]
        self._offsets = np.searchsorted(nodes[order], np.arange(len(self._salience) + 1))

    def logits(self, documents: Sequence[Document]) -> Floats:
        """[texts, tags]: the log-odds of each tag among the voters, of whom the nearer count for more."""
        votes = np.zeros((len(documents), self._n_tags + 1), np.float32)
        for row, document in zip(votes, documents, strict=True):
            nearness = self._nearness(document)
            near = np.flatnonzero(nearness)
            if len(near):
                voters = near[np.argpartition(-nearness[near], min(N_VOTERS, len(near)) - 1)[:N_VOTERS]]
                np.add.at(row, self._tags[voters], softmax(_SHARPNESS * nearness[voters])[:, None])
        odds: Floats = np.log((votes[:, :-1] + _DOUBT) / (1 - votes[:, :-1] + _DOUBT))
        return odds

    def _nearness(self, document: Document) -> Array:
        """Its cosine with each training text."""
        starts = self._offsets[document.nodes]
        counts = self._offsets[document.nodes + 1] - starts
        edges = np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)
        weights = np.repeat(unit(document.weights * self._salience[document.nodes]), counts)
        return np.bincount(self._texts[edges], self._weights[edges] * weights, len(self._tags))
