"""The features of one message: its form, and its sender's recent past."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from unsnarl.models.arrays import Array, Floats
from unsnarl.models.device import DeviceArray
from unsnarl.models.features.columns import Feature, FeatureSet
from unsnarl.phrases import BACK_REFERENCE, CALL_TO_GROUP, CHANGE_OF_SUBJECT
from unsnarl.window import Entry

MAX_CHARS = 500
_OPENING_CHARS = 60
_DAY = 86_400
_LONG_AGO = 400
"""A count of messages that stands for "never"."""
_BOT_NAME = re.compile(r"bott?u?\d*_*$|^ubot|机器人", re.IGNORECASE).search
_TO_EVERYONE = re.compile(r"[@＠](?:all|everyone|here|channel|room|所有人|全体成员)", re.IGNORECASE).search


class Messages:
    """The source of the message features. Each array is [messages]."""

    def __init__(self, entries: Sequence[Entry], n_tokens: Array, word_weights: Floats) -> None:
        self.entries = entries
        self.texts = [entry.content for entry in entries]
        self.n_tokens = n_tokens
        self.word_weights = word_weights
        """[messages, words]: those of its rarest words, the rarest first."""

    @cached_property
    def openings(self) -> list[str]:
        return [text[:_OPENING_CHARS].lower() for text in self.texts]

    @cached_property
    def n_chars(self) -> Floats:
        return np.minimum(np.array(list(map(len, self.texts)), np.float32), MAX_CHARS)


def _text(test: Callable[[str], Any]) -> Callable[[Messages], Array]:
    return lambda m: np.array(list(map(test, m.texts)), np.float32)


def _opening(find: Callable[[str], object]) -> Callable[[Messages], Array]:
    return lambda m: np.array([find(opening) is not None for opening in m.openings], np.float32)


def _entry(test: Callable[[Entry], Any]) -> Callable[[Messages], Array]:
    return lambda m: np.array(list(map(test, m.entries)), np.float32)


def _log(amount: Callable[[Entry], float], limit: int) -> Callable[[Messages], Array]:
    return lambda m: np.log1p(_entry(amount)(m).clip(0, limit))


def _released(name: str, meaning: str, value: Callable[[Messages], Array], scale: float = 1) -> Feature:
    return Feature(name, meaning, scale, since=2, value=value)


def _added(name: str, meaning: str, value: Callable[[Messages], Array], scale: float = 1) -> Feature:
    return Feature(name, meaning, scale, value=value)


def _is_bot(entry: Entry) -> bool:
    return (entry.message.bot and not entry.annotation.relayed) or _BOT_NAME(entry.author.name) is not None


# fmt: off
MESSAGE_FEATURES = (
    _released("present", "1 for a message, 0 for padding", lambda m: np.ones(len(m.texts))),
    _released("has_question_mark", "it holds a question mark", _text(lambda t: "?" in t or "？" in t)),
    _released("ends_in_question_mark", "it ends in one", _text(lambda t: t.endswith(("?", "？")))),
    _released("is_command", "it opens with !", _text(lambda t: t[:1] == "!" and len(t) > 1)),
    _released("has_link", "it holds a web address", _text(lambda t: "://" in t or "www." in t)),
    _released("capitalised", "it opens with a capital", _text(lambda t: t[:1].isupper())),
    _released("ends_sentence", "it ends in a full stop or !", _text(lambda t: t.endswith((".", "。", "!", "！")))),
    _released("trails_off", "it ends in a comma, a colon or dots",
              _text(lambda t: t.endswith((",", ":", "，", "：", "..")))),
    _released("is_block", "it holds code or several lines", _text(lambda t: "`" in t or "\n" in t)),
    _released("is_retyping", "it opens or ends with *", _text(lambda t: t[:1] == "*" or t[-1:] == "*")),
    _released("is_ascii", "it is plain ASCII", _text(str.isascii)),
    _released("from_bot", "a bot wrote it, by the platform's mark or by its name", _entry(_is_bot)),
    _released("names_someone", "it names a member", _entry(lambda e: len(e.named) > 0)),
    _released("names_several", "it names two or more", _entry(lambda e: len(e.named) > 1)),
    _released("addressed", "it opens with a name or has an @", _entry(lambda e: e.addressed)),
    _released("newcomer", "its sender has not spoken before", _entry(lambda e: e.author.n_said == 0)),
    _released("just_joined", "its sender has just joined", _entry(lambda e: e.author.just_joined)),
    _released("was_called", "someone addressed its sender since they last spoke",
              _entry(lambda e: e.author.called_number > e.author.last_number)),
    _released("same_addressee_again", "it addresses whom its sender last addressed",
              _entry(lambda e: e.named[:1] == (e.author.last_to,))),
    _released("addresses_caller", "it addresses who last addressed its sender",
              _entry(lambda e: e.named[:1] == (e.author.last_from,))),
    _released("length", "log of its characters", lambda m: np.log1p(m.n_chars), 4),
    _released("gap", "log of the seconds since the group's last message", _log(lambda e: e.gap, _DAY), 5),
    _released("messages_since_own", "log of the messages since its sender's last",
              _log(lambda e: e.number - e.author.last_number if e.author.n_said else _LONG_AGO, _LONG_AGO), 4),
    _released("seconds_since_own", "log of the seconds since its sender's last",
              _log(lambda e: e.seconds - e.author.last_seconds if e.author.n_said else _DAY, _DAY), 5),
    _released("messages_since_called", "log of the messages since its sender was addressed",
              _log(lambda e: e.number - e.author.called_number if e.author.called_number else _LONG_AGO,
                   _LONG_AGO), 3),
    _released("n_said", "log of its sender's earlier messages", _log(lambda e: e.author.n_said, 50), 3),
    _released("n_named", "log of the members that it names", _log(lambda e: len(e.named), 3), 3),
    _released("n_tokens", "log of its tokens", lambda m: np.log1p(m.n_tokens.astype(np.float32)), 3),
    _released("substance", "log of its words' summed rarity", lambda m: np.log1p(m.word_weights.sum(axis=1)), 3),
    _released("rarest", "the rarity of its rarest word", lambda m: m.word_weights[:, 0]),
    _added("to_everyone", "it calls the whole group",
           _entry(lambda e: e.addressed and _TO_EVERYONE(e.message.text) is not None)),
    _added("calls_stranger", "it addresses someone unknown", _entry(lambda e: e.addressed and not e.named)),
    _added("name_only", "it is nothing but a name", _entry(lambda e: e.addressed and not e.content)),
    _added("opens_with_quote", "it opens with a quotation", _text(lambda t: t.startswith((">", "「", '"', "“")))),
    _added("reply_habit", "the share of its sender's messages that were native replies",
           _entry(lambda e: e.author.n_replies / (e.author.n_said + 2)), 0.5),
    _added("changes_subject", "it says so, as with btw or 对了", _opening(CHANGE_OF_SUBJECT.search)),
    _added("calls_group", "it greets or asks the group at large", _opening(CALL_TO_GROUP.search)),
    _added("refers_back", "it opens with a connective, a pronoun or a reaction", _opening(BACK_REFERENCE.match)),
    _added("coarse_time", "its time is a whole minute, so short gaps are unknown",
           _entry(lambda e: e.seconds % 60 == 0)),
)
# fmt: on
MESSAGE = FeatureSet("message", *MESSAGE_FEATURES)
ALL_COLUMNS = MESSAGE.select(MESSAGE.names)
"""The cache holds every feature, and each model takes those that it reads."""

_INDEX = {name: index for index, name in enumerate(MESSAGE.names)}


def column(features: DeviceArray, name: str) -> DeviceArray:
    """One feature, scaled, from an array whose last axis is `ALL_COLUMNS`."""
    return features[..., _INDEX[name]]


def indexes(names: Sequence[str]) -> list[int]:
    """Where these features are in `ALL_COLUMNS`."""
    return [_INDEX[name] for name in names]
