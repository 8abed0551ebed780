"""The engine in the bot's own process, with its windows kept in the store."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from unsnarl.errors import UnsnarlError
from unsnarl.plugin.backends import Backend
from unsnarl.plugin.store.outbox import Outbox, alone
from unsnarl.plugin.store.rows import as_message
from unsnarl.schema import Event, Message

if TYPE_CHECKING:
    from unsnarl.engine import Engine

log = logging.getLogger(__name__)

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
            batch = await self._next_batch()
            try:
                events, windows = await self._feed(batch.messages)
            except Exception:
                events, windows = [], {}
                for message in batch.messages:
                    await self._feed_alone(message)
            self._outbox.settle(batch, events, windows)

    async def _feed_alone(self, message: Message) -> None:
        """Keep a record that makes the engine fail from holding up the others."""
        try:
            events, windows = await self._feed([message])
        except UnsnarlError:
            raise
        except Exception as error:
            log.error("the engine failed on a record of %s: %s", message.group, type(error).__name__)
            # Without its window, the group starts again from what the store holds, and from nothing else.
            self._outbox.drop_windows(message.group)
            if message.kind == "message":
                self._outbox.annotate([alone(message.group, message.id)])
        else:
            self._outbox.keep(events, windows)

    async def _feed(self, messages: Sequence[Message]) -> tuple[list[Event], dict[str, bytes]]:
        """The events, and the windows that must be stored with them."""
        unsaved, stored = {}, {}
        for group in {message.group for message in messages}:
            if group in self._unsaved:
                unsaved[group] = self._unsaved.pop(group)
            else:
                stored[group] = self._outbox.window(group, _REPLAY_REACH)
                unsaved[group] = _SAVE_EVERY
        for message in messages:
            # Removed text must leave the stored window at once.
            unsaved[message.group] += 1 if message.kind == "message" else _SAVE_EVERY
        due = [group for group, count in unsaved.items() if count >= _SAVE_EVERY]
        idle = list(self._unsaved)[:-_MAX_LOADED]
        for group in idle:
            del self._unsaved[group]
        result = await asyncio.to_thread(self._advance, messages, stored, due, idle)
        self._unsaved |= unsaved | dict.fromkeys(due, 0)
        return result

    def _advance(
        self,
        messages: Sequence[Message],
        stored: Mapping[str, tuple[bytes | None, list[Event]]],
        due: Sequence[str],
        idle: Sequence[str],
    ) -> tuple[list[Event], dict[str, bytes]]:
        engine = self._engine
        for group in (*idle, *stored):
            engine.drop(group)
        for state, tail in stored.values():
            if state:
                engine.restore(state)
            engine.replay([as_message(event) for event in tail], tail)
        events = engine.feed_many(messages)
        return events, {group: engine.dump(group) for group in due if group in engine.groups}
