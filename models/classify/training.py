"""Training and scoring classifiers."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.classify.acts import ACTS, act_named
from unsnarl.models.classify.config import ACT, ClassifyConfig
from unsnarl.models.classify.data import read_labelled
from unsnarl.models.classify.features import PMI_LEVELS, GraphBuilder
from unsnarl.models.classify.grams import Grams
from unsnarl.models.classify.network import PARTS, ClassifierNetwork
from unsnarl.models.classify.predictor import Classifier, classify
from unsnarl.models.classify.regression import MAX_GRAM_LABELS, fit_grams
from unsnarl.models.encoders.base import Encoded, Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.networks import as_part, save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.training.corpus import describe, left_out, positive_pmi, read_splits, shuffled_batches
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit

MAX_LABELS = 1000
MAX_WORDS = 16_000
MAX_GRAPH_WORDS = 2048
PMI_WINDOW = 10
WORD_DROPOUT_PROB = 0.1
GRAM_SHARE = 0.4
QUESTION_WEIGHT = 2.0
"""A missed question costs more than a false one: it is never listed as unanswered."""


def train(job: Job) -> None:
    """Train a classifier into `labels/NAME`, or into `act` if that is its name."""
    without = left_out(job, PARTS)
    sets = read_splits(job, read_labelled)
    folder = _folder(job.name or next(iter(sets)))
    examples, held_out = ([row for parts in sets.values() for row in parts[side]] for side in (0, 1))
    labels = sorted({example.label for example in examples})
    _check_labels(labels, folder, ", ".join(sets))

    encoder = job.encoder()
    config = _sizes(encoder, folder, labels, without)
    encoded, dev = (
        encoder.encode([row.text for row in rows], config.max_tokens) for rows in (examples, held_out)
    )
    arrays = word_graph(encoded, MAX_WORDS)
    n_words = len(arrays["lexicon"]) + 1
    config = msgspec.structs.replace(config, n_words=n_words, n_graph_words=min(n_words, MAX_GRAPH_WORDS))
    builder = GraphBuilder(config, arrays)
    ends = builder.ends(encoded)
    targets = np.searchsorted(labels, [example.label for example in examples])
    dev_targets = np.array([row.label for row in held_out])[:, None] == np.array(labels)
    weights = [QUESTION_WEIGHT if (folder, label) == (ACT, "question") else 1.0 for label in labels]
    linear: Floats | float = 0.0
    if config.gram_share:
        grams = fit_grams(encoder, encoded, targets, np.array(weights))
        arrays["grams"], linear = grams.astype(np.float16), Grams(encoder).logits(dev, grams)

    def loss(network: ClassifierNetwork, batch: Ints) -> Tensor:
        vectors, words, edges, mask, gold = tensors(
            [*builder.graphs(encoded, batch, ends), targets[batch]], network
        )
        words = words * (torch.rand_like(mask) > WORD_DROPOUT_PROB)
        logits = network.classifier(vectors, words, edges, mask)
        return torch.nn.functional.cross_entropy(logits, gold, logits.new_tensor(weights))

    def score(network: ClassifierNetwork) -> float:
        found = classify(as_part(network.classifier), builder, dev, linear, config)
        accuracy = dev_targets[np.arange(len(dev)), found.argmax(axis=1)].mean()
        # On a handful of held-out texts accuracy is mostly chance, so confidence counts too.
        return float(accuracy + (found * dev_targets).sum(axis=1).mean() * 5 / len(dev))

    torch.manual_seed(job.seed)
    network = ClassifierNetwork(config).to(job.library.torch_device)
    size = int(np.clip(len(examples) // 200, 8, 256))
    epochs = job.epochs or int(np.clip(math.ceil(40_000 / len(examples)), 4, 30))
    fit(
        network,
        Schedule(epochs=epochs, learning_rate=8e-3 if folder == ACT else 2e-3, seed=job.seed),
        batches=lambda generator: shuffled_batches(np.minimum(ends, config.n_nodes), size, generator),
        loss=loss,
        score=score,
    )
    found = classify(as_part(network.classifier), builder, dev, linear, config).argmax(axis=1)
    guesses = iter(labels[index] for index in found)
    scores = {
        name: {"accuracy": float(np.mean([row.label == next(guesses) for row in rows]))}
        for name, (_, rows) in sets.items()
    }
    card = describe(
        f"Classifier: {folder}", job, {name: len(rows) for name, (rows, _) in sets.items()}, scores
    )
    sample = builder.graphs(encoded, np.argsort(-ends)[:2], ends)
    save_model(
        job.output / folder, config, network, examples={"classifier": sample}, card=card, arrays=arrays
    )


def evaluate(
    data: Sequence[Path], split: str, library: ModelRegistry, name: str | None
) -> dict[str, dict[str, float]]:
    """Accuracy and F1 on each set, in percent.

    With no `name`, a set is scored by the user's classifier of its own name, by the user's only one,
    or else by `act`.
    """
    scores = {}
    for set_name, path in find_split(data, split).items():
        texts, gold = zip(*read_labelled(path), strict=True)
        own = library.names("labels")
        chosen = name or (set_name if set_name in own else own[0] if len(own) == 1 else ACT)
        classifier = Classifier(library, _folder(chosen))
        if chosen == ACT:
            gold = tuple(map(act_named, gold))
        if len(set(gold) & set(classifier.labels)) < min(2, len(set(gold))) or (
            chosen == ACT and set(gold) == {"statement"}
        ):
            raise InputError(
                f"{path}: its labels are not those of {chosen} ({', '.join(classifier.labels)}); "
                "choose one with --models and --name"
            )
        predicted = classifier.predict(classifier.encoder.encode(texts, classifier.max_tokens))
        scores[set_name] = label_scores(gold, predicted)
    return scores


def label_scores(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    """Accuracy, the F1 of each gold label and their mean, in percent."""
    expected, found = np.array(gold), np.array(predicted)
    right = expected == found
    f1 = {
        f"f1 {label}": float(200 * right[found == label].sum() / ((found == label).sum() + gold.count(label)))
        for label in sorted(set(gold))
    }
    return {"accuracy": 100 * float(right.mean()), "macro f1": sum(f1.values()) / len(f1), **f1}


def _folder(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise InputError(f"{name!r} cannot name a classifier; give --name a word such as sentiment")
    return ACT if name == ACT else f"labels/{name}"


def _check_labels(labels: list[str], folder: str, source: str) -> None:
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(f"{source}: the training rows have {len(labels)} labels; expected 2 to {MAX_LABELS}")
    if folder == ACT and not set(labels) <= set(ACTS):
        raise InputError(
            f"{source}: the labels of `act` must be among {', '.join(ACTS)}; or give another --name"
        )


def _sizes(encoder: Encoder, folder: str, labels: list[str], without: tuple[str, ...]) -> ClassifyConfig:
    config = ClassifyConfig(
        model="classify",
        encoder=encoder.name,
        encoder_width=encoder.width,
        labels=labels,
        n_words=0,
        n_graph_words=0,
        max_tokens=MESSAGE_TOKENS if encoder.name == "static" else 256,
        gram_share=0 if "grams" in without or len(labels) > MAX_GRAM_LABELS else GRAM_SHARE,
        without=without,
    )
    if folder != ACT:
        return config
    # It runs on every message, so it is narrow and reads only the parts that tell an act.
    marks = set(encoder.encode(["?", "？"]).ids.tolist()) - set(encoder.encode([""]).ids.tolist())
    return msgspec.structs.replace(
        config, width=48, n_nodes=24, closing_ids=tuple(sorted(marks)), dropout_prob=0.25
    )


def word_graph(encoded: Encoded, max_words: int) -> dict[str, Array]:
    """What `GraphBuilder` needs to know of the corpus."""
    lexicon = Lexicon.of(encoded.ids, max_words)
    rows = lexicon.rows(encoded.ids)
    left, right, pmi = positive_pmi(
        rows * (rows < MAX_GRAPH_WORDS), encoded.offsets, MAX_GRAPH_WORDS, window=PMI_WINDOW
    )
    once = left < right
    return {
        "lexicon": lexicon.ids,
        "pairs": np.stack([left[once], right[once]]).astype(np.uint16),
        "pmi": np.round(pmi[once].clip(max=1) * PMI_LEVELS).astype(np.uint8),
    }
