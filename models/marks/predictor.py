"""Marking one group's messages with the stored model."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.classify.features import GraphBuilder
from unsnarl.models.classify.predictor import network_logits
from unsnarl.models.device import softmax
from unsnarl.models.features.marks import CHAT, FOLLOWER, MESSAGE, REVISION
from unsnarl.models.marks.characters import gram_logits
from unsnarl.models.marks.config import (
    CHAT_OUTPUTS,
    MARKS,
    MESSAGE_OUTPUTS,
    QUESTION_OUTPUTS,
    TEXT_OUTPUTS,
    MarksConfig,
)
from unsnarl.models.marks.revisions import are_plain_changes, revision_pairs
from unsnarl.models.marks.structure import (
    chat_features,
    follower_features,
    follower_rows,
    message_features,
    possible_questions,
)
from unsnarl.models.marks.table import MessageTable, sigmoid
from unsnarl.models.registry import ModelRegistry
from unsnarl.schema import Event

_QUESTION_BATCH = 256


class QuestionGuess(NamedTuple):
    """A message that may ask, and what became of it."""

    place: int
    unanswered: float
    answered: float
    resolved: float
    """The three add up to the probability that it is a question."""
    answer: int | None
    answer_probability: float
    outcome: int | None
    """The asker's likeliest word that it is settled."""
    outcome_probability: float


class MarksPredictor:
    """The model `marks`."""

    def __init__(self, registry: ModelRegistry) -> None:
        self._model = model = registry.load(MARKS, MarksConfig)
        self.config = model.config
        self.encoder = registry.static
        self.parts = {name: model.part(name) for name in model.config.graphs}
        self.columns = {each.name: each.read_by(model.config) for each in (MESSAGE, FOLLOWER, CHAT, REVISION)}
        self._builder = GraphBuilder(model.config.text, model.weights)

    def sift(self, texts: Sequence[str]) -> dict[str, Floats]:
        """The probabilities of `TEXT_OUTPUTS` from the characters alone: rougher, at a tenth of the cost."""
        return dict(zip(TEXT_OUTPUTS, sigmoid(self._gram_logits(texts)).T, strict=True))

    def mark(self, events: Sequence[Event]) -> "MarkedMessages":
        """Read some whole threads of one group, given in order of arrival. There must be at least one message."""
        distinct: dict[str, int] = {}
        rows = np.array([distinct.setdefault(event.text or "", len(distinct)) for event in events])
        texts = list(distinct)
        encoded = self.encoder.encode(texts, self.config.text.max_tokens)
        network = network_logits(
            self.parts["text"], self._builder, encoded, np.arange(len(texts)), len(TEXT_OUTPUTS)
        )
        logits = np.stack([network, self._gram_logits(texts)], axis=1)
        return MarkedMessages(self, MessageTable.of(events, logits[rows], encoded.sentences[rows]))

    def _gram_logits(self, texts: Sequence[str]) -> Floats:
        logits: Floats = gram_logits(texts, self._model.weights["grams"]) + self._model.weights["gram_bias"]
        return logits


class MarkedMessages:
    """The model's answers for some messages, in the order in which they were given."""

    def __init__(self, predictor: MarksPredictor, table: MessageTable) -> None:
        self._predictor = predictor
        self._table = table
        self._rows = np.argsort(table.arrivals)
        features = predictor.columns["message"].stack(message_features(table))
        logits, self._states = predictor.parts["message"](features)
        # By its structure alone, a notice that nobody answers looks like a bot's broadcast. The text has half the say.
        noise = TEXT_OUTPUTS.index("noise")
        logits[:, noise] = (logits[:, noise] + table.logits[:, :, noise].mean(axis=1)) / 2
        self.in_thread = self._by_name(MESSAGE_OUTPUTS, logits)
        """The probabilities of `MESSAGE_OUTPUTS`, each from the message's own thread alone."""

    @property
    def text_logits(self) -> Floats:
        """[messages, 2, `TEXT_OUTPUTS`]: what the network and the character n-grams say of each text alone."""
        return self._table.logits[self._rows]

    @cached_property
    def in_chat(self) -> dict[str, Floats]:
        """The probabilities of `CHAT_OUTPUTS`, which also depend on the other messages that were given."""
        features = self._predictor.columns["chat"].stack(chat_features(self._table))
        return self._by_name(CHAT_OUTPUTS, self._predictor.parts["chat"](self._states, features)[0])

    def questions(self, places: Sequence[int]) -> list[QuestionGuess]:
        """The messages that may ask. `places` has the number by which to name each message."""
        named = np.array(places)[self._table.arrivals]
        rows = possible_questions(self._table)
        starts = range(0, len(rows), _QUESTION_BATCH)
        return [
            guess
            for start in starts
            for guess in self._outcomes(rows[start : start + _QUESTION_BATCH], named)
        ]

    def revisions(self, *, across_threads: bool) -> dict[int, int]:
        """For each outdated message, the later one that changes it."""
        earlier, later, values = revision_pairs(
            self._table, self._predictor.encoder, across_threads=across_threads
        )
        if not len(earlier):
            return {}
        features = self._predictor.columns["revision"].stack(values)
        probabilities = sigmoid(self._predictor.parts["revision"](features)[0][:, 0])
        likely = np.flatnonzero(
            (probabilities > self._predictor.config.outdated_above) | are_plain_changes(values)
        )
        likely = likely[np.argsort(probabilities[likely])]
        places = self._table.arrivals
        return dict(zip(places[earlier[likely]].tolist(), places[later[likely]].tolist(), strict=True))

    def _outcomes(self, questions: Ints, places: Ints) -> list[QuestionGuess]:
        table, columns = self._table, self._predictor.columns["follower"]
        followers, mask = follower_rows(table, questions)
        pairs = np.zeros((*mask.shape, len(columns)), np.float32)
        pairs[mask] = columns.stack(
            follower_features(table, np.repeat(questions, mask.sum(axis=1)), followers[mask])
        )
        inputs = self._states[questions], self._states[followers], pairs, mask.astype(np.float32)
        statuses, logits = self._predictor.parts["question"](*inputs)
        by_asker = table.senders[followers] == table.senders[questions, None]
        marks = sigmoid(logits) * np.stack([mask & ~by_asker, mask & by_asker], axis=-1)
        best, probabilities = (
            places[np.take_along_axis(followers, marks.argmax(axis=1), 1)],
            marks.max(axis=1),
        )
        asked = softmax(statuses)[
            :, [QUESTION_OUTPUTS.index(s) for s in ("unanswered", "answered", "resolved")]
        ]
        rows = (places[questions], asked, best, probabilities)
        return [
            QuestionGuess(
                place, u, a, r, answer if answers else None, answers, outcome if settles else None, settles
            )
            for place, (u, a, r), (answer, outcome), (answers, settles) in zip(
                *(row.tolist() for row in rows), strict=True
            )
        ]

    def _by_name(self, names: Sequence[str], logits: Floats) -> dict[str, Floats]:
        return dict(zip(names, sigmoid(logits[self._rows]).T, strict=True))
