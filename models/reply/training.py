"""`unsnarl train reply`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from scipy.optimize import minimize

from unsnarl.errors import InputError
from unsnarl.models.arrays import Array, Floats
from unsnarl.models.encoders import RETRIEVER
from unsnarl.models.encoders.base import Encoder, centre_of
from unsnarl.models.networks import save_model
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import logit
from unsnarl.models.reply.config import PARTS, ReplyConfig
from unsnarl.models.reply.corpus import Labelled, hold_out, read_labelled
from unsnarl.models.reply.examples import Examples, rewoven, without_names
from unsnarl.models.reply.grams import gram_weights
from unsnarl.models.reply.network import Network
from unsnarl.models.reply.pairs import N_PAIR_FEATURES
from unsnarl.models.reply.scores import fully_linked, gold_threads, is_right, score
from unsnarl.models.reply.trainer import Scorer, Trainer, guess
from unsnarl.models.reply.turns import N_TURN_FEATURES
from unsnarl.models.reply.word_pairs import pmi_table
from unsnarl.models.training.corpus import describe, left_out, positive_pmi
from unsnarl.models.training.datasets import find_sets
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule

EPOCHS = 8
DRAFT_EPOCHS = 4
N_REWOVEN = 4
NAMELESS_SHARE = 0.2
"""How much of a set that is full of names is also learned without them."""
_OUTSIDER_WEIGHT, _LENGTH_PENALTY = 0.67, 0.15
_START_WEIGHTS = (0.55, 0.7, 0.85, 1.0, 1.2)
_HEADLINES = {"link_f1": 1.0, "replies_found": 0.5, "one_to_one": 0.3, "exact_f1": 0.1}

log = logging.getLogger(__name__)


def train(job: Job) -> None:
    """Train from scratch, choosing the epoch, the start weight and the calibration on dev."""
    without = tuple(left_out(job, PARTS))
    train_sets, dev_sets = _read(job.data)
    encoder = job.encoder(accurate=RETRIEVER)
    trainer = Trainer(job.library, encoder, _statistics(train_sets.values(), job.library, encoder))
    shares = [share for chat in train_sets.values() for share in _shares(trainer, chat)]
    dev = {name: trainer.add(chat) for name, chat in dev_sets.items()}

    torch.manual_seed(job.seed)
    config = ReplyConfig(
        encoder=encoder.name,
        encoder_width=encoder.width,
        n_features=N_PAIR_FEATURES + N_TURN_FEATURES,
        outsider_weight=_OUTSIDER_WEIGHT,
        length_penalty=_LENGTH_PENALTY,
        without=without,
    )
    network = Network(config).to(job.library.torch_device)
    epochs = job.epochs or EPOCHS

    def judge(network: Network, scorer: Scorer) -> float:
        probabilities = {
            name: trainer.probabilities(network, examples, scorer) for name, examples in dev.items()
        }
        scores = dev_scores(dev, probabilities, config)
        log.debug("%s", scores)
        return merit(dev, scores)

    def finish(network: Network) -> None:
        probabilities = {name: trainer.probabilities(network, x, trainer.logits) for name, x in dev.items()}
        tuned = tune(config, dev, probabilities)
        scores = dev_scores(dev, probabilities, tuned)
        sizes = {
            name: sum(x.parents is not None or bool(x.thread) for x in train_sets.get(name, ()))
            for name in dev
        }
        save(job.output, tuned, network, trainer, shares[0][0], describe("Reply parents", job, sizes, scores))

    log.info("training the draft")
    schedule = Schedule(epochs=min(epochs, DRAFT_EPOCHS), learning_rate=4e-3, seed=job.seed)
    trainer.fit(network, trainer.draft_logits, shares, schedule, lambda n: judge(n, trainer.draft_logits))
    trainer.link(network)
    log.info("training the graph")
    schedule = Schedule(epochs=epochs, learning_rate=3e-3, weight_decay=0.1, seed=job.seed)
    trainer.fit(network, trainer.logits, shares, schedule, lambda n: judge(n, trainer.logits), finish)


def save(
    output: Path, config: ReplyConfig, network: Network, trainer: Trainer, some: Examples, card: str
) -> None:
    """Write the model into a folder for `--models`."""
    features, places = trainer.features, some.places[-2:]
    pairs = features.pairs(places)
    graph = features.graph(places, pairs, trainer.drafted(places))
    examples = {
        "arrival": features.arrival(places[:, 0]),
        "draft": pairs.draft_inputs,
        "ranker": (np.zeros((*places.shape, config.width), np.float32), *graph),
    }
    save_model(output / "reply", config, network, examples=examples, card=card, arrays=features.statistics)


def dev_scores(
    dev: Mapping[str, Examples], probabilities: Mapping[str, Floats], config: ReplyConfig
) -> dict[str, dict[str, float]]:
    """Each set's scores."""
    return {name: score(x.chat, guess(x, probabilities[name], config)) for name, x in dev.items()}


def merit(dev: Mapping[str, Examples], scores: Mapping[str, Mapping[str, float]]) -> float:
    """One figure to choose by: the mean of the main scores, with larger sets counting for more."""
    terms = [
        (value, _HEADLINES[metric] * len(dev[name].labelled) ** 0.5)
        for name in dev
        for metric, value in scores[name].items()
        if metric in _HEADLINES
    ]
    values, weights = zip(*terms, strict=True)
    return float(np.average(values, weights=weights))


def tune(
    config: ReplyConfig, dev: Mapping[str, Examples], probabilities: Mapping[str, Floats]
) -> ReplyConfig:
    """The config with the best start weight, and the calibration that goes with it.

    Both come from the sets that label starts: on native replies alone, never starting a thread would win.
    """
    telling = {name: examples for name, examples in dev.items() if examples.thread.any()}
    if not telling:
        return config
    tried = [replace(config, start_weight=weight) for weight in _START_WEIGHTS]
    config = max(tried, key=lambda one: merit(telling, dev_scores(telling, probabilities, one)))
    outcomes = [
        (logit(found.confidence), is_right(item, found))
        for name, examples in dev.items()
        if fully_linked(examples.chat)
        for item, found in zip(examples.chat, guess(examples, probabilities[name], config), strict=True)
        if item.parents is not None and found.confidence is not None
    ]
    if len(outcomes) < 200:
        return config
    logits, right = np.array(outcomes).T
    fitted = minimize(lambda p: np.logaddexp(0, (1 - 2 * right) * (p[0] * logits + p[1])).mean(), [1, 0]).x
    return replace(config, calibration=(round(float(fitted[0]), 3), round(float(fitted[1]), 3)))


def _read(data: Sequence[Path]) -> tuple[dict[str, list[Labelled]], dict[str, list[Labelled]]]:
    """The train and dev chats. One without a dev split gives up its latest part; one with only dev is not learned."""
    train_sets, dev_sets = {}, {}
    for name, splits in find_sets(data).items():
        if "dev" in splits:
            dev_sets[name] = read_labelled(splits["dev"])
        if path := splits.get("train") or splits.get("all"):
            train_sets[name] = read_labelled(path)
            if name not in dev_sets:
                train_sets[name], dev_sets[name] = hold_out(train_sets[name], 0.15)
    if not train_sets:
        raise InputError(f"{', '.join(map(str, data))}: no train split; expected a file like train.jsonl")
    return train_sets, dev_sets


def _statistics(
    chats: Iterable[Sequence[Labelled]], library: ModelRegistry, encoder: Encoder
) -> dict[str, Array]:
    """What `Features` needs to know of the training chat."""
    texts = [item.message.text for chat in chats for item in chat if item.message.kind == "message"]
    words = library.static.encode(texts)
    statistics = pmi_table(*positive_pmi(words.ids, words.offsets, len(words.table), window=10))
    statistics["gram_weights"] = gram_weights(texts)
    if encoder is not library.static:
        statistics["centre"] = centre_of(encoder, texts)
    return statistics


def _shares(trainer: Trainer, chat: Sequence[Labelled]) -> list[tuple[Examples, float]]:
    """A set and its variations, with how often an epoch passes over each. Small sets get up to three passes."""
    examples = trainer.add(chat)
    share = float(np.clip((8000 / max(len(examples.labelled), 1)) ** 0.5, 1, 3))
    shares = [(examples, share)]
    if None not in gold_threads(chat) and all(item.message.time for item in chat):
        shares += [(trainer.add(rewoven(chat, seed)), share / N_REWOVEN) for seed in range(N_REWOVEN)]
    if sum(bool(window[0].named) for window in examples.windows) > 0.25 * len(examples.windows):
        shares.append((trainer.add(without_names(chat, trainer.intake)), NAMELESS_SHARE))
    return shares
