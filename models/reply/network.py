"""The reply network (Liang et al.), in three parts: once for each message, a draft, and the window's graph."""

import torch
from torch import Tensor, nn

from unsnarl.models.layers import MASKED, AttentionPooling, feed_forward
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.drafts import N_THREAD_FEATURES
from unsnarl.models.reply.graph import N_RELATIONS
from unsnarl.models.reply.hgat import Edges, Graph, HgatLayer, weighted_edges
from unsnarl.models.reply.messages import N_TRAITS

WORD_WIDTH = 128


class Arrival(nn.Module):
    """A message's own state, from its words and its form."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.noise = nn.Dropout(2 * config.dropout_prob)
        self.word = nn.Linear(WORD_WIDTH, 24)
        self.token = nn.Linear(WORD_WIDTH, 16)
        self.sentence = nn.Linear(config.encoder_width, 48)
        self.pooling = AttentionPooling(24, 16)
        self.mix = feed_forward(N_TRAITS + 24 + 3 * 16 + 48, 96, config.width, config.dropout_prob)

    def forward(
        self, traits: Tensor, sentence: Tensor, tokens: Tensor, words: Tensor, weights: Tensor
    ) -> Tensor:
        """`tokens` is [messages, 3, 128], `words` [messages, keywords, 128]. Returns [messages, width]."""
        pooled = self.pooling(self.word(words).relu() * weights[..., None], (weights > 0).float())
        text = [pooled, self.token(tokens).flatten(1), self.sentence(self.noise(sentence) * 6)]
        state: Tensor = self.mix(torch.cat([traits, self.noise(torch.cat(text, -1))], -1))
        return state


class Draft(nn.Module):
    """Scores each candidate by itself, from the pair's features and a glance at the two texts."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.glance = nn.Linear(config.encoder_width, 16)
        self.pair = nn.Linear(config.n_features, config.draft_width)
        self.text = nn.Linear(2 * 16, config.draft_width, bias=False)
        self.new = nn.Linear(config.n_features + 16, config.draft_width, bias=False)
        self.score = feed_forward(config.draft_width, config.draft_width // 2, 2)

    def forward(self, features: Tensor, meanings: Tensor, real: Tensor) -> Tensor:
        """Logits [windows, places, 2], as the ranker's."""
        glances = 3 * self.glance(meanings)
        text = self.text(torch.cat([glances, glances * glances[:, :1]], -1))
        new = self.new(torch.cat([features[:, :1], glances[:, :1]], -1))
        logits: Tensor = self.score((self.pair(features) + text + new).relu())
        return logits + (1 - real[..., None]) * MASKED


class AdaptiveGraph(nn.Module):
    """A BiLSTM over the window, whose states give a weight to the edge between any two messages."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.width, config.lstm_width, batch_first=True, bidirectional=True)
        self.edge = nn.Linear(2 * config.lstm_width, 2 * config.lstm_width, bias=False)
        self.context = nn.Linear(2 * config.lstm_width, config.width)

    def forward(self, messages: Tensor) -> tuple[Tensor, Tensor]:
        """The messages with their context added, and log weights [windows, 1, places, places]."""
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
        """[windows, places, width] to [windows, places, 2]."""
        u = v[:, :1]
        hidden = self.new(u) + self.candidate(v) + self.difference((u - v).abs()) + self.product(u * v)
        logits: Tensor = self.score(hidden.relu())
        return logits


class Ranker(nn.Module):
    """Scores each candidate on the window's graph of messages, users and words."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        width = config.width
        self.pair = nn.Linear(config.n_features, 2 * width)
        self.thread = nn.Linear(N_THREAD_FEATURES, 2 * width, bias=False)
        self.state = nn.Linear(2 * width, 2 * width, bias=False)
        self.new = nn.Linear(config.n_features + width, 2 * width, bias=False)
        self.message = nn.Sequential(nn.ReLU(), nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.word = nn.Linear(WORD_WIDTH, width)
        self.adaptive = None if "adaptive" in config.without else AdaptiveGraph(config)
        self.relations = nn.Parameter(torch.eye(config.n_heads, N_RELATIONS) * 3)
        n_layers = 0 if "hgat" in config.without else config.n_layers
        self.layers = nn.ModuleList(HgatLayer(width, config.n_heads) for _ in range(n_layers))
        self.head = nn.Linear(width, 2) if "siamese" in config.without else SiameseHead(width)

    def forward(
        self,
        states: Tensor,
        features: Tensor,
        thread_features: Tensor,
        real: Tensor,
        relations: Tensor,
        authors: Tensor,
        user_pmi: Tensor,
        word_vectors: Tensor,
        word_edges: Tensor,
        word_pmi: Tensor,
    ) -> Tensor:
        """Logits [windows, places, 2], from the messages' `states` and the arrays of a `graph.WindowGraph`.

        The first is for being the parent. The second, for being in the same thread, only helps training.
        """
        new = self.new(torch.cat([features[:, :1], states[:, :1]], -1))
        states = torch.cat([states, states * states[:, :1]], -1)
        messages = self.message(self.pair(features) + self.thread(thread_features) + self.state(states) + new)
        padding = (1 - real) * MASKED
        logs = (self.relations @ relations.flatten(2)).view(real.shape[0], -1, real.shape[1], real.shape[1])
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


class Network(nn.Module):
    """The three parts, each exported as a graph of its own."""

    def __init__(self, config: ReplyConfig) -> None:
        super().__init__()
        self.arrival = Arrival(config)
        self.draft = Draft(config)
        self.ranker = Ranker(config)


def build(config: ReplyConfig) -> nn.Module:
    """The untrained network of a config."""
    return Network(config)
