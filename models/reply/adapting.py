"""`unsnarl adapt`: fine-tuning the reply model on a group's own native replies."""

import math
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Ints
from unsnarl.models.library import Library
from unsnarl.models.networks import load_network, tensors
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.corpus import Labelled, hold_out, label_native
from unsnarl.models.reply.examples import Examples
from unsnarl.models.reply.network import Network
from unsnarl.models.reply.scores import score
from unsnarl.models.reply.trainer import Trainer, gold_loss, guess, start_loss
from unsnarl.models.reply.training import save
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.schema import Message

MIN_REPLIES = 50
MAX_MESSAGES = 30_000
"""Of a longer history, the latest are used."""
HELD_OUT_SHARE = 0.15
EPOCHS = 6
LEARNING_RATE = 5e-4
_KEEP_STARTS, _KEEP_PARENTS = 1.0, 0.3
_BATCH = 96


class Outcome(NamedTuple):
    """How many native replies there were, and the percentage of the held-out ones that were found."""

    n_learned: int
    n_held_out: int
    before: float
    after: float
    kept: bool


def adapt(messages: Iterable[Message], name: str, library: Library, output: Path, seed: int = 0) -> Outcome:
    """Learn from all but the latest native replies, and save the result if it finds more of those."""
    chat = _labelled(messages)
    n_replies = sum(item.parents is not None for item in chat)
    if n_replies < MIN_REPLIES:
        raise InputError(
            f"{name} has {n_replies} native replies to its own messages; adapting needs {MIN_REPLIES}"
        )
    model = library.load("reply", ReplyConfig)
    network = cast(Network, load_network(model.config, model.weights).to(library.torch_device))
    pmi = {key: model.weights[key] for key in ("pmi_codes", "pmi_values")}
    trainer = Trainer(library, library.encoder(model.config.encoder), pmi)
    learned, held_out = map(trainer.add, hold_out(chat, HELD_OUT_SHARE))
    if not len(learned.labelled):
        raise InputError(f"{name}: none of its earlier native replies has its parent within the window")
    trainer.link(network)

    def accuracy() -> float:
        probabilities = trainer.probabilities(network, held_out, trainer.logits)
        return score(held_out.chat, guess(held_out, probabilities, model.config.start_weight))[
            "replies_found"
        ]

    before = accuracy()
    _fine_tune(network, trainer, learned, seed)
    after = accuracy()
    n_held_out = sum(item.parents is not None for item in held_out.chat)
    if after > before:
        card = (
            f"# Reply parents, adapted\n\nFine-tuned on {n_replies - n_held_out:,} native replies of one chat. Of its "
            f"latest {n_held_out:,}, held out, it found {before:.1f}% before and {after:.1f}% after.\n"
        )
        save(output, model.config, network, trainer, learned, card)
    return Outcome(n_replies - n_held_out, n_held_out, before, after, after > before)


def _labelled(messages: Iterable[Message]) -> list[Labelled]:
    """The chat with its native replies as labels, but for those whose parent it does not hold."""
    latest = deque((message for message in messages if message.kind in ("message", "notice")), MAX_MESSAGES)
    ids = {(message.group, message.id) for message in latest if message.kind == "message"}
    return [
        label_native(message) if (message.group, message.reply_to) in ids else Labelled(message, None)
        for message in latest
    ]


def _fine_tune(network: Network, trainer: Trainer, examples: Examples, seed: int) -> None:
    """Native replies are never starts, so from them alone the network would learn that no thread ever starts.

    It is therefore also held to what it believed before about the other messages: firmly about whether they
    start a thread, and loosely about their parents.
    """
    believed = trainer.probabilities(network, examples, trainer.logits)

    def loss(network: Network, batch: Ints) -> Tensor:
        logs = trainer.logits(network, examples.places[batch])[..., 0].log_softmax(-1)
        parents, belief = tensors([examples.parents[batch], believed[batch]], network)
        kept = _KEEP_STARTS * start_loss(logs, belief) - _KEEP_PARENTS * (belief * logs).sum(-1)
        return gold_loss(logs, parents).where(parents.any(-1), kept).mean()

    def batches(random: np.random.Generator) -> list[Ints]:
        runs = np.array_split(np.arange(len(believed)), math.ceil(len(believed) / 12))
        order = np.concatenate([runs[index] for index in random.permutation(len(runs))])
        return np.array_split(order, math.ceil(len(order) / _BATCH))

    # The last epoch stands: choosing one on the held-out replies would flatter the figure that is printed.
    schedule = Schedule(epochs=EPOCHS, learning_rate=LEARNING_RATE, weight_decay=0, seed=seed)
    fit(network, schedule, batches=batches, loss=loss, score=None)
