"""The draft reply forest: a quick first guess at each message's parent, for later messages to build on.

If the graph network read its own earlier answers, it could score only one message of a group at a time. Drafts
depend on nothing that it says, so it sees who is in which thread and still scores a whole file in batches.

A draft keeps its doubts. It is one vector: the message's share in each of `N_LANES` lanes, where a lane stands
for a running thread, and then the probability of each place of its window being its parent.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.reply.pairs import Pairs, columns, newer
from unsnarl.window import Entry

N_LANES = 32
N_THREAD_FEATURES = 42
_FLOOR = np.float32(1e-9)
"""Keeps long chains of small shares from ending in denormal numbers, which are slow."""


def link_drafts(
    rows: FeatureCache, windows: Sequence[Sequence[Entry]], places: Ints, probabilities: Floats
) -> None:
    """Draft each window's new message, in order of arrival. A native reply replaces the probabilities."""
    drafts = rows["draft"]
    drafts[places[:, 0]] = 0
    probabilities = probabilities + _FLOOR
    for window, at, parents in zip(windows, places, probabilities, strict=True):
        entry = window[0]
        if reply_to := entry.message.reply_to:
            parents = np.zeros_like(parents)
            parents[next((i for i, e in enumerate(window) if e.message.id == reply_to), 0)] = 1
        lanes = drafts.take(at, axis=0)[:, :N_LANES]
        draft = drafts[entry.row]
        draft[:N_LANES], draft[N_LANES:] = parents @ lanes + _FLOOR, parents
        # The thread that it may start gets the emptiest lane.
        draft[lanes.sum(axis=0).argmin()] += parents[0]


def store_drafts(rows: FeatureCache, entries: Sequence[Entry], n_places: int) -> None:
    """Move the drafts that entries already have to their rows, whatever window they were made with."""
    size = 4 * (N_LANES + n_places)
    stored = b"".join([entry.draft[:size].ljust(size, b"\0") for entry in entries])
    rows.put(
        np.array([e.row for e in entries]), draft=np.frombuffer(stored, np.float32).reshape(len(entries), -1)
    )
    for entry in entries:
        entry.draft = b""


def draft_of(rows: FeatureCache, entry: Entry) -> bytes:
    """An entry's draft, which is in its row while it has one."""
    return rows["draft"][entry.row].tobytes() if entry.row else entry.draft


def describe_threads(
    rows: FeatureCache, places: Ints, pairs: Pairs, draft: Floats
) -> tuple[Floats, Floats, Floats]:
    """How each candidate stands in the draft forest, given the new message's `draft` probabilities.

    Returns features [windows, places, N_THREAD_FEATURES], and the probabilities [windows, places, places] that
    two messages share a thread and that the column is the row's parent. The new message is in no thread yet.
    """
    n_windows, n_places = places.shape
    earlier, mine = pairs.earlier, pairs.mine
    drafts = rows["draft"].take(places * earlier, axis=0)
    lanes, starts = drafts[..., :N_LANES], drafts[..., N_LANES]
    same_thread = lanes @ np.ascontiguousarray(lanes.transpose(0, 2, 1))
    parents = drafts.reshape(n_windows, -1).take(_parent_places(n_places), axis=1) * newer(n_places).T

    my_latest = mine & (mine.cumsum(axis=1) == 1)
    kinds = columns(earlier, mine, pairs.named, my_latest, starts, draft, pairs.overlap, pairs.similarity)
    of_parent, of_children = parents @ kinds, parents.transpose(0, 2, 1) @ kinds
    answers_me = of_parent[..., 1] * ~mine
    in_thread = same_thread @ kinds
    since = (same_thread * newer(n_places)) @ kinds[..., :3]
    marks = same_thread @ columns(
        answers_me, starts * mine, of_parent[..., 4], np.exp(6 * pairs.similarity - 3)
    )
    n_thread, n_children = in_thread[..., 0] + 0.5, of_children[..., 0] + 0.5

    counts = np.concatenate([in_thread, of_parent, of_children, since, marks], axis=2)
    flags = columns(
        np.log(draft + 1e-4) / 4,
        draft,
        starts,
        np.log(starts + 1e-3) / 4,
        drafts[..., N_LANES:].max(axis=2),
        answers_me,
        np.einsum("wij,wij->wi", parents, pairs.same_sender),
        (pairs.same_sender @ of_children[..., 3:4])[..., 0],
        4 * in_thread[..., 7] / n_thread,
        4 * of_children[..., 7] / n_children,
        np.exp(-2 * since[..., 0]),
    )
    features = np.concatenate([flags, np.log1p(np.maximum(counts, 0))], axis=2)
    return features * pairs.real[..., None], same_thread, parents


@cache
def _parent_places(n_places: int) -> Ints:
    """Where a window's drafts, laid end to end, say that the column is the row's parent."""
    row, column = np.indices((n_places, n_places))
    positions: Ints = row * (N_LANES + n_places) + N_LANES + np.maximum(column - row, 0)
    return positions
