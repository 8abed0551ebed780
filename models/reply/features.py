"""From entries to the inputs of the network's three parts. Training and serving both use this."""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.reply import messages
from unsnarl.models.reply.graph import WindowGraph, build_graph
from unsnarl.models.reply.messages import N_KEYWORDS
from unsnarl.models.reply.pairs import Pairs, describe_pairs
from unsnarl.models.reply.word_pairs import look_up_pmi
from unsnarl.models.rows import Rows
from unsnarl.window import Entry


def store_messages(rows: Rows, entries: Sequence[Entry], words: EncodedWords) -> None:
    """Write each entry's share to its row, once. A transformer's sentence vectors go in the column `meaning`."""
    rarest = messages.rarest_words(words)
    rows.put(
        np.array([entry.row for entry in entries]),
        people=messages.people(entries),
        seconds=np.array([entry.seconds for entry in entries]),
        traits=messages.traits(entries, words, rarest),
        gist=words.sentences,
        tokens=messages.edge_tokens(words).astype(np.int32),
        word_keys=rarest.keys,
        word_ids=rarest.ids[:, :N_KEYWORDS].astype(np.int32),
        word_weights=rarest.weights,
    )


class Features:
    """Assembles windows from the rows."""

    def __init__(self, rows: Rows, word_table: Floats, pmi: dict[str, Array]) -> None:
        self.rows = rows
        self.pmi = pmi
        self._table = word_table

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
        return describe_pairs(self.rows, places, self._keywords(places[:, 0]))

    def graph(self, places: Ints, pairs: Pairs, draft: Floats) -> WindowGraph:
        """The same windows' graphs. Their candidates' draft links must be stored."""
        new = places[:, 0]
        word_pmi = look_up_pmi(self.pmi, self.rows["word_ids"][new])
        return build_graph(self.rows, places, pairs, draft, self._keywords(new), word_pmi)

    def _keywords(self, at: Ints) -> Floats:
        return self._table.take(self.rows["word_ids"][at], axis=0)
