"""Reads what a chat said while the bot was not there, and keeps it ahead of the live messages."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from unsnarl.plugin.adapters.base import Inbox, Incoming, SeenMessage
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError
from unsnarl.plugin.failures import log_failure
from unsnarl.schema import Message

log = logging.getLogger(__name__)

FIRST_READ = 500
"""How many messages are read of a chat that the bot meets for the first time."""
GAP_READ = 20_000
BRIEF_OUTAGE = 30
"""Seconds for which a command that was typed while the bot was reconnecting is still answered."""
_OVERLAP = 100
_RETRY_AFTER = 60


class Gap(NamedTuple):
    """The part of a chat's history to read: the latest `limit` messages after `since`."""

    since: float
    limit: int
    stored_until: float
    """Up to this time the store is complete, and only edits and deletions are news."""
    known: Sequence[SeenMessage]
    """The stored messages after `since`. Empty on a first read."""


class FetchedHistory(NamedTuple):
    """What a platform gave for a `Gap`."""

    messages: Sequence[Incoming]
    """The oldest first."""
    complete_from: Mapping[str | None, float]
    """By `thread_root`, the time from which `messages` is sure to hold every message that still exists."""


class Backfill:
    """Reads each chat once per connection. A chat's live events wait for that, and then go in order."""

    def __init__(self, inbox: Inbox, fetch: Callable[[str, Gap], Awaitable[FetchedHistory]]) -> None:
        self._inbox = inbox
        self._fetch = fetch
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: set[tuple[str, str]] = set()
        self._next_read: dict[str, float] = {}
        self._connections = 0
        self._tasks: set[asyncio.Task[None]] = set()

    def connected(self) -> None:
        """Note a new connection, before any of its events. Every chat may have a gap again."""
        self._connections += 1
        self._next_read.clear()

    def reopen(self, chat: str) -> None:
        """Read a chat again, as when the bot has just been let in."""
        self._next_read.pop(chat, None)
        self.spawn(self.read([chat]))

    async def read(self, chats: Iterable[str]) -> None:
        """Catch up on chats without waiting for someone to write there."""
        for chat in chats:
            async with self.turn(chat):
                pass

    @asynccontextmanager
    async def turn(self, chat: str, message_id: str = "", *, private: bool = False) -> AsyncIterator[None]:
        """Wait until all that came before a live event is stored. Enter in the order of arrival."""
        self._waiting.add((chat, message_id))
        try:
            async with self._locks[chat]:
                if not private and time.monotonic() >= self._next_read.get(chat, -math.inf):
                    await self._read(chat)
                yield
        finally:
            self._waiting.discard((chat, message_id))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something in the background until `close`."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._finished)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            log_failure("handling an event", error)

    async def _read(self, chat: str) -> None:
        self._next_read[chat] = math.inf
        gap, note = self._gap(chat), f"unread after {chat}"
        live_from = time.time() - (BRIEF_OUTAGE if self._connections > 1 and gap.known else 0)
        try:
            await self._store(chat, gap, await self._fetch(chat, gap), live_from)
        except RefusedError as error:
            log.warning("cannot read the history of %s: %s", chat, error)
        except PlatformError as error:
            log.warning("will read the history of %s later: %s", chat, error)
            # Live messages go ahead now, so the store no longer shows where the gap begins.
            self._inbox.remember(note, str(gap.stored_until))
            self._next_read[chat] = time.monotonic() + _RETRY_AFTER
            self.spawn(self._retry(chat))
            return
        except Exception as error:
            # One odd message in the history must not cost the live one that waits.
            log_failure("reading history", error)
        if self._inbox.recall(note):
            self._inbox.remember(note, "")

    async def _retry(self, chat: str) -> None:
        await asyncio.sleep(_RETRY_AFTER + 1)
        await self.read([chat])

    def _gap(self, chat: str) -> Gap:
        horizon, known = self._inbox.horizon(), self._inbox.recent(chat, _OVERLAP)
        stored_until = float(self._inbox.recall(f"unread after {chat}") or (known[0].time if known else 0))
        if not stored_until:
            return Gap(horizon, FIRST_READ, 0, ())
        oldest = min([stored_until, *(seen.time for seen in known)])
        return Gap(max(horizon, oldest - 1), GAP_READ, stored_until, known)

    async def _store(self, chat: str, gap: Gap, fetched: FetchedHistory, live_from: float) -> None:
        existing = {incoming.message.id: incoming for incoming in fetched.messages}
        for seen in gap.known:
            # A forum has no messages outside threads: a post's first one is read with the post.
            thread = seen.thread_root or (None if None in fetched.complete_from else seen.id)
            if seen.time <= fetched.complete_from.get(thread, math.inf):
                continue
            if now := existing.get(seen.id):
                self._inbox.receive(replace(now, message=structs.replace(now.message, kind="edit")))
            else:
                self._inbox.receive(Incoming(Message(kind="delete", group=chat, id=seen.id)))
        for incoming in existing.values():
            sent = incoming.message.time.timestamp() if incoming.message.time else 0
            # Earlier messages that the store lacks were left out on purpose, as after an opt-out.
            if sent >= max(gap.stored_until, gap.since):
                live = sent >= live_from or (chat, incoming.message.id) in self._waiting
                self._inbox.receive(replace(incoming, backlog=not live))
                await asyncio.sleep(0)
