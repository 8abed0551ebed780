"""Fitting the reply network to examples: first the draft, then the graph on the draft's forest."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unsnarl.models.arrays import Array, Floats, Ints, softmax
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS
from unsnarl.models.intake import Intake
from unsnarl.models.layers import MASKED
from unsnarl.models.library import Library
from unsnarl.models.networks import tensors
from unsnarl.models.reply.choice import choose, rank
from unsnarl.models.reply.corpus import Labelled
from unsnarl.models.reply.drafts import link_drafts, store_links
from unsnarl.models.reply.examples import Examples, make_examples
from unsnarl.models.reply.features import Features, store_messages
from unsnarl.models.reply.network import Network
from unsnarl.models.reply.scores import Guess
from unsnarl.models.rows import Rows
from unsnarl.models.training.loop import Schedule, fit

# A batch is a few runs of consecutive windows, which share most of their messages.
_RUN, _RUNS_PER_BATCH = 12, 8
_THREAD_LOSS_WEIGHT = 0.7


class Batch(NamedTuple):
    """Rows of the like-named arrays of `Examples`."""

    places: Ints
    parents: Array
    thread: Array
    may_start: Array


Scorer = Callable[[Network, Ints], Tensor]
"""Logits [windows, places] for the windows with these rows."""


class Trainer:
    """Holds the features of all the examples of one run."""

    def __init__(self, library: Library, encoder: Encoder, pmi: dict[str, Array]) -> None:
        self._static, self._encoder = library.static, encoder
        self._n_places = library.settings.window + 1
        self._all: list[Examples] = []
        self.intake = Intake(library.settings.window, library.static.idf)
        self.features = Features(Rows(), library.static.table, pmi)

    def add(self, chat: Sequence[Labelled]) -> Examples:
        """Replay and encode a data set."""
        examples = make_examples(chat, self.intake, self.features.rows, self._n_places)
        entries = [window[0] for window in examples.windows]
        for start in range(0, len(entries), 20_000):
            some = entries[start : start + 20_000]
            texts = [entry.content for entry in some]
            store_messages(self.features.rows, some, self._static.encode(texts, MESSAGE_TOKENS))
            if self._encoder is not self._static:
                at = examples.places[start : start + 20_000, 0]
                self.features.rows.put(at, meaning=self._encoder.encode(texts).sentences)
        self._all.append(examples)
        return examples

    def draft_logits(self, network: Network, places: Ints) -> Tensor:
        """A `Scorer` by the draft alone."""
        pairs = self.features.pairs(places)
        logits: Tensor = network.draft(*tensors([pairs.features, pairs.real.astype(np.float32)], network))
        return logits

    def logits(self, network: Network, places: Ints) -> Tensor:
        """A `Scorer` by the whole network. `link` must have been called since the draft last changed."""
        distinct, where = np.unique(places, return_inverse=True)
        states = network.arrival(*tensors(self.features.arrival(distinct), network))
        (index,) = tensors([where.ravel()], network)
        states = (states * tensors([distinct[:, None] > 0], network)[0]).index_select(0, index)
        graph = self.features.graph(
            places, self.features.pairs(places), self.features.rows["draft"][places[:, 0]]
        )
        logits: Tensor = network.ranker(states.view(*places.shape, -1), *tensors(graph, network))
        return logits

    def link(self, network: Network) -> None:
        """Draw the draft forest of every data set."""
        for examples in self._all:
            draft = self.probabilities(network.eval(), examples, self.draft_logits)
            link_drafts(examples.windows, draft)
            store_links(self.features.rows, [window[0] for window in examples.windows])
            self.features.rows.put(examples.places[:, 0], draft=draft)

    @torch.no_grad()
    def probabilities(self, network: Network, examples: Examples, scorer: Scorer) -> Floats:
        """[windows, places] for a whole data set."""
        batches = np.array_split(examples.places, len(examples.places) // 64 + 1)
        return softmax(np.concatenate([scorer(network, places).cpu().numpy() for places in batches]))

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

        def batches(random: np.random.Generator) -> list[list[tuple[Examples, Ints]]]:
            runs = [(examples, run) for examples, share in shares for run in _runs(examples, share, random)]
            order = np.array_split(random.permutation(len(runs)), len(runs) // _RUNS_PER_BATCH + 1)
            return [[runs[index] for index in some] for some in order if len(some)]

        def loss(network: Network, runs: list[tuple[Examples, Ints]]) -> Tensor:
            batch = Batch(
                *(np.concatenate([getattr(x, name)[run] for x, run in runs]) for name in Batch._fields)
            )
            return _loss(scorer(network, batch.places), *tensors(batch[1:], network))

        return fit(network, schedule, batches=batches, loss=loss, score=score, checkpoint=checkpoint)


def guess(examples: Examples, probabilities: Floats, start_weight: float) -> list[Guess]:
    """The engine's choice for every record of the chat, with the probabilities uncalibrated."""
    guesses = [Guess(None, item.message.id, None) for item in examples.chat]
    for index, window, ranking in zip(examples.indexes, examples.windows, rank(probabilities), strict=True):
        place, probability = choose(window, ranking, start_weight)
        thread = window[0].answer.thread = window[place].answer.thread if place else window[0].message.id
        guesses[index] = Guess(window[place].message.id if place else None, thread, probability)
    return guesses


def _runs(examples: Examples, share: float, random: np.random.Generator) -> Iterator[Ints]:
    labelled = examples.labelled
    while share > 0:
        for run in np.split(labelled, np.arange(random.integers(_RUN), len(labelled), _RUN)):
            if len(run) and random.random() < share:
                yield run
        share -= 1


def _loss(logits: Tensor, parents: Tensor, thread: Tensor, may_start: Tensor) -> Tensor:
    """The negative log of the probability on the gold parents, and of that on the gold thread."""
    logits = torch.cat([logits[:, :1] + ~may_start[:, None] * MASKED, logits[:, 1:]], 1).log_softmax(-1)
    link, whole = ((logits + ~gold * MASKED).logsumexp(-1) * gold.any(-1) for gold in (parents, thread))
    return -(link + _THREAD_LOSS_WEIGHT * whole).mean()
