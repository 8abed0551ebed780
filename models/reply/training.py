"""`unsnarl train reply`: the pruner, then the draft, then the graph; for `accurate`, the cross-encoder too."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Array, Ints
from unsnarl.models.encoders.base import Encoder, centre_of
from unsnarl.models.features.grams import gram_weights
from unsnarl.models.features.message import MESSAGE
from unsnarl.models.features.pair import PAIR
from unsnarl.models.features.thread import THREAD
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.networks import tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply import reranker_training
from unsnarl.models.reply.augmentation import rewoven, thinned, without_names
from unsnarl.models.reply.config import PARTS, ReplyConfig
from unsnarl.models.reply.corpus import LabelledMessage, hold_out, read_labelled
from unsnarl.models.reply.examples import Examples
from unsnarl.models.reply.losses import gold_loss, gold_of, reply_loss, shuffled_runs
from unsnarl.models.reply.network import ReplyNetwork
from unsnarl.models.reply.scores import for_scoring, fully_linked, gold_threads
from unsnarl.models.reply.trainer import Run, Trainer
from unsnarl.models.reply.tuning import Ranked, Scores, dev_scores, merit, tune
from unsnarl.models.reply.word_pairs import pmi_table
from unsnarl.models.training.corpus import describe, left_out, positive_pmi
from unsnarl.models.training.datasets import find_sets
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit

EPOCHS = 10
DRAFT_EPOCHS = 5
MAX_PER_EPOCH = 24_000
"""An epoch takes at most this many messages from a set."""
N_REWOVEN, N_THINNED = 4, 2
_OWN_SHARE, _VARIED_SHARE = 0.6, 0.7
"""How much of an epoch goes to a set as it is, and to its variations together."""
NAMELESS_SHARE = 0.2
"""How much of a set that is full of names is also learned without them."""
PRUNER_FEATURES = [
    *("mine", "addressed", "named", "names_me", "same_addressee", "was_my_addressee", "called_me_last"),
    *("follows_mine", "is_latest", "latest_of_named", "to_third_party", "replies_to_me", "window.has_named"),
    *("age", "log_distance", "turns_back", "static_similarity", "overlap", "spelling"),
]
_PRUNER_WINDOWS = 5000
_PRUNER_STEPS = 800
_PRUNER_BATCH = 256
_MAX_LEXICON, _MIN_TOKEN_COUNT = 12_000, 4
_MIN_EPOCH = 8000
"""Less data than this is passed over several times in an epoch."""
_DRAFT_LOSS_WEIGHT = 0.5

Chat = list[LabelledMessage]

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Cascade:
    """A trained network, with the data that it was trained and tuned on."""

    config: ReplyConfig
    network: ReplyNetwork
    trainer: Trainer
    train: Mapping[str, Examples]
    dev: Mapping[str, Ranked]


def train(job: Job) -> None:
    """Train from scratch, choosing the epoch and the decision settings on dev."""
    cascade = train_cascade(job)
    if job.library.settings.profile == "accurate":
        save_with_reranker(cascade, job)
    else:
        save(cascade, job, cascade.config, cascade.dev, {})


def train_cascade(job: Job) -> Cascade:
    """Train all but the cross-encoder."""
    without = left_out(job, PARTS)
    train_sets, dev_sets = _read(job.data)
    encoder = job.encoder() if job.library.settings.profile == "fast" else job.library.static
    statistics = _statistics(train_sets.values(), job.library, encoder)
    config = new_config(encoder, len(statistics["lexicon"]) + 1, without)
    trainer = Trainer(job.library, config, encoder, statistics)
    train = {name: trainer.add(chat) for name, chat in train_sets.items()}
    shares = _shares(trainer, train.values())
    dev = {name: trainer.add(chat) for name, chat in dev_sets.items()}

    torch.manual_seed(job.seed)
    network = ReplyNetwork(config).to(job.library.torch_device)
    log.info("training the pruner")
    _fit_pruner(trainer, network, list(train.values()), job.seed)
    for examples in (*(examples for examples, _, _ in shares), *dev.values()):
        trainer.prune(network, examples)

    def loss(network: ReplyNetwork, runs: list[Run], *, ranked: bool) -> Tensor:
        shortlist = trainer.shortlist(runs)
        gold = gold_of(runs, shortlist.pick, network)
        draft, ranker = trainer.logits(network, shortlist, ranked=ranked)
        if ranker is None:
            return reply_loss(draft, gold)
        return reply_loss(ranker, gold) + _DRAFT_LOSS_WEIGHT * reply_loss(draft, gold)

    def judge(network: ReplyNetwork) -> float:
        ranked = {name: Ranked(examples, trainer.rank(network, examples)) for name, examples in dev.items()}
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", dev_scores(ranked, config))
        return merit(ranked, config)

    epochs = job.epochs or EPOCHS
    log.info("training the draft")
    fit(
        network,
        Schedule(epochs=min(epochs, DRAFT_EPOCHS), learning_rate=3e-3, weight_decay=0.1, seed=job.seed),
        batches=lambda random: shuffled_runs(shares, random),
        loss=lambda network, runs: loss(network, runs, ranked=False),
        score=None,
    )
    # The forest is drawn once: a draft that went on to memorise these chats would look surer than it is on new ones.
    for examples, _, _ in shares:
        trainer.link(network, examples)
    log.info("training the graph")
    doubtful = [
        (examples, trainer.mostly_doubtful(examples, windows), share) for examples, windows, share in shares
    ]
    fit(
        network,
        Schedule(epochs=epochs, learning_rate=3e-3, weight_decay=0.1, seed=job.seed),
        batches=lambda random: shuffled_runs(doubtful, random),
        loss=lambda network, runs: loss(network, runs, ranked=True),
        score=judge,
    )
    ranked = {
        name: Ranked(examples, trainer.rank(network, examples), trainer.similarities(examples))
        for name, examples in dev.items()
    }
    return Cascade(config=tune(ranked, config), network=network, trainer=trainer, train=train, dev=ranked)


def new_config(encoder: Encoder, lexicon_size: int, without: tuple[str, ...]) -> ReplyConfig:
    """The sizes and features of a model that is trained today."""
    return ReplyConfig(
        encoder=encoder.name,
        encoder_width=encoder.width,
        features={
            "message": MESSAGE.names,
            "pruner": PRUNER_FEATURES,
            # A candidate's own features reach the networks through its state.
            "pair": [name for name in PAIR.names if not name.startswith("candidate.")],
            "thread": THREAD.names,
        },
        draft_width=96,
        reader_width=0 if "reader" in without else 64,
        lexicon_size=lexicon_size,
        n_candidates=10,
        n_users=5,
        n_heads=4,
        n_grams=48,
        draft_reads_states=True,
        dropout_prob=0.2,
        without=without,
        sure_above=0.7,
        start_weight=1.0,
        outsider_weight=0.8,
        length_penalty=0.1,
        fading=1.5,
    )


def save_with_reranker(cascade: Cascade, job: Job) -> None:
    """Fine-tune a cross-encoder over the cascade, and save the two as one model."""
    log.info("training the cross-encoder")
    drafted = [
        Ranked(examples, cascade.trainer.drafted_rankings(examples)) for examples in cascade.train.values()
    ]
    save(cascade, job, *reranker_training.train(job, cascade.config, drafted, cascade.dev))


def save(
    cascade: Cascade, job: Job, config: ReplyConfig, dev: Mapping[str, Ranked], arrays: Mapping[str, Array]
) -> None:
    """Write the model, and a card with its dev scores."""
    sizes = {
        name: len(cascade.train[name].labelled) if name in cascade.train else 0
        for name in {**cascade.train, **dev}
    }
    scores: Scores = {name: {} for name in sizes}
    scores |= dev_scores(dev, config)
    cascade.trainer.save(
        job.output, config, cascade.network, describe("Reply parents", job, sizes, scores), arrays
    )


def _read(data: Sequence[Path]) -> tuple[dict[str, Chat], dict[str, Chat]]:
    """The train and dev chats. If no set has a dev split, each gives up its latest part."""
    train_sets, dev_sets = {}, {}
    for name, splits in find_sets(data).items():
        if "dev" in splits:
            dev_sets[name] = read_labelled(splits["dev"])
        if path := splits.get("train") or splits.get("all"):
            train_sets[name] = read_labelled(path)
    if not train_sets:
        raise InputError(f"{', '.join(map(str, data))}: no train split; expected a file like train.jsonl")
    if not dev_sets:
        for name, chat in train_sets.items():
            train_sets[name], dev_sets[name] = hold_out(chat, 0.15)
    return train_sets, {name: for_scoring(chat) for name, chat in dev_sets.items()}


def _statistics(chats: Iterable[Chat], library: ModelRegistry, encoder: Encoder) -> dict[str, Array]:
    """What `ReplyInputs` needs to know of the training chat."""
    texts = [item.message.text for chat in chats for item in chat if item.message.kind == "message"]
    words = library.static.encode(texts)
    statistics = pmi_table(*positive_pmi(words.ids, words.offsets, len(words.table), window=10))
    statistics["gram_weights"] = gram_weights(texts)
    statistics["lexicon"] = Lexicon.of(words.ids, _MAX_LEXICON, _MIN_TOKEN_COUNT).ids
    if encoder is not library.static:
        statistics["centre"] = centre_of(encoder, texts)
    return statistics


def _shares(trainer: Trainer, sets: Iterable[Examples]) -> list[tuple[Examples, Ints, float]]:
    """The sets and their variations, each with its labelled windows and how often an epoch passes over them."""
    shares = []
    for examples in sets:
        chat, share = examples.chat, min(1.0, MAX_PER_EPOCH / max(len(examples.labelled), 1))
        variations = []
        if all(item.message.time for item in chat) and share == 1:
            if fully_linked(chat):
                variations = [thinned(chat, seed) for seed in range(N_THINNED)]
            elif None not in gold_threads(chat):
                variations = [rewoven(chat, seed) for seed in range(N_REWOVEN)]
        shares.append((examples, share * (_OWN_SHARE if variations else 1)))
        shares += [(trainer.add(variation), _VARIED_SHARE / len(variations)) for variation in variations]
        if sum(bool(window[0].named) for window in examples.windows) > 0.25 * len(examples.windows):
            shares.append((trainer.add(without_names(chat, trainer.intake)), share * NAMELESS_SHARE))
    passes = float(np.clip(_MIN_EPOCH / max(sum(len(x.labelled) * share for x, share in shares), 1), 1, 4))
    return [(examples, examples.labelled, share * passes) for examples, share in shares]


def _fit_pruner(trainer: Trainer, network: ReplyNetwork, sets: Sequence[Examples], seed: int) -> None:
    """On a sample of each set's replies."""
    random = np.random.default_rng(seed)
    runs = [
        (x, np.sort(random.permutation(np.flatnonzero(x.parents[:, 1:].any(axis=1)))[:_PRUNER_WINDOWS]))
        for x in sets
    ]
    runs = [(x, run) for x, run in runs if len(run)]
    if not runs or network.pruner is None:
        return
    rows, parents = (
        np.concatenate([getattr(x, name)[run] for x, run in runs]) for name in ("rows", "parents")
    )
    parts = np.array_split(rows, len(rows) // _PRUNER_BATCH + 1)
    features = np.concatenate([trainer.inputs.pruner(trainer.inputs.windows(part)) for part in parts], axis=1)

    def loss(_: torch.nn.Module, batch: Ints) -> Tensor:
        logs = trainer.pruner_logits(network, features[:, batch], rows[batch]).log_softmax(-1)
        return gold_loss(logs, tensors([parents[batch]], network)[0]).mean()

    fit(
        network.pruner,
        Schedule(epochs=1, learning_rate=2e-2, weight_decay=0, seed=seed),
        batches=lambda random: list(
            random.integers(len(rows), size=(_PRUNER_STEPS, min(len(rows), _PRUNER_BATCH)))
        ),
        loss=loss,
        score=None,
    )
