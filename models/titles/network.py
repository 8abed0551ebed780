"""The title model: a BiGRU that tags each word of a message."""

import torch
from torch import Tensor, nn

from unsnarl.models.layers import BiRNN, feed_forward
from unsnarl.models.titles.config import WORD_OUTPUTS, TitlesConfig


class WordTagger(nn.Module):
    """Reads each word's static vector, a vector of its own and its features."""

    def __init__(self, config: TitlesConfig) -> None:
        super().__init__()
        width = config.width
        self.project = nn.Linear(config.encoder_width, width)
        self.words = nn.Embedding(config.n_words, width)
        nn.init.normal_(self.words.weight, std=0.02)
        self.features = feed_forward(len(config.features["word"]), width, width)
        self.dropout = nn.Dropout(config.dropout_prob)
        self.bigru = BiRNN(nn.GRU, width, width // 2)
        self.output = feed_forward(2 * width, width, len(WORD_OUTPUTS))

    def forward(self, vectors: Tensor, words: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        """[messages, words, ...] to logits [messages, words, outputs]."""
        tokens = self.dropout(0.3 * self.project(vectors) + self.words(words)) + self.features(features)
        logits: Tensor = self.output(torch.cat([tokens, self.bigru(tokens, mask)], -1))
        return logits


class Network(nn.Module):
    """The stored model. It has one part."""

    def __init__(self, config: TitlesConfig) -> None:
        super().__init__()
        self.tagger = WordTagger(config)
