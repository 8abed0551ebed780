"""From the candidates' probabilities to one parent."""

import math

from unsnarl import Message
from unsnarl.intake import Intake
from unsnarl.models.reply.choice import choose, with_similarity
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.window import Group

PLAIN = ReplyConfig(start_weight=1)
WARY = ReplyConfig(start_weight=1, outsider_weight=0.5, length_penalty=0.3)


def window(*said):
    """Each message is its sender and its thread, oldest first."""
    intake, group = Intake(40, lambda word: 10.0), Group("g")
    for number, (sender, thread) in enumerate(said):
        entries = intake.admit(group, Message(group="g", id=str(number), sender=sender))
        entries[0].annotation.thread = thread
    return entries


def test_doubt_within_a_thread_counts_for_that_thread():
    entries = window("ax", "bx", "cy", "d?")
    assert choose(entries, [(1, 0.4), (3, 0.35), (2, 0.25)], PLAIN) == (3, 0.35)


def test_joining_another_persons_thread_takes_more_certainty():
    ranking = [(1, 0.6), (0, 0.4)]
    assert choose(window("ax", "b?"), ranking, PLAIN)[0] == 1
    assert choose(window("ax", "b?"), ranking, WARY)[0] == 0
    assert choose(window("ax", "a?"), ranking, WARY)[0] == 1


def test_joining_a_long_thread_takes_more_certainty():
    long = window(*["ax"] * 20, "a?")
    assert choose(long, [(1, 0.6), (0, 0.4)], WARY)[0] == 0
    assert choose(long, [(1, 0.8), (0, 0.2)], WARY)[0] == 1


def test_a_message_unlike_the_recent_talk_starts_a_thread_that_was_in_doubt():
    config, ranking = ReplyConfig(start_weight=1, topic_weight=0.3), [(1, 0.6), (0, 0.4)]
    unlike, alike = (with_similarity(ranking, similarity, config) for similarity in (0.1, 0.95))
    assert [choose(window("ax", "b?"), one, config)[0] for one in (unlike, alike)] == [0, 1]
    assert math.isclose(sum(probability for _, probability in unlike), 1)
