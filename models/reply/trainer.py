"""Fitting the reply network to examples: first the draft, then the graph on the draft's forest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from unsnarl.intake import Intake
from unsnarl.models.arrays import Array, Floats, Ints, softmax
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.layers import MASKED
from unsnarl.models.networks import tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import choose, rank
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.corpus import Labelled
from unsnarl.models.reply.drafts import N_LANES, link_drafts, store_drafts
from unsnarl.models.reply.examples import Examples, make_examples
from unsnarl.models.reply.features import Features
from unsnarl.models.reply.network import Network
from unsnarl.models.reply.scores import Guess
from unsnarl.models.training.loop import Schedule, fit

# A batch is a few runs of consecutive windows, which share most of their messages.
_RUN, _RUNS_PER_BATCH = 12, 8
_THREAD_WEIGHT, _MEMBERSHIP_WEIGHT = 0.5, 3.0


class Batch(NamedTuple):
    """FeatureCache of the like-named arrays of `Examples`."""

    places: Ints
    parents: Array
    thread: Array
    other_thread: Array


Scorer = Callable[[Network, Ints], Tensor]
"""Logits [windows, places, 2] for the windows with these rows."""


class Trainer:
    """Holds the features of all the examples of one run."""

    def __init__(self, library: ModelRegistry, encoder: Encoder, statistics: Mapping[str, Array]) -> None:
        self._static, self._encoder = library.static, encoder
        self._n_places = library.settings.window + 1
        self._all: list[Examples] = []
        self.intake = Intake(library.settings.window, library.static.idf)
        self.features = Features(FeatureCache(), library.static.table, statistics)

    def add(self, chat: Sequence[Labelled]) -> Examples:
        """Replay and encode a data set."""
        examples = make_examples(chat, self.intake, self.features.rows, self._n_places)
        entries = [window[0] for window in examples.windows]
        for start in range(0, len(entries), 20_000):
            some = entries[start : start + 20_000]
            texts = [entry.content for entry in some]
            sentences = None if self._encoder is self._static else self._encoder.encode(texts).sentences
            self.features.store(some, self._static.encode(texts, MESSAGE_TOKENS), sentences)
        self._all.append(examples)
        return examples

    def draft_logits(self, network: Network, places: Ints) -> Tensor:
        """A `Scorer` by the draft alone."""
        logits: Tensor = network.draft(*tensors(self.features.pairs(places).draft_inputs, network))
        return logits

    def logits(self, network: Network, places: Ints) -> Tensor:
        """A `Scorer` by the whole network. `link` must have been called since the draft last changed."""
        distinct, where = np.unique(places, return_inverse=True)
        states = network.arrival(*tensors(self.features.arrival(distinct), network))
        (index,) = tensors([where.ravel()], network)
        states = (states * tensors([distinct[:, None] > 0], network)[0]).index_select(0, index)
        graph = self.features.graph(places, self.features.pairs(places), self.drafted(places))
        logits: Tensor = network.ranker(states.view(*places.shape, -1), *tensors(graph, network))
        return logits

    def drafted(self, places: Ints) -> Floats:
        """The draft's probabilities for these windows, as `link` left them."""
        return self.features.rows["draft"][places[:, 0], N_LANES:]

    def link(self, network: Network) -> None:
        """Draw the draft forest of every data set."""
        for examples in self._all:
            draft = self.probabilities(network.eval(), examples, self.draft_logits)
            store_drafts(self.features.rows, [window[0] for window in examples.windows], self._n_places)
            link_drafts(self.features.rows, examples.windows, examples.places, draft)

    @torch.no_grad()
    def probabilities(self, network: Network, examples: Examples, scorer: Scorer) -> Floats:
        """[windows, places] for a whole data set."""
        batches = np.array_split(examples.places, len(examples.places) // 64 + 1)
        return softmax(np.concatenate([scorer(network, places)[..., 0].cpu().numpy() for places in batches]))

    def fit(
        self,
        network: Network,
        scorer: Scorer,
        shares: Sequence[tuple[Examples, float]],
        schedule: Schedule,
        score: Callable[[Network], float],
        checkpoint: Callable[[Network], None] | None = None,
    ) -> float:
        """Train what `scorer` uses. Each data set comes with how often an epoch passes over it."""
        is_linked = "draft" in self.features.rows

        def batches(random: np.random.Generator) -> list[list[tuple[Examples, Ints]]]:
            runs = [
                (x, run)
                for x, share in shares
                for run in _runs(
                    x.labelled if x.thread.any() or not is_linked else np.arange(len(x.places)), share, random
                )
            ]
            order = np.array_split(random.permutation(len(runs)), len(runs) // _RUNS_PER_BATCH + 1)
            return [[runs[index] for index in some] for some in order if len(some)]

        def loss(network: Network, runs: list[tuple[Examples, Ints]]) -> Tensor:
            batch = Batch(
                *(np.concatenate([getattr(x, name)[run] for x, run in runs]) for name in Batch._fields)
            )
            belief = tensors([self.drafted(batch.places)], network)[0] if is_linked else None
            parents, thread, other_thread = tensors(batch[1:], network)
            return _loss(scorer(network, batch.places), parents, thread, other_thread, belief)

        return fit(network, schedule, batches=batches, loss=loss, score=score, checkpoint=checkpoint)


def guess(examples: Examples, probabilities: Floats, config: ReplyConfig) -> list[Guess]:
    """The engine's choice for every record of the chat, with the probabilities uncalibrated."""
    guesses = [Guess(None, item.message.id, None) for item in examples.chat]
    for index, window, ranking in zip(examples.indexes, examples.windows, rank(probabilities), strict=True):
        place, probability = choose(window, ranking, config)
        thread = window[0].annotation.thread = (
            window[place].annotation.thread if place else window[0].message.id
        )
        guesses[index] = Guess(window[place].message.id if place else None, thread, probability)
    return guesses


def _runs(windows: Ints, share: float, random: np.random.Generator) -> Iterator[Ints]:
    while share > 0:
        for run in np.split(windows, np.arange(random.integers(_RUN), len(windows), _RUN)):
            if len(run) and random.random() < share:
                yield run
        share -= 1


def gold_loss(logs: Tensor, gold: Tensor) -> Tensor:
    """For each window, the negative log of the probability on its gold places; 0 if it has none."""
    return -(logs + ~gold * MASKED).logsumexp(-1) * gold.any(-1)


def start_loss(logs: Tensor, belief: Tensor) -> Tensor:
    """For each window, how far the probability of a start strays from that in `belief`."""
    return -belief[:, 0] * logs[:, 0] - (1 - belief[:, 0]) * logs[:, 1:].logsumexp(-1).clamp(min=-20)


def _loss(
    logits: Tensor, parents: Tensor, thread: Tensor, other_thread: Tensor, belief: Tensor | None
) -> Tensor:
    """On the gold parents, on the gold thread, and on whether each candidate is in that thread.

    Only replies get a native link, so a set of those alone would teach that no thread ever starts. The draft
    therefore learns nothing about starts from them. The graph does, but on such a set's other messages it is
    held to the draft's `belief`.
    """
    choice, membership = logits.unbind(-1)
    native = ~thread.any(-1)
    if belief is None:
        choice = torch.cat([choice[:, :1] + native[:, None] * MASKED, choice[:, 1:]], 1)
    logs = choice.log_softmax(-1)
    losses = gold_loss(logs, parents) + _THREAD_WEIGHT * gold_loss(logs, thread)
    if belief is not None:
        losses = losses + start_loss(logs, belief) * (native & ~parents.any(-1))
    each = binary_cross_entropy_with_logits(membership, thread.float(), (thread | other_thread).float())
    return losses.mean() + _MEMBERSHIP_WEIGHT * each
