"""`unsnarl train topic`."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from unsnarl.models.arrays import Array, Floats, Ints, unit
from unsnarl.models.features.topic import TOPIC
from unsnarl.models.networks import save_model, tensors
from unsnarl.models.topic.config import N_CONTEXT, N_TOKENS, TopicConfig
from unsnarl.models.topic.examples import ChatStretch, Dialogue, EncodedTurns, read_dialogues
from unsnarl.models.topic.glossing import glossed
from unsnarl.models.topic.network import TopicNetwork
from unsnarl.models.topic.predictor import context_features
from unsnarl.models.training.corpus import describe, left_out, read_splits
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.models.training.segmentation import pk

EPOCHS = 12
TURNS_PER_SET = 20_000
"""An epoch takes about this many turns from each set, but passes over none more than one and a half times."""
TURNS_PER_CHAT = 3500
"""The same for a set of group chat. Those are many, and more of them would crowd out the dialogues."""
THRESHOLDS = (0.35, 0.4, 0.45)
"""Higher ones suit the sets that were learned a little better, but give many false shifts on other talk."""
STAY_ABOVE = 0.9
"""A new thread is no shift only if it is this surely on the group's subject."""
_DEV_ITEMS = 150
_GLOSSED_ITEMS = 150
_TURNS_PER_BATCH = 200

log = logging.getLogger(__name__)


def train(job: Job) -> None:
    """Train from scratch, choosing the epoch and one threshold for all sets on dev."""
    left_out(job, ())
    sets = read_splits(job, read_dialogues)
    encoder = job.encoder()
    train_items = {name: items for name, (items, _) in sets.items()}
    for name, (items, _) in sets.items():
        if english := glossed(items[:_GLOSSED_ITEMS], job.library.static):
            train_items[f"{name}, glossed"] = english
    dev_items = {name: items[:_DEV_ITEMS] for name, (_, items) in sets.items()}
    everything = [item for items in (*train_items.values(), *dev_items.values()) for item in items]
    turns = EncodedTurns(job.library, encoder, everything)
    train_sets, dev_sets = (
        {name: list(map(turns.dialogue, items)) for name, items in side.items()}
        for side in (train_items, dev_items)
    )

    def batches(random: np.random.Generator) -> list[list[Dialogue]]:
        drawn = []
        for name, dialogues in train_sets.items():
            n_turns = TURNS_PER_CHAT if isinstance(train_items[name][0], ChatStretch) else TURNS_PER_SET
            count = round(len(dialogues) * min(1.5, n_turns / sum(len(d.rows) for d in dialogues)))
            order = np.resize(random.permutation(len(dialogues)), count)
            drawn += [turns.vary(dialogues[index], dialogues, random) for index in order]
        n_batches = min(len(drawn), sum(len(d.rows) for d in drawn) // _TURNS_PER_BATCH + 1)
        return [
            [drawn[i] for i in some] for some in np.array_split(random.permutation(len(drawn)), n_batches)
        ]

    def loss(network: TopicNetwork, dialogues: list[Dialogue]) -> Tensor:
        (stays,) = tensors([~np.concatenate([dialogue.starts[1:] for dialogue in dialogues])], network)
        return torch.nn.functional.binary_cross_entropy_with_logits(
            _logits(network, turns, dialogues), stays.float()
        )

    def tune(network: TopicNetwork) -> tuple[float, dict[str, dict[str, float]]]:
        """The best threshold, and each set's Pk with it."""
        found = {name: _similarities(network, turns, dialogues) for name, dialogues in dev_sets.items()}
        tried = {
            threshold: {name: {"pk": _mean_pk(dev_sets[name], found[name], threshold)} for name in found}
            for threshold in THRESHOLDS
        }
        best = min(tried.items(), key=lambda pair: sum(scores["pk"] for scores in pair[1].values()))
        log.debug("%s", best)
        return best

    torch.manual_seed(job.seed)
    config = TopicConfig(
        encoder=encoder.name,
        encoder_width=encoder.width,
        features={"topic": TOPIC.names},
        stay_above=STAY_ABOVE,
    )
    network = TopicNetwork(config).to(job.library.torch_device)
    fit(
        network,
        Schedule(epochs=job.epochs or EPOCHS, learning_rate=3e-3, weight_decay=0.1, seed=job.seed),
        batches=batches,
        loss=loss,
        score=lambda network: 1 - float(np.mean([scores["pk"] for scores in tune(network)[1].values()])),
    )
    threshold, scores = tune(network)
    config = replace(
        config, shift_below=threshold, return_above=_return_threshold(turns, list(dev_sets.values()))
    )
    places = _places(next(iter(train_sets.values()))[:2])
    inputs = _tower_inputs(turns, places[:, 0])
    states = network.tower(*tensors(inputs, network)).detach().cpu().numpy()
    examples = {
        "tower": inputs,
        "comparer": (
            states[:, None].repeat(1 + N_CONTEXT, axis=1),
            _features(turns, places),
        ),
    }
    card = describe("Topic shifts", job, {name: len(train_sets[name]) for name in sets}, scores)
    save_model(job.output / "topic", config, network, examples=examples, card=card)


def _places(dialogues: Sequence[Dialogue]) -> Ints:
    """The rows of each turn after a dialogue's first, and of its context."""
    padded = [np.pad(dialogue.rows, (N_CONTEXT, 0)) for dialogue in dialogues]
    return np.concatenate(
        [np.lib.stride_tricks.sliding_window_view(rows, 1 + N_CONTEXT)[1:, ::-1] for rows in padded]
    )


def _features(turns: EncodedTurns, places: Ints) -> Floats:
    features: Floats = context_features(TOPIC.select(TOPIC.names), turns.cache, places, "topic_embedding")
    return np.ascontiguousarray(features)


def _tower_inputs(turns: EncodedTurns, rows: Ints) -> tuple[Floats, ...]:
    _, tokens, mask = turns.encoded.pad(rows - 1, N_TOKENS)
    return tokens, mask, turns.encoded.sentences[rows - 1]


def _logits(network: TopicNetwork, turns: EncodedTurns, dialogues: Sequence[Dialogue]) -> Tensor:
    places = _places(dialogues)
    distinct, where = np.unique(places, return_inverse=True)
    states = network.tower(*tensors(_tower_inputs(turns, np.maximum(distinct, 1)), network))
    index, features = tensors([where.ravel(), _features(turns, places)], network)
    logits: Tensor = network.comparer(states.index_select(0, index).view(*places.shape, -1), features)
    return logits


@torch.no_grad()
def _similarities(network: TopicNetwork, turns: EncodedTurns, dialogues: Sequence[Dialogue]) -> list[Array]:
    logits = torch.cat([_logits(network, turns, dialogues[i : i + 16]) for i in range(0, len(dialogues), 16)])
    return np.split(
        logits.sigmoid().cpu().numpy(), np.cumsum([len(d.rows) - 1 for d in dialogues[:-1]], dtype=int)
    )


def _mean_pk(dialogues: Sequence[Dialogue], similarities: Sequence[Array], threshold: float) -> float:
    scores = [
        pk(np.flatnonzero(d.starts).tolist(), (np.flatnonzero(found < threshold) + 1).tolist(), len(d.rows))
        for d, found in zip(dialogues, similarities, strict=True)
    ]
    return float(np.mean(scores))


def _return_threshold(turns: EncodedTurns, sets: Sequence[Sequence[Dialogue]]) -> float:
    """The cosine that a topic's first turn exceeds with only 3% of the other topics."""
    embeddings = turns.cache["static_embedding"]
    runs = [
        run
        for items in sets
        for d in items[:40]
        for run in np.split(d.rows, np.flatnonzero(d.starts))
        if len(run)
    ]
    cosines = (
        embeddings[[run[0] for run in runs]] @ unit(np.stack([embeddings[run].sum(axis=0) for run in runs])).T
    )
    others = cosines[~np.eye(len(runs), dtype=bool)]
    return round(float(np.clip(np.quantile(others, 0.97), 0.3, 0.6)), 2) if len(others) else 0.5
