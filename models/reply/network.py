"""The reply network (Liang et al.), in four parts: each message's state, a pruner, a draft, and the graph."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from unsnarl.models.features.message import MESSAGE
from unsnarl.models.features.pair import PAIR
from unsnarl.models.features.thread import THREAD
from unsnarl.models.layers import MASKED, AttentionPooling, feed_forward
from unsnarl.models.reply.config import EDGE_WIDTH, KEYWORD_WIDTH, SENTENCE_WIDTH, ReplyConfig
from unsnarl.models.reply.graph import RELATIONS
from unsnarl.models.reply.hgat import Edges, Graph, HgatLayer, weighted_edges

WORD_WIDTH = 128
_PROJECTION_WIDTH = _PRUNER_WIDTH = 16


class TokenReader(nn.Module):
    """A convolution over a message's tokens: each one's static vector, projected, plus a learned one."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        width = config.reader_width
        self.static = nn.Linear(WORD_WIDTH, width // 2)
        self.learned = nn.Embedding(config.lexicon_size, width // 2)
        nn.init.normal_(self.learned.weight, std=0.05)
        self.noise = nn.Dropout(config.dropout_prob)
        self.trigram = nn.Linear(3 * (width // 2), width)

    def forward(self, vectors: Tensor, lexicon_rows: Tensor, mask: Tensor) -> Tensor:
        """[messages, tokens, 128], and [messages, tokens] twice, to [messages, 2 * reader_width]."""
        if self.training:
            lexicon_rows = lexicon_rows * (torch.rand_like(mask) > 2 * self.noise.p)
        tokens = self.noise(self.static(vectors) + self.learned(lexicon_rows)) * mask[..., None]
        padded = nn.functional.pad(tokens, (0, 0, 1, 1))
        states = self.trigram(torch.cat([padded[:, :-2], tokens, padded[:, 2:]], -1)).relu() * mask[..., None]
        return torch.cat([states.amax(1), states[:, 0]], -1)


class MessageEncoder(nn.Module):
    """A message's own state, from its words and its form."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.noise = nn.Dropout(2 * config.dropout_prob)
        self.word = nn.Linear(WORD_WIDTH, KEYWORD_WIDTH)
        self.token = nn.Linear(WORD_WIDTH, EDGE_WIDTH)
        self.sentence = nn.Linear(config.encoder_width, SENTENCE_WIDTH)
        self.pooling = AttentionPooling(KEYWORD_WIDTH, 16)
        self.reader = TokenReader(config) if config.reader_width else None
        in_width = len(MESSAGE.read_by(config)) + config.text_width
        self.mix = feed_forward(in_width, 96 + config.reader_width, config.width, config.dropout_prob)

    def forward(
        self,
        features: Tensor,
        sentence: Tensor,
        edges: Tensor,
        words: Tensor,
        weights: Tensor,
        *tokens: Tensor,
    ) -> Tensor:
        """`edges` is [messages, 3, 128], `words` [messages, keywords, 128], and `tokens` the reader's inputs.

        Returns [messages, width].
        """
        pooled = self.pooling(self.word(words).relu() * weights[..., None], (weights > 0).float())
        text = [pooled, self.token(edges).flatten(1), self.sentence(self.noise(sentence) * 6)]
        if self.reader is not None:
            text.append(self.reader(*tokens))
        state: Tensor = self.mix(torch.cat([features, self.noise(torch.cat(text, -1))], -1))
        return state


class Pruner(nn.Module):
    """Scores every place of a window from a few cheap features, so that the other parts see only the best."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.hidden = nn.Linear(len(config.features["pruner"]), _PRUNER_WIDTH)
        self.score = nn.Linear(_PRUNER_WIDTH, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        """[features, windows, places] to logits [windows, places]. In that layout nothing is transposed."""
        hidden = (self.hidden.weight @ features.flatten(1) + self.hidden.bias[:, None]).relu()
        return (self.score.weight @ hidden).view(features.shape[1], features.shape[2])


class DraftScorer(nn.Module):
    """Scores each candidate by itself, from the pair's features and a projection of the two texts."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        n_features = len(PAIR.read_by(config))
        self.gain = 1 if config.draft_reads_states else 3
        text_width = config.width if config.draft_reads_states else config.encoder_width
        narrow = config.width // 2 if config.draft_reads_states else _PROJECTION_WIDTH
        self.projection = nn.Linear(text_width, narrow)
        self.pair = nn.Linear(n_features, config.draft_width)
        self.text = nn.Linear(2 * narrow, config.draft_width, bias=False)
        self.new = nn.Linear(n_features + narrow, config.draft_width, bias=False)
        self.score = feed_forward(config.draft_width, config.draft_width // 2, 2)

    def forward(self, features: Tensor, texts: Tensor, mask: Tensor) -> Tensor:
        """Logits [windows, candidates, 2], as the ranker's."""
        projected = self.gain * self.projection(texts)
        text = self.text(torch.cat([projected, projected * projected[:, :1]], -1))
        new = self.new(torch.cat([features[:, :1], projected[:, :1]], -1))
        logits: Tensor = self.score((self.pair(features) + text + new).relu())
        return logits + (1 - mask[..., None]) * MASKED


class AdaptiveGraph(nn.Module):
    """A BiLSTM over the window, whose states give a weight to the edge between any two messages."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.width, config.lstm_width, batch_first=True, bidirectional=True)
        self.edge = nn.Linear(2 * config.lstm_width, 2 * config.lstm_width, bias=False)
        self.context = nn.Linear(2 * config.lstm_width, config.width)

    def forward(self, messages: Tensor) -> tuple[Tensor, Tensor]:
        """The messages with their context added, and log weights [windows, 1, candidates, candidates]."""
        states = self.lstm(messages)[0]
        return messages + self.context(states), (self.edge(states) @ states.transpose(1, 2))[:, None]


class SiameseHead(nn.Module):
    """Scores the new message u against each candidate v, from u, v, |u - v| and u * v.

    The paper's u - v is a sum of the first two. Its linear head would let u cancel out of a softmax over v.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.new, self.candidate, self.difference, self.product = (nn.Linear(width, width) for _ in range(4))
        self.score = nn.Linear(width, 2)

    def forward(self, v: Tensor) -> Tensor:
        """[windows, candidates, width] to [windows, candidates, 2]."""
        u = v[:, :1]
        hidden = self.new(u) + self.candidate(v) + self.difference((u - v).abs()) + self.product(u * v)
        logits: Tensor = self.score(hidden.relu())
        return logits


class Ranker(nn.Module):
    """Scores each candidate on the window's graph of messages, users and words."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        width, n_features = config.width, len(PAIR.read_by(config))
        self.pair = nn.Linear(n_features, 2 * width)
        self.thread = nn.Linear(len(THREAD.read_by(config)), 2 * width, bias=False)
        self.state = nn.Linear(2 * width, 2 * width, bias=False)
        self.new = nn.Linear(n_features + width, 2 * width, bias=False)
        self.message = nn.Sequential(nn.ReLU(), nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.word = nn.Linear(WORD_WIDTH, width)
        self.adaptive = None if "adaptive" in config.without else AdaptiveGraph(config)
        self.relations = nn.Parameter(torch.eye(config.n_heads, len(RELATIONS)) * 3)
        n_layers = 0 if "hgat" in config.without else config.n_layers
        self.layers = nn.ModuleList(HgatLayer(width, config.n_heads) for _ in range(n_layers))
        self.head = nn.Linear(width, 2) if "siamese" in config.without else SiameseHead(width)

    def forward(
        self,
        states: Tensor,
        features: Tensor,
        thread_features: Tensor,
        mask: Tensor,
        relations: Tensor,
        authors: Tensor,
        user_pmi: Tensor,
        word_vectors: Tensor,
        word_edges: Tensor,
        word_pmi: Tensor,
    ) -> Tensor:
        """Logits [windows, candidates, 2], from the messages' `states` and the arrays of a `graph.WindowGraph`.

        The first is for being the parent. The second, for being in the same thread, only helps training.
        """
        new = self.new(torch.cat([features[:, :1], states[:, :1]], -1))
        states = torch.cat([states, states * states[:, :1]], -1)
        messages = self.message(self.pair(features) + self.thread(thread_features) + self.state(states) + new)
        padding = (1 - mask) * MASKED
        logs = (self.relations @ relations.flatten(2)).view(mask.shape[0], -1, mask.shape[1], mask.shape[1])
        if self.adaptive is not None:
            messages, adaptive_logs = self.adaptive(messages)
            logs = logs + adaptive_logs
        graph = Graph(
            message_message=Edges(logs + padding[:, None, None], padding[..., None] * 0),
            message_user=weighted_edges(authors.transpose(1, 2)),
            message_word=weighted_edges(word_edges),
            user_message=weighted_edges(authors),
            user_user=weighted_edges(user_pmi),
            word_message=weighted_edges(word_edges.transpose(1, 2)),
            word_word=weighted_edges(word_pmi),
        )
        users = authors / authors.sum(-1, keepdim=True).clamp(min=1) @ messages
        words = self.word(word_vectors)
        for layer in self.layers:
            messages, users, words = layer(messages, users, words, graph)
        logits: Tensor = self.head(messages) + padding[..., None]
        return logits


class ReplyNetwork(nn.Module):
    """The parts, each exported as a graph of its own."""

    renamed: ClassVar[dict[str, str]] = {"draft.projection.": "draft.glance."}
    """Weights that a folder of format 2 has under another name."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.arrival = MessageEncoder(config)
        self.pruner = Pruner(config) if config.n_candidates else None
        self.draft = DraftScorer(config)
        self.ranker = Ranker(config)


def build(config: ReplyConfig) -> ReplyNetwork:
    """The untrained network of a config."""
    return ReplyNetwork(config)
