"""The title model: a BiGRU that tags each word of a message, and each short run of its words."""

import torch
from torch import Tensor, nn

from unsnarl.models.layers import BiRNN, feed_forward
from unsnarl.models.titles.config import MAX_PHRASE_WORDS, PHRASE_OUTPUTS, TitlesConfig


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
        self.hidden = nn.Linear(2 * width, width)
        self.output = nn.Linear(width, 1)
        self.edges = nn.Linear(width, 3 * config.phrase_width)
        self.phrase_output = nn.Linear(config.phrase_width, len(PHRASE_OUTPUTS))

    def forward(
        self, vectors: Tensor, words: Tensor, features: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """To logits: `in_title` [messages, words], and [messages, words, lengths, outputs]."""
        tokens = self.dropout(0.3 * self.project(vectors) + self.words(words)) + self.features(features)
        states = self.hidden(torch.cat([tokens, self.bigru(tokens, mask)], -1)).relu()
        # A run is the sum of a vector for its first word, one for its last, and one for each word after the first.
        first, last, inner = self.edges(states).chunk(3, -1)
        running = 0.3 * inner.cumsum(1)
        ends = nn.functional.pad(last + running, (0, 0, 0, MAX_PHRASE_WORDS))
        shifted = torch.stack([ends[:, n : n - MAX_PHRASE_WORDS] for n in range(MAX_PHRASE_WORDS)], 2)
        return self.output(states)[..., 0], self.phrase_output(
            ((first - running)[:, :, None] + shifted).relu()
        )


class TitlesNetwork(nn.Module):
    """The stored model. It has one part."""

    def __init__(self, config: TitlesConfig) -> None:
        super().__init__()
        self.tagger = WordTagger(config)


def build(config: TitlesConfig) -> TitlesNetwork:
    """The network that a stored model's weights fit."""
    return TitlesNetwork(config)
