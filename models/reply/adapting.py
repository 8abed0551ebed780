"""`unsnarl adapt`: fine-tuning the reply model on a group's own native replies."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import replace
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Ints
from unsnarl.models.networks import load_network, tensors
from unsnarl.models.registry import ModelRegistry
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
EPOCHS = 7
LEARNING_RATE = 1e-3
_KEEP_PARENTS = 0.05
_N_STRETCHES = 4
_MAX_REHEARSED = 4000
_BATCH = 96


class Outcome(NamedTuple):
    """How many native replies there were, and the percentage of the held-out ones that were found."""

    n_learned: int
    n_held_out: int
    before: float
    after: float
    kept: bool


def adapt(
    messages: Iterable[Message], name: str, library: ModelRegistry, output: Path, seed: int = 0
) -> Outcome:
    """Learn from all but the latest native replies, and save the result if it finds more of those."""
    chat = _labelled(messages)
    n_replies = sum(item.parents is not None for item in chat)
    if n_replies < MIN_REPLIES:
        raise InputError(
            f"{name} has {n_replies} native replies to its own messages; adapting needs {MIN_REPLIES}"
        )
    model = library.load("reply", ReplyConfig)
    network = cast(Network, load_network(model.config, model.weights).to(library.torch_device))
    trainer = Trainer(library, library.encoder(model.config.encoder), model.weights)
    learned, held_out = map(trainer.add, hold_out(chat, HELD_OUT_SHARE))
    if not len(learned.labelled):
        raise InputError(f"{name}: none of its earlier native replies has its parent within the window")
    rehearsed = trainer.add(_as_busy_channel(learned.chat))
    trainer.link(network)

    def accuracy() -> float:
        probabilities = trainer.probabilities(network, held_out, trainer.logits)
        return score(held_out.chat, guess(held_out, probabilities, model.config))["replies_found"]

    before = accuracy()
    _fine_tune(network, trainer, learned, rehearsed, seed)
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


def _as_busy_channel(chat: Sequence[Labelled]) -> list[Labelled]:
    """The chat as it might run on IRC: stretches of it interleaved, seconds apart, with names in front of replies.

    Every message is marked as labelled only so that it gets a window; the labels are not read.
    """
    names = {(m.group, m.id): m.sender_name or m.sender for m, *_ in chat}
    start = datetime(2020, 1, 1, tzinfo=UTC)
    stride = len(chat) // _N_STRETCHES
    mixed = (chat[stretch * stride + step] for step in range(stride) for stretch in range(_N_STRETCHES))
    busy = []
    for number, (message, parents, _) in enumerate(islice(mixed, _MAX_REHEARSED)):
        text = f"{names.get((message.group, parents[0]), '')}: {message.text}" if parents else message.text
        time = start + timedelta(minutes=number // 6)
        busy.append(Labelled(replace(message, group="", id=str(number), text=text, time=time), []))
    return busy


def _fine_tune(network: Network, trainer: Trainer, own: Examples, rehearsed: Examples, seed: int) -> None:
    """Learn the native replies, while holding the network to what it believed before about other messages.

    In the group's own chat that is mainly whether they start a thread: native replies never do, so from them
    alone it would learn that no thread ever starts. In the rehearsed chat it is everything, so that the network
    does not forget other kinds of group.
    """
    believed = np.concatenate([trainer.probabilities(network, x, trainer.logits) for x in (own, rehearsed)])
    places = np.concatenate([own.places, rehearsed.places])
    native = np.concatenate([own.parents, np.zeros_like(rehearsed.parents)])
    firmness = np.repeat(np.array([_KEEP_PARENTS, 1], np.float32), [len(own.places), len(rehearsed.places)])

    def loss(network: Network, batch: Ints) -> Tensor:
        logs = trainer.logits(network, places[batch])[..., 0].log_softmax(-1)
        parents, belief, weight = tensors([native[batch], believed[batch], firmness[batch]], network)
        kept = start_loss(logs, belief) - weight * (belief * logs).sum(-1)
        return gold_loss(logs, parents).where(parents.any(-1), kept).mean()

    def batches(random: np.random.Generator) -> list[Ints]:
        runs = np.array_split(np.arange(len(believed)), math.ceil(len(believed) / 12))
        order = np.concatenate([runs[index] for index in random.permutation(len(runs))])
        return np.array_split(order, math.ceil(len(order) / _BATCH))

    # The last epoch stands: choosing one on the held-out replies would flatter the figure that is printed.
    schedule = Schedule(epochs=EPOCHS, learning_rate=LEARNING_RATE, weight_decay=0, seed=seed)
    fit(network, schedule, batches=batches, loss=loss, score=None)
