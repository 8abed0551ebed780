"""The features of one message: its form, and its sender's recent past."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from unsnarl.models.arrays import Array, Floats
from unsnarl.models.device import DeviceArray, at_least, constant
from unsnarl.models.features.columns import Declarer, FeatureSet, of_format_2
from unsnarl.phrases import calls_group, changes_subject, refers_back
from unsnarl.window import Entry

MAX_CHARS = 500
_OPENING_CHARS = 60
_DAY = 86_400
_LONG_AGO = 400
"""A count of messages that stands for "never"."""
_BOT_NAME = re.compile(r"bott?u?\d*_*$|^ubot|机器人", re.IGNORECASE).search
_TO_EVERYONE = re.compile(r"[@＠](?:all|everyone|here|channel|room|所有人|全体成员)", re.IGNORECASE).search

T = TypeVar("T")


class Messages:
    """The source of the message features. Each array is [messages]."""

    def __init__(self, entries: Sequence[Entry], n_tokens: Array, word_weights: Floats) -> None:
        self.entries = entries
        self.texts = [entry.content for entry in entries]
        self.n_tokens = n_tokens
        self.word_weights = word_weights
        """[messages, words]: those of its rarest words, the rarest first."""
        self.n_chars = np.minimum(np.array(list(map(len, self.texts)), np.float32), MAX_CHARS)


def _of_texts(m: Messages, tests: tuple[Callable[[str], float], ...]) -> Floats:
    return _table(tests, m.texts)


def _of_openings(m: Messages, tests: tuple[Callable[[str], float], ...]) -> Floats:
    return _table(tests, [text[:_OPENING_CHARS].lower() for text in m.texts])


def _of_entries(m: Messages, tests: tuple[Callable[[Entry], float], ...]) -> Floats:
    return _table(tests, m.entries)


def _logs(m: Messages, limited: tuple[tuple[Callable[[Entry], float], int], ...]) -> Floats:
    amounts, limits = zip(*limited, strict=True)
    return np.log1p(
        np.minimum(at_least(_table(amounts, m.entries), 0), np.array(limits, np.float32)[:, None])
    )


def _table(functions: Sequence[Callable[[T], float]], items: Sequence[T]) -> Floats:
    values = [function(item) for function in functions for item in items]
    return np.fromiter(values, np.float32, len(values)).reshape(len(functions), -1)


def _is_bot(entry: Entry) -> bool:
    return (entry.message.bot and not entry.annotation.relayed) or _BOT_NAME(entry.author.name) is not None


_text, _opening, _entry = Declarer(_of_texts), Declarer(_of_openings), Declarer(_of_entries)
_log = Declarer(_logs)
_array: Declarer[Callable[[Messages], Array]] = Declarer()

# fmt: off
MESSAGE_FEATURES = (*of_format_2(
    _array("present", "1 for a message, 0 for padding", lambda m: np.ones(len(m.texts))),
    _text("has_question_mark", "it holds a question mark", lambda t: "?" in t or "？" in t),
    _text("ends_in_question_mark", "it ends in one", lambda t: t.endswith(("?", "？"))),
    _text("is_command", "it opens with !", lambda t: t[:1] == "!" and len(t) > 1),
    _text("has_link", "it holds a web address", lambda t: "://" in t or "www." in t),
    _text("capitalised", "it opens with a capital", lambda t: t[:1].isupper()),
    _text("ends_sentence", "it ends in a full stop or !", lambda t: t.endswith((".", "。", "!", "！"))),
    _text("trails_off", "it ends in a comma, a colon or dots", lambda t: t.endswith((",", ":", "，", "：", ".."))),
    _text("is_block", "it holds code or several lines", lambda t: "`" in t or "\n" in t),
    _text("is_retyping", "it opens or ends with *", lambda t: t[:1] == "*" or t[-1:] == "*"),
    _text("is_ascii", "it is plain ASCII", str.isascii),
    _entry("from_bot", "a bot wrote it, by the platform's mark or by its name", _is_bot),
    _entry("names_someone", "it names a member", lambda e: len(e.named) > 0),
    _entry("names_several", "it names two or more", lambda e: len(e.named) > 1),
    _entry("addressed", "it opens with a name or has an @", lambda e: e.addressed),
    _entry("newcomer", "its sender has not spoken before", lambda e: e.author.n_said == 0),
    _entry("just_joined", "its sender has just joined", lambda e: e.author.just_joined),
    _entry("was_called", "someone addressed its sender since they last spoke",
           lambda e: e.author.called_number > e.author.last_number),
    _entry("same_addressee_again", "it addresses whom its sender last addressed",
           lambda e: e.named[:1] == (e.author.last_to,)),
    _entry("addresses_caller", "it addresses who last addressed its sender",
           lambda e: e.named[:1] == (e.author.last_from,)),
    _array("length", "log of its characters", lambda m: np.log1p(m.n_chars), 4),
    _log("gap", "log of the seconds since the group's last message", (lambda e: e.gap, _DAY), 5),
    _log("messages_since_own", "log of the messages since its sender's last",
         (lambda e: e.number - e.author.last_number if e.author.n_said else _LONG_AGO, _LONG_AGO), 4),
    _log("seconds_since_own", "log of the seconds since its sender's last",
         (lambda e: e.seconds - e.author.last_seconds if e.author.n_said else _DAY, _DAY), 5),
    _log("messages_since_called", "log of the messages since its sender was addressed",
         (lambda e: e.number - e.author.called_number if e.author.called_number else _LONG_AGO, _LONG_AGO), 3),
    _log("n_said", "log of its sender's earlier messages", (lambda e: e.author.n_said, 50), 3),
    _log("n_named", "log of the members that it names", (lambda e: len(e.named), 3), 3),
    _array("n_tokens", "log of its tokens", lambda m: np.log1p(m.n_tokens.astype(np.float32)), 3),
    _array("substance", "log of its words' summed rarity", lambda m: np.log1p(m.word_weights.sum(axis=1)), 3),
    _array("rarest", "the rarity of its rarest word", lambda m: m.word_weights[:, 0]),
),
    _entry("to_everyone", "it calls the whole group",
           lambda e: e.addressed and _TO_EVERYONE(e.message.text) is not None),
    _entry("calls_stranger", "it addresses someone unknown", lambda e: e.addressed and not e.named),
    _entry("name_only", "it is nothing but a name", lambda e: e.addressed and not e.content),
    _text("opens_with_quote", "it opens with a quotation", lambda t: t.startswith((">", "「", '"', "“"))),
    _entry("reply_habit", "the share of its sender's messages that were native replies",
           lambda e: e.author.n_replies / (e.author.n_said + 2), 0.5),
    _opening("changes_subject", "it says so, as with btw or 对了", changes_subject),
    _opening("calls_group", "it greets or asks the group at large", calls_group),
    _opening("refers_back", "it opens with a connective, a pronoun or a reaction", refers_back),
    _entry("coarse_time", "its time is a whole minute, so short gaps are unknown", lambda e: e.seconds % 60 == 0),
)
# fmt: on
MESSAGE = FeatureSet("message", *MESSAGE_FEATURES)
ALL_COLUMNS = MESSAGE.select(MESSAGE.names)
"""The cache holds every feature, and each model takes those that it reads."""

_INDEX = {name: index for index, name in enumerate(MESSAGE.names)}


def indexes(names: Sequence[str]) -> list[int]:
    """Where these features are in `ALL_COLUMNS`."""
    return [_INDEX[name] for name in names]


_indexes = constant(lambda names: np.array(indexes(names)))


def message_planes(features: DeviceArray, names: tuple[str, ...]) -> DeviceArray:
    """[names, windows, places]: some features, scaled, from an array [windows, places, `ALL_COLUMNS`]."""
    return features.reshape(-1, len(_INDEX)).T[_indexes(names, features)].reshape(-1, *features.shape[:2])
