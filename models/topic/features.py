"""What the comparer reads about a message and its context besides the towers' states."""

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.reply.messages import Trait, shared_words
from unsnarl.models.rows import Rows
from unsnarl.models.topic.config import N_CONTEXT

_TRAITS = [Trait.REAL, Trait.ASKS, Trait.ENDS_ASKING, Trait.N_TOKENS, Trait.SUBSTANCE, Trait.RAREST]

# Row i sums the messages older than place i, the nearer ones counting for more.
_BEFORE = np.triu(0.7 ** np.abs(np.subtract.outer(*[np.arange(N_CONTEXT + 1)] * 2)), 1).astype(np.float32)


def measure(rows: Rows, places: Ints, meanings: str) -> Floats:
    """[messages, 1 + N_CONTEXT, measures], for rows `places`: a message, then its context, newest first.

    `meanings` names the column of sentence vectors. Beside a transformer's, the static ones give a second opinion.
    Nothing here tells who spoke: in the two-person dialogues of the training data one side opens most topics,
    which means nothing in a group.
    """
    keys, weights = rows["word_keys"].take(places, axis=0), rows["word_weights"].take(places, axis=0)
    measures = [
        *_nearness(rows[meanings].take(places, axis=0)),
        *(np.log1p((weights[:, at, None] ** 2 @ shared_words(keys, at))[:, 0]) for at in (0, 1)),
        *(_nearness(rows["gist"].take(places, axis=0)) if meanings != "gist" else ()),
    ]
    return np.concatenate(
        [rows["traits"][places[..., None], _TRAITS], 2 * np.stack(measures, axis=2)], axis=2
    )


def _nearness(vectors: Floats) -> list[Floats]:
    """Each message's cosine with the newest two, and with those before it: on the whole, and at best."""
    cosines = vectors @ vectors.transpose(0, 2, 1)
    return [
        cosines[:, 0],
        cosines[:, 1],
        (cosines * _BEFORE).sum(axis=2) / 2,
        (cosines * (_BEFORE > 0)).max(axis=2),
    ]
