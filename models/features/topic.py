"""What the topic model reads about a message and each one of its context, besides the towers' states.

Nothing here tells who spoke: in the two-person dialogues of the training data one side opens most topics, which
means nothing in a group.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unsnarl.models.device import DeviceArray, cast, constant, highest_last, namespace, sum_last
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.features.columns import Declarer, Feature, FeatureSet, of_format_2
from unsnarl.models.features.message import MESSAGE_FEATURES, message_planes
from unsnarl.models.features.storing import shared_words

_DECAY = 0.7

# Each is [places, places], and zero unless the column is older than the row.
_older = constant(lambda n: np.tri(n, k=-1, dtype=np.float32).T.copy())
_decayed = constant(
    lambda n: np.triu(_DECAY ** (np.arange(n, dtype=np.float32) - np.arange(n, dtype=np.float32)[:, None]), 1)
)


class Contexts:
    """The source of the topic features. `rows` is [messages, places]: a message, then its context, newest first."""

    def __init__(self, cache: FeatureCache, rows: DeviceArray, embeddings: DeviceArray) -> None:
        self.n_places = rows.shape[1]
        self.message_features = cache.get("message_features", rows)
        self.cosines = embeddings @ embeddings.mT
        shared = cast(shared_words(cache.get("word_keys", rows), 2))
        weights = cache.get("word_weights", rows[:, :2])[:, :, None]
        self.overlaps = namespace(rows).log1p(((weights * weights) @ shared)[:, :, 0])
        """[messages, 2, places]: the log of the weight of the words shared with each of the newest two."""


def _of_messages(c: Contexts, names: tuple[str, ...]) -> DeviceArray:
    return message_planes(c.message_features, names)


def _of_message(name: str) -> Feature:
    feature = next(feature for feature in MESSAGE_FEATURES if feature.name == name)
    return replace(feature, scale=1, value=name, family=_of_messages)


_context: Declarer[Callable[[Contexts], DeviceArray]] = Declarer()

# fmt: off
TOPIC = FeatureSet(
    "topic",
    *map(_of_message, ("present", "has_question_mark", "ends_in_question_mark", "n_tokens", "substance", "rarest")),
*of_format_2(
    _context("cosine_with_new", "its cosine with the new message", lambda c: c.cosines[:, 0], 0.5),
    _context("cosine_with_previous", "its cosine with the message before that", lambda c: c.cosines[:, 1], 0.5),
    _context("cohesion", "its cosines with the messages before it, the nearer counting for more",
             lambda c: sum_last(c.cosines * _decayed(c.n_places, c.cosines))),
    _context("best_cosine", "the highest of those",
             lambda c: highest_last(c.cosines * _older(c.n_places, c.cosines)), 0.5),
    _context("overlap_with_new", "the words that it shares with the new message", lambda c: c.overlaps[:, 0], 0.5),
    _context("overlap_with_previous", "and with the message before that", lambda c: c.overlaps[:, 1], 0.5),
),
    *map(_of_message, ("changes_subject", "calls_group", "refers_back")),
)
# fmt: on
