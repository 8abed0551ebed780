"""Fine-tuning the cross-encoder on the messages that the draft is unsure of."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.encoders import RETRIEVER
from unsnarl.models.encoders.transformer import TransformerEncoder, has_bfloat16
from unsnarl.models.features.role import ROLE
from unsnarl.models.layers import MASKED
from unsnarl.models.networks import tensors
from unsnarl.models.reply.choice import Ranking
from unsnarl.models.reply.config import RERANKER, ReplyConfig
from unsnarl.models.reply.examples import Examples
from unsnarl.models.reply.losses import GoldLinks, link_losses
from unsnarl.models.reply.reranker import (
    N_READ,
    CrossEncoder,
    Passage,
    combined,
    is_doubtful,
    make_passages,
    read_passages,
)
from unsnarl.models.reply.tuning import Ranked, merit, tune
from unsnarl.models.training.corpus import shuffled_batches
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit

EPOCHS = 1
MAX_PER_SET = 9000
LEARNING_RATE = 8e-4
_WEIGHTS = (0.3, 0.5, 0.75)
_LEARNED_BELOW = 0.93
"""It also learns from messages that are a little surer than those it will read."""
_BATCH = 24


class Lesson(NamedTuple):
    """A passage with its labels. The arrays are [1 + N_READ], for its segments."""

    passage: Passage
    padding: Floats
    """`MASKED` beyond the last segment, else 0."""
    parents: Array
    thread: Array
    is_reply: bool


def train(
    job: Job, config: ReplyConfig, drafted: Sequence[Ranked], dev: Mapping[str, Ranked]
) -> tuple[ReplyConfig, dict[str, Ranked], dict[str, Array]]:
    """Returns the config with the cross-encoder, the dev sets as it ranks them, and its weights."""
    name, device = job.encoder_name or RETRIEVER, job.library.torch_device
    config = replace(config, reranker=name, features=config.features | {"role": ROLE.names})
    encoder = TransformerEncoder(name, device, half=has_bfloat16(device))
    random = Random(job.seed)
    by_set = (lessons_of(encoder, config, examples, rankings) for examples, rankings, _ in drafted)
    lessons = [lesson for some in by_set for lesson in random.sample(some, min(len(some), MAX_PER_SET))]
    network = fine_tune(encoder, config, lessons, EPOCHS, job.seed)
    return *tune_reranker(network, encoder, config, dev), stored_weights(network)


def tune_reranker(
    network: CrossEncoder, encoder: TransformerEncoder, config: ReplyConfig, dev: Mapping[str, Ranked]
) -> tuple[ReplyConfig, dict[str, Ranked]]:
    """The config with the cross-encoder's best weight, and the dev sets as it then ranks them."""
    tried: dict[float, dict[str, Ranked]] = {weight: {} for weight in _WEIGHTS}
    for name, ranked in dev.items():
        doubtful = [i for i in ranked.examples.labelled.tolist() if is_doubtful(ranked.rankings[i], config)]
        windows, rankings = (
            [ranked.examples.windows[i] for i in doubtful],
            [ranked.rankings[i] for i in doubtful],
        )
        passages = make_passages(encoder, ROLE.read_by(config), windows, rankings)
        logits = read_passages(network, encoder, passages)
        for weight, sets in tried.items():
            revised = list(ranked.rankings)
            for index, passage, own in zip(doubtful, passages, logits, strict=True):
                revised[index] = combined(revised[index], passage, own, weight)
            sets[name] = ranked._replace(rankings=revised)
    weight = max(tried, key=lambda weight: merit(tried[weight], config))
    return tune(tried[weight], replace(config, reranker_weight=weight)), tried[weight]


def stored_weights(network: CrossEncoder) -> dict[str, Array]:
    """As a model folder holds them."""
    return {
        RERANKER + name: tensor.cpu().numpy().astype(np.float16)
        for name, tensor in network.state_dict().items()
    }


def lessons_of(
    encoder: TransformerEncoder, config: ReplyConfig, examples: Examples, rankings: Sequence[Ranking]
) -> list[Lesson]:
    """Those of a data set. `rankings` should come from a model that has not memorised it."""
    doubtful = [
        i for i in examples.labelled.tolist() if len(rankings[i]) > 1 and rankings[i][0][1] < _LEARNED_BELOW
    ]
    windows, ranked = [examples.windows[i] for i in doubtful], [rankings[i] for i in doubtful]
    lessons = []
    for index, passage in zip(
        doubtful, make_passages(encoder, ROLE.read_by(config), windows, ranked), strict=True
    ):
        places = passage.places
        padding, parents, thread = np.full(1 + N_READ, MASKED, np.float32), *np.zeros((2, 1 + N_READ), bool)
        padding[: len(places)] = 0
        parents[: len(places)], thread[: len(places)] = (
            examples.parents[index, places],
            examples.thread[index, places],
        )
        is_reply = bool(examples.is_reply[index])
        if (parents | thread).any() and len(places) > 1 + is_reply:
            lessons.append(Lesson(passage, padding, parents, thread, is_reply))
    return lessons


def fine_tune(
    encoder: TransformerEncoder, config: ReplyConfig, lessons: Sequence[Lesson], epochs: int, seed: int
) -> CrossEncoder:
    """Train a cross-encoder. Its updates stay hooked to the encoder's layers."""
    torch.manual_seed(seed)
    transformer = encoder.model.requires_grad_(False)
    network = CrossEncoder(config, transformer).to(transformer.device)
    for layer, update in network.pair_with(transformer):
        layer.register_forward_hook(update.hook)
    lengths = np.array([len(lesson.passage.tokens) for lesson in lessons])

    def loss(network: CrossEncoder, batch: Ints) -> Tensor:
        passages, *labels = zip(*(lessons[index] for index in batch), strict=True)
        padding, parents, thread, is_reply = tensors(list(map(np.array, labels)), network)
        # Trained as a correction of the cascade's logits, it has so little to gain at first that it learns to
        # ignore the text. So it learns the whole choice.
        logits = network(transformer, passages) + padding
        return link_losses(logits, GoldLinks(parents, thread, ~thread, is_reply)).mean()

    schedule = Schedule(epochs=epochs, learning_rate=LEARNING_RATE, weight_decay=0.01, seed=seed)
    fit(
        network,
        schedule,
        batches=lambda random: shuffled_batches(lengths, _BATCH, random, 0.08),
        loss=loss,
        score=None,
    )
    return network
