"""The source of the pair features: a window's candidates, with sums over the messages related to each."""

from functools import cached_property

from unsnarl.models.device import DeviceArray, at_least, cast, contiguous, gather, highest, running_max
from unsnarl.models.features.selection import Selection
from unsnarl.models.features.storing import N_KEYWORDS
from unsnarl.models.features.totals import Described, Totals
from unsnarl.models.features.windows import Windows

_LULL_SECONDS = 1800

QUANTITIES: Described["Pairs"] = {
    "messages": ("earlier messages", lambda p: p.w.earlier),
    "mine": ("my messages", lambda p: p.w.mine),
    "others": ("other people's messages", lambda p: p.w.others),
    "named": ("messages of those whom I name", lambda p: p.w.named),
    "names_me": ("messages that name me", lambda p: p.w.names_me),
    "same_addressee": ("messages to my addressee", lambda p: p.w.same_addressee),
    "named_open": ("their messages to me or to all", lambda p: p.w.named & (p.w.to_all | p.w.names_me)),
    "mine_to_all": ("my messages to all", lambda p: p.w.mine & p.w.to_all),
    "to_all": ("messages that name nobody", lambda p: p.w.to_all),
    "follows_mine": ("messages right after one of mine", lambda p: p.w.of_older(p.w.mine)),
    "precedes_mine": ("messages right before one of mine", lambda p: p.w.of_newer(p.w.mine)),
    "similarity": ("cosines with the new message", lambda p: p.w.similarity),
    "positive_similarity": ("positive cosines with the new message", lambda p: at_least(p.w.similarity, 0)),
    "overlap": ("words shared with the new message", lambda p: p.w.overlap),
    "spelling": ("n-grams shared with the new message", lambda p: p.w.spelling),
    "others_spelling": ("n-grams that others share with it", lambda p: p.w.spelling * p.w.others),
    "questions": ("question marks", lambda p: p.w.message_feature("has_question_mark") * p.w.earlier),
    "others_questions": (
        "others' question marks",
        lambda p: p.w.message_feature("has_question_mark") * p.w.others,
    ),
    "text": ("lines of 50 characters", lambda p: (p.w.cache.get("n_chars", p.w.rows) + 1) / 50),
    "lulls": ("silences of over half an hour", lambda p: p.w.silence > _LULL_SECONDS),
    "speakers": ("distinct senders", lambda p: p.w.is_latest),
    "newcomers": ("first messages of their senders", lambda p: p.w.message_feature("newcomer")),
    "native_replies": ("native replies", lambda p: p.w.replied_to > 0),
    "replies_to_me": ("native replies to me", lambda p: p.w.replies_to_me),
}
"""What is summed: a description, and each message's amount."""

RELATIONS: Described["Pairs"] = {
    "since": ("since the candidate", lambda p: p.pick.newer),
    "by_sender": ("by the candidate's sender", lambda p: p.same_sender),
    "by_sender_since": ("by its sender since the candidate", lambda p: p.same_sender * p.pick.newer),
    "to_sender": ("addressed to its sender", lambda p: p.to_sender),
    "to_sender_since": ("addressed to its sender since the candidate", lambda p: p.to_sender * p.pick.newer),
    "replying_to_sender": (
        "natively replying to its sender",
        lambda p: p.pick.matches(p.w.sender, p.w.replied_to),
    ),
    "in_turn": ("in the candidate's turn", lambda p: p.same_turn),
}
"""Over which messages: a description, and weights [windows, candidates, places]."""

TOTALS = Totals(QUANTITIES, RELATIONS)


class Pairs:
    """Each new message with some of its window's places. Arrays are [windows, candidates]."""

    def __init__(self, windows: Windows, pick: Selection) -> None:
        self.w: Windows = windows
        self.pick: Selection = pick
        self.xp = windows.xp
        self.mask = pick(windows.mask)
        self.distance = cast(pick.places)

    def total(self, quantity: str, relation: str) -> DeviceArray:
        """The sum of one of `QUANTITIES` over one of `RELATIONS`."""
        return TOTALS.one(self.sums, quantity, relation)

    def mean_by_sender(self, quantity: str) -> DeviceArray:
        """A quantity's mean over the messages of each candidate's sender."""
        return self.total(quantity, "by_sender") / at_least(self.total("messages", "by_sender"), 1)

    def highest_since(self, values: DeviceArray) -> DeviceArray:
        """The highest of some values [windows, places], none negative, from each candidate on."""
        return self.pick(running_max(values))

    def typicality(self) -> DeviceArray:
        """The mean cosine with the window: a message that resembles all the others resembles none in particular."""
        mean = (cast(self.w.earlier) / self.w.n_earlier)[:, None] @ self.w.embeddings
        return (self._embeddings @ mean.mT)[..., 0]

    def keyword_similarity(self) -> DeviceArray:
        """The highest cosine with one of the new message's keywords, weighted by its rarity."""
        w = self.w
        vectors = gather(w.tables["word_vectors"], w.cache.get("word_ids", w.rows[:, 0]))
        static = self._embeddings if w.embeddings is w.static_embeddings else self.pick(w.static_embeddings)
        cosines = vectors @ static.mT / vectors.shape[2] ** 0.5 * w.word_weights[:, :N_KEYWORDS, None]
        return highest(contiguous(cosines.swapaxes(0, 1)), 0) * self.earlier

    @cached_property
    def earlier(self) -> DeviceArray:
        return self.pick(self.w.earlier)

    @cached_property
    def _embeddings(self) -> DeviceArray:
        return self.pick(self.w.embeddings)

    @cached_property
    def age(self) -> DeviceArray:
        return self.pick(self.w.age)

    @cached_property
    def shared(self) -> DeviceArray:
        """[windows, candidates, N_WORDS]: the weight of each of the new message's words that a candidate has."""
        return self.pick.of_columns(self.w.shared) * self.w.word_weights[:, None]

    @cached_property
    def same_sender(self) -> DeviceArray:
        return self.pick.matches(self.w.sender, self.w.sender)

    @cached_property
    def to_sender(self) -> DeviceArray:
        return self.pick.matches(self.w.sender, self.w.addressee)

    @cached_property
    def same_turn(self) -> DeviceArray:
        return self.pick.matches(self.w.turn, self.w.turn)

    @cached_property
    def rest_of_turn(self) -> DeviceArray:
        """How many messages of its turn follow each candidate."""
        return self.distance - cast(self.same_turn.argmax(axis=2))

    @cached_property
    def sums(self) -> DeviceArray:
        return TOTALS.compute(self)
