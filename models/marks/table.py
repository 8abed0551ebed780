"""Messages as arrays, thread by thread: what the features of the marks model are computed from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.marks.config import TEXT_OUTPUTS
from unsnarl.phrases import UNHELPFUL_WORDS
from unsnarl.schema import Act, Event

_ADDRESSEE = re.compile(
    r"\s*@?([^\s:,：，@]{2,32})[:,：，](?!//)|(?:[^@]{0,200}?\s)??@([^\s:,：，@]{1,32})"
).match
_UNHELPFUL = frozenset("|".join(UNHELPFUL_WORDS).lower().split("|"))
_UNKNOWN_GAP_SECONDS = 30


@dataclass
class MessageTable:
    """A row for each message. The rows of a thread are together, in order of arrival."""

    events: Sequence[Event]
    threads: Ints
    """The number of each row's thread, rising."""
    arrivals: Ints
    """Each row's place in the chat."""
    logits: Floats
    """[rows, 2, `TEXT_OUTPUTS`]: from the network, and from the character n-grams."""
    vectors: Floats
    """[rows, width] sentence embeddings."""

    @classmethod
    def of(cls, events: Sequence[Event], logits: Floats, vectors: Floats) -> "MessageTable":
        """From messages in order of arrival, with what the first stage says of each."""
        numbers: dict[tuple[str, str | None], int] = {}
        threads = np.array([numbers.setdefault((e.group, e.thread), len(numbers)) for e in events], np.int64)
        order = np.argsort(threads, kind="stable")
        return cls(
            [events[place] for place in order.tolist()], threads[order], order, logits[order], vectors[order]
        )

    def __len__(self) -> int:
        return len(self.events)

    @cached_property
    def texts(self) -> list[str]:
        """Each row's text."""
        return [event.text or "" for event in self.events]

    @cached_property
    def guesses(self) -> dict[str, Floats]:
        """The probabilities that the text alone gives, by output."""
        probabilities = sigmoid(self.logits.mean(axis=1))
        return dict(zip(TEXT_OUTPUTS, np.ascontiguousarray(probabilities.T), strict=True))

    @cached_property
    def firsts(self) -> Ints:
        """The first row of each row's thread."""
        return np.searchsorted(self.threads, self.threads)

    @cached_property
    def ends(self) -> Ints:
        """The row after the last of each row's thread."""
        return np.searchsorted(self.threads, self.threads, "right")

    @cached_property
    def senders(self) -> Ints:
        """A number for each sender."""
        numbers: dict[str | None, int] = {}
        return np.array([numbers.setdefault(event.sender, len(numbers)) for event in self.events], np.int64)

    @cached_property
    def parents(self) -> Ints:
        """The row of each parent, or -1 if it is not in the thread as given."""
        threads = self.threads.tolist()
        rows = {key: row for row, key in enumerate(zip(threads, [e.id for e in self.events], strict=True))}
        return np.array(
            [rows.get((t, e.parent), -1) for t, e in zip(threads, self.events, strict=True)], np.int64
        )

    @cached_property
    def seconds(self) -> Array:
        """Each row's time. Messages without one count as half a minute apart."""
        gap = _UNKNOWN_GAP_SECONDS
        return np.array([e.time.timestamp() if e.time else gap * row for row, e in enumerate(self.events)])

    @cached_property
    def native(self) -> Array:
        """Whether the platform or a person gave the parent."""
        return np.array(
            [e.parent is not None and e.parent_source in ("native", "correction") for e in self.events]
        )

    @cached_property
    def confidences(self) -> Floats:
        """How sure the reply model was of each parent."""
        return np.array([1.0 if e.confidence is None else e.confidence for e in self.events], np.float32)

    @cached_property
    def bots(self) -> Array:
        """Whether a bot wrote it."""
        return np.array([event.bot for event in self.events])

    @cached_property
    def sizes(self) -> Floats:
        """The log of each text's length in bytes."""
        return np.log1p(np.array([len(text.encode(errors="replace")) for text in self.texts], np.float32))

    @cached_property
    def names(self) -> tuple[Ints, Ints]:
        """A number for the first word of each sender's name, and for the name that each text addresses, or -1."""
        numbers: dict[str, int] = {"": -1}
        own = [(event.sender_name or event.sender or "?").lower().partition(" ")[0] for event in self.events]
        matches = map(_ADDRESSEE, self.texts)
        addressed = [(found[1] or found[2]).lower() if found else "" for found in matches]
        both = [numbers.setdefault(name, len(numbers)) for name in (*own, *addressed)]
        return np.array(both[: len(own)]), np.array(both[len(own) :])

    @cached_property
    def unhelpful(self) -> Array:
        """Whether the text is a stock reply that answers nothing."""
        return np.array(
            [len(text) < 48 and text.lower().strip(" .!?。！？~") in _UNHELPFUL for text in self.texts], bool
        )

    def has_act(self, act: Act) -> Array:
        """Which messages the engine gave this act."""
        return np.array([event.act == act for event in self.events], bool)

    def has(self, *parts: str) -> Array:
        """Which texts hold one of these strings."""
        found = np.zeros(len(self), bool)
        for part in parts:
            found |= np.array([part in text for text in self.texts], bool)
        return found


def sigmoid(logits: Floats) -> Floats:
    """Probabilities from logits."""
    return (0.5 + 0.5 * np.tanh(logits / 2)).astype(np.float32, copy=False)
