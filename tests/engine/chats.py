"""Chats for the engine's tests, and what "the same answers" means."""

import random
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import msgspec
import pytest

from unsnarl.schema import Message, parse_message

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
SAMPLE = [parse_message(line) for line in files("unsnarl").joinpath("sample.jsonl").read_bytes().splitlines()]


def said(*lines, group="g"):
    """Messages 20 s apart with ids from "0", each given as (sender, text) or (sender, text, other fields)."""
    return [
        Message(
            **{
                "group": group,
                "id": str(i),
                "sender": sender,
                "text": text,
                "time": START + timedelta(0, 20 * i),
            }
            | (fields[0] if fields else {})
        )
        for i, (sender, text, *fields) in enumerate(lines)
    ]


def tangle(seed, count, n_groups=3):
    """Records of every kind, with native replies, containers, repeats, and times absent or out of order."""
    rng = random.Random(seed)
    texts = [message.text for message in SAMPLE] + ["", "👍", "ok", "哈哈", "x" * 3000]
    people = list({message.sender: message.sender_name for message in SAMPLE}.items())
    records = []
    for number in range(count):
        sender, name = rng.choice(people)
        earlier = str(max(0, number - int(rng.expovariate(1 / 30)) - 1))
        fields = {
            "group": f"g{rng.randrange(n_groups)}",
            "id": str(number),
            "sender": sender,
            "sender_name": name,
            "text": rng.choice(texts),
            "time": START + timedelta(0, 15 * number + rng.randint(-60, 60)),
        }
        fields |= rng.choices(
            [
                {},
                {"reply_to": earlier},
                {"thread_root": earlier},
                {"id": earlier},
                {"time": None},
                {"mentions": (rng.choice(people)[0],)},
                {"kind": "notice", "text": f"is now known as {sender}_away"},
                {"kind": "edit", "id": earlier},
                {"kind": "delete", "id": earlier},
                {"kind": "forget"},
                {"kind": "edit", "id": str(number - rng.randint(1, 4))},
                {"kind": "correct", "id": str(number - rng.randint(1, 4)), "parent": earlier},
            ],
            [70, 8, 4, 3, 3, 3, 3, 2, 2, 0.5, 8, 1],
        )[0]
        records.append(Message(**fields))
    return records


def assert_same(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(
        map(msgspec.structs.asdict, found), map(msgspec.structs.asdict, expected), strict=True
    ):
        for score in ("confidence", "topic_score"):
            assert one.pop(score) == pytest.approx(other.pop(score), abs=1e-4)
        assert one == other
