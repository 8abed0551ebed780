"""The Siamese BiGRU with attention (Chen and Qiu), comparing a message with its context rather than one turn."""

import torch
from torch import Tensor, nn

from unsnarl.models.features.topic import TOPIC
from unsnarl.models.layers import AttentionPooling, BiRNN, feed_forward
from unsnarl.models.topic.config import CUE_WIDTH, N_COSINES, N_STEP_EXTRAS, TopicConfig


class Tower(nn.Module):
    """One tower serves both sides of every comparison, and runs once for each message."""

    def __init__(self, config: TopicConfig) -> None:
        super().__init__()
        self.noise = nn.Dropout(config.dropout_prob)
        self.embed = nn.Linear(config.encoder_width, 48)
        self.gru = BiRNN(nn.GRU, 48, config.gru_width)
        self.attention = AttentionPooling(2 * config.gru_width)
        self.dense = feed_forward(
            2 * config.gru_width + config.encoder_width, 128, config.width + CUE_WIDTH, config.dropout_prob
        )

    def forward(self, tokens: Tensor, mask: Tensor, sentence: Tensor) -> Tensor:
        """[messages, tokens, encoder width] to a state: what it is about, then cues such as closing or asking."""
        pooled = self.attention(self.gru(self.noise(self.embed(tokens)), mask), mask)
        state: Tensor = self.dense(self.noise(torch.cat([pooled, sentence * 8], -1)))
        return state


class Comparer(nn.Module):
    """Weighs the cosines between a message and each one of its context into one similarity."""

    def __init__(self, config: TopicConfig) -> None:
        super().__init__()
        self.step = nn.Sequential(nn.Linear(len(TOPIC.read_by(config)) + N_STEP_EXTRAS, 48), nn.ReLU())
        self.present = TOPIC.read_by(config).names.index("present")
        self.run = nn.GRU(48, 48, batch_first=True)
        self.similarity = feed_forward(3 * 48, 64, 1, config.dropout_prob / 2)

    def forward(self, states: Tensor, features: Tensor) -> Tensor:
        """`states` is [messages, 1 + context, width], newest first. Returns the similarity's logit."""
        mask = features[..., self.present : self.present + 1]
        subjects = nn.functional.normalize(states[..., :-CUE_WIDTH], dim=-1)
        cosines = subjects @ subjects[:, :N_COSINES].transpose(1, 2)
        steps = self.step(torch.cat([features, 2 * cosines, states[..., -CUE_WIDTH:]], -1)) * mask
        context = self.run(steps.flip(1))[0][:, -1]
        logits: Tensor = self.similarity(torch.cat([context, steps[:, 0], steps[:, 1]], -1))[:, 0]
        return logits


class TopicNetwork(nn.Module):
    """The two parts, each exported as a graph of its own."""

    def __init__(self, config: TopicConfig) -> None:
        super().__init__()
        self.tower = Tower(config)
        self.comparer = Comparer(config)


def build(config: TopicConfig) -> TopicNetwork:
    """The untrained network of a config."""
    return TopicNetwork(config)
