"""From entries to the inputs of the network's three parts. Training and serving both use this."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints, unit
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.reply.grams import gram_cosines, rarest_grams
from unsnarl.models.reply.graph import WindowGraph, build_graph
from unsnarl.models.reply.messages import N_KEYWORDS, store_messages
from unsnarl.models.reply.pairs import Pairs, describe_pairs
from unsnarl.models.reply.turns import describe_turns
from unsnarl.models.reply.word_pairs import look_up_pmi
from unsnarl.window import Entry

_STATISTICS = ("pmi_codes", "pmi_values", "gram_weights", "centre")


class Features:
    """Keeps each message's share in its row, and assembles windows from the rows."""

    def __init__(self, rows: FeatureCache, word_table: Floats, arrays: Mapping[str, Array]) -> None:
        """`arrays` holds what a model counted on its training chat. One of format 1 has only the words' PMI."""
        self.rows = rows
        self.statistics = {name: arrays[name] for name in _STATISTICS if name in arrays}
        self._table = word_table
        self._gram_weights = arrays.get("gram_weights")

    def store(self, entries: Sequence[Entry], words: EncodedWords, sentences: Floats | None) -> None:
        """Write each entry's share, once. `sentences` are a transformer's vectors, if the model has one."""
        at = np.array([entry.row for entry in entries])
        store_messages(self.rows, entries, words)
        if sentences is not None:
            self.rows.put(at, meaning=unit(sentences - self.statistics.get("centre", 0)))
        if self._gram_weights is not None:
            grams, scales = rarest_grams([entry.content for entry in entries], self._gram_weights)
            self.rows.put(at, grams=grams, gram_scale=scales)

    def arrival(self, at: Ints) -> tuple[Floats, ...]:
        """The inputs of `network.Arrival` for these rows."""
        rows = self.rows
        return (
            rows["traits"][at],
            rows["meaning" if "meaning" in rows else "gist"][at],
            self._table.take(rows["tokens"][at], axis=0),
            self._keywords(at),
            rows["word_weights"][at, :N_KEYWORDS],
        )

    def pairs(self, places: Ints) -> Pairs:
        """The pair features of the windows whose rows are `places`."""
        rows = self.rows
        pairs = describe_pairs(rows, places, self._keywords(places[:, 0]))
        if self._gram_weights is None:
            return pairs
        spelling = gram_cosines(
            rows["grams"].take(places, axis=0), rows["gram_scale"][places], self._gram_weights
        )
        turns = describe_turns(rows, places, pairs, spelling)
        return replace(pairs, features=np.concatenate([pairs.features, turns], axis=2))

    def graph(self, places: Ints, pairs: Pairs, draft: Floats) -> WindowGraph:
        """The same windows' graphs. Their candidates' draft links must be stored."""
        new = places[:, 0]
        word_pmi = look_up_pmi(self.statistics, self.rows["word_ids"][new])
        return build_graph(self.rows, places, pairs, draft, self._keywords(new), word_pmi)

    def _keywords(self, at: Ints) -> Floats:
        return self._table.take(self.rows["word_ids"][at], axis=0)
