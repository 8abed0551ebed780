"""The source of the pair features: a window's candidates, with sums over the messages related to each."""

from collections.abc import Callable
from functools import cached_property

from unsnarl.models.device import DeviceArray, cast, running_max
from unsnarl.models.features.windows import Selection, Totals, Windows

_LULL_SECONDS = 1800

QUANTITIES: dict[str, tuple[str, Callable[[Windows], DeviceArray]]] = {
    "messages": ("earlier messages", lambda w: w.earlier),
    "mine": ("my messages", lambda w: w.mine),
    "others": ("other people's messages", lambda w: w.others),
    "named": ("messages of those whom I name", lambda w: w.named),
    "names_me": ("messages that name me", lambda w: w.names_me),
    "same_addressee": ("messages to my addressee", lambda w: w.same_addressee),
    "named_open": ("their messages to me or to all", lambda w: w.named & (w.to_all | w.names_me)),
    "mine_to_all": ("my messages to all", lambda w: w.mine & w.to_all),
    "to_all": ("messages that name nobody", lambda w: w.to_all),
    "follows_mine": ("messages right after one of mine", lambda w: w.of_older(w.mine)),
    "precedes_mine": ("messages right before one of mine", lambda w: w.of_newer(w.mine)),
    "similarity": ("cosines with the new message", lambda w: w.similarity),
    "positive_similarity": ("positive cosines with the new message", lambda w: w.similarity.clip(0, None)),
    "overlap": ("words shared with the new message", lambda w: w.overlap),
    "spelling": ("n-grams shared with the new message", lambda w: w.spelling),
    "others_spelling": ("n-grams that others share with it", lambda w: w.spelling * w.others),
    "questions": ("question marks", lambda w: w.message_feature("has_question_mark") * w.earlier),
    "others_questions": (
        "others' question marks",
        lambda w: w.message_feature("has_question_mark") * w.others,
    ),
    "text": ("lines of 50 characters", lambda w: (w.cache.get("n_chars", w.rows) + 1) / 50),
    "lulls": ("silences of over half an hour", lambda w: w.silence > _LULL_SECONDS),
    "speakers": ("distinct senders", lambda w: w.is_latest),
    "newcomers": ("first messages of their senders", lambda w: w.message_feature("newcomer")),
    "native_replies": ("native replies", lambda w: w.replied_to > 0),
    "replies_to_me": ("native replies to me", lambda w: w.replies_to_me),
}
"""What is summed: a description, and each message's amount."""

RELATIONS: dict[str, tuple[str, Callable[["Pairs"], DeviceArray]]] = {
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


class Pairs:
    """Each new message with some of its window's places. Arrays are [windows, candidates]."""

    def __init__(self, windows: Windows, pick: Selection) -> None:
        self.w: Windows = windows
        self.pick: Selection = pick
        self.xp = windows.xp
        self.mask = pick(windows.mask)
        self.distance = cast(pick.places)
        self._sums: dict[str, dict[str, DeviceArray]] = {}

    def total(self, quantity: str, relation: str) -> DeviceArray:
        """The sum of one of `QUANTITIES` over one of `RELATIONS`."""
        if relation not in self._sums:
            self._sums[relation] = self._totals.over(RELATIONS[relation][1](self))
        return self._sums[relation][quantity]

    def mean_by_sender(self, quantity: str) -> DeviceArray:
        """A quantity's mean over the messages of each candidate's sender."""
        return self.total(quantity, "by_sender") / self.total("messages", "by_sender").clip(1, None)

    def highest_since(self, values: DeviceArray) -> DeviceArray:
        """The highest of some values [windows, places], none negative, from each candidate on."""
        return self.pick(running_max(values))

    @cached_property
    def age(self) -> DeviceArray:
        return self.pick(self.w.age)

    @cached_property
    def message_features(self) -> DeviceArray:
        """[windows, candidates, message features]"""
        return self.w.cache.get("message_features", self.pick(self.w.rows))

    @cached_property
    def shared(self) -> DeviceArray:
        """[windows, candidates, N_WORDS]: the weight of each of the new message's words that a candidate has."""
        return self.pick(self.w.shared.mT) * self.w.word_weights[:, None]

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
    def _totals(self) -> Totals:
        return Totals({name: amount(self.w) for name, (_, amount) in QUANTITIES.items()})
