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
from unsnarl.plugin.store.rows import seconds_of
from unsnarl.schema import Event
from unsnarl.threads import ChatAnalysis, Narrator
from unsnarl.threads.history import is_spoken, name_of

log = logging.getLogger(__name__)

_FRESH = 600
"""Seconds after its last message in which a conversation may get a thread."""
_MIN_MESSAGES, _MIN_PEOPLE = 6, 3
_MIN_IMPORTANCE = 0.12
"""Below this, a message is small talk."""
_MIN_TALK_IMPORTANCE = 0.3
_BURST, _INTERVAL = 5, 60
_READ = 30


class Opening(NamedTuple):
    """A native thread to open."""

    number: int
    message_id: str
    time: float
    title: str
    quoted: Sequence[int]


class ThreadOpener:
    """Tries each message at most once, and only in chats whose admins have turned this on."""

    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._bucket = TokenBucket(_BURST, _INTERVAL)
        self._examined: dict[int, set[tuple[int, int]]] = {}
        """By chat, the number and size of each fresh thread as it was last looked at."""

    async def open_due(self) -> None:
        context = self._context
        query = "SELECT chat, name, community, auto_threads FROM chats WHERE auto_threads IS NOT NULL"
        for chat, group, community, since in context.database.execute(query).fetchall():
            fresh = context.database.execute(
                "SELECT number, size FROM threads WHERE chat = ? AND last_time > ?",
                (chat, max(since, context.clock.now() - _FRESH)),
            )
            threads = {(number, size) for number, size in fresh}
            new = sorted(number for number, _ in threads - self._examined.get(chat, set()))
            self._examined[chat] = threads
            if new and context.serves(group, community):
                await review_latest(context.executor, chat)
                for opening in await context.executor.run(partial(_openings, chat, new, since)):
                    await self._open(chat, group, opening)

    async def _open(self, chat: int, group: str, opening: Opening) -> None:
        database = self._context.database
        if texts.are_live(database, opening.quoted) and self._bucket.take(chat, time.monotonic()):
            query = "UPDATE threads SET opened = ? WHERE chat = ? AND number = ?"
            database.execute(query, (opening.time, chat, opening.number))
            try:
                await self._context.adapter.open_thread(group, opening.message_id, opening.title)
            except PlatformError as error:
                log.warning("could not open a thread in %s: %s", group, error)


def _openings(
    chat: int, numbers: Sequence[int], since: float, database: Database, narrator: Narrator
) -> list[Opening]:
    reader, found = ChatReader(database, chat), []
    for thread in reader.threads(numbers):
        events = [event for event in reader.read([thread], _READ, _READ) if is_spoken(event)]
        opened = database.value(
            "SELECT opened FROM threads WHERE chat = ? AND number = ?", (chat, thread.number)
        )
        if not events or opened is None:
            continue
        analysis = narrator.analyse(events)
        is_threaded = bool(opened) or any(event.thread_root for event in events)
        starts = _questions(analysis, events, is_threaded) or (
            [] if is_threaded else _lively(analysis, events)
        )
        for start in [event for event in starts if seconds_of(event) > max(since, opened)][:1]:
            # A newcomer's question may have little to do with the thread that it was put in.
            own = events if start.sender == events[0].sender else events[events.index(start) :]
            title = narrator.analyse(own, [name_of(event) for event in events]).title(thread.thread)
            quoted = [int(event.event_id) for event in own]
            found.append(Opening(thread.number, start.id or "", seconds_of(start), title, quoted))
    return found


def _questions(analysis: ChatAnalysis, events: Sequence[Event], is_threaded: bool) -> list[Event]:
    """The open questions that are no small talk. Beside a native thread, only those of someone new to it."""
    asked = {
        one.id for one in analysis.status(events[0].thread or "").questions if one.status == "unanswered"
    }
    return [
        event
        for place, event in enumerate(events)
        if event.id in asked
        and not event.thread_root
        and analysis.importance(event.id or "") >= _MIN_IMPORTANCE
        and not (
            is_threaded and (event.reply_to or any(one.sender == event.sender for one in events[:place]))
        )
    ]


def _lively(analysis: ChatAnalysis, events: Sequence[Event]) -> list[Event]:
    """The first real message of a conversation that has taken off and is more than banter."""
    if len(events) < _MIN_MESSAGES or len({event.sender for event in events}) < _MIN_PEOPLE:
        return []
    importance = [analysis.importance(event.id or "") for event in events]
    real = [event for event, value in zip(events, importance, strict=True) if value >= _MIN_IMPORTANCE]
    return real[:1] if max(importance) >= _MIN_TALK_IMPORTANCE else []
