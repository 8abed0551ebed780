"""Tells how well each new message keeps to the subject of its context."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.encoders.base import Encoded
from unsnarl.models.feature_cache import FeatureCache, row_matrix
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.topic.config import N_CONTEXT, N_TOKENS, TopicConfig
from unsnarl.models.topic.features import measure
from unsnarl.window import Entry

_BATCH = 64


class TopicPredictor:
    """Reads the columns that the reply model's features wrote, and adds its own."""

    def __init__(self, library: ModelRegistry, rows: FeatureCache) -> None:
        model = library.load("topic", TopicConfig)
        self.config = model.config
        self.encoder = library.encoder(model.config.encoder)
        self._rows = rows
        self._meanings = "gist" if self.encoder is library.static else "topic_meaning"
        self._tower, self._comparer = model.part("tower"), model.part("comparer")

    def read(self, entries: Sequence[Entry], encoded: Encoded) -> None:
        """Run the tower on entries, as `self.encoder` encoded them."""
        at = np.array([entry.row for entry in entries])
        self._rows.put(at, **{self._meanings: encoded.sentences})
        for batch in encoded.by_length(_BATCH):
            _, tokens, mask = encoded.pad(batch, N_TOKENS)
            self._rows.put(at[batch], topic_state=self._tower(tokens, mask, encoded.sentences[batch])[0])

    def similarities(self, contexts: Sequence[Sequence[Entry]]) -> list[float]:
        """From 0 to 1, for each list of a message and then its context, newest first."""
        places = row_matrix(contexts, 1 + N_CONTEXT)
        states = self._rows["topic_state"].take(places, axis=0)
        logits = self._comparer(states, measure(self._rows, places, self._meanings))[0]
        similarities: list[float] = (1 / (1 + np.exp(-logits.astype(float)))).tolist()
        return similarities


def context_of(window: Sequence[Entry]) -> list[Entry]:
    """A window's new message, then the recent ones of its thread or, if it has none there, of the group."""
    thread = window[0].annotation.thread
    own = [entry for entry in window if entry.annotation.thread == thread]
    return own[: 1 + N_CONTEXT] if len(own) > 1 else list(window[: 1 + N_CONTEXT])
