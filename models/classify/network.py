"""BERT_BGCN: Hu et al., "融合上下文信息图卷积的中文短文本分类方法"."""

import torch
from torch import Tensor, nn

from unsnarl.models.classify.config import ClassifyConfig
from unsnarl.models.layers import MASKED, BiRNN, DenseGCNConv, weighted_sum

PARTS = ("bilstm", "gcn", "words", "grams")
"""What an ablation may leave out."""


class BertBgcn(nn.Module):
    """A BiLSTM and a GCN read the tokens side by side; their sum passes a second GCN and is read out."""

    def __init__(self, config: ClassifyConfig) -> None:
        super().__init__()
        width = config.width
        self.project = nn.Linear(config.encoder_width, width)
        self.words = None if "words" in config.without else nn.Embedding(config.n_words, width)
        if self.words:
            nn.init.normal_(self.words.weight, std=0.05)
        self.bilstm = None if "bilstm" in config.without else BiRNN(nn.LSTM, width, width // 2)
        self.gcn = (
            None if "gcn" in config.without else nn.ModuleList(DenseGCNConv(width, width) for _ in "12")
        )
        self.dropout = nn.Dropout(config.dropout_prob)
        self.output = nn.Linear(2 * width, len(config.labels))

    def forward(self, vectors: Tensor, words: Tensor, edges: Tensor, mask: Tensor) -> Tensor:
        """The fields of `features.Graphs` to logits [texts, labels]."""
        tokens = self.project(vectors)
        tokens = self.dropout(tokens + self.words(words) if self.words else tokens)
        states = self.bilstm(tokens, mask) if self.bilstm else tokens
        if self.gcn:
            states = states + self.gcn[0](tokens, edges, add_loop=False).relu()
            states = states + self.gcn[1](states, edges, add_loop=False).relu()
        mean = weighted_sum(states, mask) / mask.sum(1, keepdim=True)
        peak = (states + (1 - mask[..., None]) * MASKED).amax(1)
        logits: Tensor = self.output(self.dropout(torch.cat([mean, peak], -1)))
        return logits


class ClassifierNetwork(nn.Module):
    """The stored model. It has one part."""

    def __init__(self, config: ClassifyConfig) -> None:
        super().__init__()
        self.classifier = BertBgcn(config)


def build(config: ClassifyConfig) -> ClassifierNetwork:
    """The network that a stored model's weights fit."""
    return ClassifierNetwork(config)
