"""The points that sum up a thread: what was asked, what answered it, how it ended, and what else was said."""

from collections.abc import Sequence
from itertools import pairwise

from unsnarl.threads.marked_chat import MarkedChat
from unsnarl.threads.summaries import Point, Role

_LONG_THREAD = 40
_WEAK_SHARE = 0.25
"""A message under this share of the thread's best is left out."""
_LEADING_SHARE = 0.6
_FULL_BYTES = 120


def substance(chat: MarkedChat, place: int) -> float:
    """How well a message stands for its thread, up to about 1."""
    marks = chat.marks
    size = min(len((chat.events[place].text or "")[:_FULL_BYTES].encode(errors="replace")) / _FULL_BYTES, 1.0)
    said = marks.central[place] + marks.notable_in_thread[place] + 0.15 * (size + marks.answers[place])
    return said * (1 - marks.noise[place])


def thread_points(chat: MarkedChat, thread: str) -> list[Point]:
    """Up to five points in the order of the chat. Each equal part of a long thread gets one."""
    if chat.marks.is_labelled and (given := chat.given_points(chat.threads[thread])):
        return given
    spoken = [place for place in chat.threads[thread] if chat.marks.spoken[place]]
    spoken = [place for place in spoken if place not in chat.marks.revised_by] or spoken
    if not spoken:
        return []
    spoken = sorted({chat.events[place].text: place for place in reversed(spoken)}.values())
    limit = 3 + (len(spoken) > 20) + (len(spoken) > 60)
    scores = {place: substance(chat, place) for place in spoken}
    best = max(scores.values())
    questions = chat.questions(thread)
    roles: dict[int, Role] = {}
    if questions and questions[0].place in scores:
        first = questions[0]
        # A question in passing, once answered, is not what the thread is about.
        if (
            first.status != "answered"
            or first.place in spoken[:3]
            or scores[first.place] > _LEADING_SHARE * best
        ):
            found: dict[int | None, Role] = {
                first.place: "asked",
                first.answer: "answer",
                first.outcome: "outcome",
            }
            roles = {place: role for place, role in found.items() if place is not None and place in scores}
    asked = {question.place for question in questions}
    for place in _candidates(spoken, scores, roles, limit):
        if len(roles) >= limit:
            break
        if place not in roles and (not roles or scores[place] > _WEAK_SHARE * best):
            roles[place] = "asked" if place in asked else "said"
    return [chat.point(place, roles[place]) for place in sorted(roles)]


def _candidates(
    spoken: Sequence[int], scores: dict[int, float], taken: dict[int, Role], limit: int
) -> list[int]:
    ranked = sorted(spoken, key=scores.__getitem__, reverse=True)
    if len(spoken) <= _LONG_THREAD:
        return ranked
    parts = [spoken[start:end] for start, end in pairwise(len(spoken) * n // limit for n in range(limit + 1))]
    return [max(part, key=scores.__getitem__) for part in parts if taken.keys().isdisjoint(part)] + ranked
