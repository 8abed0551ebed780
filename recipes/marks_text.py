"""The first stage of the marks model, which reads a text alone: BERT_BGCN and the character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import torch
from scipy import optimize, sparse, special
from torch import Tensor

from recipes.labelled_chat import Gold, LabelledChat, units
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.classify.config import ClassifyConfig
from unsnarl.models.classify.features import GraphBuilder
from unsnarl.models.classify.network import BertBgcn
from unsnarl.models.classify.predictor import network_logits
from unsnarl.models.classify.training import MAX_GRAPH_WORDS, WORD_DROPOUT_PROB, word_graph
from unsnarl.models.encoders.base import Encoded, Encoder
from unsnarl.models.marks.characters import hashed_grams
from unsnarl.models.marks.config import TEXT_OUTPUTS
from unsnarl.models.networks import as_part, tensors
from unsnarl.models.training.corpus import shuffled_batches
from unsnarl.models.training.loop import Schedule, fit

GRAM_BITS = 17
GRAM_PENALTY = 0.5
MAX_WORDS = 10_000
EPOCHS = 7
FOLDS = 5
FOLD_MESSAGES = 400
"""Folds take turns in blocks, so that a conversation seldom lies on both sides."""


def text_targets(text: str, gold: Gold) -> list[float]:
    """What the first stage learns of one message, in the order of `TEXT_OUTPUTS`."""
    title = units(gold.title)
    targets = {mark: float(mark in gold.marks) for mark in ("asks", "answers", "settles", "noise")} | {
        # That a later message changes a plan does not show in the plan's own text.
        "notable": float("notable" in gold.marks or "outdated" in gold.marks),
        "weight": gold.weight / 2,
        "central": (units(text[:300]) & title).total() / max(title.total(), 1),
        "starts": float(gold.parent is None),
    }
    return [targets[name] for name in TEXT_OUTPUTS]


def gram_counts(texts: Sequence[str]) -> sparse.csr_array:
    """[texts, buckets]: what `gram_logits` multiplies the weights by."""
    buckets, offsets = hashed_grams(texts, GRAM_BITS)
    lengths = np.diff(offsets)
    values = np.repeat(lengths.astype(np.float32) ** -0.5, len(buckets) * lengths)
    columns = np.stack(buckets, axis=1).ravel().astype(np.int32)
    counts = sparse.csr_array((values, columns, len(buckets) * offsets), (len(texts), 2**GRAM_BITS))
    counts.sum_duplicates()
    return counts


def fit_characters(counts: sparse.csr_array, targets: Floats, steps: int = 40) -> tuple[Floats, Floats]:
    """Weights [buckets, outputs] and biases [outputs], by logistic regression."""
    rates = targets.mean(axis=0)
    bias = special.logit(rates).astype(np.float32)
    # The search runs on weights that are scaled by their curvature, which it would take long to find.
    scale = (counts.power(2).sum(axis=0)[:, None] * rates * (1 - rates) + GRAM_PENALTY) ** -0.5

    def loss(flat: Array) -> tuple[float, Array]:
        weights = (flat.reshape(scale.shape) * scale).astype(np.float32)
        logits = counts @ weights + bias
        value = (np.logaddexp(0, logits) - targets * logits).sum(dtype=np.float64)
        slopes = counts.T @ (special.expit(logits) - targets) + GRAM_PENALTY * weights
        return value + GRAM_PENALTY * np.square(weights).sum(dtype=np.float64) / 2, (slopes * scale).ravel()

    options = {"maxiter": steps, "maxcor": 4}
    start = np.zeros(scale.size)
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return (found.x.reshape(scale.shape) * scale).astype(np.float32), bias


def text_config(encoder: Encoder, texts: Sequence[str]) -> tuple[ClassifyConfig, Encoded, dict[str, Array]]:
    """The network's sizes, the texts as it reads them, and its word graph."""
    marks = set(encoder.encode(["?", "？"]).ids.tolist())
    config = ClassifyConfig(
        model="classify",
        labels=list(TEXT_OUTPUTS),
        n_words=0,
        n_graph_words=MAX_GRAPH_WORDS,
        width=32,
        max_tokens=64,
        n_nodes=24,
        closing_ids=tuple(sorted(marks)),
        dropout_prob=0.25,
    )
    encoded = encoder.encode(texts, config.max_tokens)
    arrays = word_graph(encoded, MAX_WORDS)
    n_words = len(arrays["lexicon"]) + 1
    config = msgspec.structs.replace(config, n_words=n_words, n_graph_words=min(n_words, MAX_GRAPH_WORDS))
    return config, encoded, arrays


def fit_network(
    config: ClassifyConfig, builder: GraphBuilder, encoded: Encoded, targets: Floats, rows: Ints
) -> BertBgcn:
    """BERT_BGCN, trained on some rows with a sigmoid for each output."""
    ends = builder.ends(encoded)

    def loss(network: BertBgcn, batch: Ints) -> Tensor:
        *inputs, gold = tensors([*builder.graphs(encoded, batch, ends), targets[batch]], network)
        vectors, words, edges, mask = inputs
        words = words * (torch.rand_like(mask) > 3 * WORD_DROPOUT_PROB)
        return torch.nn.functional.binary_cross_entropy_with_logits(
            network(vectors, words, edges, mask), gold
        )

    torch.manual_seed(0)
    network = BertBgcn(config)
    network.output.bias.data = torch.logit(torch.tensor(targets.mean(axis=0)), 1e-3)
    lengths = np.minimum(ends, config.n_nodes)[rows]
    fit(
        network,
        Schedule(epochs=EPOCHS, learning_rate=8e-3),
        batches=lambda generator: [rows[batch] for batch in shuffled_batches(lengths, 128, generator)],
        loss=loss,
        score=None,
    )
    return network


@dataclass
class TextStage:
    """The trained first stage."""

    config: ClassifyConfig
    network: BertBgcn
    arrays: dict[str, Array]
    held_out: dict[str, Floats]
    """For each training text, the logits [2, outputs] of the network and the n-grams that did not train on it."""


def train_text_stage(encoder: Encoder, chats: Sequence[LabelledChat]) -> TextStage:
    """Train on every fold but one in turn, so that the second stage sees realistic errors; then on all."""
    examples = [(e.text or "", chat.gold[e.id]) for chat in chats for e in chat.events if e.id in chat.gold]
    # A made-up thread borrows real texts. A second copy in another fold would leak their labels.
    real = {text for text, gold in examples if not gold.is_made_up}
    examples = [(text, gold) for text, gold in examples if not gold.is_made_up or text not in real]
    texts = [text for text, _ in examples]
    targets = np.array([text_targets(*example) for example in examples], np.float32)
    config, encoded, arrays = text_config(encoder, texts)
    builder, counts = GraphBuilder(config, arrays), gram_counts(texts)
    folds = np.arange(len(texts)) // FOLD_MESSAGES % FOLDS
    logits = np.zeros((len(texts), 2, len(TEXT_OUTPUTS)), np.float32)
    for fold in range(FOLDS + 1):
        train, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        network = fit_network(config, builder, encoded, targets, train)
        weights, bias = fit_characters(counts[train], targets[train])
        logits[held, 0] = network_logits(as_part(network), builder, encoded, held, len(TEXT_OUTPUTS))
        logits[held, 1] = counts[held] @ weights + bias
    arrays |= {"grams": weights.astype(np.float16), "gram_bias": bias}
    return TextStage(config, network, arrays, dict(zip(texts, logits, strict=True)))
