"""Training and scoring taggers."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.library import Library
from unsnarl.models.networks import as_part, save_model, tensors
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.data import Tagged, read_tagged
from unsnarl.models.tags.features import Batch, WordGraph
from unsnarl.models.tags.graph import build_graph
from unsnarl.models.tags.network import PARTS, Network
from unsnarl.models.tags.predictor import MAX_TAGS, Tagger, rank
from unsnarl.models.tags.terms import terms_of
from unsnarl.models.text import has_chinese
from unsnarl.models.training.corpus import describe, left_out, read_splits, shuffled_batches
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit

MAX_CLASSES = 2000
MAX_WORDS = 10_000
EDGE_DROPOUT_PROB = 0.4
WORD_DROPOUT_PROB = 0.2
LEARNING_RATE = 6e-3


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
        without=without,
    )
    graph = WordGraph(config, arrays, dictionary)
    documents, dev_documents = ([graph.document(row.text) for row in rows] for rows in (examples, held_out))
    classes = {tag: index for index, tag in enumerate(tags)}
    targets = [[classes[tag] for tag in row.tags if tag in classes] or [len(tags)] for row in examples]
    chance = np.random.default_rng(job.seed)

    def loss(network: Network, indexes: Ints) -> Tensor:
        wanted = np.zeros((len(indexes), 1, len(tags) + 1), np.float32)
        for row, index in enumerate(indexes):
            # Each right tag is worth to the loss what it is worth to its text's F1 at 3.
            wanted[row, 0, targets[index]] = (MAX_TAGS + 1) / (MAX_TAGS + len(targets[index]))
        *inputs, gold = tensors(
            [*_thinned(graph.batch(documents, encoded, indexes), chance), wanted], network
        )
        total: Tensor = -(network.tagger(*inputs).log_softmax(-1) * gold).sum(-1).mean()
        return total

    def ranked(network: Network) -> Floats:
        return rank(as_part(network.tagger), graph, dev_documents, dev, len(tags))

    torch.manual_seed(job.seed)
    network = Network(config).to(job.library.torch_device)
    size = int(np.clip(len(examples) // 100, 8, 256))
    epochs = job.epochs or int(np.clip(math.ceil(150_000 / len(examples)), 5, 20))
    fit(
        network,
        Schedule(epochs=epochs, learning_rate=LEARNING_RATE, seed=job.seed),
        batches=lambda generator: shuffled_batches(np.diff(encoded.offsets), size, generator),
        loss=loss,
        score=lambda network: ranking_scores(ranked(network), tags, held_out)["f1@3"],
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
    data: Sequence[Path], split: str, library: Library, name: str | None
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
    """Precision, recall and F1 of the best 1, 3 and 5 tags, in percent, averaged over the texts that have tags."""
    best = np.argsort(-probabilities[:, :-1], axis=1)[:, :5]
    tagged = [(row.tags, ranks) for row, ranks in zip(examples, best, strict=True) if row.tags]
    sizes = np.array([len(gold) for gold, _ in tagged])
    scores = {}
    for k in (1, 3, 5):
        hits = np.array([sum(tags[index] in gold for index in ranks[:k]) for gold, ranks in tagged])
        for metric, values in (("p", hits / k), ("r", hits / sizes), ("f1", 2 * hits / (k + sizes))):
            scores[f"{metric}@{k}"] = 100 * float(values.sum()) / max(1, len(tagged))
    return scores


def _unrelated(
    static: StaticEncoder, examples: Sequence[Tagged], chance: np.random.Generator
) -> list[Tagged]:
    """Texts of random everyday words, so that data whose every row has tags still teaches when to give none."""
    n_missing = max(20, len(examples) // 20) - sum(not row.tags for row in examples)
    if n_missing <= 0:
        return []
    words = np.array([word for word in static.words if word.isalpha()])
    frequency = np.exp([-static.idf(word) for word in words])
    chinese = np.array([has_chinese(word) for word in words])
    texts = []
    for language, joint in ((chinese, ""), (~chinese, " ")):
        odds = frequency[language] / frequency[language].sum()
        drawn = chance.choice(words[language], (n_missing // 2, 16), p=odds)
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
