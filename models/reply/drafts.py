"""The draft reply forest: a quick first guess at each message's parent, for later messages to build on.

If the graph network read its own earlier answers, it could score only one message of a group at a time. Drafts
depend on nothing that it says, so it sees who is in which thread and still scores a whole file in batches.

Draft links are soft assignments. A draft is one vector: the message's share in each of `N_LANES` lanes, where a
lane stands for a running thread, and then the probability of each place of its window being its parent.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.device import CPU, to_device, to_host
from unsnarl.models.feature_cache import FeatureCache, rows_of
from unsnarl.models.features.thread import N_LANES
from unsnarl.window import Entry, Rewrite

_FLOOR = np.float32(1e-9)
"""Keeps long chains of small shares from ending in denormal numbers, which are slow."""


def link_drafts(cache: FeatureCache, rows: Ints, probabilities: Floats, origins: Mapping[int, int]) -> None:
    """Draft each window's new message, in order of arrival, from its probabilities [windows, places].

    `origins` is what `draft_origins` gave. Those rows get their origins' drafts.
    """
    for row, origin in origins.items():
        rows = np.where(rows == row, origin, rows)
    _link(cache, rows, probabilities)
    if origins:
        copied, sources = np.array(list(origins.items())).T
        cache.put(copied, draft=cache.get("draft", to_device(sources, cache.device)))


def draft_origins(rewrites: Sequence[Rewrite]) -> dict[int, int]:
    """A changed message keeps its draft, which may be yet to make: for each new entry's row, the row that gets it."""
    origins: dict[int, int] = {}
    for old, new in rewrites:
        origins[new.row] = origins.get(old.row, old.row)
    return origins


def _link(cache: FeatureCache, rows: Ints, probabilities: Floats) -> None:
    """Each draft rests on those before it, so this one small loop runs on the host, whatever the cache's device."""
    drafts, local = cache["draft"], rows
    if cache.device != CPU:
        distinct, local = np.unique(rows, return_inverse=True)
        drafts = to_host(cache.get("draft", to_device(distinct, cache.device)))
    # One product gives the lanes that a message inherits, and how full each lane is.
    weights = np.ones((len(rows), 2, rows.shape[1]), np.float32)
    weights[:, 0] = probabilities + _FLOOR
    new = local[:, 0]
    drafts[new, :N_LANES], drafts[new, N_LANES:] = 0, weights[:, 0]
    lanes, product = drafts[:, :N_LANES], np.empty((2, drafts.shape[1]), np.float32)
    inherited, load = product[:, :N_LANES]
    for row, window, weight, start in zip(
        new.tolist(), local, weights, probabilities[:, 0].tolist(), strict=True
    ):
        weight.dot(drafts.take(window, 0), product)
        # The thread that it may start gets the emptiest lane.
        inherited[load.argmin()] += start
        np.add(inherited, _FLOOR, lanes[row])
    if cache.device != CPU:
        cache.put(rows[:, 0], draft=drafts[new])


def store_drafts(cache: FeatureCache, entries: Sequence[Entry], n_places: int) -> None:
    """Move the drafts that entries already have to their rows, whatever window they were made with."""
    size = 4 * (N_LANES + n_places)
    stored = bytearray().join([entry.draft[:size].ljust(size, b"\0") for entry in entries])
    cache.put(rows_of(entries), draft=np.frombuffer(stored, np.float32).reshape(len(entries), -1))
    for entry in entries:
        entry.draft = b""


def draft_of(cache: FeatureCache, entry: Entry) -> bytes:
    """An entry's draft, which is in its row while it has one."""
    return to_host(cache["draft"][entry.row]).tobytes() if entry.row else entry.draft
