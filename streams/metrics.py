"""What the worker counts and times. No label holds a group, a user or any text."""

import time
from collections import Counter as Tally
from collections.abc import Sequence
from contextlib import AbstractContextManager

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from unsnarl.schema import Event

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

EVENTS = Counter("unsnarl_events", "Events made, by kind of record.", ["kind"])
LINKS = Counter(
    "unsnarl_links", "Messages by where their parent comes from; none starts a thread.", ["source"]
)
NATIVE_REPLIES = Counter(
    "unsnarl_native_replies", "Native replies, by whether the model's own choice agreed.", ["agreed"]
)
CONFIDENCE = Histogram(
    "unsnarl_confidence", "Confidence of the model's answers.", buckets=[tenth / 10 for tenth in range(1, 11)]
)
THREAD_RECORDS = Counter("unsnarl_thread_records", "Thread records made or withdrawn.")
DEAD_LETTERS = Counter("unsnarl_dead_letters", "Records that got no event.", ["reason"])
FORWARDED = Counter("unsnarl_forwarded", "Records moved to the partition that their key belongs in.")
MODEL_FAILURES = Counter(
    "unsnarl_model_failures", "Messages, threads and stored states that a model failed on."
)
FENCED = Counter("unsnarl_fenced", "Journal writes that met those of another worker.")
LATENCY = Histogram(
    "unsnarl_latency_seconds", "From a record's timestamp to its stored event.", buckets=_SECONDS
)
MODEL_SECONDS = Histogram(
    "unsnarl_model_seconds", "Time of one call of a model.", ["model"], buckets=_SECONDS
)
BATCH_SIZE = Histogram("unsnarl_batch_size", "Messages in one step.", buckets=[1 << n for n in range(10)])
LAG = Gauge("unsnarl_lag", "Records that wait in this worker's partitions of a topic.", ["topic"])
RECOVERY_SECONDS = Gauge("unsnarl_recovery_seconds", "How long the latest loading of state took.", ["topic"])
GROUPS = Gauge("unsnarl_live_groups", "Groups in this worker's partitions that have not expired.")
ACTIVE_GROUPS = Gauge("unsnarl_active_groups", "Groups whose state is in memory.", ["topic"])
PARTITIONS = Gauge("unsnarl_partitions", "Partitions that this worker has loaded.")
READY = Gauge("unsnarl_ready", "1 while /readyz says so.")

# A series that first appears with a 1 shows no increase to an alert.
for _reason in ("invalid", "key", "model"):
    DEAD_LETTERS.labels(_reason)
_AGREED = {agreed: NATIVE_REPLIES.labels(str(agreed).lower()) for agreed in (False, True)}


class EngineProbe:
    """Takes the engine's reports."""

    def stage(self, name: str) -> AbstractContextManager[object]:
        """Time one model."""
        return MODEL_SECONDS.labels(name).time()

    def native_reply(self, agreed: bool) -> None:
        """Count towards the live accuracy."""
        _AGREED[agreed].inc()


def observe_events(events: Sequence[Event]) -> None:
    """Count what the engine said."""
    for kind, count in Tally(event.kind for event in events).items():
        EVENTS.labels(kind).inc(count)
    messages = [event for event in events if event.kind == "message"]
    for source, count in Tally(event.parent and event.parent_source for event in messages).items():
        LINKS.labels(source or "none").inc(count)
    for event in messages:
        if event.confidence is not None and event.parent_source != "native":
            CONFIDENCE.observe(event.confidence)


def observe_batch(timestamps_ms: Sequence[int | None]) -> None:
    """Time the records of a step that has just been published."""
    if timestamps_ms:
        BATCH_SIZE.observe(len(timestamps_ms))
    now = time.time()
    for timestamp in timestamps_ms:
        if timestamp:
            LATENCY.observe(max(0, now - timestamp / 1000))
