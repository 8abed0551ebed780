"""The engine in the bot's own process, with its windows kept in the store."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from unsnarl.errors import StateError, UnsnarlError
from unsnarl.isolation import isolate_failures
from unsnarl.plugin.backends import Backend
from unsnarl.plugin.store.outbox import Outbox, OutboxBatch, alone
from unsnarl.plugin.store.rows import as_message
from unsnarl.schema import Event, Message

if TYPE_CHECKING:
    from unsnarl.engine import Engine

log = logging.getLogger(__name__)

T = TypeVar("T", Message, Event)
_Stored = Mapping[str, tuple[bytes | None, list[Event]]]
"""By group: its stored window, and the messages that were annotated after that."""

_SAVE_EVERY = 100
"""A window is large, so it is stored only after this many messages, and those since are replayed."""
_REPLAY_REACH = 1000
_MAX_LOADED = 500


class LocalBackend(Backend):
    """Needs no broker."""

    def __init__(self, outbox: Outbox, engine: "Engine") -> None:
        super().__init__(outbox)
        self._engine = engine
        self._unsaved: dict[str, int] = {}
        """For each loaded group, least recently heard first: its messages since the window was stored."""

    async def run(self) -> None:
        while True:
            await self._feed(await self._next_batch())

    async def _feed(self, batch: OutboxBatch) -> None:
        unsaved, stored = {}, {}
        for group in {message.group for message in batch.messages}:
            if group in self._unsaved:
                unsaved[group] = self._unsaved.pop(group)
            else:
                stored[group] = self._outbox.window(group, _REPLAY_REACH)
                unsaved[group] = _SAVE_EVERY
        for message in batch.messages:
            # Removed text must leave the stored window at once.
            unsaved[message.group] += 1 if message.kind == "message" else _SAVE_EVERY
        due = [group for group, count in unsaved.items() if count >= _SAVE_EVERY]
        idle = list(self._unsaved)[:-_MAX_LOADED]
        for group in idle:
            del self._unsaved[group]
        try:
            events, windows = await asyncio.to_thread(self._advance, batch.messages, stored, due, idle)
        except UnsnarlError:
            raise
        except Exception:
            # The engine's state is now unknown, so the groups start again from what the store holds.
            stored = {group: self._outbox.window(group, _REPLAY_REACH) for group in unsaved}
            events, windows = await asyncio.to_thread(self._advance_carefully, batch.messages, stored)
            due = list(unsaved)
        self._outbox.settle(batch, events, windows)
        self._unsaved |= unsaved | dict.fromkeys(due, 0)

    def _advance(
        self, messages: Sequence[Message], stored: _Stored, due: Sequence[str], idle: Sequence[str]
    ) -> tuple[list[Event], dict[str, bytes]]:
        """The events, and the windows that must be stored with them."""
        for group in idle:
            self._engine.drop(group)
        for group, (state, tail) in stored.items():
            self._restore(group, state)
            self._engine.replay([as_message(event) for event in tail], tail)
        events = self._engine.feed_many(messages)
        return events, {group: self._engine.dump(group) for group in due}

    def _advance_carefully(
        self, messages: Sequence[Message], stored: _Stored
    ) -> tuple[list[Event], dict[str, bytes]]:
        """As `_advance`, but a record that makes the engine fail does not hold up the others."""
        engine = self._engine

        def attempt(work: Callable[[Sequence[T]], list[Event]], items: Sequence[T]) -> list[Event]:
            before = {item.group: engine.dump(item.group) for item in items}
            try:
                return work(items)
            except Exception:
                for group, state in before.items():
                    self._restore(group, state)
                raise

        def replay(events: Sequence[Event]) -> list[Event]:
            engine.replay([as_message(event) for event in events], events)
            return []

        def feed(records: Sequence[Message]) -> list[Event]:
            return engine.feed_many(records)

        def set_aside(record: Message | Event, error: Exception) -> list[Event]:
            log.error("the engine failed on a record of %s: %s", record.group, type(error).__name__)
            if record.kind == "message":
                return [alone(record.group, record.id or "")]
            # The window may hold text that this record was to remove.
            engine.drop(record.group)
            return []

        for group, (state, tail) in stored.items():
            self._restore(group, state)
            isolate_failures(tail, partial(attempt, replay), set_aside)
        events = isolate_failures(messages, partial(attempt, feed), set_aside)
        return events, {group: engine.dump(group) for group in stored}

    def _restore(self, group: str, state: bytes | None) -> None:
        self._engine.drop(group)
        try:
            if state:
                self._engine.restore(state)
        except StateError as error:
            log.warning("the window of %s starts afresh: %s", group, error)
