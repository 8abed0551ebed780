"""Tagging texts with the stored model."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats, softmax
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.library import Library
from unsnarl.models.runtime import Part
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.features import Document, WordGraph

MAX_TAGS = 3

_BATCH = 32
_CHUNK = 1024


def rank(
    part: Part, graph: WordGraph, documents: Sequence[Document], encoded: Encoded, n_tags: int
) -> Floats:
    """Probabilities [texts, tags + 1] from a network, stored or in training. The last is that of no tag."""
    logits = np.empty((len(encoded), n_tags + 1), np.float32)
    for batch in encoded.by_length(_BATCH):
        logits[batch] = part(*graph.batch(documents, encoded, batch))[0].mean(axis=1)
    return softmax(logits)


class Tagger:
    """The model `tags`."""

    def __init__(self, library: Library) -> None:
        model = library.load("tags", TagsConfig)
        self._config = model.config
        self.tags = model.config.tags
        self._encoder = library.encoder(model.config.encoder)
        self._graph = WordGraph(model.config, model.weights, library.settings.dictionary)
        self._part = model.part("tagger")

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """[texts, tags + 1]; the last is the probability that no tag fits."""
        found = np.empty((len(texts), len(self.tags) + 1), np.float32)
        for start in range(0, len(texts), _CHUNK):
            chunk = texts[start : start + _CHUNK]
            documents = [self._graph.document(text) for text in chunk]
            encoded = self._encoder.encode(chunk, self._config.max_tokens)
            found[start : start + _CHUNK] = rank(self._part, self._graph, documents, encoded, len(self.tags))
        return found

    def tag(self, texts: Sequence[str]) -> list[list[str]]:
        """Up to three tags for each text, best first; none if none fits."""
        return self.choose(self.probabilities(texts))

    def choose(self, probabilities: Floats) -> list[list[str]]:
        """The tags that are likely enough to show."""
        fitting = probabilities[:, :-1] * (probabilities[:, -1:] <= self._config.max_untagged_prob)
        best = np.argsort(-fitting, axis=1, kind="stable")[:, :MAX_TAGS].tolist()
        return [
            [self.tags[index] for index in indexes if row[index] >= self._config.min_tag_prob]
            for row, indexes in zip(fitting, best, strict=True)
        ]
