"""Tells how well each new message keeps to the subject of its context."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.device import DeviceArray, to_device, to_host
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.feature_cache import FeatureCache, row_matrix, rows_of
from unsnarl.models.features.columns import Columns
from unsnarl.models.features.topic import TOPIC, Contexts
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.topic.config import N_CONTEXT, N_STEP_EXTRAS, N_TOKENS, TopicConfig
from unsnarl.window import Entry

_BATCH = 64


class TopicPredictor:
    """Reads the per-message features in a cache, on its device, and adds its own states."""

    def __init__(self, library: ModelRegistry, cache: FeatureCache) -> None:
        model = library.load("topic", TopicConfig, cache.device)
        self.config = model.config
        self.encoder = library.encoder(model.config.encoder)
        self._cache = cache
        self._columns = TOPIC.read_by(model.config)
        self._columns.check_width(model.weights["comparer.step.0.weight"].shape[1] - N_STEP_EXTRAS, "topic")
        self._embeddings = "static_embedding" if self.encoder is library.static else "topic_embedding"
        self._tower, self._comparer = model.device_part("tower"), model.device_part("comparer")

    def read(self, entries: Sequence[Entry], encoded: Encoded) -> None:
        """Run the tower on entries, as `self.encoder` encoded them."""
        rows = rows_of(entries)
        if self._embeddings == "topic_embedding":
            self._cache.put(rows, topic_embedding=encoded.sentences)
        for batch in encoded.by_length(_BATCH, N_TOKENS):
            _, tokens, mask = encoded.pad(batch, N_TOKENS)
            self._cache.put(rows[batch], topic_state=self._tower(tokens, mask, encoded.sentences[batch])[0])

    def similarities(self, contexts: Sequence[Sequence[Entry]]) -> list[float]:
        """From 0 to 1, for each list of a message and then its context, newest first."""
        if not contexts:
            return []
        rows = to_device(row_matrix(contexts, 1 + N_CONTEXT), self._cache.device)
        features = context_features(self._columns, self._cache, rows, self._embeddings)
        logits = to_host(self._comparer(self._cache.get("topic_state", rows), features)[0])
        similarities: list[float] = (1 / (1 + np.exp(-logits.astype(float)))).tolist()
        return similarities


def context_features(
    columns: Columns, cache: FeatureCache, rows: DeviceArray, embeddings: str
) -> DeviceArray:
    """[messages, places, features]. `embeddings` names the cache's column of sentence embeddings."""
    return columns.compute(Contexts(cache, rows, cache.get(embeddings, rows)), rows > 0)


def group_context(window: Sequence[Entry]) -> Sequence[Entry]:
    """A window's new message, then the group's most recent ones."""
    return window[: 1 + N_CONTEXT]


def thread_context(window: Sequence[Entry]) -> Sequence[Entry]:
    """A window's new message, then the recent ones of its thread or, if it has none there, of the group."""
    thread = window[0].annotation.thread
    own = [entry for entry in window if entry.annotation.thread == thread]
    return group_context(own if len(own) > 1 else window)


def is_group_context(context: Sequence[Entry], window: Sequence[Entry]) -> bool:
    """Whether a context that was taken from a window is its `group_context`."""
    return context[-1] is window[len(context) - 1] and len(context) == min(len(window), 1 + N_CONTEXT)
