"""LabelledMessage chat as windows to learn from, replayed in order of arrival as the engine would see it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsnarl.intake import Intake
from unsnarl.models.arrays import Array, Ints
from unsnarl.models.feature_cache import FeatureCache, row_matrix
from unsnarl.models.reply.corpus import LabelledMessage
from unsnarl.models.reply.scores import fully_linked, gold_threads
from unsnarl.window import Entry, Group

# Unlabelled messages this far before a label are scored too, so that the drafts and threads have settled.
_LEAD_IN = 80


@dataclass(frozen=True, kw_only=True, eq=False)
class Examples:
    """One data set's windows. The arrays are [windows, places] unless they say otherwise."""

    chat: Sequence[LabelledMessage]
    windows: list[list[Entry]]
    indexes: list[int]
    """Of each window's new message in `chat`."""
    rows: Ints
    is_native: Array
    """[windows]: whether it is a native reply. Its draft is then its link, as in the engine."""
    is_reply: Array
    """[windows]: whether it is labelled only because it is a reply, so that it tells nothing about starts."""
    parents: Array
    """The gold parents; all false where they are unknown."""
    thread: Array
    """The earlier messages of the gold thread, or place 0 if there are none; all false where unknown."""
    other_thread: Array
    """The earlier messages that are known to be in another thread."""

    @cached_property
    def labelled(self) -> Ints:
        """The windows that teach something."""
        return np.flatnonzero(self.parents.any(axis=1) | self.thread.any(axis=1))


def replay(chat: Sequence[LabelledMessage], intake: Intake) -> dict[int, list[Entry]]:
    """The window of each message, by its index."""
    groups: dict[str, Group] = {}
    windows = {}
    for index, (message, *_) in enumerate(chat):
        group = groups.get(message.group) or groups.setdefault(message.group, Group(message.group))
        if message.kind == "notice":
            intake.notice(group, message)
        elif message.kind == "message" and message.id not in group.annotations:
            windows[index] = intake.admit(group, message)
    return windows


def make_examples(
    chat: Sequence[LabelledMessage], intake: Intake, cache: FeatureCache, n_places: int
) -> Examples:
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
    cache.assign([window[0] for window in kept])

    thread_of: dict[int, Hashable] = {windows[index][0].row: threads[index] for index in indexes}
    parents, thread, other_thread = np.zeros((3, len(kept), n_places), bool)
    linked = fully_linked(chat)
    for row, (index, window) in enumerate(zip(indexes, kept, strict=True)):
        item = chat[index]
        if item.parents:
            parents[row, 1 : len(window)] = [entry.message.id in item.parents for entry in window[1:]]
        if threads[index] is not None and (item.parents is not None or not linked):
            theirs = [thread_of.get(entry.row) for entry in window[1:]]
            thread[row, 1 : len(window)] = [one == threads[index] for one in theirs]
            other_thread[row, 1 : len(window)] = [one not in (None, threads[index]) for one in theirs]
            thread[row, 0] = not thread[row].any()
        parents[row, 0] = thread[row, 0] and not parents[row].any()
    is_native = np.array([window[0].message.reply_to is not None for window in kept], bool)
    return Examples(
        chat=chat,
        windows=kept,
        indexes=indexes,
        rows=row_matrix(kept, n_places),
        is_native=is_native,
        is_reply=is_native | ~thread.any(axis=1),
        parents=parents,
        thread=thread,
        other_thread=other_thread,
    )
