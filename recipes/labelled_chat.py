"""Reading data/chat: messages with their parents, marks and titles, as the labelling guide describes them."""

import gzip
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from unsnarl.engine import BATCH_SIZE, Engine
from unsnarl.schema import Event
from unsnarl.threads import by_group, fold

_UNIT = re.compile("[a-z0-9]+|[\u4e00-\u9fff]")
_FIELDS = ("group", "id", "sender", "time", "text", "reply_to", "bot")


@dataclass
class Gold:
    """The labels of one message. `title` and `weight` are those of its conversation."""

    sender: str
    parent: str | None
    thread: str
    marks: list[str]
    title: str = ""
    weight: int = 0
    is_made_up: bool = False


@dataclass
class LabelledChat:
    """One group: the engine's events, and the labels of those that have any."""

    name: str
    """Of the data set."""
    events: list[Event]
    gold: dict[str | None, Gold] = field(default_factory=dict)


def read_chats(data: Path, split: str, engine: Engine) -> Iterator[LabelledChat]:
    """Every group of one split, annotated by the engine."""
    for path in sorted(data.glob(f"chat/*/{split}.jsonl.gz")):
        rows = [msgspec.json.decode(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
        messages = [{name: row[name] for name in _FIELDS if name in row} for row in rows]
        starts = range(0, len(rows), BATCH_SIZE)
        events = fold(event for at in starts for event in engine.feed_many(messages[at : at + BATCH_SIZE]))
        for group, own in by_group(events).items():
            engine.drop(group)
            yield LabelledChat(path.parent.name, own, gold_of([row for row in rows if row["group"] == group]))


def gold_of(rows: list[dict]) -> dict[str | None, Gold]:
    """The labels of one group's rows, by id."""
    gold: dict[str | None, Gold] = {}
    titled = {}
    for row in rows:
        if row["parents"] is not None:
            parent = next(iter(row["parents"]), None)
            thread = gold[parent].thread if parent in gold else parent or row["id"]
            gold[row["id"]] = Gold(row["sender"], parent, thread, row["marks"])
            if "title" in row:
                titled.setdefault(thread, (row["title"], row["weight"]))
    for label in gold.values():
        label.title, label.weight = titled.get(label.thread, ("", 0))
    return gold


def units(text: str) -> Counter[str]:
    """What ROUGE-1 counts: words, and Chinese characters."""
    return Counter(_UNIT.findall(text.lower()))


def gold_statuses(gold: Mapping[str | None, Gold]) -> dict[str | None, str]:
    """A question is unanswered if nothing later in its conversation answers or settles."""
    statuses = {}
    closed, settled = set(), set()
    for id, label in reversed(gold.items()):
        if {"answers", "settles"} & set(label.marks):
            closed.add(label.thread)
        if "asks" in label.marks:
            resolved = (label.thread, label.sender) in settled
            statuses[id] = "resolved" if resolved else "answered" if label.thread in closed else "unanswered"
        if "settles" in label.marks:
            settled.add((label.thread, label.sender))
    return statuses
