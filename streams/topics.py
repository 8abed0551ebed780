"""Our topics: their settings, their keys, and how long removed text stays in them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from aiokafka.partitioner import murmur2

MESSAGES = "messages"
ANNOTATED = "annotated"
THREADS = "threads"
DEAD_LETTERS = "dead-letters"
STATE = "state"
THREAD_STATE = "thread-state"
JOURNALS = (STATE, THREAD_STATE)

OFFSET_HEADER = "unsnarl-offset"
"""An offset in the messages topic: of an event's message, or the group's latest behind a thread record."""

DEFAULT_PARTITIONS = 8
MAX_BATCH_BYTES = 900_000
"""No batch that we send is larger, and so no record. A broker's default limit is 1 MB."""

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Kafka deletes and compacts only closed segments, so the age at which one closes is part of each promise.
_EXPIRING = {
    "cleanup.policy": "delete",
    "retention.ms": 7 * DAY,
    "segment.ms": DAY,
    "max.message.bytes": 1 << 20,
}
_LATEST = _EXPIRING | {"cleanup.policy": "compact,delete", "max.compaction.lag.ms": DAY}
_JOURNAL = {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": 30 * MINUTE,
    "segment.ms": 10 * MINUTE,
    "segment.bytes": 64 << 20,
    "delete.retention.ms": MINUTE,
    "max.message.bytes": 1 << 20,
}
CONFIGS = {
    MESSAGES: _EXPIRING,
    ANNOTATED: _EXPIRING,
    THREADS: _LATEST,
    DEAD_LETTERS: _EXPIRING,
    STATE: _JOURNAL,
    THREAD_STATE: _JOURNAL,
}
PROMISED_MS = dict.fromkeys(CONFIGS, 8 * DAY) | {THREADS: 2 * DAY} | dict.fromkeys(JOURNALS, HOUR)
"""Within how long removed text is gone from each."""

_NEVER = float("inf")


class Outgoing(NamedTuple):
    """A record to send."""

    topic: str
    value: bytes | None
    key: bytes | None
    partition: int
    timestamp_ms: int | None = None
    headers: list[tuple[str, bytes]] | None = None


class Layout(NamedTuple):
    """What a worker has found out about its topics."""

    n_partitions: Mapping[str, int]
    n_homes: int
    """The groups are spread over this many partitions. Any that were added later hold none."""
    threads_roll_seconds: float
    """The age at which Kafka closes a segment of the threads topic."""


@lru_cache(maxsize=1 << 15)
def partition_of(key: bytes, n_partitions: int) -> int:
    """Where Java's client puts a key. The hash is slow in Python, and the same groups keep coming."""
    return int((murmur2(key) & 0x7FFFFFFF) % n_partitions)


def roll_ms(config: Mapping[str, str]) -> float:
    """The age at which a write closes a segment."""
    lag = _duration(config, "max.compaction.lag.ms") if _is_compacted(config) else _NEVER
    return min(lag, _duration(config, "segment.ms", 7 * DAY))


def erasure_ms(config: Mapping[str, str], *, replaced: bool) -> float:
    """How long removed text can stay in a topic with these settings. Only `replaced` records are compacted away."""
    expiry = _duration(config, "retention.ms") if "delete" in config["cleanup.policy"] else _NEVER
    compaction = _duration(config, "max.compaction.lag.ms") if replaced and _is_compacted(config) else _NEVER
    return roll_ms(config) + min(expiry, compaction)


def problems_with(name: str, config: Mapping[str, str]) -> list[str]:
    """Which promises the settings of one of our topics break, and what to set."""
    problems = []
    wanted = CONFIGS[name]
    stays = erasure_ms(config, replaced=name in (THREADS, *JOURNALS))
    if stays > PROMISED_MS[name]:
        keys = ("cleanup.policy", "retention.ms", "segment.ms", "max.compaction.lag.ms")
        changes = ", ".join(
            f"{key}={wanted[key]}" for key in keys if key in wanted and config.get(key) != str(wanted[key])
        )
        problems.append(
            f"removed text can stay {_in_words(stays)}, where the promise is {_in_words(PROMISED_MS[name])}; "
            f"that needs {changes}"
        )
    if name in JOURNALS and "delete" in config["cleanup.policy"]:
        problems.append("old records expire, so groups will lose their state; set cleanup.policy=compact")
    if name in (MESSAGES, ANNOTATED) and _is_compacted(config):
        problems.append("compaction drops all but each group's latest record; set cleanup.policy=delete")
    return problems


def _is_compacted(config: Mapping[str, str]) -> bool:
    return "compact" in config["cleanup.policy"]


def _duration(config: Mapping[str, str], key: str, default: float = _NEVER) -> float:
    """Kafka writes "no limit" as -1, or as the largest number."""
    value = float(config.get(key) or default)
    return value if 0 <= value < 1 << 62 else _NEVER


def _in_words(ms: float) -> str:
    if ms == _NEVER:
        return "without limit"
    count, unit = (ms / DAY, "day") if ms >= 2 * DAY else (ms / HOUR, "hour")
    return f"{count:.3g} {unit}{'' if count == 1 else 's'}"
