"""Training and scoring taggers."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.networks import as_part, save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.data import Tagged, read_tagged
from unsnarl.models.tags.features import Batch, WordGraph
from unsnarl.models.tags.graph import build_graph, remember
from unsnarl.models.tags.network import PARTS, Network
from unsnarl.models.tags.predictor import Tagger, rank
from unsnarl.models.tags.terms import terms_of
from unsnarl.models.tags.voters import Voters
from unsnarl.models.training.corpus import describe, left_out, read_splits, shuffled_batches
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.text import has_chinese

MAX_CLASSES = 2000
MAX_WORDS = 10_000
EDGE_DROPOUT_PROB = 0.4
WORD_DROPOUT_PROB = 0.2
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.3
VOTE_SHARE = 0.4


def train(job: Job) -> None:
    """Train a tagger into `tags`."""
    without = left_out(job, PARTS)
    sets = read_splits(job, read_tagged)
    examples, held_out = ([row for parts in sets.values() for row in parts[side]] for side in (0, 1))
    tags = sorted(
        tag for tag, _ in Counter(tag for row in examples for tag in row.tags).most_common(MAX_CLASSES)
    )
    if not tags:
        raise InputError(f"{', '.join(sets)}: no training row has a tag")
    examples += _unrelated(job.library.static, examples, np.random.default_rng(job.seed))

    encoder, dictionary = job.encoder(), job.library.settings.dictionary
    arrays = build_graph([terms_of(row.text, dictionary) for row in examples], tags)
    max_tokens = TagsConfig(model="tags", tags=tags, n_terms=0, n_words=0).max_tokens
    encoded, dev = (encoder.encode([row.text for row in rows], max_tokens) for rows in (examples, held_out))
    arrays["lexicon"] = Lexicon.of(encoded.ids, MAX_WORDS, min_count=3).ids
    config = TagsConfig(
        model="tags",
        encoder=encoder.name,
        encoder_width=encoder.width,
        tags=tags,
        n_terms=len(arrays["terms"]),
        n_words=len(arrays["lexicon"]) + 1,
        vote_share=0 if "votes" in without else VOTE_SHARE,
        without=without,
    )
    graph = WordGraph(config, arrays, dictionary)
    documents, dev_documents = ([graph.document(row.text) for row in rows] for rows in (examples, held_out))
    targets, dev_targets = _targets(examples, tags), _targets(held_out, tags)
    votes: Floats | float = 0.0
    if config.vote_share:
        arrays |= remember(documents, targets, config.n_terms)
        votes = Voters(arrays, len(tags)).logits(dev_documents)
    chance = np.random.default_rng(job.seed)

    def loss(network: Network, indexes: Ints) -> Tensor:
        batch = _thinned(graph.batch(documents, encoded, indexes), chance)
        *inputs, gold = tensors([*batch, targets[indexes, None].astype(np.float32)], network)
        logits = network.tagger(*inputs)
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, gold.expand_as(logits)) * len(
            tags
        )

    def ranked(network: Network) -> Floats:
        return rank(as_part(network.tagger), graph, dev_documents, dev, votes, config)

    def score(network: Network) -> float:
        found = ranked(network)
        # A few easy texts are ranked rightly long before the network is sure enough to show a tag.
        doubt = np.abs(found - dev_targets).sum(axis=1).mean()
        return ranking_scores(found, tags, held_out)["f1@3"] - float(100 * doubt / len(dev))

    torch.manual_seed(job.seed)
    network = Network(config)
    for output in (network.tagger.from_graph, network.tagger.from_states):
        output.bias.data = torch.tensor(targets.mean(axis=0), dtype=torch.float32).logit(1e-4)
    network.to(job.library.torch_device)
    size = int(np.clip(len(examples) // 100, 8, 256))
    epochs = job.epochs or int(np.clip(math.ceil(100_000 / len(examples)), 4, 20))
    fit(
        network,
        Schedule(epochs=epochs, learning_rate=LEARNING_RATE, weight_decay=WEIGHT_DECAY, seed=job.seed),
        batches=lambda generator: shuffled_batches(np.diff(encoded.offsets), size, generator),
        loss=loss,
        score=score,
    )
    parts = np.split(ranked(network), np.cumsum([len(rows) for _, rows in sets.values()]))
    scores = {
        name: ranking_scores(part, tags, sets[name][1]) for name, part in zip(sets, parts, strict=False)
    }
    brief = {name: {key: found[key] for key in ("p@1", "f1@3")} for name, found in scores.items()}
    card = describe("Tagger", job, {name: len(rows) for name, (rows, _) in sets.items()}, brief)
    sample = graph.batch(documents, encoded, np.arange(2))
    save_model(job.output / "tags", config, network, examples={"tagger": sample}, card=card, arrays=arrays)


def evaluate(
    data: Sequence[Path], split: str, library: ModelRegistry, name: str | None
) -> dict[str, dict[str, float]]:
    """`ranking_scores` on each set, and the percentage of texts that are shown any tag, and a right one."""
    tagger, scores = Tagger(library), {}
    for set_name, path in find_split(data, split).items():
        examples = read_tagged(path)
        probabilities = tagger.probabilities([row.text for row in examples])
        shown = tagger.choose(probabilities)
        right = [not set(tags).isdisjoint(row.tags) for tags, row in zip(shown, examples, strict=True)]
        scores[set_name] = {
            **ranking_scores(probabilities, tagger.tags, examples),
            "tagged": 100 * sum(map(bool, shown)) / len(shown),
            "tagged right": 100 * sum(right) / len(shown),
        }
    return scores


def ranking_scores(
    probabilities: Floats, tags: Sequence[str], examples: Sequence[Tagged]
) -> dict[str, float]:
    """Precision, recall and F1 at 1, 3 and 5, in percent, averaged over the texts that have tags."""
    best = np.argsort(-probabilities, axis=1)[:, :5]
    tagged = [(row.tags, ranks) for row, ranks in zip(examples, best, strict=True) if row.tags]
    sizes = np.array([len(gold) for gold, _ in tagged])
    scores = {}
    for k in (1, 3, 5):
        hits = np.array([sum(tags[index] in gold for index in ranks[:k]) for gold, ranks in tagged])
        for metric, values in (("p", hits / k), ("r", hits / sizes), ("f1", 2 * hits / (k + sizes))):
            scores[f"{metric}@{k}"] = 100 * float(values.sum()) / max(1, len(tagged))
    return scores


def _targets(examples: Sequence[Tagged], tags: Sequence[str]) -> Array:
    """[texts, tags]: whether each text has each tag."""
    classes = {tag: index for index, tag in enumerate(tags)}
    targets = np.zeros((len(examples), len(tags)), bool)
    for wanted, row in zip(targets, examples, strict=True):
        wanted[[classes[tag] for tag in row.tags if tag in classes]] = True
    return targets


def _unrelated(
    static: StaticEncoder, examples: Sequence[Tagged], chance: np.random.Generator
) -> list[Tagged]:
    """Texts of random everyday words, so that any data teaches when to give no tag."""
    words = np.array([word for word in static.words if word.isalpha()])
    frequency = np.exp([-static.idf(word) for word in words])
    chinese = np.array([has_chinese(word) for word in words])
    texts = []
    for language, joint in ((chinese, ""), (~chinese, " ")):
        odds = frequency[language] / frequency[language].sum()
        drawn = chance.choice(words[language], (max(10, len(examples) // 50), 16), p=odds)
        texts += [Tagged(joint.join(row[: chance.integers(17)]), []) for row in drawn]
    return texts


def _thinned(batch: Batch, chance: np.random.Generator) -> Batch:
    """The batch with some of its TF-IDF edges and words dropped."""
    kept = chance.random(len(batch.tf_idf)) > EDGE_DROPOUT_PROB
    return batch._replace(
        text_edges=batch.text_edges[:, kept],
        tf_idf=batch.tf_idf[kept] / np.float32(1 - EDGE_DROPOUT_PROB),
        words=batch.words * (chance.random(batch.words.shape) > WORD_DROPOUT_PROB),
    )
