"""How each new message stands to every message of its window: the source of the pair and thread features.

Every array is [windows, places] unless it says otherwise. Place 0 is the new message, and stands for "starts a
thread"; place d is the message d before it. Each is computed when a feature first needs it.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from unsnarl.models.device import (
    DeviceArray,
    arange,
    at_least,
    cast,
    contiguous,
    gather,
    highest,
    namespace,
    sum_last,
)
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.features.grams import gram_cosines
from unsnarl.models.features.message import indexes
from unsnarl.models.features.selection import Selection
from unsnarl.models.features.storing import PEOPLE, shared_words

MAX_AGE = 7 * 86_400
_TURN_BREAK_SECONDS = 600


class Windows:
    """A batch of windows. In the names, "me" is the new message's sender."""

    sender: DeviceArray
    addressee: DeviceArray
    second_named: DeviceArray
    third_named: DeviceArray
    last_to: DeviceArray
    last_from: DeviceArray
    replied_to: DeviceArray

    def __init__(self, cache: FeatureCache, rows: DeviceArray, tables: Mapping[str, DeviceArray]) -> None:
        """`rows` are the messages' rows in the cache. `tables` has the word vectors and the grams' weights."""
        self.cache, self.rows, self.tables = cache, rows, tables
        self.xp: Any = namespace(rows)
        self.place = arange(rows.shape[1], rows)
        self.mask = rows > 0
        self.earlier = self.mask & (self.place > 0)
        people = contiguous(cache.get("people", rows.reshape(-1)).T).reshape(-1, *rows.shape)
        vars(self).update(zip(PEOPLE, people, strict=True))
        self.me = self.sender[:, :1]
        self.mine = (self.sender == self.me) & self.earlier
        self.others = self.earlier & ~self.mine
        self.addressed = (self.sender == self.addressee[:, :1]) & self.earlier
        also_named = (self.sender == self.second_named[:, :1]) | (self.sender == self.third_named[:, :1])
        self.named = self.addressed | (also_named & self.earlier)
        names_me = (
            (self.addressee == self.me) | (self.second_named == self.me) | (self.third_named == self.me)
        )
        self.names_me = names_me & self.earlier
        self.same_addressee = (self.addressee == self.addressee[:, :1]) & (self.addressee > 0) & self.earlier
        self.to_all = (self.addressee == 0) & self.earlier
        # The new message's own native reply is never read, so that it can serve as a label or a check.
        self.replied_to = self.replied_to * self.earlier
        self.replies_to_me = (self.replied_to == self.me) & self.others

    def message_feature(self, name: str) -> DeviceArray:
        """A feature of each message alone, scaled."""
        (index,) = indexes([name])
        features = self.cache["message_features"]
        return gather(features.reshape(-1), self.rows * features.shape[1] + index)

    def of_older(self, values: DeviceArray) -> DeviceArray:
        """For each place, the value of the message just before it; 0 at the window's end."""
        return self.xp.concatenate([values[:, 1:], self.xp.zeros_like(values[:, :1])], axis=1)

    def of_newer(self, values: DeviceArray) -> DeviceArray:
        """For each place, the value of the message just after it; the new message has its own."""
        return self.xp.concatenate([values[:, :1], values[:, :-1]], axis=1)

    def share(self, flags: DeviceArray) -> DeviceArray:
        """[windows, 1]: the mean over the earlier messages."""
        return cast(flags).sum(axis=1, keepdims=True) / self.n_earlier

    def highest(self, values: DeviceArray) -> DeviceArray:
        """[windows, 1]"""
        return highest(values, 1, keepdims=True)

    @cached_property
    def n_earlier(self) -> DeviceArray:
        return at_least(cast(self.earlier).sum(axis=1, keepdims=True), 1)

    @cached_property
    def is_latest(self) -> DeviceArray:
        """Each sender's latest candidate."""
        # A stable sort brings each sender's messages together, the latest first.
        senders = self.sender * self.earlier
        order = Selection(self.xp.argsort(senders, stable=True), len(self.place))
        senders = order(senders)
        return (order.spread(cast(senders != self.of_newer(senders))) > 0) & self.earlier

    @cached_property
    def age(self) -> DeviceArray:
        """Seconds before the new message."""
        return cast((self._seconds[:, :1] - self._seconds).clip(0, MAX_AGE))

    @cached_property
    def silence(self) -> DeviceArray:
        """Seconds until the next message."""
        return cast((self.of_newer(self._seconds) - self._seconds).clip(0, MAX_AGE)) * self.earlier

    @cached_property
    def pause(self) -> DeviceArray:
        return self.xp.log1p(self.silence)

    @cached_property
    def turn(self) -> DeviceArray:
        """Counts turns back from the new message's. A turn is what one sender writes without a break."""
        changes = (self.of_newer(self.sender) != self.sender) | (self.silence > _TURN_BREAK_SECONDS)
        return cast(changes).cumsum(axis=1)

    @cached_property
    def embeddings(self) -> DeviceArray:
        """[windows, places, width]: the sentence embeddings of the model's encoder."""
        if "sentence_embedding" in self.cache:
            return self.cache.get("sentence_embedding", self.rows)
        return self.static_embeddings

    @cached_property
    def similarity(self) -> DeviceArray:
        """The cosine with the new message."""
        return (self.embeddings @ self.embeddings[:, 0, :, None])[..., 0] * self.earlier

    @cached_property
    def static_similarity(self) -> DeviceArray:
        """The cosine of the static embeddings, whichever the model's encoder is."""
        if "sentence_embedding" not in self.cache:
            return self.similarity
        return (self.static_embeddings @ self.static_embeddings[:, 0, :, None])[..., 0] * self.earlier

    @cached_property
    def word_weights(self) -> DeviceArray:
        """[windows, N_WORDS]: those of the new message."""
        return self.cache.get("word_weights", self.rows[:, 0])

    @cached_property
    def shared(self) -> DeviceArray:
        """[windows, N_WORDS, places]: 1 where a word of the new message is in that message too."""
        return cast(shared_words(self.cache.get("word_keys", self.rows), 1)[:, 0])

    @cached_property
    def overlap(self) -> DeviceArray:
        """The shared words, by their rarity. A word that the whole window uses tells little, however rare."""
        spread = at_least(sum_last(self.shared) - 1, 1)
        weights = self.word_weights * self.word_weights * self.word_weights / self.xp.sqrt(spread)
        return (weights[:, None] @ self.shared)[:, 0] * self.earlier

    @cached_property
    def spelling(self) -> DeviceArray:
        """The cosine of the character n-grams with the new message's."""
        grams, scales = self.cache.get("grams", self.rows), self.cache.get("gram_scale", self.rows)
        return gram_cosines(grams, scales, self.tables["gram_weights"]) * self.earlier

    @cached_property
    def _seconds(self) -> DeviceArray:
        return self.cache.get("seconds", self.rows)

    @cached_property
    def static_embeddings(self) -> DeviceArray:
        return self.cache.get("static_embedding", self.rows)
