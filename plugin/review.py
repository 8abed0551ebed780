"""Works out, ahead of the commands, each thread's status, open questions, tags and weight.

Titles and summaries quote people, so they are made when asked for and never stored.
"""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from unsnarl.isolation import isolate_failures
from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.plugin.executor import QueryExecutor
from unsnarl.plugin.failures import log_failure
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.preferences import ChatPreferences
from unsnarl.plugin.store.reader import ChatReader, StoredThread
from unsnarl.schema import Event, Status
from unsnarl.threads import Narrator, by_thread

_BATCH = 16
_BEFORE_A_COMMAND = 0.08
"""Seconds of CPU time."""
_HEAD, _TAIL = 20, 120
"""How many of a long thread's first and last messages are read."""
_SIZE_WEIGHT = 0.08


class ThreadReview(NamedTuple):
    """What is stored about one thread."""

    status: Status | None = None
    tags: Sequence[str] = ()
    weight: float = 0
    since: float = 0
    questions: Sequence[str] = ()
    """The ids of its open questions."""
    judged: Sequence[str] | None = None
    """In a thread that was read in part, the messages for which that settles whether they are open questions."""


async def review_latest(executor: QueryExecutor, chat: int) -> None:
    """Review the chat's changed threads, the latest first, for as long as a command can wait."""

    def review(database: Database, narrator: Narrator) -> None:
        # The first batch may have to load the models.
        has_more = _review_changed(chat, database, narrator)
        deadline = time.thread_time() + _BEFORE_A_COMMAND
        while has_more and time.thread_time() < deadline:
            has_more = _review_changed(chat, database, narrator)

    await executor.run(review)


async def review_all(executor: QueryExecutor) -> None:
    """Review every changed thread."""
    changed = "SELECT DISTINCT chat FROM threads WHERE stale > 0"
    for chat in await executor.run(lambda database, _: database.column(changed)):
        while await executor.run(partial(_review_changed, chat)):
            pass


async def review_outdated(executor: QueryExecutor) -> bool:
    """Review a few of the threads that an upgrade or a new tag has outdated. False once there are none."""
    return await executor.run(_review_outdated)


def reviews(
    reader: ChatReader,
    narrator: Narrator,
    threads: Sequence[StoredThread],
    tags: Sequence[TagDefinition] = (),
) -> Iterator[ThreadReview]:
    """A review of each thread."""
    events = reader.read(threads, _HEAD, _TAIL)
    analysis = narrator.analyse(events, tags=tags)
    records = {summary.record.thread: summary.record for summary in analysis.summaries(_HEAD + _TAIL + 1)}
    read = by_thread(events)
    for thread in threads:
        if (record := records.get(thread.thread)) is None:
            yield ThreadReview()
            continue
        messages = read[reader.group, thread.thread]
        importance = max(analysis.importance(event.id or "") for event in messages)
        yield ThreadReview(
            status=record.status,
            tags=record.tags,
            weight=importance + _SIZE_WEIGHT * math.log(thread.size),
            since=record.first_time.timestamp() if record.first_time else 0,
            questions=[question.id for question in record.questions if question.status == "unanswered"],
            judged=_judged(messages) if len(messages) < thread.size else None,
        )


def save(database: Database, chat: int, thread: StoredThread, review: ThreadReview) -> None:
    """Store a review. A thread that has changed since it was read stays stale."""
    key = (chat, thread.number)
    if not database.execute(
        "UPDATE threads SET status = ?, weight = ?, stale = max(stale - ?, 0) WHERE chat = ? AND number = ?",
        (review.status, review.weight, thread.stale, *key),
    ).rowcount:
        return
    database.execute("DELETE FROM tags WHERE chat = ? AND number = ?", key)
    database.executemany(
        "INSERT OR IGNORE INTO tags (chat, number, tag, since) VALUES (?, ?, ?, ?)",
        [(*key, tag, review.since) for tag in review.tags],
    )
    if review.judged is None:
        database.execute("DELETE FROM open_questions WHERE chat = ? AND number = ?", key)
    database.executemany(
        "DELETE FROM open_questions WHERE seq = (SELECT seq FROM messages WHERE chat = ? AND id = ?)",
        [(chat, message_id) for message_id in review.judged or ()],
    )
    database.executemany(
        """INSERT OR REPLACE INTO open_questions SELECT seq, chat, number FROM messages
        WHERE chat = ? AND +number = ? AND id = ?""",
        [(*key, one) for one in review.questions if review.judged is None or one in review.judged],
    )


def _judged(messages: Sequence[Event]) -> list[str]:
    """All but the end of the head, whose answers may be among the messages that were skipped."""
    unsure = {event.id for event in messages[_HEAD // 2 : _HEAD] if not event.status}
    return [event.id or "" for event in messages if event.id not in unsure]


def _review_changed(chat: int, database: Database, narrator: Narrator) -> bool:
    """Review one batch. False if no more threads wait."""
    reader = ChatReader(database, chat)
    threads = reader.stale_threads(_BATCH)
    _review(database, reader, narrator, threads)
    return len(threads) == _BATCH


def _review_outdated(database: Database, narrator: Narrator) -> bool:
    for chat, below in database.execute(
        "SELECT chat, review_below FROM chats WHERE review_below LIMIT 1"
    ).fetchall():
        reader = ChatReader(database, chat)
        threads = reader.threads_below(below, _BATCH)
        query = "UPDATE chats SET review_below = ? WHERE chat = ? AND review_below = ?"
        database.execute(query, (threads[-1].number if threads else 0, chat, below))
        _review(database, reader, narrator, threads)
        return True
    return False


def _review(
    database: Database, reader: ChatReader, narrator: Narrator, threads: Sequence[StoredThread]
) -> None:
    def fail(_thread: StoredThread, error: Exception) -> list[ThreadReview]:
        log_failure("reviewing a thread", error)
        return [ThreadReview()]

    if threads:
        tags = ChatPreferences(database, reader.chat).tags()
        found = isolate_failures(threads, lambda some: list(reviews(reader, narrator, some, tags)), fail)
        with database.transaction():
            for thread, review in zip(threads, found, strict=True):
                save(database, reader.chat, thread, review)
