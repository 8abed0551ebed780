"""The features of a new message and one of its candidates. "I" and "me" are the new message's sender."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unsnarl.models.device import DeviceArray, at_least, cast, constant, highest_last, planes
from unsnarl.models.features.columns import Declarer, Feature, FeatureSet, of_format_2, one_by_one
from unsnarl.models.features.message import MESSAGE_FEATURES, message_planes
from unsnarl.models.features.pair_source import QUANTITIES, TOTALS, Pairs
from unsnarl.models.features.windows import Windows

_THIRD = 1 / 3

_OfWindows = tuple[Callable[[Windows], DeviceArray], ...]
_as_planes = constant(lambda numbers: np.array(numbers, np.float32)[:, None, None])


def _of_windows(p: Pairs, values: _OfWindows) -> DeviceArray:
    return one_by_one(p.w, values)


def _at_places(p: Pairs, values: _OfWindows) -> DeviceArray:
    return p.pick.of_planes(_of_windows(p, values))


def _are_latest(p: Pairs, quantities: tuple[str, ...]) -> DeviceArray:
    amounts = p.pick.of_planes(planes(*[QUANTITIES[quantity][1](p) for quantity in quantities]))
    return amounts * (TOTALS.some(p.sums, tuple([(quantity, "since") for quantity in quantities])) == 0)


def _at_distances(p: Pairs, distances: tuple[int, ...]) -> DeviceArray:
    return cast(p.distance == _as_planes(distances, p.distance))


def _in_turns(p: Pairs, numbers: tuple[int, ...]) -> DeviceArray:
    return cast(p.pick(p.w.turn) == _as_planes(numbers, p.distance))


def _recencies(p: Pairs, seconds: tuple[int, ...]) -> DeviceArray:
    return p.xp.exp(-p.age / _as_planes(seconds, p.distance))


def _of_candidates(p: Pairs, names: tuple[str, ...]) -> DeviceArray:
    return message_planes(p.w.cache.get("message_features", p.pick(p.w.rows)), names)


_pair: Declarer[Callable[[Pairs], DeviceArray]] = Declarer()
"""From a value of each candidate."""
_each = Declarer(_at_places)
"""From a value of every place of the window."""
_window = Declarer(_of_windows)
"""From one value [windows, 1] for all candidates."""


def _latest(quantity: str) -> Feature:
    meaning = f"it is the latest of the {QUANTITIES[quantity][0]}"
    return Feature(f"{quantity}.latest", meaning, value=quantity, family=_are_latest)


def _at_distance(distance: int) -> Feature:
    return Feature(
        f"distance_{distance}", f"it is {distance} messages back", value=distance, family=_at_distances
    )


def _in_turn(number: int) -> Feature:
    return Feature(f"turn_{number}", f"it is {number} turns back", value=number, family=_in_turns)


def _recency(seconds: int) -> Feature:
    return Feature(
        f"recency_{seconds}", f"its age, as a decay over {seconds} s", value=seconds, family=_recencies
    )


def _of_candidate(feature: Feature) -> Feature:
    name, meaning = f"candidate.{feature.name}", f"of the candidate: {feature.meaning}"
    return replace(feature, name=name, meaning=meaning, scale=1, value=feature.name, family=_of_candidates)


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
*of_format_2(
    # Who speaks to whom
    _each("mine", "I wrote it", lambda w: w.mine),
    _each("addressed", "I address its sender", lambda w: w.addressed),
    _each("named", "I name its sender", lambda w: w.named),
    _each("names_me", "it names me", lambda w: w.names_me),
    _each("same_addressee", "it addresses whom I address", lambda w: w.same_addressee),
    _each("was_my_addressee", "I last addressed its sender", lambda w: _is_new(w.sender, w.last_to) & w.earlier),
    _each("called_me_last", "its sender last addressed me", lambda w: _is_new(w.sender, w.last_from) & w.earlier),
    _each("follows_mine", "it came right after one of mine", lambda w: w.of_older(w.mine)),
    _each("precedes_mine", "it came right before one of mine", lambda w: w.of_newer(w.mine)),
    _each("continued", "its sender also wrote the next", lambda w: (w.of_newer(w.sender) == w.sender) & w.earlier),
    _each("is_latest", "it is its sender's latest", lambda w: w.is_latest),
    _each("latest_of_named", "it is the latest of someone I name", lambda w: w.is_latest & w.named),
    _each("named_each_other", "we name each other", lambda w: w.named & w.names_me),
    _each("to_third_party", "it addresses someone else", lambda w: (w.addressee > 0) & ~w.names_me & ~w.same_addressee),
    _each("had_addressed_me", "its sender had last addressed me", lambda w: w.last_to == w.me),
    _each("i_had_addressed", "I had last addressed its sender", lambda w: w.last_from == w.me),
    _each("same_last_addressee", "we had last addressed the same member", lambda w: _is_new(w.last_to, w.last_to)),
    _each("to_my_last_addressee", "it addresses whom I last did", lambda w: _is_new(w.addressee, w.last_to)),
    _each("to_my_last_caller", "it addresses who last addressed me", lambda w: _is_new(w.addressee, w.last_from)),
    _each("had_addressed_my_addressee", "its sender had last addressed whom I address",
          lambda w: _is_new(w.last_to, w.addressee)),
    # Time
    _pair("age", "log of its age in seconds", lambda p: p.xp.log1p(p.age), 5),
    *map(_recency, (60, 600, 7200)),
    # Wording
    _each("similarity", "the cosine of the two embeddings", lambda w: w.similarity, _THIRD),
    _each("similarity_gap", "that, less the window's highest",
          lambda w: w.similarity - w.highest(w.similarity), _THIRD),
    _pair("typicality", "its mean cosine with the window", Pairs.typicality, _THIRD),
    _each("static_similarity", "the static embeddings' cosine", lambda w: w.static_similarity, _THIRD),
    _pair("keyword_similarity", "its best cosine with my keywords", Pairs.keyword_similarity, _THIRD),
    _pair("overlap", "log of the shared words' weight", lambda p: p.xp.log1p(p.pick(p.w.overlap))),
    _window("window.overlap", "the window's highest of that", lambda w: w.xp.log1p(w.highest(w.overlap))),
    _pair("rarest_shared", "the rarity of the rarest shared word",
          lambda p: highest_last(p.shared) * p.earlier),
    _each("share_of_my_words", "how much of my wording it has",
          lambda w: (w.word_weights[:, None] @ w.shared)[:, 0] * w.earlier
          / at_least(w.word_weights.sum(axis=1, keepdims=True), 0.1)),
    # The window as a whole
    _window("window.has_mine", "I have spoken in it", lambda w: w.mine.any(axis=1, keepdims=True)),
    _window("window.has_named", "someone I name has", lambda w: w.named.any(axis=1, keepdims=True)),
    _window("window.names_me", "a message in it names me", lambda w: w.names_me.any(axis=1, keepdims=True)),
    _window("window.speakers", "distinct senders for each message", lambda w: w.share(w.is_latest)),
    _window("window.to_all", "the share that names nobody", lambda w: w.share(w.to_all)),
    _window("window.age", "log of the greatest age in it", lambda w: w.xp.log1p(w.highest(w.age)), 8),
    # Counts around the candidate
    *map(_latest, ("mine", "named", "names_me", "same_addressee", "named_open", "mine_to_all")),
    *TOTALS.logs("since", "mine", "named", "names_me", "same_addressee", "named_open", "mine_to_all"),
    *TOTALS.logs("by_sender", "messages", "names_me", "to_all", "follows_mine", "precedes_mine"),
    _pair("sender_similarity", "log of its sender's mean cosine with the new message",
          lambda p: p.xp.log1p(at_least(p.mean_by_sender("similarity"), 0))),
    *TOTALS.logs("by_sender", "overlap"),
    *TOTALS.logs("by_sender_since", "messages", "names_me", "to_all"),
    *TOTALS.logs("to_sender", "messages", "mine", "named"),
    *TOTALS.logs("to_sender_since", "messages", "mine", "named"),
    # Distance
    *map(_at_distance, range(5)),
    _pair("log_distance", "log of how many messages back it is", lambda p: p.xp.log1p(p.distance), 3),
    _pair("distance", "how many messages back it is, up to 40", lambda p: p.distance.clip(0, 40), 40),
),
    *map(_of_candidate, MESSAGE_FEATURES),
*of_format_2(
    # Turns and silences, which matter most in slow groups
    _each("pause", "log of the silence after it", lambda w: w.pause, 5),
    _pair("longest_pause", "the longest such since", lambda p: p.highest_since(p.w.pause), 5),
    _window("window.pace", "the window's mean of those", lambda w: w.share(w.pause), 5),
    _each("age_for_pace", "log of the silence since it, less the window's pace",
          lambda w: w.xp.log1p(w.silence.cumsum(axis=1)) - w.share(w.pause), 4),
    _pair("turns_back", "log of how many turns back it is", lambda p: p.xp.log1p(p.pick(p.w.turn)), 2),
    *map(_in_turn, range(3)),
    _pair("rest_of_turn", "log of its turn's later messages", lambda p: p.xp.log1p(p.rest_of_turn)),
    _pair("place_in_turn", "log of its number in its turn",
          lambda p: p.xp.log(at_least(p.total("messages", "in_turn") - p.rest_of_turn, 1))),
    # Character n-grams
    _each("spelling", "the cosine of the two texts' n-grams", lambda w: w.spelling, _THIRD),
    _pair("root_spelling", "its square root", lambda p: p.xp.sqrt(p.pick(p.w.spelling)), 2 / 3),
    _each("spelling_gap", "that cosine, less the window's highest",
          lambda w: w.spelling - w.highest(w.spelling), _THIRD),
    _pair("best_spelling_since", "the highest from it on", lambda p: p.highest_since(p.w.spelling), _THIRD),
    _pair("sender_spelling", "its sender's mean", lambda p: p.mean_by_sender("spelling"), _THIRD),
    _pair("best_sender_spelling", "its sender's highest",
          lambda p: highest_last(p.same_sender * p.w.spelling[:, None]), _THIRD),
    *TOTALS.logs("in_turn", "messages", "questions", "text", "spelling", "positive_similarity"),
    *TOTALS.logs("since", "others_questions", "others", "text", "lulls", "speakers", "others_spelling", "newcomers"),
    *TOTALS.logs("by_sender_since", "questions", "text"),
),
    # Native replies in the window, which tell who is talking to whom
    _each("is_native_reply", "it is a native reply", lambda w: w.replied_to > 0),
    _each("replies_to_me", "it natively replies to me", lambda w: w.replies_to_me),
    _each("replies_to_named", "it natively replies to my addressee", lambda w: _is_new(w.replied_to, w.addressee)),
    _each("was_my_reply_target", "I last natively replied to its sender",
          lambda w: (w.sender == _my_last_reply(w)) & w.others),
    _each("replies_to_my_target", "it natively replies to that member",
          lambda w: _is_new(w.replied_to, _my_last_reply(w))),
    _latest("replies_to_me"),
    *TOTALS.logs("since", "replies_to_me"),
    *TOTALS.logs("by_sender", "replies_to_me", "native_replies"),
    *TOTALS.logs("by_sender_since", "native_replies"),
    *TOTALS.logs("replying_to_sender", "messages", "mine"),
    _window("window.native_replies", "the share of native replies", lambda w: w.share(w.replied_to > 0), 0.5),
    _window("window.mine", "the share that I wrote", lambda w: w.share(w.mine), 0.5),
    # Whether there was time to answer
    _recency(8),
    _recency(43_200),
    _pair("typing_time", "log of its age for each character of the new message",
          lambda p: p.xp.log((p.age + 1) / (p.w.cache.get("n_chars", p.w.rows[:, :1]) + 5)).clip(-4, 4), 2),
    _window("window.recent_speakers", "log of the senders of the last ten minutes",
            lambda w: w.xp.log1p(cast(w.is_latest & (w.age < 600)).sum(axis=1, keepdims=True))),
)
# fmt: on
