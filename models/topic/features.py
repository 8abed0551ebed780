"""What the comparer reads about a message and its context besides the towers' states."""

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.reply.messages import Trait, shared_words
from unsnarl.models.topic.config import N_CONTEXT

N_MEASURES = 12
_TRAITS = [Trait.REAL, Trait.ASKS, Trait.ENDS_ASKING, Trait.N_TOKENS, Trait.SUBSTANCE, Trait.RAREST]

# Row i sums the messages older than place i, the nearer ones counting for more.
_BEFORE = np.triu(0.7 ** np.abs(np.subtract.outer(*[np.arange(N_CONTEXT + 1)] * 2)), 1).astype(np.float32)


def measure(rows: FeatureCache, places: Ints, meanings: str) -> Floats:
    """[messages, 1 + N_CONTEXT, N_MEASURES], for rows `places`: a message, then its context, newest first.

    `meanings` names the column of sentence vectors. Nothing here tells who spoke: in the two-person dialogues
    of the training data one side opens most topics, which means nothing in a group.
    """
    traits = rows["traits"][places[..., None], _TRAITS]
    vectors = rows[meanings].take(places, axis=0)
    cosines = vectors @ vectors.transpose(0, 2, 1)
    keys, weights = rows["word_keys"].take(places, axis=0), rows["word_weights"].take(places, axis=0)
    measures = [
        cosines[:, 0],
        cosines[:, 1],
        (cosines * _BEFORE).sum(axis=2) / 2,
        (cosines * (_BEFORE > 0)).max(axis=2),
        *(np.log1p((weights[:, at, None] ** 2 @ shared_words(keys, at))[:, 0]) for at in (0, 1)),
    ]
    return np.concatenate([traits, 2 * np.stack(measures, axis=2)], axis=2)
