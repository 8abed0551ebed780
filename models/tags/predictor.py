"""Tagging texts with the stored model."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.runtime import Part
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.defined import DefinedTagger
from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.models.tags.features import Document, WordGraph
from unsnarl.models.tags.voters import Voters

MAX_TAGS = 3

_BATCH = 32
_CHUNK = 1024


def rank(
    part: Part,
    graph: WordGraph,
    documents: Sequence[Document],
    encoded: Encoded,
    votes: Floats | float,
    config: TagsConfig,
) -> Floats:
    """Probabilities [texts, tags] from a network, stored or in training, and from `Voters.logits`."""
    logits = np.empty((len(encoded), len(config.tags)), np.float32)
    for batch in encoded.by_length(_BATCH):
        logits[batch] = part(*graph.batch(documents, encoded, batch))[0].mean(axis=1)
    blended = logits + config.vote_share * (votes - logits)
    # Even an unrelated text has nearest texts. So votes reorder tags, but the best is no surer than without.
    logits = blended - np.maximum(blended.max(axis=1) - logits.max(axis=1), 0)[:, None]
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


class Tagger:
    """The model `tags`."""

    def __init__(self, library: ModelRegistry) -> None:
        model = library.load("tags", TagsConfig)
        self._config = model.config
        self.tags = model.config.tags
        self._encoder = library.encoder(model.config.encoder)
        self._graph = WordGraph(model.config, model.weights, library.settings.dictionary)
        self._voters = Voters(model.weights, len(self.tags)) if model.config.vote_share else None
        self._part = model.part("tagger")
        self._definitions = library.settings.tags
        self._defined = functools.lru_cache(256)(functools.partial(DefinedTagger, static=library.static))

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """[texts, tags]: the probability that each tag fits."""
        found = np.empty((len(texts), len(self.tags)), np.float32)
        for start in range(0, len(texts), _CHUNK):
            chunk = texts[start : start + _CHUNK]
            documents = [self._graph.document(text) for text in chunk]
            encoded = self._encoder.encode(chunk, self._config.max_tokens)
            votes = self._voters.logits(documents) if self._voters else 0.0
            found[start : start + _CHUNK] = rank(
                self._part, self._graph, documents, encoded, votes, self._config
            )
        return found

    def tag(
        self, texts: Sequence[str], groups: Sequence[str] = (), definitions: Sequence[TagDefinition] = ()
    ) -> list[list[str]]:
        """Up to three tags for each text, best first; none if none fits.

        `groups` has each text's group. Its own tags, from the settings and `definitions`, go before the model's.
        """
        found = self.choose(self.probabilities(texts))
        definitions = (*self._definitions, *definitions)
        by_group: dict[str | None, list[int]] = defaultdict(list)
        for index in range(len(texts) if definitions else 0):
            by_group[groups[index] if groups else None].append(index)
        for group, indexes in by_group.items():
            if own := tuple(tag for tag in definitions if tag.group in (None, group)):
                for index, tags in zip(
                    indexes, self._defined(own).tag([texts[i] for i in indexes]), strict=True
                ):
                    found[index] = list(dict.fromkeys(tags + found[index]))[:MAX_TAGS]
        return found

    def choose(self, probabilities: Floats) -> list[list[str]]:
        """The tags that are likely enough to show."""
        shown = probabilities >= self._config.min_other_prob
        shown &= probabilities.max(axis=1, keepdims=True) >= self._config.min_best_prob
        best = np.argsort(-probabilities, axis=1, kind="stable")[:, :MAX_TAGS].tolist()
        return [[self.tags[tag] for tag in tags if row[tag]] for row, tags in zip(shown, best, strict=True)]
