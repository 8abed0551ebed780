"""Tagging texts with the stored model, and with a group's own tags."""

import functools
from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.runtime import Part
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.defined import DefinedTagger
from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.models.tags.features import Document, TagFeaturizer, encode, with_texts
from unsnarl.models.tags.knn import KnnTagger
from unsnarl.models.tags.mentions import MentionFinder
from unsnarl.models.tags.terms import cut_text
from unsnarl.text import has_chinese

MAX_TAGS = 3

_BATCH = 32
_CHUNK = 1024
_CACHED_GROUPS = 1024


def tag_probabilities(
    part: Part,
    featurizer: TagFeaturizer,
    documents: Sequence[Document],
    encoded: Encoded,
    votes: Floats | None,
    config: TagsConfig,
) -> Floats:
    """[texts, tags] from a network, stored or in training, and from any `KnnTagger.logits`."""
    logits = np.empty((len(encoded), len(config.tags)), np.float32)
    for batch in encoded.by_length(_BATCH, config.max_tokens):
        logits[batch] = part(*featurizer.batch(documents, encoded, batch))[0].mean(axis=1)
    if votes is not None:
        blended = logits + config.vote_share * (votes - logits)
        # Even an unrelated text has nearest neighbours, so votes may reorder the tags but not raise the best score.
        logits = blended - np.maximum(blended.max(axis=1) - logits.max(axis=1), 0)[:, None]
    allowed = tuple(with_texts([document.mentioned for document in documents])) if config.cues else ...
    probabilities = np.zeros_like(logits)
    probabilities[allowed] = np.exp(-np.logaddexp(0, -logits[allowed]))
    return probabilities


class Tagger:
    """The model `tags`."""

    def __init__(self, library: ModelRegistry, *, votes: bool = True) -> None:
        """With `votes` off, a model that holds training texts answers by its network alone."""
        model = library.load("tags", TagsConfig)
        self.config = config = model.config
        self._encoder, self._settings = library.encoder(config.encoder), library.settings
        self._finder, self._featurizer = MentionFinder(config), TagFeaturizer(config, model.weights)
        self._knn = KnnTagger(model.weights, len(config.tags)) if votes and config.vote_share else None
        self._part = model.part("tagger")
        self._defined = functools.lru_cache(_CACHED_GROUPS)(
            functools.partial(DefinedTagger, static=library.static)
        )

    def tag(
        self, texts: Sequence[str], groups: Sequence[str] = (), definitions: Sequence[TagDefinition] = ()
    ) -> list[list[str]]:
        """Up to three tags for each text, best first and in the text's language; none if none fits.

        `groups` has each text's group. Its own tags, from the settings and `definitions`, go before the model's.
        """
        definitions = (*self._settings.tags, *definitions)
        of_texts: Sequence[str | None] = groups or [None] * len(texts)
        defined = {
            group: self._defined(own)
            for group in set(of_texts)
            if (own := tuple(tag for tag in definitions if tag.group in (None, group)))
        }
        found = []
        for text, group, tags in zip(texts, of_texts, self.choose(self.probabilities(texts)), strict=True):
            if tags and _is_chinese(text):
                tags = [self.config.chinese_names.get(tag, tag) for tag in tags]
            if tagger := defined.get(group):
                tags = list(dict.fromkeys(tagger.tag(text, tags) + tags))[:MAX_TAGS]
            found.append(tags)
        return found

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """[texts, tags]: the probability that each of the model's tags fits."""
        config = self.config
        probabilities = np.zeros((len(texts), len(config.tags)), np.float32)
        mentions = [self._finder.find(text) for text in texts]
        # A text with no cue can get no tag, so it is not read further.
        candidates = [index for index, found in enumerate(mentions) if found or not config.cues]
        for start in range(0, len(candidates), _CHUNK):
            chunk = candidates[start : start + _CHUNK]
            cut = [cut_text(texts[index], config.max_bytes, self._settings.dictionary) for index in chunk]
            encoded = encode(cut, self._encoder, config.max_tokens)
            documents = self._featurizer.documents(
                cut, [mentions[index] for index in chunk], encoded.sentences
            )
            votes = self._knn.logits(documents) if self._knn else None
            probabilities[chunk] = tag_probabilities(
                self._part, self._featurizer, documents, encoded, votes, config
            )
        return probabilities

    def choose(self, probabilities: Floats) -> list[list[str]]:
        """The tags that are likely enough to show."""
        shown = probabilities >= self.config.min_other_prob
        shown &= probabilities.max(axis=1, keepdims=True) >= self.config.min_best_prob
        texts, tags = np.nonzero(shown)
        order = np.argsort(-probabilities[texts, tags], kind="stable")
        chosen: list[list[str]] = [[] for _ in range(len(probabilities))]
        for text, tag in zip(texts[order].tolist(), tags[order].tolist(), strict=True):
            if len(chosen[text]) < MAX_TAGS:
                chosen[text].append(self.config.tags[tag])
        return chosen


def _is_chinese(text: str) -> bool:
    """Whether a third of its lines hold Chinese: Chinese threads are full of commands, logs and English terms."""
    lines = text.split("\n")
    return 3 * sum(map(has_chinese, lines)) >= len(lines)
