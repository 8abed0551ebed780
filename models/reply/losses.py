"""What the reply network is trained to lower, and the batches that it is trained on."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from unsnarl.models.arrays import Ints
from unsnarl.models.features.selection import Selection
from unsnarl.models.layers import MASKED
from unsnarl.models.networks import tensors
from unsnarl.models.reply.examples import Examples
from unsnarl.models.reply.trainer import Run

_RUN, _RUNS_PER_BATCH = 16, 8
_THREAD_WEIGHT, _MEMBERSHIP_WEIGHT = 0.7, 1.5


class GoldLinks(NamedTuple):
    """A batch's share of the like-named arrays of `Examples`, at its candidates."""

    parents: Tensor
    thread: Tensor
    other_thread: Tensor
    is_reply: Tensor


def gold_of(runs: Sequence[Run], pick: Selection | None, network: nn.Module) -> GoldLinks:
    """The labels of these windows, on the network's device."""
    *by_place, is_reply = (
        np.concatenate([getattr(x, name)[run] for x, run in runs]) for name in GoldLinks._fields
    )
    return GoldLinks(*tensors([*(map(pick, by_place) if pick else by_place), is_reply], network))


def shuffled_runs(
    shares: Iterable[tuple[Examples, Ints, float]], random: np.random.Generator
) -> list[list[Run]]:
    """One epoch's batches, from windows of data sets and how often an epoch passes over them."""
    runs = [(examples, run) for examples, windows, share in shares for run in _runs(windows, share, random)]
    order = np.array_split(random.permutation(len(runs)), math.ceil(len(runs) / _RUNS_PER_BATCH) or 1)
    return [[runs[index] for index in some] for some in order if len(some)]


def _runs(windows: Ints, share: float, random: np.random.Generator) -> Iterator[Ints]:
    while share > 0:
        for run in np.split(windows, np.arange(random.integers(_RUN), len(windows), _RUN)):
            if len(run) and random.random() < share:
                yield run
        share -= 1


def gold_loss(logs: Tensor, gold: Tensor) -> Tensor:
    """For each window, the negative log of the probability on its gold places; 0 if it has none."""
    return -(logs + ~gold * MASKED).logsumexp(-1) * gold.any(-1)


def link_losses(logits: Tensor, gold: GoldLinks) -> Tensor:
    """For each window, the loss on the gold parents and on the gold thread, from logits [windows, candidates].

    Only replies get a native link, so those would teach that no thread ever starts. They learn which message is
    the parent, and nothing about starts.
    """
    is_start = torch.arange(logits.shape[1], device=logits.device) == 0
    excluded = is_start & gold.is_reply[:, None]
    logs = (logits + MASKED * excluded).log_softmax(-1)
    return gold_loss(logs, gold.parents & ~excluded) + _THREAD_WEIGHT * gold_loss(
        logs, gold.thread & ~excluded
    )


def reply_loss(logits: Tensor, gold: GoldLinks) -> Tensor:
    """`link_losses`, and whether each candidate is in the gold thread, from logits [windows, candidates, 2]."""
    choice, membership = logits.unbind(-1)
    is_known = (gold.thread | gold.other_thread) & (membership > MASKED / 2)
    each = binary_cross_entropy_with_logits(membership, gold.thread.float(), is_known.float())
    return link_losses(choice, gold).mean() + _MEMBERSHIP_WEIGHT * each
