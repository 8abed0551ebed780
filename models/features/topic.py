"""What the topic model reads about a message and each one of its context, besides the towers' states.

Nothing here tells who spoke: in the two-person dialogues of the training data one side opens most topics, which
means nothing in a group.
"""

from collections.abc import Callable

from unsnarl.models.device import DeviceArray, arange, cast, namespace
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.features.columns import Feature, FeatureSet
from unsnarl.models.features.message import MESSAGE_FEATURES, column
from unsnarl.models.features.storing import shared_words

_DECAY = 0.7


class Contexts:
    """The source of the topic features. `rows` is [messages, places]: a message, then its context, newest first."""

    def __init__(self, cache: FeatureCache, rows: DeviceArray, embeddings: DeviceArray) -> None:
        self.xp = namespace(rows)
        self.message_features = cache.get("message_features", rows)
        self.cosines = embeddings @ embeddings.mT
        place = arange(rows.shape[1], rows)
        self.back = cast(place - place[:, None])
        """[places, places]: how much older the column is than the row."""
        self._keys, self._weights = cache.get("word_keys", rows), cache.get("word_weights", rows[:, :2])

    def overlap(self, place: int) -> DeviceArray:
        """The log of the weight of the words that each message shares with the one at `place`."""
        return self.xp.log1p(
            (self._weights[:, place, None] ** 2 @ cast(shared_words(self._keys, place)))[:, 0]
        )


def _released(
    name: str, meaning: str, value: Callable[[Contexts], DeviceArray], scale: float = 0.5
) -> Feature:
    return Feature(name, meaning, scale, since=2, value=value)


def _of_message(name: str) -> Feature:
    of_message = next(feature for feature in MESSAGE_FEATURES if feature.name == name)
    return Feature(
        name, of_message.meaning, since=of_message.since, value=lambda c: column(c.message_features, name)
    )


# fmt: off
TOPIC = FeatureSet(
    "topic",
    *map(_of_message, ("present", "has_question_mark", "ends_in_question_mark", "n_tokens", "substance", "rarest")),
    _released("cosine_with_new", "its cosine with the new message", lambda c: c.cosines[:, 0]),
    _released("cosine_with_previous", "its cosine with the message before that", lambda c: c.cosines[:, 1]),
    _released("cohesion", "its cosines with the messages before it, the nearer counting for more",
              lambda c: (c.cosines * (_DECAY**c.back * (c.back > 0))).sum(axis=2), 1),
    _released("best_cosine", "the highest of those", lambda c: c.xp.amax(c.cosines * (c.back > 0), axis=2)),
    _released("overlap_with_new", "the words that it shares with the new message", lambda c: c.overlap(0)),
    _released("overlap_with_previous", "and with the message before that", lambda c: c.overlap(1)),
    *map(_of_message, ("changes_subject", "calls_group", "refers_back")),
)
# fmt: on
