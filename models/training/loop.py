"""The training loop of every model."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from unsnarl.progress import track

Batch = TypeVar("Batch")
N = TypeVar("N", bound=nn.Module)

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how fast to learn."""

    epochs: int
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    seed: int = 0


def fit(
    network: N,
    schedule: Schedule,
    *,
    batches: Callable[[np.random.Generator], Sequence[Batch]],
    loss: Callable[[N, Batch], Tensor],
    score: Callable[[N], float] | None,
    checkpoint: Callable[[N], None] | None = None,
) -> float:
    """Train with AdamW, and leave the network with the weights that scored highest on dev. Returns that score.

    `batches` gives one epoch's. What is scored after each epoch is a moving average of the weights, over about
    half an epoch; `checkpoint` gets a copy of it whenever it is the best so far. With no `score`, the last stands.
    """
    torch.manual_seed(schedule.seed)
    # Attention that has settled underflows, and arithmetic on denormal numbers is many times slower.
    torch.set_flush_denormal(True)
    random = np.random.default_rng(schedule.seed)
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    averaged = copy.deepcopy(network).eval()
    best, best_weights, n_steps = -np.inf, network.state_dict(), 0
    for epoch in range(schedule.epochs):
        started, total = time.process_time(), 0.0
        network.train()
        epoch_batches = batches(random)
        for step, batch in enumerate(track(epoch_batches, f"Epoch {epoch + 1} of {schedule.epochs}")):
            done = (epoch + (step + 1) / len(epoch_batches)) / schedule.epochs
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * min(done / 0.03, 1.05 - done)
            optimiser.zero_grad()
            value = loss(network, batch)
            value.backward()
            nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            optimiser.step()
            total += value.item()
            n_steps += 1
            share = min(1.0, max(2 / len(epoch_batches), 4 / n_steps))
            with torch.no_grad():
                for mean, current in zip(averaged.parameters(), network.parameters(), strict=True):
                    mean.lerp_(current, share)
        with torch.no_grad():
            result = score(averaged) if score else epoch
        dev = f", dev {result:.4f}" if score else ""
        seconds = time.process_time() - started
        log.info("epoch %d: loss %.4f%s, %.0f s", epoch + 1, total / len(epoch_batches), dev, seconds)
        if result > best:
            best, best_weights = result, copy.deepcopy(averaged.state_dict())
            if checkpoint:
                checkpoint(copy.deepcopy(averaged))
    network.load_state_dict(best_weights)
    network.eval()
    return best
