"""How each new message stands to every message of its window: the source of the pair and thread features.

Every array is [windows, places] unless it says otherwise. Place 0 is the new message, and stands for "starts a
thread"; place d is the message d before it. Each is computed when a feature first needs it.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from unsnarl.models.device import DeviceArray, arange, cast, gather, namespace, planes, zeros
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.features.grams import gram_cosines
from unsnarl.models.features.message import indexes
from unsnarl.models.features.storing import N_KEYWORDS, PEOPLE, shared_words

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
        self.cache, self.rows, self._tables = cache, rows, tables
        self.xp: Any = namespace(rows)
        self.place = arange(rows.shape[1], rows)
        self.mask = rows > 0
        self.earlier = self.mask & (self.place > 0)
        people = cache.get("people", rows)
        for index, name in enumerate(PEOPLE):
            setattr(self, name, people[..., index] + 0)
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
        return self.xp.amax(values, axis=1, keepdims=True)

    @cached_property
    def n_earlier(self) -> DeviceArray:
        return cast(self.earlier).sum(axis=1, keepdims=True).clip(1, None)

    @cached_property
    def is_latest(self) -> DeviceArray:
        """Each sender's latest candidate."""
        senders = self.sender * self.earlier
        same = (senders[:, :, None] == senders[:, None]).view(self.xp.uint8)
        return (same.argmax(axis=2) == self.place) & self.earlier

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
        return self._static_embeddings

    @cached_property
    def similarity(self) -> DeviceArray:
        """The cosine with the new message."""
        return (self.embeddings @ self.embeddings[:, 0, :, None])[..., 0] * self.earlier

    @cached_property
    def typicality(self) -> DeviceArray:
        """The mean cosine with the window: a message that resembles all the others resembles none in particular."""
        mean = (cast(self.earlier) / self.n_earlier)[:, None] @ self.embeddings
        return (self.embeddings @ mean.mT)[..., 0]

    @cached_property
    def static_similarity(self) -> DeviceArray:
        """The cosine of the static embeddings, whichever the model's encoder is."""
        if "sentence_embedding" not in self.cache:
            return self.similarity
        return (self._static_embeddings @ self._static_embeddings[:, 0, :, None])[..., 0] * self.earlier

    @cached_property
    def keyword_similarity(self) -> DeviceArray:
        """The highest cosine with one of the new message's keywords, weighted by its rarity."""
        vectors = gather(self._tables["word_vectors"], self.cache.get("word_ids", self.rows[:, 0]))
        cosines = vectors @ self._static_embeddings.mT / vectors.shape[2] ** 0.5
        return self.xp.amax(cosines * self.word_weights[:, :N_KEYWORDS, None], axis=1) * self.earlier

    @cached_property
    def word_weights(self) -> DeviceArray:
        """[windows, N_WORDS]: those of the new message."""
        return self.cache.get("word_weights", self.rows[:, 0])

    @cached_property
    def shared(self) -> DeviceArray:
        """[windows, N_WORDS, places]: 1 where a word of the new message is in that message too."""
        return cast(shared_words(self.cache.get("word_keys", self.rows), 0))

    @cached_property
    def overlap(self) -> DeviceArray:
        """The shared words, by their rarity. A word that the whole window uses tells little, however rare."""
        spread = (self.shared @ (zeros(self.rows.shape[1:], self.rows) + 1) - 1).clip(1, None)
        weights = self.word_weights * self.word_weights * self.word_weights / self.xp.sqrt(spread)
        return (weights[:, None] @ self.shared)[:, 0] * self.earlier

    @cached_property
    def spelling(self) -> DeviceArray:
        """The cosine of the character n-grams with the new message's."""
        grams, scales = self.cache.get("grams", self.rows), self.cache.get("gram_scale", self.rows)
        return gram_cosines(grams, scales, self._tables["gram_weights"]) * self.earlier

    @cached_property
    def _seconds(self) -> DeviceArray:
        return self.cache.get("seconds", self.rows)

    @cached_property
    def _static_embeddings(self) -> DeviceArray:
        return self.cache.get("static_embedding", self.rows)


class Totals:
    """Sums of named quantities over the messages that stand in some relation to each candidate."""

    def __init__(self, quantities: Mapping[str, DeviceArray]) -> None:
        self._index = {name: index for index, name in enumerate(quantities)}
        self._planes = planes(*quantities.values())

    def over(self, relation: DeviceArray) -> dict[str, DeviceArray]:
        """Each quantity's sum [windows, candidates], from weights [windows, candidates, places]."""
        sums = self._planes @ relation.mT
        return {name: sums[:, index] for name, index in self._index.items()}


class Selection:
    """Some places of each window, the candidates: [windows, candidates], in order, with place 0 first."""

    def __init__(self, places: DeviceArray, n_places: int) -> None:
        self.places = places
        self._is_whole = places.shape[1] == n_places
        self._flat = places + arange(len(places), places)[:, None] * n_places
        self._n_places = n_places

    def __call__(self, values: DeviceArray) -> DeviceArray:
        """The candidates' share of an array [windows, places, ...]."""
        return values if self._is_whole else gather(values.reshape(-1, *values.shape[2:]), self._flat)

    def spread(self, values: DeviceArray) -> DeviceArray:
        """[windows, places] with these values at the candidates, and zeros elsewhere."""
        spread = zeros((len(values) * self._n_places,), values)
        spread[self._flat] = values
        return spread.reshape(len(values), -1)

    @cached_property
    def newer(self) -> DeviceArray:
        """[windows, candidates, places]: 1 at the earlier messages that came after each candidate."""
        place = arange(self._n_places, self.places)
        return gather(cast((place[:, None] > place) & (place > 0)), self.places)

    def matches(self, own: DeviceArray, theirs: DeviceArray) -> DeviceArray:
        """[windows, candidates, places]: 1 where a candidate's `own` value equals `theirs` of a place."""
        return cast(self(own)[:, :, None] == theirs[:, None])
