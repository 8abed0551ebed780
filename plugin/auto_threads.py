"""Opens a native thread on a new question, or on a conversation that has taken off."""

import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from unsnarl.plugin.adapters.errors import PlatformError
from unsnarl.plugin.context import BotContext
from unsnarl.plugin.limits import TokenBucket
from unsnarl.plugin.review import review_latest
from unsnarl.plugin.store import texts
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.reader import ChatReader
from unsnarl.schema import Event
from unsnarl.threads import ChatAnalysis, Narrator
from unsnarl.threads.history import is_spoken

log = logging.getLogger(__name__)

_FRESH = 600
"""Seconds after its last message in which a conversation may get a thread."""
_MIN_MESSAGES, _MIN_PEOPLE = 6, 3
_MIN_QUESTION_IMPORTANCE = 0.12
_MIN_TALK_IMPORTANCE = 0.3
_BURST, _INTERVAL = 5, 60
_READ = 30


class Opening(NamedTuple):
    """A native thread to open."""

    number: int
    message_id: str
    title: str
    quoted: Sequence[int]


class ThreadOpener:
    """Tries each conversation at most once, and only in chats whose admins have turned this on."""

    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._bucket = TokenBucket(_BURST, _INTERVAL)
        self._passed_over: dict[int, set[tuple[int, int]]] = {}
        """By chat, the number and size of each fresh thread that was not worth one."""

    async def open_due(self) -> None:
        context = self._context
        query = "SELECT chat, name, community, auto_threads FROM chats WHERE auto_threads IS NOT NULL"
        for chat, group, community, since in context.database.execute(query).fetchall():
            fresh = context.database.execute(
                "SELECT number, size FROM threads WHERE chat = ? AND last_time > ? AND NOT opened",
                (chat, max(since, context.clock.now() - _FRESH)),
            )
            threads = {(number, size) for number, size in fresh}
            new = sorted(number for number, _ in threads - self._passed_over.get(chat, set()))
            self._passed_over[chat] = threads
            if new and context.serves(group, community):
                await review_latest(context.executor, chat)
                for opening in await context.executor.run(partial(_openings, chat, new, since)):
                    await self._open(chat, group, opening)

    async def _open(self, chat: int, group: str, opening: Opening) -> None:
        database = self._context.database
        if texts.are_live(database, opening.quoted) and self._bucket.take(chat, time.monotonic()):
            database.execute(
                "UPDATE threads SET opened = 1 WHERE chat = ? AND number = ?", (chat, opening.number)
            )
            try:
                await self._context.adapter.open_thread(group, opening.message_id, opening.title)
            except PlatformError as error:
                log.warning("could not open a thread in %s: %s", group, error)


def _openings(
    chat: int, numbers: Sequence[int], since: float, database: Database, narrator: Narrator
) -> list[Opening]:
    reader, found = ChatReader(database, chat), []
    for thread in reader.threads(numbers):
        events = reader.read([thread], _READ, _READ)
        if not events or any(event.thread_root for event in events):
            continue
        analysis = narrator.analyse(events)
        start = _start(analysis, thread.thread, [event for event in events if is_spoken(event)])
        if start and start.time and start.time.timestamp() > since:
            quoted = [int(event.event_id) for event in events]
            found.append(Opening(thread.number, start.id or "", analysis.title(thread.thread), quoted))
    return found


def _start(analysis: ChatAnalysis, thread: str, spoken: Sequence[Event]) -> Event | None:
    """The message to open a thread on. None for greetings, banter and questions that are already settled."""
    asked = {question.id: question.status for question in analysis.status(thread).questions}
    importance = {event.id: analysis.importance(event.id or "") for event in spoken}
    for event in spoken:
        if asked.get(event.id or "") == "unanswered" and importance[event.id] >= _MIN_QUESTION_IMPORTANCE:
            return event
    has_taken_off = len(spoken) >= _MIN_MESSAGES and len({event.sender for event in spoken}) >= _MIN_PEOPLE
    if has_taken_off and max(importance.values()) >= _MIN_TALK_IMPORTANCE:
        return next((event for event in spoken if event.act != "greeting"), None)
    return None
