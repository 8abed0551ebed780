"""The `accurate` profile's cross-encoder: a transformer reads a doubtful message together with its likeliest parents.

Its logits are added to the cascade's. The transformer is fine-tuned through low-rank updates (Hu et al., 2021),
so that the model's folder holds only those and a small head.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from unsnarl.models.arrays import Array, Floats
from unsnarl.models.encoders.transformer import TransformerEncoder
from unsnarl.models.features.columns import Columns
from unsnarl.models.features.role import ROLE, Role
from unsnarl.models.layers import feed_forward
from unsnarl.models.reply.choice import Ranking
from unsnarl.models.reply.config import RERANKER, ReplyConfig
from unsnarl.window import Entry

N_READ = 3
"""How many candidates are read with the new message."""
_NEW_TOKENS, _CANDIDATE_TOKENS = 30, 22
_WORTH_READING = 0.02
_HEAD_WIDTH = 96


class Passage(NamedTuple):
    """One input of the transformer: the new message, then some candidates, newest first."""

    places: list[int]
    """Of each segment, so 0 comes first."""
    tokens: list[int]
    segments: list[int]
    """For each token, the number of its segment."""
    roles: Floats
    """[segments, features]"""


def make_passages(
    encoder: TransformerEncoder,
    columns: Columns,
    windows: Sequence[Sequence[Entry]],
    rankings: Sequence[Ranking],
) -> list[Passage]:
    """The passage of each window."""
    chosen = [
        [
            0,
            *sorted(
                [place for place, probability in ranking if place and probability > _WORTH_READING][:N_READ]
            ),
        ]
        for ranking in rankings
    ]
    texts = list(
        {window[place].content for window, places in zip(windows, chosen, strict=True) for place in places}
    )
    tokens_of = dict(zip(texts, encoder.tokenize(texts, _NEW_TOKENS), strict=True))
    passages = []
    for window, places in zip(windows, chosen, strict=True):
        tokens = list(tokens_of[window[0].content])
        segments = [0] * len(tokens)
        for number, place in enumerate(places[1:], 1):
            _, *words, end = tokens_of[window[place].content]
            tokens += [*words[:_CANDIDATE_TOKENS], end]
            segments += [number] * (len(tokens) - len(segments))
        role = Role(window, places)
        passages.append(Passage(places, tokens, segments, columns.compute(role, np.ones(len(places), bool))))
    return passages


class LowRankUpdate(nn.Module):
    """What fine-tuning adds to one linear layer's weight: `up @ down`."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / math.sqrt(layer.in_features))
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def hook(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        """Adds the update to the layer's output, as a forward hook."""
        down, up = self.down.T.to(output.dtype), self.up.T.to(output.dtype)
        return torch.addmm(output.flatten(0, -2), inputs[0].flatten(0, -2) @ down, up).view_as(output)


class CrossEncoder(nn.Module):
    """The learned part: the updates, an embedding of each segment's role, and the head."""

    def __init__(self, config: ReplyConfig, transformer: nn.Module) -> None:
        super().__init__()
        width = linear_layers(transformer)[0].in_features
        self.updates = nn.ModuleList(
            LowRankUpdate(layer, config.adapter_rank) for layer in linear_layers(transformer)
        )
        self.role = nn.Linear(len(ROLE.read_by(config)), width, bias=False)
        nn.init.normal_(self.role.weight, std=0.02)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.narrow = nn.Linear(width, _HEAD_WIDTH)
        self.head = feed_forward(3 * _HEAD_WIDTH + self.role.in_features, _HEAD_WIDTH, 1)
        nn.init.zeros_(self.head[-1].weight)  # type: ignore[arg-type]

    def pair_with(self, transformer: nn.Module) -> list[tuple[nn.Linear, LowRankUpdate]]:
        """Each fine-tuned layer with its update."""
        return list(zip(linear_layers(transformer), cast(list[LowRankUpdate], self.updates), strict=True))

    def forward(self, transformer: nn.Module, passages: Sequence[Passage]) -> Tensor:
        """[passages, 1 + N_READ]: the logit of each segment's place."""
        n_tokens, device = max(len(passage.tokens) for passage in passages), self.role.weight.device
        ids = np.zeros((len(passages), n_tokens), np.int64)
        segments = np.full(ids.shape, -1)
        roles = np.zeros((len(passages), 1 + N_READ, self.role.in_features), np.float32)
        for index, passage in enumerate(passages):
            ids[index, : len(passage.tokens)], segments[index, : len(passage.tokens)] = (
                passage.tokens,
                passage.segments,
            )
            roles[index, : len(passage.places)] = passage.roles
        members = torch.tensor(segments[:, None] == np.arange(1 + N_READ)[:, None], device=device).float()
        features = torch.tensor(roles, device=device)
        words = transformer.get_input_embeddings()(torch.tensor(ids, device=device))  # type: ignore[operator]
        embedded = words + (members.mT @ self.role(features)).to(words.dtype)
        states = transformer(
            inputs_embeds=embedded, attention_mask=members.sum(1) > 0
        ).last_hidden_state.float()
        pooled = self.narrow(self.norm(members @ states / members.sum(-1, keepdim=True).clamp(min=1)))
        new = pooled[:, :1].expand_as(pooled)
        logits: Tensor = self.head(torch.cat([pooled, new, pooled * new, features], -1))[..., 0]
        return logits


def linear_layers(transformer: nn.Module) -> list[nn.Linear]:
    """Those that are fine-tuned."""
    return [m for name, m in transformer.named_modules() if isinstance(m, nn.Linear) and "pooler" not in name]


class Reranker:
    """Runs a stored cross-encoder on the rankings that the cascade is unsure of."""

    def __init__(self, config: ReplyConfig, weights: Mapping[str, Array], device: str) -> None:
        self._config, self._columns = config, ROLE.read_by(config)
        self._encoder = TransformerEncoder(config.reranker, device)
        self._network = network = CrossEncoder(config, self._encoder.model)
        network.load_state_dict(
            {name: torch.tensor(weights[RERANKER + name]) for name in network.state_dict()}
        )
        network.to(device).eval().requires_grad_(False)
        for layer, update in network.pair_with(self._encoder.model):
            layer.weight.data += update.up @ update.down

    def rerank(self, windows: Sequence[Sequence[Entry]], rankings: Sequence[Ranking]) -> list[Ranking]:
        """The rankings, with the doubtful ones revised."""
        revised = list(rankings)
        doubtful = [index for index, ranking in enumerate(rankings) if is_doubtful(ranking, self._config)]
        passages = make_passages(
            self._encoder, self._columns, [windows[i] for i in doubtful], [rankings[i] for i in doubtful]
        )
        logits = read_passages(self._network, self._encoder, passages)
        for index, passage, own in zip(doubtful, passages, logits, strict=True):
            revised[index] = combined(rankings[index], passage, own, self._config.reranker_weight)
        return revised


def is_doubtful(ranking: Ranking, config: ReplyConfig) -> bool:
    """Whether the cross-encoder should read it."""
    return len(ranking) > 1 and ranking[0][1] < config.rerank_below


@torch.no_grad()
def read_passages(network: CrossEncoder, encoder: TransformerEncoder, passages: Sequence[Passage]) -> Floats:
    """The network's logits for any number of passages."""
    logits = np.zeros((len(passages), 1 + N_READ), np.float32)
    for batch in encoder.batches([passage.tokens for passage in passages]):
        logits[batch] = network(encoder.model, [passages[index] for index in batch]).cpu().numpy()
    return logits


def combined(ranking: Ranking, passage: Passage, logits: Floats, weight: float) -> Ranking:
    """A ranking after the cross-encoder's logits. The places that were read share their probability anew."""
    scales = dict(zip(passage.places, np.exp(weight * logits).tolist(), strict=False))
    read = [(probability, scales[place]) for place, probability in ranking if place in scales]
    mean = sum(probability * scale for probability, scale in read) / sum(
        probability for probability, _ in read
    )
    moved = [(place, probability * scales.get(place, mean) / mean) for place, probability in ranking]
    return sorted(moved, key=lambda pair: -pair[1])
