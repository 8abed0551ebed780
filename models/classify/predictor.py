"""Labelling texts with a stored classifier."""

import numpy as np

from unsnarl.models.arrays import Floats, softmax
from unsnarl.models.classify.config import ClassifyConfig
from unsnarl.models.classify.features import GraphBuilder
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.library import Library
from unsnarl.models.runtime import Part

_BATCH = 64


def classify(part: Part, builder: GraphBuilder, encoded: Encoded, n_labels: int) -> Floats:
    """Probabilities [texts, labels] from a network, stored or in training."""
    ends = builder.ends(encoded)
    logits = np.empty((len(encoded), n_labels), np.float32)
    for batch in encoded.by_length(_BATCH):
        logits[batch] = part(*builder.graphs(encoded, batch, ends))[0]
    return softmax(logits)


class Classifier:
    """The model `act`, or `labels/NAME`. It reads `encoder.encode(texts, max_tokens)`."""

    def __init__(self, library: Library, name: str) -> None:
        model = library.load(name, ClassifyConfig)
        self.encoder = library.encoder(model.config.encoder)
        self.max_tokens = model.config.max_tokens
        self.labels = model.config.labels
        self._builder = GraphBuilder(model.config, model.weights)
        self._part = model.part("classifier")

    def probabilities(self, encoded: Encoded) -> Floats:
        """[texts, labels]"""
        return classify(self._part, self._builder, encoded, len(self.labels))

    def predict(self, encoded: Encoded) -> list[str]:
        """The likeliest label of each text."""
        return [self.labels[index] for index in self.probabilities(encoded).argmax(axis=1).tolist()]
