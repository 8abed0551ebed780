"""A text as a graph: its own tokens, joined by their PMI in the training corpus."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.classify.config import ClassifyConfig
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.lexicon import Lexicon

PMI_LEVELS = 255
"""Edge weights are stored as bytes."""

_HEAD_SHARE = 0.4


class Graphs(NamedTuple):
    """A batch of texts, as the network takes them."""

    vectors: Floats
    """[texts, nodes, encoder width]"""
    words: Ints
    """[texts, nodes] rows of the model's own word table."""
    edges: Floats
    """[texts, nodes, nodes], with self-loops."""
    mask: Floats
    """[texts, nodes]"""


class GraphBuilder:
    """Builds graphs from a model's stored `lexicon`, `pairs` [2, edges] and `pmi` [edges]."""

    def __init__(self, config: ClassifyConfig, arrays: Mapping[str, Array]) -> None:
        self._config = config
        self.n_nodes = config.n_nodes
        self._lexicon = Lexicon(arrays["lexicon"])
        self._pmi = np.zeros((config.n_graph_words, config.n_graph_words), np.uint8)
        left, right = arrays["pairs"]
        self._pmi[left, right] = self._pmi[right, left] = arrays["pmi"]

    def ends(self, encoded: Encoded) -> Ints:
        """For each text, how many of its tokens lie before the end of what is read."""
        starts = encoded.offsets[:-1]
        lengths: Ints = np.minimum(encoded.lengths, self._config.max_tokens)
        if lengths.max(initial=0) <= self._config.n_nodes:
            return lengths
        marks = np.append(-1, np.flatnonzero(np.isin(encoded.ids, self._config.closing_ids)))
        closed = marks[np.searchsorted(marks, starts + lengths) - 1] + 1 - starts
        return np.where(closed > 0, np.minimum(lengths, np.maximum(closed, self._config.n_nodes)), lengths)

    def graphs(self, encoded: Encoded, texts: Ints, ends: Ints) -> Graphs:
        """The graphs of the texts with these indexes. `ends` is that of all texts."""
        n_nodes, ends = self._config.n_nodes, ends[texts, None]
        steps = np.arange(min(n_nodes, int(ends.max())))
        mask = steps < ends
        skipped = np.maximum(ends - n_nodes, 0) * (steps >= n_nodes * _HEAD_SHARE)
        positions = encoded.offsets[texts, None] + (steps + skipped) * mask
        words = self._lexicon.rows(encoded.ids[positions]) * mask
        linked = (words * (words < len(self._pmi))).astype(np.int32)
        edges = self._pmi.take(linked[:, :, None] * len(self._pmi) + linked[:, None]).astype(np.float32)
        edges /= PMI_LEVELS
        edges[:, steps, steps] = 1
        vectors = encoded.table.take(encoded.rows[positions], axis=0).astype(np.float32, copy=False)
        return Graphs(vectors, words, edges, mask.astype(np.float32))
