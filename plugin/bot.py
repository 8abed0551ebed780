"""Sorts what a platform reports into chat, which is stored, and commands, which are answered."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from unsnarl.plugin.adapters.base import Incoming
from unsnarl.plugin.backends import Backend
from unsnarl.plugin.commands import ME, Command, parse_command
from unsnarl.plugin.options import BotOptions
from unsnarl.plugin.responder import Request, Responder
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.reader import ChatReader
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.schema import MAX_MENTIONS, MAX_NAME_CHARS, MAX_TEXT_BYTES, Message

_STALE_COMMAND = 300
"""Seconds after which nobody waits for an answer any more, as when a platform replays a night's backlog."""


class Bot:
    """The `Inbox` of every adapter."""

    def __init__(
        self,
        database: Database,
        writer: MessageWriter,
        backend: Backend,
        responder: Responder,
        options: BotOptions,
        clock: Callable[[], float],
    ) -> None:
        self._db = database
        self._writer = writer
        self._backend = backend
        self._responder = responder
        self._allowed = frozenset(options.chats)
        self._clock = clock
        self._answering: set[asyncio.Task[None]] = set()

    def receive(self, incoming: Incoming) -> None:
        message, now = _within_limits(incoming.message), self._clock()
        time = min(message.time.timestamp(), now) if message.time else now
        community = incoming.community or message.group
        command = parse_command(message.text, self._responder.prefix) if message.kind == "message" else None
        request = None
        if incoming.private:
            request = command and Request(command, message, None)
        elif not self._allowed or not self._allowed.isdisjoint((message.group, community)):
            with self._db.transaction():
                chat = self._writer.register(message.group, community)
                if command is None:
                    self._record(chat, message, incoming, time)
                elif self._writer.is_new(chat, message.id, time) and not message.bot:
                    request = Request(command, message, chat, self._obey(command, chat, message.sender, now))
            self._backend.wake()
        if request and not message.bot and now - time < _STALE_COMMAND:
            task = asyncio.create_task(self._responder.respond(request))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    def erase(self, chat: str) -> None:
        if (key := self._db.chat(chat)) is not None:
            self._writer.erase(key, self._clock())
            self._backend.wake()

    def member(self, chat: str, handle: str) -> str | None:
        key = self._db.chat(chat)
        return None if key is None else ChatReader(self._db, key).member(handle)

    def recall(self, key: str) -> str | None:
        return self._db.recall(f"adapter {key}")

    def remember(self, key: str, value: str) -> None:
        self._db.remember(f"adapter {key}", value)

    async def close(self) -> None:
        """Give up the answers that are under way."""
        for task in self._answering:
            task.cancel()
        await asyncio.gather(*self._answering, return_exceptions=True)

    def _record(self, chat: int, message: Message, incoming: Incoming, time: float) -> None:
        if message.kind == "message":
            self._writer.add(chat, message, time, incoming.handle)
        elif message.kind == "edit":
            self._writer.edit(chat, message, incoming.revision, time)
        elif message.kind == "delete":
            self._writer.delete(chat, message.id, time)

    def _obey(self, command: Command, chat: int, sender: str, now: float) -> int:
        """Carry out a wish for privacy at once, however late or often it comes. Counts what it removes."""
        if command.name == "optout":
            return self._writer.opt_out(chat, sender, now)
        if command.name == "forget" and command.argument.lower() in ME:
            return self._writer.forget(chat, sender, now)
        if command.name == "optin":
            self._writer.opt_in(chat, sender)
        return 0


def _within_limits(message: Message) -> Message:
    """Cut what the engine would refuse. JSON can also carry half a surrogate pair, which UTF-8 cannot."""

    def cut(text: str, size: int = MAX_NAME_CHARS) -> str:
        return text.encode(errors="replace")[:size].decode(errors="ignore")

    return replace(
        message,
        id=cut(message.id),
        text=cut(message.text, MAX_TEXT_BYTES),
        sender_name=message.sender_name and cut(message.sender_name),
        reply_to=message.reply_to and cut(message.reply_to),
        thread_root=message.thread_root and cut(message.thread_root),
        mentions=tuple(map(cut, message.mentions[:MAX_MENTIONS])),
    )
