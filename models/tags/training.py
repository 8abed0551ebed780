"""Training and scoring taggers."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from unsnarl.errors import InputError
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.features.tags import CUE_FEATURES, MENTION_FEATURES, NAME_SHARES
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.networks import as_part, save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.data import Tagged, read_tagged
from unsnarl.models.tags.features import TagBatch, TagFeaturizer, encode
from unsnarl.models.tags.graph import build_graph
from unsnarl.models.tags.knn import KnnTagger
from unsnarl.models.tags.knn_training import build_knn_index
from unsnarl.models.tags.mentions import MentionFinder
from unsnarl.models.tags.network import PARTS, TaggerNetwork
from unsnarl.models.tags.predictor import Tagger, tag_probabilities
from unsnarl.models.tags.scores import ranking_scores
from unsnarl.models.tags.terms import cut_text, terms_of
from unsnarl.models.training.corpus import describe, left_out, read_splits, shuffled_batches
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.text import has_chinese

MAX_CLASSES = 2000
MAX_TERMS = 48_000
MAX_WORDS = 10_000
MAX_CUE_TOKENS = 256
EDGE_DROPOUT_PROB = 0.4
WORD_DROPOUT_PROB = 0.2
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.3
VOTE_SHARE = 0.4


def train(job: Job) -> None:
    """Train a tagger into `tags`."""
    train_tagger(job, TagsConfig(model="tags", tags=[], n_terms=MAX_TERMS, n_words=MAX_WORDS))


def train_tagger(job: Job, template: TagsConfig) -> None:
    """Train a tagger with the widths, thresholds and cues of `template`, and at most its terms and words."""
    without = left_out(job, PARTS)
    sets = read_splits(job, read_tagged)
    examples, held_out = ([row for parts in sets.values() for row in parts[side]] for side in (0, 1))
    counts = Counter(tag for row in examples for tag in row.tags)
    tags = sorted(tag for tag, _ in counts.most_common(MAX_CLASSES))
    if not tags:
        raise InputError(f"{', '.join(sets)}: no training row has a tag")
    examples += _unrelated(job.library.static, examples, np.random.default_rng(job.seed))

    encoder, dictionary = job.encoder(), job.library.settings.dictionary
    texts, dev_texts = (
        [cut_text(row.text, template.max_bytes, dictionary) for row in rows] for rows in (examples, held_out)
    )
    terms = [terms_of(text.text, text.words, "subwords" not in without) for text in texts]
    arrays = build_graph(terms, tags, template.n_terms)
    encoded, dev = (encode(cut, encoder, template.max_tokens) for cut in (texts, dev_texts))
    arrays["lexicon"] = Lexicon.of(encoded.ids, template.n_words, min_count=3).ids
    if template.cues:
        cues = [" ".join(template.cues[tag]) for tag in tags]
        arrays["cue_vectors"] = encoder.encode(cues, MAX_CUE_TOKENS).sentences.astype(np.float16)
    unread = NAME_SHARES if template.cues else CUE_FEATURES
    config = msgspec.structs.replace(
        template,
        encoder=encoder.name,
        encoder_width=encoder.width,
        features={MENTION_FEATURES.name: [name for name in MENTION_FEATURES.names if name not in unread]},
        tags=tags,
        n_terms=len(arrays["terms"]),
        n_words=len(arrays["lexicon"]) + 1,
        vote_share=VOTE_SHARE if job.votes and "votes" not in without else 0,
        without=without,
    )
    finder, featurizer = MentionFinder(config), TagFeaturizer(config, arrays)
    documents, dev_documents = (
        featurizer.documents(cut, [finder.find(row.text) for row in rows], vectors.sentences)
        for rows, cut, vectors in ((examples, texts, encoded), (held_out, dev_texts, dev))
    )
    targets, dev_targets = _targets(examples, tags), _targets(held_out, tags)
    votes = None
    if config.vote_share:
        arrays |= build_knn_index(documents, targets, config.n_terms)
        votes = KnnTagger(arrays, len(tags)).logits(dev_documents)
    rng = np.random.default_rng(job.seed)

    def loss(network: TaggerNetwork, indexes: Ints) -> Tensor:
        batch = _with_dropout(featurizer.batch(documents, encoded, indexes), rng)
        *inputs, gold = tensors([*batch, targets[indexes, None].astype(np.float32)], network)
        logits = network.tagger(*inputs)
        return binary_cross_entropy_with_logits(logits, gold.expand_as(logits)) * len(tags)

    def predicted(network: TaggerNetwork) -> Floats:
        return tag_probabilities(as_part(network.tagger), featurizer, dev_documents, dev, votes, config)

    def score(network: TaggerNetwork) -> float:
        found = predicted(network)
        # A few easy texts are ranked rightly long before the network is sure enough to show a tag.
        error = np.abs(found - dev_targets).sum(axis=1).mean()
        return ranking_scores(found, tags, held_out)["f1@3"] - float(100 * error / len(dev))

    torch.manual_seed(job.seed)
    network = TaggerNetwork(config)
    for output in (network.tagger.from_graph, network.tagger.from_states):
        output.bias.data = torch.tensor(targets.mean(axis=0), dtype=torch.float32).logit(1e-4)
    network.to(job.library.torch_device)
    size = int(np.clip(len(examples) // 100, 8, 256))
    epochs = job.epochs or int(np.clip(math.ceil(100_000 / len(examples)), 4, 20))
    fit(
        network,
        Schedule(epochs=epochs, learning_rate=LEARNING_RATE, weight_decay=WEIGHT_DECAY, seed=job.seed),
        batches=lambda generator: shuffled_batches(encoded.lengths, size, generator),
        loss=loss,
        score=score,
    )
    parts = np.split(predicted(network), np.cumsum([len(rows) for _, rows in sets.values()]))
    scores = {
        name: ranking_scores(part, tags, sets[name][1]) for name, part in zip(sets, parts, strict=False)
    }
    brief = {name: {key: found[key] for key in ("p@1", "f1@3")} for name, found in scores.items()}
    card = describe("Tagger", job, {name: len(rows) for name, (rows, _) in sets.items()}, brief)
    sample = featurizer.batch(documents, encoded, np.arange(2))
    save_model(job.output / "tags", config, network, examples={"tagger": sample}, card=card, arrays=arrays)


def evaluate(
    data: Sequence[Path], split: str, library: ModelRegistry, name: str | None
) -> dict[str, dict[str, float]]:
    """`ranking_scores` on each set, and the percentage of texts that are shown any tag, and a right one.

    A model with votes is also scored by its network alone.
    """
    tagger, scores = Tagger(library), {}
    tags = tagger.config.tags
    for set_name, path in find_split(data, split).items():
        examples = read_tagged(path)
        texts = [row.text for row in examples]
        probabilities = tagger.probabilities(texts)
        shown = tagger.choose(probabilities)
        right = [not set(found).isdisjoint(row.tags) for found, row in zip(shown, examples, strict=True)]
        scores[set_name] = {
            **ranking_scores(probabilities, tags, examples),
            "tagged": 100 * sum(map(bool, shown)) / len(shown),
            "tagged right": 100 * sum(right) / len(shown),
        }
        if tagger.config.vote_share:
            alone = Tagger(library, votes=False).probabilities(texts)
            scores[set_name]["f1@3 without votes"] = ranking_scores(alone, tags, examples)["f1@3"]
    return scores


def _targets(examples: Sequence[Tagged], tags: Sequence[str]) -> Array:
    """[texts, tags]: whether each text has each tag."""
    classes = {tag: index for index, tag in enumerate(tags)}
    targets = np.zeros((len(examples), len(tags)), bool)
    for wanted, row in zip(targets, examples, strict=True):
        wanted[[classes[tag] for tag in row.tags if tag in classes]] = True
    return targets


def _unrelated(static: StaticEncoder, examples: Sequence[Tagged], rng: np.random.Generator) -> list[Tagged]:
    """Texts of random everyday words, so that any data teaches when to give no tag."""
    words = np.array([word for word in static.words if word.isalpha()])
    frequency = np.exp([-static.idf(word) for word in words])
    chinese = np.array([has_chinese(word) for word in words])
    texts = []
    for language, joint in ((chinese, ""), (~chinese, " ")):
        odds = frequency[language] / frequency[language].sum()
        drawn = rng.choice(words[language], (max(10, len(examples) // 50), 16), p=odds)
        texts += [Tagged(joint.join(row[: rng.integers(17)]), []) for row in drawn]
    return texts


def _with_dropout(batch: TagBatch, rng: np.random.Generator) -> TagBatch:
    """The batch with some of its TF-IDF edges and words dropped."""
    kept = rng.random(len(batch.tf_idf)) > EDGE_DROPOUT_PROB
    return batch._replace(
        text_edges=batch.text_edges[:, kept],
        tf_idf=batch.tf_idf[kept] / np.float32(1 - EDGE_DROPOUT_PROB),
        words=batch.words * (rng.random(batch.words.shape) > WORD_DROPOUT_PROB),
    )
