"""Labelling texts with a stored classifier."""

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.classify.config import ClassifyConfig
from unsnarl.models.classify.features import GraphBuilder
from unsnarl.models.classify.grams import Grams
from unsnarl.models.device import softmax
from unsnarl.models.encoders.base import Encoded, like_lengths
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.runtime import Part

_BATCH = 64


def network_logits(part: Part, builder: GraphBuilder, encoded: Encoded, texts: Ints, n_labels: int) -> Floats:
    """[texts, labels] for the texts with these indexes."""
    ends = builder.ends(encoded)
    logits = np.empty((len(texts), n_labels), np.float32)
    for batch in like_lengths(np.minimum(ends[texts], builder.n_nodes), _BATCH):
        logits[batch] = part(*builder.graphs(encoded, texts[batch], ends))[0]
    return logits


def classify(
    part: Part, builder: GraphBuilder, encoded: Encoded, linear: Floats | float, config: ClassifyConfig
) -> Floats:
    """Probabilities [texts, labels] from a network, stored or in training, and from `Grams.logits`."""
    logits = network_logits(part, builder, encoded, np.arange(len(encoded)), len(config.labels))
    return softmax(logits + config.gram_share * (linear - logits))


class Classifier:
    """The model `act`, or `labels/NAME`. It reads `encoder.encode(texts, max_tokens)`."""

    def __init__(self, library: ModelRegistry, name: str) -> None:
        model = library.load(name, ClassifyConfig)
        self.encoder = library.encoder(model.config.encoder)
        self.max_tokens = model.config.max_tokens
        self.labels = model.config.labels
        self._builder = GraphBuilder(model.config, model.weights)
        self._config, self._weights = model.config, model.weights
        self._grams = Grams(self.encoder) if model.config.gram_share else None
        self._part = model.part("classifier")

    def probabilities(self, encoded: Encoded) -> Floats:
        """[texts, labels]"""
        linear = self._grams.logits(encoded, self._weights["grams"]) if self._grams else 0.0
        return classify(self._part, self._builder, encoded, linear, self._config)

    def predict(self, encoded: Encoded) -> list[str]:
        """The likeliest label of each text."""
        return [self.labels[index] for index in self.probabilities(encoded).argmax(axis=1).tolist()]
