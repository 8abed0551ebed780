"""Finds each new message's parent."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats, softmax
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.feature_cache import FeatureCache, row_matrix
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import Ranking, calibrate, choose, rank
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.drafts import link_drafts, store_drafts
from unsnarl.models.reply.features import Features
from unsnarl.window import Entry

# Windows at a time: on a CPU, few enough for their arrays to stay in its cache.
_CPU_BATCH, _GPU_BATCH = 32, 512


class ReplyPredictor:
    """Scores windows in batches; only the last step, `parent`, goes message by message."""

    def __init__(self, library: ModelRegistry, rows: FeatureCache) -> None:
        model = library.load("reply", ReplyConfig)
        self.config = model.config
        self.encoder = library.encoder(model.config.encoder)
        self._rows = rows
        self._n_places = library.settings.window + 1
        self._batch = _CPU_BATCH if model.device == "cpu" else _GPU_BATCH
        self._features = Features(rows, library.static.table, model.weights)
        self._arrival, self._draft, self._ranker = map(model.part, ("arrival", "draft", "ranker"))

    def read(self, entries: Sequence[Entry], words: EncodedWords, encoded: Encoded) -> None:
        """Work out each entry's own share, from its static encoding and from that of `self.encoder`."""
        self._features.store(entries, words, None if encoded is words else encoded.sentences)
        store_drafts(self._rows, entries, self._n_places)
        at = np.array([entry.row for entry in entries])
        self._rows.put(at, reply_state=self._arrival(*self._features.arrival(at))[0])

    def rank(self, windows: Sequence[Sequence[Entry]]) -> list[Ranking]:
        """Rank the places of windows whose entries have been read, given in order of arrival."""
        batches = (windows[start : start + self._batch] for start in range(0, len(windows), self._batch))
        return rank(np.concatenate([self._probabilities(batch) for batch in batches]))

    def parent(self, window: Sequence[Entry], ranking: Ranking) -> tuple[Entry | None, float]:
        """The parent, if any, and the confidence. The candidates' threads must have been settled."""
        place, probability = choose(window, ranking, self.config)
        return window[place] if place else None, calibrate(probability, self.config.calibration)

    def _probabilities(self, windows: Sequence[Sequence[Entry]]) -> Floats:
        places = row_matrix(windows, self._n_places)
        pairs = self._features.pairs(places)
        barred = _barred(windows, self._n_places)
        draft = softmax(self._draft(*pairs.draft_inputs)[0][..., 0] + barred)
        link_drafts(self._rows, windows, places, draft)
        states = self._rows["reply_state"].take(places, axis=0)
        return softmax(self._ranker(states, *self._features.graph(places, pairs, draft))[0][..., 0] + barred)


def _barred(windows: Sequence[Sequence[Entry]], n_places: int) -> Floats:
    """Minus infinity for the candidates across the wall of a platform's thread container, else 0."""
    barred = np.zeros((len(windows), n_places), np.float32)
    for index, window in enumerate(windows):
        root = window[0].message.thread_root
        outside = [i for i, e in enumerate(window) if e.message.thread_root != root and e.message.id != root]
        if outside:
            barred[index, outside] = -np.inf
        if root and len(outside) + 1 < len(window):
            barred[index, 0] = -np.inf
    return barred
