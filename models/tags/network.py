"""G-RNN: Che and Zhou, "融合网络结构信息及文本内容的标签推荐方法"."""

import warnings

import torch
from torch import Tensor, nn

from unsnarl.models.features.tags import MENTION_FEATURES
from unsnarl.models.layers import MASKED, BiRNN
from unsnarl.models.tags.config import TagsConfig

with warnings.catch_warnings(action="ignore"):  # as in `layers`
    from torch_geometric.nn import SimpleConv

PARTS = ("gcn", "mentions", "subwords", "votes")
"""What an ablation may leave out."""


class TextGcn(nn.Module):
    """Two graph convolutions over texts and words.

    A word's features are one-hot, so the first layer's weights are a table. A text's are its sentence vector,
    so that a new text needs no row of its own.
    """

    def __init__(self, config: TagsConfig) -> None:
        super().__init__()
        self.terms = nn.Embedding(config.n_terms, config.graph_width)
        nn.init.normal_(self.terms.weight, std=0.01)
        self.sentence = nn.Linear(config.encoder_width, config.graph_width)
        self.propagate = SimpleConv()

    def forward(
        self,
        nodes: Tensor,
        word_edges: Tensor,
        pmi: Tensor,
        text_edges: Tensor,
        tf_idf: Tensor,
        sentences: Tensor,
    ) -> Tensor:
        """The texts' vectors [texts, graph width]."""
        words, texts = self.terms(nodes), self.sentence(sentences)
        texts = (texts + self.propagate((words, texts), text_edges, tf_idf)).relu()
        words = (words + self.propagate(words, word_edges, pmi)).tanh()
        gathered: Tensor = texts + self.propagate((words, texts), text_edges, tf_idf)
        return gathered


class SteeredBiGru(nn.Module):
    """A BiGRU, pooled by attention that the text's graph vector steers."""

    def __init__(self, config: TagsConfig) -> None:
        super().__init__()
        width = config.state_width
        self.words = nn.Embedding(config.n_words, config.word_width)
        nn.init.normal_(self.words.weight, std=0.05)
        self.dropout = nn.Dropout(config.dropout_prob)
        self.bigru = BiRNN(nn.GRU, config.encoder_width + config.word_width, width // 2)
        self.key = nn.Linear(width, width // 2)
        self.query = nn.Linear(config.graph_width, width // 2, bias=False)
        self.score = nn.Linear(width // 2, 1, bias=False)

    def forward(self, vectors: Tensor, words: Tensor, mask: Tensor, steering: Tensor | None) -> Tensor:
        """[texts, 2 * state width]: the attended states, and their maxima."""
        states = self.bigru(self.dropout(torch.cat([vectors, self.words(words)], -1)), mask)
        keys = self.key(states) if steering is None else self.key(states) + self.query(steering)[:, None]
        padding = (1 - mask[..., None]) * MASKED
        attention = (self.score(keys.tanh()) + padding).softmax(1)
        return torch.cat([(attention * states).sum(1), (states + padding).amax(1)], -1)


class MentionBias(nn.Module):
    """Raises the tags that a text mentions. The shared weights serve the rare tags."""

    def __init__(self, config: TagsConfig) -> None:
        super().__init__()
        n_features = len(MENTION_FEATURES.read_by(config))
        self.shared = nn.Parameter(torch.full((n_features,), 0.1))
        self.own = nn.Embedding(len(config.tags), n_features)
        nn.init.zeros_(self.own.weight)

    def forward(self, logits: Tensor, mentioned: Tensor, mentions: Tensor) -> Tensor:
        """Add to logits [texts, tags]."""
        # The factors raise the learning rate of these few weights, which must grow large.
        gains = (mentions * (4 * self.shared + 2 * self.own(mentioned[1]))).sum(-1)
        return (
            logits.flatten()
            .scatter_add(0, mentioned[0] * logits.shape[1] + mentioned[1], gains)
            .view_as(logits)
        )


class GRnn(nn.Module):
    """Ranks the tags from the attended states and from the graph vector."""

    def __init__(self, config: TagsConfig) -> None:
        super().__init__()
        self.gcn = None if "gcn" in config.without else TextGcn(config)
        self.rnn = SteeredBiGru(config)
        self.mentions = None if "mentions" in config.without else MentionBias(config)
        self.dropout = nn.Dropout(config.dropout_prob)
        self.from_graph = nn.Linear(config.graph_width, len(config.tags))
        self.from_states = nn.Linear(2 * config.state_width, len(config.tags))

    def forward(self, *batch: Tensor) -> Tensor:
        """The fields of `TagBatch` to logits [texts, heads, tags]. Each head has its own loss."""
        *graph, mentioned, mentions, sentences, vectors, words, mask = batch
        steering = self.gcn(*graph, sentences) if self.gcn else None
        heads = [self.from_states(self.dropout(self.rnn(vectors, words, mask, steering)))]
        if steering is not None:
            heads.append(self.from_graph(self.dropout(steering)))
        if self.mentions:
            heads = [self.mentions(logits, mentioned, mentions) for logits in heads]
        return torch.stack(heads, 1)


class TaggerNetwork(nn.Module):
    """The stored model. It has one part."""

    def __init__(self, config: TagsConfig) -> None:
        super().__init__()
        self.tagger = GRnn(config)


def build(config: TagsConfig) -> TaggerNetwork:
    """The untrained network of a config."""
    return TaggerNetwork(config)
