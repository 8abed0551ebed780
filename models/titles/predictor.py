"""Scoring the words of messages with the stored title model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.base import like_lengths
from unsnarl.models.features.titles import WORD
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.marks.table import sigmoid
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.titles.config import MAX_PHRASE_WORDS, PHRASE_OUTPUTS, TITLES, TitlesConfig

_BATCH = 48


class WordInputs(NamedTuple):
    """The words of some messages, end to end. Every message has at least one."""

    offsets: Ints
    ids: Ints
    """[words] ids of static vectors."""
    features: Floats

    def padded(self, messages: Ints, table: Floats, lexicon: Lexicon) -> tuple[Ints, Array, list[Array]]:
        """The positions [messages, words] of some messages' words, which are real, and the network's inputs."""
        starts, lengths = self.offsets[messages], self.offsets[messages + 1] - self.offsets[messages]
        steps = np.arange(lengths.max())
        real = steps < lengths[:, None]
        positions = starts[:, None] + steps * real
        ids = self.ids[positions]
        vectors = table.take(ids, axis=0).astype(np.float32, copy=False)
        return (
            positions,
            real,
            [vectors, lexicon.rows(ids), self.features.take(positions, axis=0), real.astype(np.float32)],
        )


class TitlePredictor:
    """The model `titles`."""

    def __init__(self, registry: ModelRegistry) -> None:
        model = registry.load(TITLES, TitlesConfig)
        self._columns = WORD.read_by(model.config)
        self._lexicon = Lexicon(model.weights["lexicon"])
        self._table = registry.static.table
        self._part = model.part("tagger")

    def probabilities(self, offsets: Ints, ids: Ints, features: Mapping[str, Array]) -> dict[str, Floats]:
        """`in_title` [words], and each of `PHRASE_OUTPUTS`, [words, lengths]."""
        inputs = WordInputs(offsets, ids, self._columns.stack(features))
        logits = np.empty(len(ids), np.float32)
        phrases = np.empty((len(ids), MAX_PHRASE_WORDS, len(PHRASE_OUTPUTS)), np.float32)
        for batch in like_lengths(np.diff(offsets), _BATCH):
            positions, real, arrays = inputs.padded(batch, self._table, self._lexicon)
            logits[positions[real]], phrases[positions[real]] = (found[real] for found in self._part(*arrays))
        outputs = (sigmoid(logits), *sigmoid(phrases).transpose(2, 0, 1))
        return dict(zip(("in_title", *PHRASE_OUTPUTS), outputs, strict=True))
