"""The networks of the marks model. `text` reads a message alone; the others read its outputs and the structure."""

import torch
from torch import Tensor, nn

from unsnarl.models.classify.network import BertBgcn
from unsnarl.models.layers import feed_forward
from unsnarl.models.marks.config import (
    CHAT_OUTPUTS,
    FOLLOWER_OUTPUTS,
    MESSAGE_OUTPUTS,
    QUESTION_OUTPUTS,
    MarksConfig,
)


class MessageMarks(nn.Module):
    """The marks of a message in its thread."""

    def __init__(self, config: MarksConfig) -> None:
        super().__init__()
        n_features = len(config.features["message"])
        self.hidden = feed_forward(n_features, 2 * config.width, config.width, config.dropout_prob)
        self.skip = nn.Linear(n_features, config.width)
        self.output = nn.Linear(config.width, len(MESSAGE_OUTPUTS))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[messages, features] to logits [messages, outputs] and states [messages, width]."""
        states = self.skip(features) + self.hidden(features)
        return self.output(states), states


class QuestionOutcome(nn.Module):
    """What became of a question, from the messages that follow it in its thread."""

    def __init__(self, config: MarksConfig) -> None:
        super().__init__()
        width = config.width
        self.question = nn.Linear(width, width)
        self.follower = nn.Linear(width, width, bias=False)
        self.relation = nn.Linear(len(config.features["follower"]), width, bias=False)
        self.follower_output = nn.Linear(width, len(FOLLOWER_OUTPUTS))
        self.output = feed_forward(3 * width + 2, width, len(QUESTION_OUTPUTS), config.dropout_prob)

    def forward(
        self, questions: Tensor, followers: Tensor, pairs: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """States [questions, width] and [questions, followers, width], with the pairs' features and mask.

        Gives logits for each question, and for each of its followers.
        """
        states = self.question(questions)[:, None] + self.follower(followers) + self.relation(pairs)
        states = states.relu() * mask[..., None]
        logits = self.follower_output(states)
        expected = (logits.sigmoid() * mask[..., None]).sum(1)
        mean = states.sum(1) / (mask.sum(1, keepdim=True) + 1)
        pooled = torch.cat([questions, states.amax(1), mean, (expected + 0.05).log()], -1)
        return self.output(pooled), logits


class ChatImportance(nn.Module):
    """How much a digest needs a message, given who wrote it and the chat around it too."""

    def __init__(self, config: MarksConfig) -> None:
        super().__init__()
        n_features = config.width + len(config.features["chat"])
        self.hidden = feed_forward(n_features, config.width, len(CHAT_OUTPUTS), config.dropout_prob)
        self.skip = nn.Linear(n_features, len(CHAT_OUTPUTS))

    def forward(self, states: Tensor, features: Tensor) -> Tensor:
        """[messages, width] and [messages, features] to logits [messages, outputs]."""
        both = torch.cat([states, features], -1)
        logits: Tensor = self.skip(both) + self.hidden(both)
        return logits


class MarksNetwork(nn.Module):
    """The stored model."""

    def __init__(self, config: MarksConfig) -> None:
        super().__init__()
        self.text = BertBgcn(config.text)
        self.message = MessageMarks(config)
        self.question = QuestionOutcome(config)
        self.chat = ChatImportance(config)
        self.revision = feed_forward(len(config.features["revision"]), 16, 1, config.dropout_prob)


def build(config: MarksConfig) -> MarksNetwork:
    """The network that a stored model's weights fit."""
    return MarksNetwork(config)
