"""The layers that several networks share."""

import warnings

import torch
from torch import Tensor, nn

with warnings.catch_warnings(action="ignore"):  # its import calls torch.jit.script, which torch deprecates
    from torch_geometric.nn import DenseGATConv, DenseGCNConv

__all__ = [
    "MASKED",
    "AttentionPooling",
    "BiRNN",
    "DenseGCNConv",
    "GraphAttention",
    "feed_forward",
    "weighted_sum",
]

MASKED = -1e4
"""Added to a logit to take it out of a softmax. Finite, so that a row with nothing left is still a number."""


def feed_forward(
    in_width: int, hidden_width: int, out_width: int, dropout_prob: float = 0.0
) -> nn.Sequential:
    """Two linear layers around a ReLU."""
    return nn.Sequential(
        nn.Linear(in_width, hidden_width),
        nn.ReLU(),
        nn.Dropout(dropout_prob),
        nn.Linear(hidden_width, out_width),
    )


def weighted_sum(states: Tensor, weights: Tensor) -> Tensor:
    """[batch, steps, width] and [batch, steps] to [batch, width], rounded alike however much padding follows."""
    # For a single row of weights, onnxruntime adds the steps in an order that depends on their number.
    return (torch.stack([weights, weights], 1) @ states)[:, 0]


class BiRNN(nn.Module):
    """A bidirectional GRU or LSTM whose states do not depend on how much padding follows the sequence."""

    def __init__(self, cell: type[nn.GRU] | type[nn.LSTM], in_width: int, hidden_width: int) -> None:
        super().__init__()
        self.ahead = cell(in_width, hidden_width, batch_first=True)
        self.back = cell(in_width, hidden_width, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[batch, steps, in_width] and a left-aligned mask [batch, steps] to [batch, steps, 2 * hidden_width]."""
        # Mirrors the real steps and zeroes the rest. As a product it is quicker than a gather, once exported.
        steps = mask.cumsum(1) * mask
        mirror = (steps[:, :, None] + steps[:, None] == mask.sum(1)[:, None, None] + 1).to(x.dtype)
        return torch.cat([self.ahead(x)[0] * mask[..., None], mirror @ self.back(mirror @ x)[0]], -1)


class AttentionPooling(nn.Module):
    """A weighted mean of states, with learned weights."""

    def __init__(self, width: int, hidden_width: int = 32) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, hidden_width), nn.Tanh(), nn.Linear(hidden_width, 1))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, steps, width] and [batch, steps] to [batch, width]."""
        return weighted_sum(states, (self.score(states)[..., 0] + (1 - mask) * MASKED).softmax(-1))


class GraphAttention(DenseGATConv):  # type: ignore[misc]
    """PyG's dense graph attention, extended to weighted edges and to edges between two types of node."""

    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__(width, width // n_heads, n_heads, bias=False)

    def forward(self, targets: Tensor, sources: Tensor, log_edges: Tensor) -> Tensor:
        """Each target's mean of the projected sources, weighted by attention and by edge.

        `targets` is [batch, n, width], `sources` [batch, m, width], and `log_edges` [batch, heads or 1, n, m]
        holds the log of each edge's weight, or `MASKED`. Returns [batch, n, width].
        """
        weight = self.lin.weight.view(self.heads, self.out_channels, self.in_channels)
        # Folding the attention vectors into the projection spares projecting the targets at all.
        pull = (self.att_dst.view(self.heads, 1, -1) @ weight)[:, 0]
        push = (self.att_src.view(self.heads, 1, -1) @ weight)[:, 0]
        scores = (targets @ pull.T).transpose(1, 2)[..., None] + (sources @ push.T).transpose(1, 2)[
            :, :, None
        ]
        attention = (nn.functional.leaky_relu(scores, self.negative_slope) + log_edges).softmax(-1)
        values = self.lin(sources).view(sources.shape[0], -1, self.heads, self.out_channels).transpose(1, 2)
        gathered: Tensor = (attention @ values).transpose(1, 2).flatten(2)
        return gathered
