"""Naming subjects as they come: each run of messages joins the nearest earlier subject, or founds one."""

from collections.abc import Collection

import numpy as np

from unsnarl.models.arrays import Floats, unit
from unsnarl.window import MAX_TOPICS, Group, remember

_MEMORY = np.float32(0.9)
"""How much of a subject's vector each further message leaves, so that it follows the talk."""


def nearest_topic(group: Group, gist: Floats, among: Collection[str]) -> tuple[str | None, float]:
    """The one of these subjects that is nearest to a message's static vector, and the cosine."""
    known = [topic for topic in among if len(group.topics.get(topic, b"")) == gist.nbytes]
    if not known:
        return None, -1.0
    centres = np.frombuffer(b"".join([group.topics[topic] for topic in known]), np.float32)
    cosines = unit(centres.reshape(len(known), -1)) @ gist
    return known[cosines.argmax()], float(cosines.max())


def extend_topic(group: Group, topic: str, gist: Floats) -> None:
    """Add a message's static vector, scaled by how much it says, to a subject."""
    centre = group.topics.get(topic, b"")
    if len(centre) == gist.nbytes:
        gist = gist + _MEMORY * np.frombuffer(centre, np.float32)
    remember(group.topics, topic, gist.tobytes(), MAX_TOPICS)
