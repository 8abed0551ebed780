"""What each message does for a reader, from the marks model or from labels that were given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from unsnarl.schema import Event
from unsnarl.threads.history import is_spoken
from unsnarl.threads.labels import label_of

if TYPE_CHECKING:
    from unsnarl.models.marks.predictor import MarksPredictor, QuestionGuess

Depth = Literal["status", "record", "digest"]
"""What the marks are for. Only for a digest does one thread see another."""

_OUTDATED_SHARE = 0.1
_BLOCK_MESSAGES = 4096
"""Whole threads are read in blocks of about this size, which bounds the memory used."""


@dataclass
class ChatMarks:
    """Probabilities for one group's messages. A message is named by its place among them."""

    spoken: list[bool]
    asks: list[float]
    answers: list[float]
    settles: list[float]
    noise: list[float]
    central: list[float]
    """The share of its thread's title that a message is expected to hold."""
    notable_in_thread: list[float]
    """As `notable`, from the message's own thread alone, which is all that a thread's record may rest on."""
    notable: list[float]
    weight: list[float]
    """How much a digest needs the message's thread: 0 for small talk, 1 for a must."""
    questions: dict[int, "QuestionGuess"] = field(default_factory=dict)
    revised_by: dict[int, int | None] = field(default_factory=dict)
    """For each outdated message, the later one that changes it, if that is known."""
    is_labelled: bool = False
    """Whether any message has a given label."""


def mark_messages(
    events: Sequence[Event],
    threads: Sequence[Sequence[int]],
    predictor: "MarksPredictor",
    *,
    depth: Depth,
) -> ChatMarks:
    """Mark one group's messages. `threads` has their places; `depth` says how much is needed."""
    import numpy as np

    in_thread = ("asks", "answers", "settles", "noise", "central", "notable")
    columns = np.zeros((len(in_thread) + 2, len(events)), np.float32)
    questions: dict[int, QuestionGuess] = {}
    revised_by: dict[int, int | None] = {}
    for places in _blocks(threads):
        marked = predictor.mark([events[place] for place in places])
        in_chat = marked.in_chat if depth == "digest" else marked.in_thread
        columns[:, places] = [
            *(marked.in_thread[name] for name in in_thread),
            in_chat["notable"],
            in_chat["weight"],
        ]
        questions.update((guess.place, guess) for guess in marked.questions(places))
        revisions = {} if depth == "status" else marked.revisions(across_threads=depth == "digest")
        revised_by.update((places[old], places[new]) for old, new in revisions.items())
    spoken = list(map(is_spoken, events))
    marks = ChatMarks(spoken, *(columns * spoken).tolist(), questions, revised_by)  # type: ignore[call-arg]
    marks.is_labelled = any(map(label_of, events))
    for thread in threads if marks.is_labelled else ():
        _apply_labels(marks, events, thread)
    for old, new in sorted(marks.revised_by.items()):
        # The change stands for the thread in place of the plan that it cancels.
        if new is not None and events[new].thread == events[old].thread:
            marks.central[new] = max(marks.central[new], marks.central[old])
        marks.central[old] *= _OUTDATED_SHARE
    return marks


def _blocks(threads: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    block: list[int] = []
    for places in threads:
        block += places
        if len(block) >= _BLOCK_MESSAGES:
            yield sorted(block)
            block = []
    if block:
        yield sorted(block)


def _apply_labels(marks: ChatMarks, events: Sequence[Event], places: Sequence[int]) -> None:
    """Put one thread's given labels in place of the model's answers."""
    labels = {place: label for place in places if (label := label_of(events[place]))}
    if not labels:
        return
    weight = max((label.weight or 0) / 2 for label in labels.values())
    for place, label in labels.items():
        given = label.marks if marks.spoken[place] else frozenset()
        for mark in ("asks", "answers", "settles", "noise", "notable"):
            getattr(marks, mark)[place] = float(mark in given)
        marks.notable_in_thread[place], marks.weight[place] = marks.notable[place], weight
        marks.questions.pop(place, None)
        if "outdated" in given:
            later = (other for other in labels if other > place and "notable" in labels[other].marks)
            marks.revised_by[place] = next(later, marks.revised_by.get(place))
        else:
            marks.revised_by.pop(place, None)
