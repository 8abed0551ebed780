"""Labelled chat as windows to learn from, replayed in order of arrival as the engine would see it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from unsnarl.models.arrays import Array, Ints
from unsnarl.models.intake import Intake
from unsnarl.models.reply.corpus import Labelled
from unsnarl.models.reply.scores import fully_linked, gold_threads
from unsnarl.models.rows import Rows, row_matrix
from unsnarl.window import Entry, Group

# Unlabelled messages this far before a label are scored too, so that the drafts and threads have settled.
_LEAD_IN = 80


@dataclass(frozen=True, kw_only=True)
class Examples:
    """One data set's windows. The arrays are [windows, places] unless they say otherwise."""

    chat: Sequence[Labelled]
    windows: list[list[Entry]]
    indexes: list[int]
    """Of each window's new message in `chat`."""
    places: Ints
    parents: Array
    """The gold parents; all false where they are unknown."""
    thread: Array
    """The earlier messages of the gold thread, or place 0 if there are none; all false where unknown."""
    may_start: Array
    """[windows]. False for a native reply: only replies get that label, so it says nothing about starts."""

    @property
    def labelled(self) -> Ints:
        """The windows that teach something."""
        return np.flatnonzero(self.parents.any(axis=1) | self.thread.any(axis=1))


def replay(chat: Sequence[Labelled], intake: Intake) -> dict[int, list[Entry]]:
    """The window of each message, by its index."""
    groups: dict[str, Group] = {}
    windows = {}
    for index, (message, *_) in enumerate(chat):
        group = groups.get(message.group) or groups.setdefault(message.group, Group(message.group))
        if message.kind == "notice":
            intake.notice(group, message)
        elif message.kind == "message" and message.id not in group.answers:
            windows[index] = intake.admit(group, message)
    return windows


def without_names(chat: Sequence[Labelled], intake: Intake) -> list[Labelled]:
    """The same chat with the members' names taken out of the texts, as most groups write."""
    nameless = list(chat)
    for index, (entry, *_) in replay(chat, intake).items():
        message = msgspec.structs.replace(entry.message, text=entry.content, mentions=())
        nameless[index] = chat[index]._replace(message=message)
    return nameless


def make_examples(chat: Sequence[Labelled], intake: Intake, rows: Rows, n_places: int) -> Examples:
    """Replay the chat, and give rows to the messages in and before its labelled stretches."""
    threads = gold_threads(chat)
    windows = replay(chat, intake)
    by_group: defaultdict[str, list[int]] = defaultdict(list)
    since_label: dict[str, int] = {}
    for index in reversed(windows):
        group = chat[index].message.group
        is_labelled = chat[index].parents is not None or chat[index].thread
        since_label[group] = 0 if is_labelled else since_label.get(group, _LEAD_IN) + 1
        if since_label[group] <= _LEAD_IN:
            by_group[group].append(index)
    indexes = [index for group in reversed(by_group.values()) for index in reversed(group)]
    kept = [windows[index] for index in indexes]
    rows.assign([window[0] for window in kept])

    thread_of: dict[int, Hashable] = {windows[index][0].row: threads[index] for index in indexes}
    parents, thread = np.zeros((2, len(kept), n_places), bool)
    linked = fully_linked(chat)
    for row, (index, window) in enumerate(zip(indexes, kept, strict=True)):
        item = chat[index]
        if item.parents:
            parents[row, 1 : len(window)] = [entry.message.id in item.parents for entry in window[1:]]
        if threads[index] is not None and (item.parents is not None or not linked):
            thread[row, 1 : len(window)] = [
                thread_of.get(entry.row) == threads[index] for entry in window[1:]
            ]
            thread[row, 0] = not thread[row].any()
        parents[row, 0] = thread[row, 0] and not parents[row].any()
    return Examples(
        chat=chat,
        windows=kept,
        indexes=indexes,
        places=row_matrix(kept, n_places),
        parents=parents,
        thread=thread,
        may_start=thread.any(axis=1),
    )
