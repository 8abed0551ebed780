"""The second stage of the marks model: small networks over the first stage's outputs and the reply structure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from recipes.labelled_chat import Gold, LabelledChat, gold_statuses
from recipes.marks_text import text_targets
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.features.marks import CHAT, FOLLOWER, MESSAGE, REVISION
from unsnarl.models.marks.config import CHAT_OUTPUTS, MESSAGE_OUTPUTS, QUESTION_OUTPUTS, MarksConfig
from unsnarl.models.marks.network import MarksNetwork
from unsnarl.models.marks.revisions import revision_pairs
from unsnarl.models.marks.structure import (
    chat_features,
    follower_features,
    follower_rows,
    message_features,
    possible_questions,
)
from unsnarl.models.marks.table import MessageTable
from unsnarl.models.training.loop import Schedule, fit

EPOCHS = 7
BATCH_MESSAGES = 384
UNMARKED_REVISION_WEIGHT = 0.4
"""Only some sets mark what is outdated. In the others, most pairs are no revision, but not all."""


class StructureExamples(NamedTuple):
    """What the second stage trains on. Rows of different chats follow each other."""

    messages: Floats
    chat: Floats
    marks: Floats
    """[messages, `MESSAGE_OUTPUTS`]"""
    questions: Ints
    followers: Ints
    pairs: Floats
    mask: Floats
    statuses: Ints
    follower_marks: Floats
    revisions: Floats
    revised: Floats
    revision_weights: Floats


def examples_of(
    chats: Sequence[LabelledChat], logits: Mapping[str, Floats], encoder: StaticEncoder, config: MarksConfig
) -> StructureExamples:
    """The examples of all chats, given the first stage's held-out logits for each text."""
    marking = {chat.name for chat in chats if any("outdated" in gold.marks for gold in chat.gold.values())}
    parts, n_rows = [], 0
    for chat in chats:
        events = [event for event in chat.events if event.id in chat.gold and event.text in logits]
        texts = [event.text or "" for event in events]
        table = MessageTable.of(events, np.array([logits[t] for t in texts]), encoder.encode(texts).sentences)
        part = _chat_examples(chat.gold, table, encoder, config, chat.name in marking)
        parts.append(part._replace(questions=part.questions + n_rows, followers=part.followers + n_rows))
        n_rows += len(table)
    return StructureExamples(*map(np.concatenate, zip(*parts, strict=True)))


def fit_structure(network: MarksNetwork, examples: StructureExamples, seed: int = 0) -> None:
    """Train all parts of the network but `text`."""
    data = StructureExamples(*map(torch.as_tensor, examples))
    chat_marks = data.marks[:, [MESSAGE_OUTPUTS.index(name) for name in CHAT_OUTPUTS]]

    def batches(generator: np.random.Generator) -> list[tuple[Ints, Ints]]:
        n_batches = max(len(examples.messages) // BATCH_MESSAGES, 1)
        sizes = len(examples.messages), len(examples.questions)
        return list(zip(*(np.array_split(generator.permutation(n), n_batches) for n in sizes), strict=True))

    def loss(network: MarksNetwork, batch: tuple[Ints, Ints]) -> Tensor:
        rows, asked = batch
        logits, states = network.message(data.messages[rows])
        total = 4 * binary_loss(logits, data.marks[rows])
        total = total + 2 * binary_loss(network.chat(states, data.chat[rows]), chat_marks[rows])
        mask = data.mask[asked]
        followers = torch.zeros(*mask.shape, states.shape[1])
        followers[mask > 0] = network.message(data.messages[data.followers[asked][mask > 0]])[1]
        questions = network.message(data.messages[data.questions[asked]])[1]
        statuses, marks = network.question(questions, followers, data.pairs[asked], mask)
        total = total + cross_entropy(statuses, data.statuses[asked])
        return total + 2 * binary_loss(marks[mask > 0], data.follower_marks[asked][mask > 0])

    network.text.requires_grad_(False)
    fit(
        network,
        Schedule(epochs=EPOCHS, learning_rate=5e-3, weight_decay=0.2, seed=seed),
        batches=batches,
        loss=loss,
        score=None,
    )
    fit(
        network.revision,
        Schedule(epochs=100, learning_rate=2e-2, weight_decay=0.3, seed=seed),
        batches=lambda generator: np.array_split(generator.permutation(len(examples.revised)), 4),
        loss=lambda part, rows: binary_loss(
            part(data.revisions[rows])[:, 0], data.revised[rows], data.revision_weights[rows]
        ),
        score=None,
    )


def _chat_examples(
    gold: Mapping[str | None, Gold],
    table: MessageTable,
    encoder: StaticEncoder,
    config: MarksConfig,
    marks_outdated: bool,
) -> StructureExamples:
    labels = [gold[event.id] for event in table.events]
    statuses = gold_statuses(gold)
    questions = possible_questions(table)
    followers, mask = follower_rows(table, questions)
    pairs = np.zeros((*mask.shape, len(FOLLOWER.read_by(config))), np.float32)
    asking = np.repeat(questions, mask.sum(axis=1))
    pairs[mask] = FOLLOWER.read_by(config).stack(follower_features(table, asking, followers[mask]))
    follower_marks = np.zeros((*mask.shape, 2), np.float32)
    both = zip(asking.tolist(), followers[mask].tolist(), strict=True)
    follower_marks[mask] = np.reshape([_responds(gold, labels[q], labels[f]) for q, f in both], (-1, 2))
    earlier, later, revisions = revision_pairs(table, encoder)
    revised = np.array(
        [_revises(labels[a], labels[b]) for a, b in zip(earlier, later, strict=True)], np.float32
    )
    # The model-written chats change a plan in a native reply to it far more often than people do.
    linked = ("is_reply", "is_native_reply", "replies_elsewhere", "same_thread")
    unlinked = revisions | {name: revisions[name] & ~revisions["is_native_reply"] for name in linked}
    inferred = revisions | {
        "is_native_reply": np.zeros(len(revised)),
        "replies_elsewhere": np.zeros(len(revised)),
    }
    revised = np.tile(revised, 3)
    targets = np.array([text_targets(*both) for both in zip(table.texts, labels, strict=True)], np.float32)
    return StructureExamples(
        messages=MESSAGE.read_by(config).stack(message_features(table)),
        chat=CHAT.read_by(config).stack(chat_features(table)),
        marks=targets[:, : len(MESSAGE_OUTPUTS)],
        questions=questions,
        followers=followers,
        pairs=pairs,
        mask=mask.astype(np.float32),
        statuses=_indexes([statuses.get(table.events[row].id, "none") for row in questions]),
        follower_marks=follower_marks,
        revisions=np.concatenate(
            [REVISION.read_by(config).stack(each) for each in (revisions, unlinked, inferred)]
        ),
        revised=revised,
        revision_weights=np.full(len(revised), 1 if marks_outdated else UNMARKED_REVISION_WEIGHT, np.float32),
    )


def _indexes(statuses: list[str]) -> Array:
    return np.array([QUESTION_OUTPUTS.index(status) for status in statuses], np.int64)


def _responds(gold: Mapping[str | None, Gold], question: Gold, follower: Gold) -> tuple[bool, bool]:
    """Whether a later message answers this very question, and whether it is the asker's word that it is settled."""
    if follower.thread != question.thread:
        return False, False
    answers = False
    if "answers" in follower.marks:
        asked = gold.get(follower.parent)
        while asked and "asks" not in asked.marks:
            asked = gold.get(asked.parent)
        # People often put one question in two messages.
        answers = (
            asked is None
            or asked is question
            or (asked.sender == question.sender and gold.get(asked.parent) is question)
        )
    return answers, "settles" in follower.marks and follower.sender == question.sender


def _revises(earlier: Gold, later: Gold) -> bool:
    return (
        "outdated" in earlier.marks
        and earlier.thread == later.thread
        and bool({"notable", "outdated"} & set(later.marks))
    )
