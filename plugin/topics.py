"""The main subjects of a period: its largest conversations, with those on the same subject taken together."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.plugin.layout import Block
from unsnarl.plugin.page import LISTED, Page
from unsnarl.plugin.store.reader import MessageRange, StoredThread
from unsnarl.threads import ThreadSummary

_CANDIDATES = 3 * LISTED
_HEAD, _TAIL = 12, 3
_KEYWORDS = 4
_SMALL_TALK = 0.1
_MAX_NUMBERS = 4


class _Conversation(NamedTuple):
    thread: StoredThread
    summary: ThreadSummary

    @property
    def keywords(self) -> set[str]:
        return {word.lower() for word in self.summary.record.keywords[:_KEYWORDS]}


def topics(page: Page, within: MessageRange) -> Block:
    """A line for each subject, the largest first, named by the title of its largest thread."""
    subjects: list[list[_Conversation]] = []
    for one in _conversations(page, within):
        subject = next((subject for subject in subjects if _is_same_subject(subject[0], one)), None)
        if subject:
            subject.append(one)
        else:
            subjects.append([one])
    lines = []
    for subject in sorted(subjects, key=_size, reverse=True)[:LISTED]:
        record, events, _ = subject[0].summary
        page.rests_on(events)
        numbers = " ".join(f"#{one.thread.number}" for one in subject[:_MAX_NUMBERS])
        size = page.phrases.word("messages", _size(subject))
        lines.append(page.linked(f"{record.title} · {size} · {numbers}", events[0]))
    return lines


def _conversations(page: Page, within: MessageRange) -> list[_Conversation]:
    """The largest first. Small talk counts only where there is nothing else."""
    threads = page.openings(page.reader.largest(within, _CANDIDATES), _HEAD, _TAIL)
    analysis = page.narrator.analyse([event for events in threads.values() for event in events], page.names)
    summaries = {one.record.thread: one for one in analysis.summaries(min_messages=sys.maxsize)}
    found = [_Conversation(thread, summaries[thread.thread]) for thread in threads]
    serious = [
        one
        for one in found
        if any(analysis.importance(event.id or "") >= _SMALL_TALK for event in one.summary.events)
    ]
    return serious or found


def _is_same_subject(first: _Conversation, second: _Conversation) -> bool:
    """In a busy chat one topic holds unrelated threads, so it takes a shared keyword as well."""
    is_same_topic = first.summary.record.topic == second.summary.record.topic
    return len(first.keywords & second.keywords) + is_same_topic >= 2


def _size(subject: Sequence[_Conversation]) -> int:
    return sum(one.thread.size for one in subject)
