"""Heterogeneous graph attention: node-level within each type of neighbour, type-level between the types."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from unsnarl.models.layers import MASKED, GraphAttention


class Edges(NamedTuple):
    """The edges into one type of node from one type of node."""

    logs: Tensor
    """[windows, heads or 1, targets, sources]: log weights, `MASKED` where there is no edge."""
    absent: Tensor
    """[windows, targets, 1]: `MASKED` for a target with no such edge, else 0."""


def weighted_edges(weights: Tensor) -> Edges:
    """Edges from weights [windows, targets, sources], where 0 is no edge."""
    logs = torch.where(weights > 0, weights.clamp(min=1e-6).log(), MASKED)
    return Edges(logs[:, None], (weights.sum(-1, keepdim=True) <= 0) * MASKED)


class NodeUpdate(nn.Module):
    """Updates the nodes of one type from their neighbours of several types.

    Every attention is a node's own, so the windows of a batch cannot affect each other.
    """

    def __init__(self, width: int, n_heads: int, n_types: int) -> None:
        super().__init__()
        self.node_level = nn.ModuleList(GraphAttention(width, n_heads) for _ in range(n_types))
        self.own_score = nn.Linear(width, n_types)
        self.type_scores = nn.ModuleList(nn.Linear(width, 1, bias=False) for _ in range(n_types))
        self.own = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, nodes: Tensor, neighbours: list[tuple[Tensor, Edges]]) -> Tensor:
        """`nodes` is [windows, n, width]; each type of neighbour comes with its edges to them."""
        sums, scores = [], []
        for attend, score, (sources, edges) in zip(
            self.node_level, self.type_scores, neighbours, strict=True
        ):
            sums.append(attend(nodes, sources, edges.logs))
            scores.append(score(sums[-1]))
        type_logits = nn.functional.leaky_relu(self.own_score(nodes) + torch.cat(scores, -1), 0.2)
        type_level = (type_logits + torch.cat([edges.absent for _, edges in neighbours], -1)).softmax(-1)
        mixed = self.own(nodes)
        for weight, gathered in zip(type_level.split(1, -1), sums, strict=True):
            mixed = mixed + weight * gathered
        updated: Tensor = self.norm(nodes + self.output(mixed.relu()))
        return updated


class Graph(NamedTuple):
    """A window's edges, named target first."""

    message_message: Edges
    message_user: Edges
    message_word: Edges
    user_message: Edges
    user_user: Edges
    word_message: Edges
    word_word: Edges


class HgatLayer(nn.Module):
    """Users and words gather from the messages; then the messages gather from all three."""

    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()
        self.users = NodeUpdate(width, n_heads, 2)
        self.words = NodeUpdate(width, 1, 2)
        self.messages = NodeUpdate(width, n_heads, 3)

    def forward(
        self, messages: Tensor, users: Tensor, words: Tensor, graph: Graph
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each type of node is [windows, n, width], with its own n."""
        users = self.users(users, [(messages, graph.user_message), (users, graph.user_user)])
        words = self.words(words, [(messages, graph.word_message), (words, graph.word_word)])
        neighbours = [
            (messages, graph.message_message),
            (users, graph.message_user),
            (words, graph.message_word),
        ]
        return self.messages(messages, neighbours), users, words
