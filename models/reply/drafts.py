"""The draft reply forest: a quick first guess at each message's parent, for later messages to build on.

If the graph network read its own earlier answers, it could score only one message of a group at a time. Drafts
depend on nothing that it says, so it sees who is in which thread and still scores a whole file in batches.
"""

from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.reply.pairs import Pairs, columns, newer
from unsnarl.models.rows import Rows
from unsnarl.window import Entry, Link

N_THREAD_FEATURES = 37


def link_drafts(windows: Sequence[Sequence[Entry]], probabilities: Floats) -> None:
    """Link each window's new message to its likeliest parent, or to its native one, in order of arrival."""
    best = probabilities.argmax(axis=1).tolist()
    for window, place, probability in zip(windows, best, probabilities.max(axis=1).tolist(), strict=True):
        entry = window[0]
        if entry.message.reply_to:
            place = next((i for i, e in enumerate(window) if e.message.id == entry.message.reply_to), 0)
            probability = 1.0
        parent = window[place]
        if place:
            link = parent.link
            entry.link = Link(
                parent.number, parent.author.key, link.root, link.opener, link.depth + 1, probability
            )
        else:
            entry.link = Link(0, 0, entry.number, entry.author.key, 0, probability)


def store_links(rows: Rows, entries: Sequence[Entry]) -> None:
    """Copy the entries' links to their rows."""
    links = [entry.link for entry in entries]
    rows.put(
        np.array([entry.row for entry in entries]),
        link=np.array(
            [(link.parent, link.to, link.root, link.opener, link.depth) for link in links], np.int32
        ),
        link_probability=np.array([link.probability for link in links], np.float32),
    )


def describe_threads(rows: Rows, places: Ints, pairs: Pairs, draft: Floats) -> tuple[Floats, Floats, Floats]:
    """How each candidate stands in the draft forest, given the new message's `draft` probabilities.

    Returns features [windows, places, N_THREAD_FEATURES], and two relations [windows, places, places]: in the
    same thread, and row is parent of column. The new message's own link is left out of all three.
    """
    earlier, sender, mine, named = pairs.earlier, pairs.sender, pairs.mine, pairs.named
    parent, to, root, opener, depth = np.moveaxis(rows["link"][places], 2, 0) * earlier
    me = sender[:, :1]
    same_thread = (root[:, :, None] == np.where(earlier, root, -1)[:, None]).astype(np.float32)
    children = (pairs.number[:, :, None] == np.where(parent > 0, parent, -1)[:, None]).astype(np.float32)

    answers_me = (to == me) & ~mine
    my_latest = mine & (mine.cumsum(axis=1) == 1)
    members = columns(earlier, mine, named, my_latest, answers_me, pairs.overlap, draft, pairs.similarity)
    in_thread = same_thread @ members
    mean_similarity = in_thread[..., 7] / np.maximum(in_thread[..., 0], 1)
    in_thread_since = (same_thread * newer(places.shape[1])) @ members[..., :3]
    of_children = children @ members
    of_parent = children.transpose(0, 2, 1) @ members[..., 2:]
    my_link = [(value * my_latest).sum(axis=1, keepdims=True) for value in (parent, to)]

    counts = np.concatenate([in_thread[..., :7], in_thread_since, of_children, of_parent], axis=2)
    flags = columns(
        np.log(draft + 1e-4) / 4,
        draft,
        rows["link_probability"][places] * earlier,
        (parent == 0) & earlier,
        answers_me,
        (to == sender) & earlier,
        opener == me,
        (opener == sender) & earlier,
        (pairs.number == my_link[0]) & earlier,
        (sender == my_link[1]) & earlier,
        np.log1p(np.minimum(depth, 20)) / 2,
        3 * mean_similarity,
        (in_thread_since[..., 0] == 0) & earlier,
    )
    features = np.concatenate([flags, np.log1p(np.maximum(counts, 0))], axis=2)
    return features * pairs.real[..., None], same_thread, children
