"""Labels that are given from outside, as by an LLM, and stand in for the local models' answers."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from unsnarl.schema import Event

Mark = Literal["asks", "answers", "settles", "notable", "noise", "outdated"]


class MessageLabel(NamedTuple):
    """What the labelling guide asks to know of one message."""

    parent: str | None
    """None if it starts a thread."""
    marks: frozenset[Mark] = frozenset()
    title: str | None = None
    """With `weight`, on the first labelled message of a thread."""
    weight: int | None = None
    """How much a digest needs the thread: 2 must have, 1 may have, 0 small talk."""
    lines: tuple[tuple[str | None, tuple[str, ...]], ...] = ()
    """A summary of the thread: each line has one speaker's words, or None to quote them, and its sources."""


class LabelledEvent(Event, frozen=True, kw_only=True):
    """An event that carries its label. It is for views only, and is never stored or published."""

    label: MessageLabel


def label_of(event: Event) -> MessageLabel | None:
    """The label that `with_labels` put on a message."""
    return event.label if isinstance(event, LabelledEvent) else None


def with_labels(events: Sequence[Event], labels: Mapping[str, MessageLabel]) -> list[Event]:
    """One group's folded events, threaded by the labels' parents and carrying the labels.

    A native reply and a person's correction keep their parent, and so does a message whose label names no
    earlier one. A message without a label keeps the models' answers, and follows its parent to its thread.
    """
    threads: dict[str | None, str | None] = {}
    result = []
    for event in events:
        label = labels.get(event.id or "") or label_of(event)
        parent, thread = event.parent, event.thread
        if label and event.parent_source not in ("native", "correction"):
            if label.parent is None:
                parent, thread = None, event.id
            elif label.parent in threads:
                parent = label.parent
        thread = threads[event.id] = threads.get(parent, thread)
        if label or thread != event.thread:
            fields = {name: getattr(event, name) for name in Event.__struct_fields__ if hasattr(event, name)}
            fields = {"event_id": ""} | fields | {"parent": parent, "thread": thread}
            event = LabelledEvent(**fields, label=label) if label else Event(**fields)
        result.append(event)
    return result
