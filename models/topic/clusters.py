"""Naming subjects as they come: each new thread, or shift within one, joins the nearest subject or founds one."""

from collections.abc import Collection, Sequence

import numpy as np

from unsnarl.models.arrays import Floats, unit
from unsnarl.models.topic.config import TopicConfig
from unsnarl.window import MAX_TOPICS, Annotation, Entry, Group, remember

_MEMORY = np.float32(0.9)
"""How much of a subject's vector each further message leaves, so that it follows the talk."""
_FULL_SUBSTANCE = 4
"""Summed word weights, about five content words: a message that says this much counts in full."""


def assign_topic(
    group: Group,
    context: Sequence[Entry],
    anchor: Annotation | None,
    similarity: float,
    embedding: Floats,
    config: TopicConfig,
) -> None:
    """Fill in `topic`, `topic_shift` and `topic_score` of the context's first message, whose thread is settled.

    `anchor` is the annotation of the message that its native reply names.
    """
    entry, *before = context
    annotation = entry.annotation
    annotation.topic_shift, annotation.topic = False, entry.message.id
    if not before:
        return
    previous = before[0].annotation
    continues = previous.thread == annotation.thread
    if not continues and anchor and anchor.topic:
        # Its thread has left the window, and the group's recent messages say nothing about that thread.
        annotation.topic = anchor.topic
        return
    annotation.topic_score = similarity
    starts = annotation.parent is None
    annotation.topic_shift = similarity < max(config.shift_below, config.stay_above if starts else 0)
    if continues and not annotation.topic_shift:
        annotation.topic = previous.topic
    elif annotation.topic_shift:
        topic, cosine = _nearest(
            group, embedding, [t for t in group.topics if not continues or t != previous.topic]
        )
        annotation.topic = topic if cosine >= config.return_above else entry.message.id
    else:
        recent = dict.fromkeys(other.annotation.topic for other in before if other.annotation.topic)
        annotation.topic = _nearest(group, embedding, recent)[0] or previous.topic


def topic_shares(embeddings: Floats, word_weights: Floats) -> Floats:
    """What each message adds to its subject: its static embedding, scaled by how much it says."""
    shares: Floats = embeddings * np.minimum(word_weights.sum(axis=1, keepdims=True) / _FULL_SUBSTANCE, 1)
    return shares


def extend_topic(group: Group, topic: str, share: Floats) -> None:
    """Add a message's share to a subject."""
    centre = group.topics.get(topic, b"")
    if len(centre) == share.nbytes:
        share = share + _MEMORY * np.frombuffer(centre, np.float32)
    remember(group.topics, topic, share.tobytes(), MAX_TOPICS)


def _nearest(group: Group, embedding: Floats, among: Collection[str]) -> tuple[str | None, float]:
    """The one of these subjects that is nearest to a static embedding, and the cosine."""
    known = [topic for topic in among if len(group.topics.get(topic, b"")) == embedding.nbytes]
    if not known:
        return None, -1.0
    centres = np.frombuffer(b"".join([group.topics[topic] for topic in known]), np.float32)
    cosines = unit(centres.reshape(len(known), -1)) @ embedding
    return known[cosines.argmax()], float(cosines.max())
