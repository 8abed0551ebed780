"""MHG-TS: Zhang et al., "多层级信息增强异构图的篇章级话题分割模型"."""

import torch
from torch import Tensor, nn

from unsnarl.models.features.segment import SENTENCE_FEATURES
from unsnarl.models.layers import MASKED, BiRNN, GraphAttention, feed_forward
from unsnarl.models.segment.config import SegmentConfig
from unsnarl.models.segment.features import N_CLOSING

PARTS = ("sentences", "keywords", "rounds", "cohesion", "cues")
"""What an ablation may leave out: the three levels of the graph, the sentence features and the cue words."""

_N_LEADING = 2
_CUE_GAIN = 2


class GraphUpdate(nn.Module):
    """Graph attention and a feed-forward block, each added to the nodes that it updates."""

    def __init__(self, config: SegmentConfig) -> None:
        super().__init__()
        self.attention = GraphAttention(config.width, config.n_heads)
        self.norm = nn.LayerNorm(config.width)
        self.feed_forward = feed_forward(config.width, config.width, config.width)

    def forward(self, targets: Tensor, sources: Tensor, edges: Tensor) -> Tensor:
        """`edges` [blocks, targets or 1, sources] holds weights. A target with no edge gathers nothing."""
        log_edges = torch.where(edges > 0, edges.clamp(min=1e-6).log(), MASKED)
        gathered = self.attention(targets, sources, log_edges[:, None]) * (edges.amax(-1, keepdim=True) > 0)
        targets = targets + nn.functional.elu(gathered)
        updated: Tensor = targets + self.feed_forward(self.norm(targets))
        return updated


class MhgTs(nn.Module):
    """Graph attention among sentences, from keywords, and through keywords from far sentences; then a BiLSTM."""

    def __init__(self, config: SegmentConfig) -> None:
        super().__init__()
        width, without = config.width, config.without
        self.scale = config.encoder_width**0.5
        self.words = nn.Embedding(config.n_common_words, config.word_width, padding_idx=0)
        self.words.weight.data.mul_(0.1)
        self.sentence = nn.Linear(
            config.encoder_width + (_N_LEADING + N_CLOSING + 1) * config.word_width, width
        )
        n_features = len(SENTENCE_FEATURES.read_by(config))
        self.signals = None if "cohesion" in without else feed_forward(n_features, 2 * width, width)
        # One number a word: few enough to learn "next" and "agenda" from a few hundred boundaries.
        self.cues = None if "cues" in without else nn.Embedding(config.n_words, 1, padding_idx=0)
        if self.cues:
            nn.init.zeros_(self.cues.weight)
        self.keyword = nn.Linear(config.keyword_width, width)
        self.among_sentences = None if "sentences" in without else GraphUpdate(config)
        self.to_sentences = None if "keywords" in without else GraphUpdate(config)
        self.to_keywords = None if "rounds" in without else GraphUpdate(config)
        self.dropout = nn.Dropout(config.dropout_prob)
        self.sentence_dropout = nn.Dropout(config.sentence_dropout_prob)
        self.bilstm = BiRNN(nn.LSTM, width, width)
        self.output = feed_forward(3 * width, width, 1)

    def forward(self, *block: Tensor) -> Tensor:
        """A batch of `features.Block` to logits [blocks, sentences] that each sentence opens a chapter."""
        sentences, words, bag, features, keywords, tf_idf, mask = block
        own = self.words(words * (words < self.words.num_embeddings))
        ends = [own[:, :, :_N_LEADING].flatten(2), own[:, :, -N_CLOSING:].flatten(2), own.sum(2) / 2]
        nodes = self.sentence(
            torch.cat([self.sentence_dropout(sentences * self.scale), *map(self.dropout, ends)], -1)
        )
        if self.signals:
            nodes = nodes + self.signals(features)
        if self.among_sentences:
            nodes = self.among_sentences(nodes, nodes, mask[:, None])
        if self.to_sentences:
            keywords = self.keyword(keywords)
            nodes = self.to_sentences(nodes, keywords, tf_idf)
            if self.to_keywords:
                keywords = self.to_keywords(keywords, nodes, tf_idf.transpose(1, 2))
                nodes = self.to_sentences(nodes, keywords, tf_idf)
        logits: Tensor = self.output(torch.cat([self.bilstm(nodes, mask), nodes], -1))[..., 0]
        return logits + _CUE_GAIN * self.cues(bag).sum((-1, -2)) if self.cues else logits


class SegmenterNetwork(nn.Module):
    """The stored model. It has one part."""

    def __init__(self, config: SegmentConfig) -> None:
        super().__init__()
        self.segmenter = MhgTs(config)


def build(config: SegmentConfig) -> SegmenterNetwork:
    """The untrained network of a config."""
    return SegmenterNetwork(config)
