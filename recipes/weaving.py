"""Makes group chat out of dialogues.

The only Chinese reply links that are public are comments under posts, where a remark on nothing in particular
still answers the post. In a group it opens a subject. Everyday dialogues, woven together, teach that.
"""

import random
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import Any

from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.segmentation import Segmented, read_segmented

N_MESSAGES = {"train": 4000}
N_MEMBERS = 16
THREADS_PER_GROUP = 60
SECONDS_BETWEEN_THREADS = 150
BYSTANDER_SHARE = 0.25

_START = datetime(2024, 1, 1, tzinfo=UTC)
_LEANS_BACK = re.compile("^.{0,9}$|^[是对好嗯哦哈没不就所因而还当原]|[那这也你他她它但]|可是")
"""Too short to open a subject, or it answers or points to something said before."""


def weave(items: Sequence[Segmented], n_messages: int, chance: random.Random) -> list[dict[str, Any]]:
    """LabelledMessage messages. Each topic of a dialogue is a thread, in which each turn answers the one before."""
    threads = _threads(items)
    messages: list[dict[str, Any]] = []
    opened = 0.0
    for number, texts in enumerate(chance.sample(threads, len(threads))):
        if len(messages) >= n_messages:
            break
        opened += chance.expovariate(1 / SECONDS_BETWEEN_THREADS)
        seconds, speakers = opened, chance.sample(range(N_MEMBERS), 2)
        for place, text in enumerate(texts):
            if place % 2 and chance.random() < BYSTANDER_SHARE:
                speakers[1] = (speakers[0] + chance.randrange(1, N_MEMBERS)) % N_MEMBERS
            messages.append(
                {
                    "group": str(number // THREADS_PER_GROUP),
                    "id": f"{number}.{place}",
                    "sender": f"member{speakers[place % 2]}",
                    "time": _START + timedelta(seconds=round(seconds)),
                    "text": text,
                    "parents": [f"{number}.{place - 1}"] if place else [],
                }
            )
            seconds += 2 + chance.lognormvariate(3, 0.9)
    return sorted(messages, key=lambda message: message["time"])


def _threads(items: Sequence[Segmented]) -> list[list[str]]:
    """The distinct topics, each from its first turn that could open a conversation."""
    threads = {}
    for item in items:
        for start, end in pairwise([0, *item.starts, len(item.turns)]):
            if texts := list(dropwhile(_LEANS_BACK.search, (turn.text for turn in item.turns[start:end]))):
                threads[texts[0]] = texts
    return list(threads.values())


def write_woven(dialogues: Path, output: Path) -> None:
    """Weave the train split of a set of dialogues with topic starts into a set of replies."""
    for split, n_messages in N_MESSAGES.items():
        items = [item for path in find_split([dialogues], split).values() for item in read_segmented(path)]
        write_split(output, split, weave(items, n_messages, random.Random(0)))
