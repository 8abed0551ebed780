"""The features of a new message and one of its candidates. "I" and "me" are the new message's sender."""

from collections.abc import Callable, Iterator

from unsnarl.models.device import DeviceArray, cast
from unsnarl.models.features.columns import Feature, FeatureSet
from unsnarl.models.features.message import MESSAGE_FEATURES, column
from unsnarl.models.features.pair_source import QUANTITIES, RELATIONS, Pairs
from unsnarl.models.features.windows import Windows
from unsnarl.models.folder import FORMAT_VERSION

_Value = Callable[[Pairs], DeviceArray]
_THIRD = 1 / 3


def _released(name: str, meaning: str, value: _Value, scale: float = 1) -> Feature:
    return Feature(name, meaning, scale, since=2, value=value)


def _added(name: str, meaning: str, value: _Value, scale: float = 1) -> Feature:
    return Feature(name, meaning, scale, value=value)


def _each(value: Callable[[Windows], DeviceArray]) -> _Value:
    """From a value of every place of the window."""
    return lambda p: p.pick(value(p.w))


def _counts(relation: str, *quantities: str, since: int = 2) -> Iterator[Feature]:
    """The log of each quantity's sum over a relation, named as `mine.since` is."""

    def log_total(quantity: str) -> _Value:
        return lambda p: p.xp.log1p(p.total(quantity, relation).clip(0, None))

    for quantity in quantities:
        meaning = f"log of the {QUANTITIES[quantity][0]} {RELATIONS[relation][0]}"
        yield Feature(f"{quantity}.{relation}", meaning, since=since, value=log_total(quantity))


def _latest(quantity: str, since: int = 2) -> Feature:
    meaning, amount = QUANTITIES[quantity]
    return Feature(
        f"{quantity}.latest",
        f"it is the latest of the {meaning}",
        since=since,
        value=lambda p: p.pick(amount(p.w)) & (p.total(quantity, "since") == 0),
    )


def _at_distance(distance: int) -> Feature:
    return _released(
        f"distance_{distance}", f"it is {distance} messages back", lambda p: p.distance == distance
    )


def _in_turn(number: int) -> Feature:
    return _released(f"turn_{number}", f"it is {number} turns back", _each(lambda w: w.turn == number))


def _recency(seconds: int, since: int = 2) -> Feature:
    meaning = f"its age, as a decay over {seconds} s"
    return Feature(f"recency_{seconds}", meaning, since=since, value=lambda p: p.xp.exp(p.age / -seconds))


def _of_candidate(feature: Feature) -> Feature:
    meaning = f"of the candidate: {feature.meaning}"
    name = feature.name
    return Feature(
        f"candidate.{name}", meaning, since=feature.since, value=lambda p: column(p.message_features, name)
    )


def _is_new(keys: DeviceArray, of_new: DeviceArray) -> DeviceArray:
    """Where a member's key equals one of the new message's, which is someone."""
    return (keys == of_new[:, :1]) & (keys > 0)


def _my_last_reply(w: Windows) -> DeviceArray:
    """[windows, 1]: whom I last natively replied to."""
    replies = w.mine & (w.replied_to > 0)
    return (w.replied_to * (replies & (replies.cumsum(axis=1) == 1))).sum(axis=1, keepdims=True)


# fmt: off
PAIR = FeatureSet(
    "pair",
    # Who speaks to whom
    _released("mine", "I wrote it", _each(lambda w: w.mine)),
    _released("addressed", "I address its sender", _each(lambda w: w.addressed)),
    _released("named", "I name its sender", _each(lambda w: w.named)),
    _released("names_me", "it names me", _each(lambda w: w.names_me)),
    _released("same_addressee", "it addresses whom I address", _each(lambda w: w.same_addressee)),
    _released("was_my_addressee", "I last addressed its sender",
              _each(lambda w: _is_new(w.sender, w.last_to) & w.earlier)),
    _released("called_me_last", "its sender last addressed me",
              _each(lambda w: _is_new(w.sender, w.last_from) & w.earlier)),
    _released("follows_mine", "it came right after one of mine", _each(lambda w: w.of_older(w.mine))),
    _released("precedes_mine", "it came right before one of mine", _each(lambda w: w.of_newer(w.mine))),
    _released("continued", "its sender also wrote the next",
              _each(lambda w: (w.of_newer(w.sender) == w.sender) & w.earlier)),
    _released("is_latest", "it is its sender's latest", _each(lambda w: w.is_latest)),
    _released("latest_of_named", "it is the latest of someone I name", _each(lambda w: w.is_latest & w.named)),
    _released("named_each_other", "we name each other", _each(lambda w: w.named & w.names_me)),
    _released("to_third_party", "it addresses someone else",
              _each(lambda w: (w.addressee > 0) & ~w.names_me & ~w.same_addressee)),
    _released("had_addressed_me", "its sender had last addressed me", _each(lambda w: w.last_to == w.me)),
    _released("i_had_addressed", "I had last addressed its sender", _each(lambda w: w.last_from == w.me)),
    _released("same_last_addressee", "we had last addressed the same member",
              _each(lambda w: _is_new(w.last_to, w.last_to))),
    _released("to_my_last_addressee", "it addresses whom I last did", _each(lambda w: _is_new(w.addressee, w.last_to))),
    _released("to_my_last_caller", "it addresses who last addressed me",
              _each(lambda w: _is_new(w.addressee, w.last_from))),
    _released("had_addressed_my_addressee", "its sender had last addressed whom I address",
              _each(lambda w: _is_new(w.last_to, w.addressee))),
    # Time
    _released("age", "log of its age in seconds", lambda p: p.xp.log1p(p.age), 5),
    *map(_recency, (60, 600, 7200)),
    # Wording
    _released("similarity", "the cosine of the two embeddings", _each(lambda w: w.similarity), _THIRD),
    _released("similarity_gap", "that, less the window's highest",
              _each(lambda w: w.similarity - w.highest(w.similarity)), _THIRD),
    _released("typicality", "its mean cosine with the window", _each(lambda w: w.typicality), _THIRD),
    _released("static_similarity", "the static embeddings' cosine", _each(lambda w: w.static_similarity), _THIRD),
    _released("keyword_similarity", "its best cosine with my keywords", _each(lambda w: w.keyword_similarity), _THIRD),
    _released("overlap", "log of the shared words' weight", lambda p: p.xp.log1p(p.pick(p.w.overlap))),
    _released("window.overlap", "the window's highest of that", lambda p: p.xp.log1p(p.w.highest(p.w.overlap))),
    _released("rarest_shared", "the rarity of the rarest shared word",
              lambda p: p.xp.amax(p.shared, axis=2) * p.pick(p.w.earlier)),
    _released("share_of_my_words", "how much of my wording it has",
              _each(lambda w: (w.word_weights[:, None] @ w.shared)[:, 0] * w.earlier
                    / w.word_weights.sum(axis=1, keepdims=True).clip(0.1, None))),
    # The window as a whole
    _released("window.has_mine", "I have spoken in it", lambda p: p.w.mine.any(axis=1, keepdims=True)),
    _released("window.has_named", "someone I name has", lambda p: p.w.named.any(axis=1, keepdims=True)),
    _released("window.names_me", "a message in it names me", lambda p: p.w.names_me.any(axis=1, keepdims=True)),
    _released("window.speakers", "distinct senders for each message", lambda p: p.w.share(p.w.is_latest)),
    _released("window.to_all", "the share that names nobody", lambda p: p.w.share(p.w.to_all)),
    _released("window.age", "log of the greatest age in it", lambda p: p.xp.log1p(p.w.highest(p.w.age)), 8),
    # Counts around the candidate
    *map(_latest, ("mine", "named", "names_me", "same_addressee", "named_open", "mine_to_all")),
    *_counts("since", "mine", "named", "names_me", "same_addressee", "named_open", "mine_to_all"),
    *_counts("by_sender", "messages", "names_me", "to_all", "follows_mine", "precedes_mine"),
    _released("sender_similarity", "log of its sender's mean cosine with the new message",
              lambda p: p.xp.log1p(p.mean_by_sender("similarity").clip(0, None))),
    *_counts("by_sender", "overlap"),
    *_counts("by_sender_since", "messages", "names_me", "to_all"),
    *_counts("to_sender", "messages", "mine", "named"),
    *_counts("to_sender_since", "messages", "mine", "named"),
    # Distance
    *map(_at_distance, range(5)),
    _released("log_distance", "log of how many messages back it is", lambda p: p.xp.log1p(p.distance), 3),
    _released("distance", "how many messages back it is, up to 40", lambda p: p.distance.clip(0, 40), 40),
    *map(_of_candidate, MESSAGE_FEATURES),
    # Turns and silences, which matter most in slow groups
    _released("pause", "log of the silence after it", _each(lambda w: w.pause), 5),
    _released("longest_pause", "the longest such since", lambda p: p.highest_since(p.w.pause), 5),
    _released("window.pace", "the window's mean of those", lambda p: p.w.share(p.w.pause), 5),
    _released("age_for_pace", "log of the silence since it, less the window's pace",
              _each(lambda w: w.xp.log1p(w.silence.cumsum(axis=1)) - w.share(w.pause)), 4),
    _released("turns_back", "log of how many turns back it is", lambda p: p.xp.log1p(p.pick(p.w.turn)), 2),
    *map(_in_turn, range(3)),
    _released("rest_of_turn", "log of its turn's later messages", lambda p: p.xp.log1p(p.rest_of_turn)),
    _released("place_in_turn", "log of its number in its turn",
              lambda p: p.xp.log((p.total("messages", "in_turn") - p.rest_of_turn).clip(1, None))),
    # Character n-grams
    _released("spelling", "the cosine of the two texts' n-grams", _each(lambda w: w.spelling), _THIRD),
    _released("root_spelling", "its square root", lambda p: p.xp.sqrt(p.pick(p.w.spelling)), 2 / 3),
    _released("spelling_gap", "that cosine, less the window's highest",
              _each(lambda w: w.spelling - w.highest(w.spelling)), _THIRD),
    _released("best_spelling_since", "the highest from it on", lambda p: p.highest_since(p.w.spelling), _THIRD),
    _released("sender_spelling", "its sender's mean", lambda p: p.mean_by_sender("spelling"), _THIRD),
    _released("best_sender_spelling", "its sender's highest",
              lambda p: p.xp.amax(p.same_sender * p.w.spelling[:, None], axis=2), _THIRD),
    *_counts("in_turn", "messages", "questions", "text", "spelling", "positive_similarity"),
    *_counts("since", "others_questions", "others", "text", "lulls", "speakers", "others_spelling", "newcomers"),
    *_counts("by_sender_since", "questions", "text"),
    # Native replies in the window, which tell who is talking to whom
    _added("is_native_reply", "it is a native reply", _each(lambda w: w.replied_to > 0)),
    _added("replies_to_me", "it natively replies to me", _each(lambda w: w.replies_to_me)),
    _added("replies_to_named", "it natively replies to my addressee",
           _each(lambda w: _is_new(w.replied_to, w.addressee))),
    _added("was_my_reply_target", "I last natively replied to its sender",
           _each(lambda w: (w.sender == _my_last_reply(w)) & w.others)),
    _added("replies_to_my_target", "it natively replies to that member",
           _each(lambda w: _is_new(w.replied_to, _my_last_reply(w)))),
    _latest("replies_to_me", FORMAT_VERSION),
    *_counts("since", "replies_to_me", since=FORMAT_VERSION),
    *_counts("by_sender", "replies_to_me", "native_replies", since=FORMAT_VERSION),
    *_counts("by_sender_since", "native_replies", since=FORMAT_VERSION),
    *_counts("replying_to_sender", "messages", "mine", since=FORMAT_VERSION),
    _added("window.native_replies", "the share of native replies", lambda p: p.w.share(p.w.replied_to > 0), 0.5),
    _added("window.mine", "the share that I wrote", lambda p: p.w.share(p.w.mine), 0.5),
    # Whether there was time to answer
    _recency(8, FORMAT_VERSION),
    _recency(43_200, FORMAT_VERSION),
    _added("typing_time", "log of its age for each character of the new message",
           lambda p: p.xp.log((p.age + 1) / (p.w.cache.get("n_chars", p.w.rows[:, :1]) + 5)).clip(-4, 4), 2),
    _added("window.recent_speakers", "log of the senders of the last ten minutes",
           lambda p: p.xp.log1p(cast(p.w.is_latest & (p.w.age < 600)).sum(axis=1, keepdims=True))),
)
# fmt: on
