"""`unsnarl adapt`: fine-tuning the reply model on a group's own native replies and corrections."""

from collections import deque
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Floats
from unsnarl.models.networks import load_network, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.config import RERANKER, ReplyConfig
from unsnarl.models.reply.corpus import LabelledMessage, hide_native, hold_out
from unsnarl.models.reply.examples import Examples
from unsnarl.models.reply.losses import gold_loss, gold_of, shuffled_runs
from unsnarl.models.reply.network import ReplyNetwork
from unsnarl.models.reply.scores import is_right
from unsnarl.models.reply.trainer import Run, Trainer
from unsnarl.models.reply.tuning import Ranked, guess
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.schema import Message

MIN_LABELS = 50
MAX_MESSAGES = 30_000
"""Of a longer history, the latest are used."""
HELD_OUT_SHARE = 0.15
EPOCHS = 6
LEARNING_RATE = 1e-3
_NEW_SHARE = 0.7
"""The weights end this far along the way from the old to the fine-tuned ones, which forgets less."""
_N_STRETCHES = 4
_MAX_REHEARSED = 3000


class Outcome(NamedTuple):
    """How many labels there were, and the percentage of the held-out ones that the model got right."""

    n_learned: int
    n_held_out: int
    before: float
    after: float
    kept: bool


def adapt(
    records: Iterable[Message], name: str, library: ModelRegistry, output: Path, seed: int = 0
) -> Outcome:
    """Learn from all but the latest labels, and save the result if it gets more of those right.

    A label is a native reply, or a `correct` record with a parent, placed anywhere after its message.
    """
    chat = _labelled(records)
    n_labels = sum(item.parents is not None for item in chat)
    if n_labels < MIN_LABELS:
        raise InputError(
            f"{name} has {n_labels} native replies to its own messages and corrections; adapting needs {MIN_LABELS}"
        )
    model = library.load("reply", ReplyConfig)
    network = cast(ReplyNetwork, load_network(model.config, model.weights).to(library.torch_device))
    trainer = Trainer(library, model.config, library.encoder(model.config.encoder), model.weights)
    earlier, latest = hold_out(chat, HELD_OUT_SHARE)
    # Corrections judge the model on the messages that it must decide. Failing those, hidden native replies do.
    if sum(item.parents is not None and not item.message.reply_to for item in latest) < MIN_LABELS:
        latest = [item if item.parents is None else hide_native(item) for item in latest]
    learned, held_out, rehearsed = map(trainer.add, (earlier, latest, _as_busy_channel(earlier)))
    if not len(learned.labelled):
        raise InputError(f"{name}: none of its earlier native replies has its parent within the window")
    for examples in (learned, held_out, rehearsed):
        trainer.prune(network, examples)
    similarities = trainer.similarities(held_out)

    def accuracy() -> float:
        guesses = guess(Ranked(held_out, trainer.rank(network, held_out), similarities), model.config)
        judged = zip(held_out.chat, guesses, strict=True)
        return 100 * float(
            np.mean([is_right(x, g) for x, g in judged if x.parents is not None and not x.message.reply_to])
        )

    before = accuracy()
    _fine_tune(network, trainer, learned, rehearsed, seed)
    after = accuracy()
    n_held_out = sum(item.parents is not None for item in latest)
    if after > before:
        card = (
            f"# Reply parents, adapted\n\nFine-tuned on {n_labels - n_held_out:,} labels of one chat. Of its latest "
            f"{n_held_out:,}, held out, it got {before:.1f}% right before and {after:.1f}% after.\n"
        )
        reranker = {
            key: array.astype(np.float16) for key, array in model.weights.items() if key.startswith(RERANKER)
        }
        trainer.save(output, model.config, network, card, reranker)
    return Outcome(n_labels - n_held_out, n_held_out, before, after, after > before)


def _labelled(records: Iterable[Message]) -> list[LabelledMessage]:
    """The chat with its labels, but for those whose parent it does not hold. A correction replaces a native reply."""
    latest: deque[Message] = deque(maxlen=MAX_MESSAGES)
    corrections: dict[tuple[str, str], str | None] = {}
    for record in records:
        if record.kind in ("message", "notice"):
            latest.append(record)
        elif record.kind == "correct" and record.parent is not UNSET:
            corrections[record.group, record.id] = record.parent
    seen: set[tuple[str, str | None]] = set()
    chat = []
    for message in latest:
        key = message.group, message.id
        parent = corrections.get(key, message.reply_to)
        is_start = key in corrections and parent is None
        parents = [] if is_start else [parent] if parent and (message.group, parent) in seen else None
        if message.kind == "message":
            seen.add(key)
        item = LabelledMessage(message, parents if message.kind == "message" else None)
        chat.append(hide_native(item) if parent != message.reply_to else item)
    return chat


def _as_busy_channel(chat: Sequence[LabelledMessage]) -> list[LabelledMessage]:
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
        flat = replace(
            message, group="", id=str(number), text=text, time=time, reply_to=None, thread_root=None
        )
        busy.append(LabelledMessage(flat, []))
    return busy


def _fine_tune(
    network: ReplyNetwork, trainer: Trainer, own: Examples, rehearsed: Examples, seed: int
) -> None:
    """Learn the labels, while holding the network to what it believed before about the other messages.

    Native replies never start a thread and mostly have far parents, so from them alone it would get the group's
    other messages wrong. The rehearsed chat keeps it from forgetting other kinds of group.
    """
    believed: dict[Examples, Floats] = {x: trainer.predict(network, x) for x in (own, rehearsed)}

    def loss(network: ReplyNetwork, runs: list[Run]) -> Tensor:
        shortlist = trainer.shortlist(runs)
        gold = gold_of(runs, shortlist.pick, network)
        belief, is_own = tensors(
            [
                np.concatenate([believed[x][run] for x, run in runs]),
                np.concatenate([np.full(len(run), x is own) for x, run in runs]),
            ],
            network,
        )
        is_labelled = is_own & gold.parents.any(-1)
        total = belief.new_zeros(())
        for logits in trainer.logits(network, shortlist, ranked=True):
            assert logits is not None
            logs = logits[..., 0].log_softmax(-1)
            kept = _start_loss(logs, belief) - (belief * logs).sum(-1)
            total = total + gold_loss(logs, gold.parents).where(is_labelled, kept).mean()
        return total

    old = [parameter.detach().clone() for parameter in network.parameters()]
    shares = [(x, np.arange(len(x.rows)), 1.0) for x in (own, rehearsed)]
    # The last epoch stands: choosing one on the held-out labels would flatter the figure that is printed.
    schedule = Schedule(epochs=EPOCHS, learning_rate=LEARNING_RATE, weight_decay=0, seed=seed)
    fit(network, schedule, batches=lambda random: shuffled_runs(shares, random), loss=loss, score=None)
    for parameter, before in zip(network.parameters(), old, strict=True):
        parameter.data = before.lerp(parameter.data, _NEW_SHARE)


def _start_loss(logs: Tensor, belief: Tensor) -> Tensor:
    """For each window, how far the probability of a start strays from that in `belief`."""
    return -belief[:, 0] * logs[:, 0] - (1 - belief[:, 0]) * logs[:, 1:].logsumexp(-1).clamp(min=-20)
