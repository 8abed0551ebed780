"""Running the reply network over examples, part by part, as the predictor runs its exported graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unsnarl.intake import Intake
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.device import softmax
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.layers import MASKED
from unsnarl.models.networks import save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import Ranking, rank
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.corpus import LabelledMessage
from unsnarl.models.reply.drafts import link_drafts, store_drafts
from unsnarl.models.reply.examples import Examples, make_examples
from unsnarl.models.reply.inputs import ReplyInputs, Shortlist
from unsnarl.models.reply.network import ReplyNetwork
from unsnarl.models.topic.predictor import TopicPredictor, group_context

_BATCH = 256
_EASY_ABOVE, _EASY_EVERY = 0.9, 4
_ENCODING_BATCH = 20_000

Run = tuple[Examples, Ints]
"""Some windows of one data set. Consecutive windows share most of their messages."""


class Logits(NamedTuple):
    """Each [windows, candidates, 2]: for being the parent, and for being in the same thread."""

    draft: Tensor
    ranker: Tensor | None


class Trainer:
    """Holds the features of all the examples of one run."""

    def __init__(
        self, library: ModelRegistry, config: ReplyConfig, encoder: Encoder, statistics: Mapping[str, Array]
    ) -> None:
        self._library, self._static, self._encoder = library, library.static, encoder
        self._n_places = library.settings.window + 1
        self._embeddings: dict[str, Floats] = {}
        self.shortlists: dict[Examples, Shortlist] = {}
        self.intake = Intake(library.settings.window, library.static.idf)
        self.inputs = ReplyInputs(FeatureCache(), config, library.static.table, statistics)

    def add(self, chat: Sequence[LabelledMessage]) -> Examples:
        """Replay and encode a data set."""
        examples = make_examples(chat, self.intake, self.inputs.cache, self._n_places)
        entries = [window[0] for window in examples.windows]
        for start in range(0, len(entries), _ENCODING_BATCH):
            some = entries[start : start + _ENCODING_BATCH]
            texts = [entry.content for entry in some]
            self.inputs.store(some, self._static.encode(texts, MESSAGE_TOKENS), self._embed(texts))
        store_drafts(self.inputs.cache, entries, self._n_places)
        return examples

    def pruner_logits(self, network: ReplyNetwork, features: Floats, rows: Ints) -> Tensor:
        """[windows, places], from `inputs.pruner`. The start is always kept, and takes no part."""
        assert network.pruner is not None
        given, is_candidate = tensors([features, (rows > 0) & (np.arange(rows.shape[1]) > 0)], network)
        logits: Tensor = network.pruner(given) + MASKED * ~is_candidate
        return logits

    @torch.no_grad()
    def prune(self, network: ReplyNetwork, examples: Examples) -> None:
        """Choose and describe a data set's candidates."""
        parts = []
        for start in range(0, len(examples.rows), _BATCH):
            windows = self.inputs.windows(examples.rows[start : start + _BATCH])
            logits = None
            if network.pruner is not None:
                logits = network.pruner(*tensors([self.inputs.pruner(windows)], network)).cpu().numpy()
            shortlist = self.inputs.shortlist(windows, logits)
            parts.append(shortlist._replace(features=np.ascontiguousarray(shortlist.features, np.float16)))
        self.shortlists[examples] = Shortlist.joined(parts)

    def shortlist(self, runs: Sequence[Run]) -> Shortlist:
        """The candidates of these windows, whose data sets have been pruned."""
        joined = Shortlist.joined([self.shortlists[examples].subset(windows) for examples, windows in runs])
        return joined._replace(features=joined.features.astype(np.float32))

    def logits(self, network: ReplyNetwork, shortlist: Shortlist, *, ranked: bool) -> Logits:
        """The draft's logits and, if `ranked`, the graph's, on the forest that `link` last drew."""
        distinct, where = np.unique(shortlist.rows, return_inverse=True)
        index, features, mask, barred = tensors(
            [where.ravel(), shortlist.features, shortlist.mask, shortlist.barred[..., None]], network
        )
        states = network.arrival(*tensors(self.inputs.arrival(distinct), network))
        states = states.index_select(0, index).view(*mask.shape, -1) * mask[..., None]
        reads_states = self.inputs.config.draft_reads_states
        texts = states if reads_states else tensors([self.inputs.embeddings(shortlist.rows)], network)[0]
        draft = network.draft(features, texts, mask) + barred
        if not ranked:
            return Logits(draft, None)
        graph = self.inputs.graph(shortlist, self.drafted(shortlist.rows[:, 0]))
        return Logits(draft, network.ranker(states, *tensors(graph, network)) + barred)

    def drafted(self, rows: Ints) -> Floats:
        """The draft's own probabilities [messages, places] as `link` left them, even for a native reply."""
        drafted: Floats = self.inputs.cache.get("drafted", rows)
        return drafted

    def link(self, network: ReplyNetwork, examples: Examples) -> Floats:
        """Draw a data set's draft forest. Returns the draft's probabilities [windows, candidates]."""
        probabilities = self._probabilities(network, examples, np.arange(len(examples.rows)), ranked=False)
        drafted = self.shortlists[examples].pick.spread(probabilities)
        self.inputs.cache.put(examples.rows[:, 0], drafted=drafted)
        links = self.inputs.native_links(examples.rows)
        links[~examples.is_native] = drafted[~examples.is_native]
        link_drafts(self.inputs.cache, examples.rows, links, {})
        return probabilities

    def predict(self, network: ReplyNetwork, examples: Examples) -> Floats:
        """The probabilities [windows, candidates] that the predictor would give. Draws the forest anew."""
        probabilities = self.link(network, examples)
        doubtful = np.flatnonzero(probabilities.max(axis=1) <= self.inputs.config.sure_above)
        if len(doubtful):
            probabilities[doubtful] = self._probabilities(network, examples, doubtful, ranked=True)
        return probabilities

    def rank(self, network: ReplyNetwork, examples: Examples) -> list[Ranking]:
        """`predict`, as rankings."""
        return rank(self.shortlists[examples].places, self.predict(network, examples))

    def drafted_rankings(self, examples: Examples) -> list[Ranking]:
        """The rankings of the draft that last drew this data set's forest."""
        shortlist = self.shortlists[examples]
        return rank(shortlist.places, shortlist.pick(self.drafted(examples.rows[:, 0])))

    def mostly_doubtful(self, examples: Examples, windows: Ints) -> Ints:
        """Of these windows, those that the draft is not very sure of, and a few of the rest."""
        is_easy = self.drafted(examples.rows[windows, 0]).max(axis=1) > _EASY_ABOVE
        kept: Ints = windows[~is_easy | (windows % _EASY_EVERY == 0)]
        return kept

    def similarities(self, examples: Examples) -> list[float]:
        """The topic model's similarity of each message to its group's recent talk."""
        topic = TopicPredictor(self._library, self.inputs.cache)
        found: list[float] = []
        for start in range(0, len(examples.windows), _BATCH):
            windows = examples.windows[start : start + _BATCH]
            topic.read(
                [w[0] for w in windows], topic.encoder.encode([w[0].content for w in windows], MESSAGE_TOKENS)
            )
            found += topic.similarities(list(map(group_context, windows)))
        return found

    def save(
        self, output: Path, config: ReplyConfig, network: ReplyNetwork, card: str, arrays: Mapping[str, Array]
    ) -> None:
        """Write a model into a folder for `--models`, with further `arrays` beside its weights."""
        inputs, examples = self.inputs, next(iter(self.shortlists))
        shortlist = self.shortlist([(examples, np.array([0, -1]))])
        new = shortlist.rows[:, 0]
        states = np.zeros((*shortlist.rows.shape, config.width), np.float32)
        texts = states if config.draft_reads_states else inputs.embeddings(shortlist.rows)
        parts = {
            "arrival": inputs.arrival(new),
            "draft": (shortlist.features, texts, shortlist.mask),
            "ranker": (states, *inputs.graph(shortlist, self.drafted(new))),
        }
        if network.pruner is not None:
            parts["pruner"] = (inputs.pruner(inputs.windows(shortlist.facts.rows)),)
        save_model(
            output / "reply",
            config,
            network,
            examples=parts,
            card=card,
            arrays={**inputs.statistics, **arrays},
        )

    @torch.no_grad()
    def _probabilities(
        self, network: ReplyNetwork, examples: Examples, windows: Ints, *, ranked: bool
    ) -> Floats:
        network.eval()
        found = []
        for start in range(0, len(windows), _BATCH):
            shortlist = self.shortlist([(examples, windows[start : start + _BATCH])])
            draft, ranker = self.logits(network, shortlist, ranked=ranked)
            found.append((draft if ranker is None else ranker)[..., 0].cpu().numpy())
        return softmax(np.concatenate(found))

    def _embed(self, texts: Sequence[str]) -> Floats | None:
        """A transformer's embeddings. The variations of a data set share their texts, which are encoded once."""
        if self._encoder is self._static:
            return None
        if new := [text for text in dict.fromkeys(texts) if text not in self._embeddings]:
            self._embeddings.update(zip(new, self._encoder.embed(new), strict=True))
        return np.stack([self._embeddings[text] for text in texts])
