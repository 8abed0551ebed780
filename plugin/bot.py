"""Sorts what a platform reports into chat, which is stored, and commands, which are answered."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path

import msgspec

from unsnarl.bridges import parse_relayed, speaker_id
from unsnarl.plugin.access import Request
from unsnarl.plugin.adapters.base import Incoming, MenuCommand, SeenMessage
from unsnarl.plugin.commands import MENU, Command
from unsnarl.plugin.context import BotContext
from unsnarl.plugin.parsing import parse_command
from unsnarl.plugin.responder import Responder
from unsnarl.plugin.store.database import is_damage
from unsnarl.plugin.store.people import EVERYWHERE, Identity, People
from unsnarl.plugin.store.preferences import ChatPreferences
from unsnarl.plugin.store.reader import ChatReader
from unsnarl.schema import MAX_MENTIONS, MAX_NAME_CHARS, MAX_TEXT_BYTES, MAX_TITLE_CHARS, Message

_STALE_COMMAND = 300
"""Seconds after which nobody waits for an answer any more, as when a platform replays a night's backlog."""
_SEEN = "SELECT id, time, thread_root FROM messages WHERE chat = ?"


class Bot:
    """The `Inbox` of every adapter."""

    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._db = context.database
        self._writer = context.writer
        self._people = People(self._db)
        self._responder = Responder(context)
        self._answering: set[asyncio.Task[None]] = set()
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Raises the error that must stop the bot, which an adapter's library would swallow."""

    def receive(self, incoming: Incoming) -> None:
        incoming = replace(incoming, message=_within_limits(incoming.message))
        message, now = incoming.message, self._context.clock.now()
        time = min(message.time.timestamp(), now) if message.time else now
        if message.time and not incoming.backlog:
            self._context.clock.confirm(message.time.timestamp())
        if not (incoming.private or self.serves(message.group, incoming.community)):
            return
        with self._writing():
            request = self._take_private(incoming, time) if incoming.private else self._take(incoming, time)
        if request and not incoming.backlog and (incoming.interaction or now - time < _STALE_COMMAND):
            task = asyncio.create_task(self._responder.respond(request))
            self._answering.add(task)
            task.add_done_callback(self._answered)

    def erase(self, chat: str, thread_root: str | None = None) -> None:
        if (key := self._db.chat(chat)) is not None:
            with self._writing():
                self._writer.erase(key, self._context.clock.now(), thread_root)

    def serves(self, chat: str, community: str | None = None) -> bool:
        return self._context.serves(chat, community)

    def chats(self) -> Sequence[str]:
        return self._db.column("SELECT name FROM chats")

    def recent(self, chat: str, limit: int) -> Sequence[SeenMessage]:
        query = f"{_SEEN} ORDER BY time DESC, seq DESC LIMIT ?"
        return [SeenMessage(*row) for row in self._db.execute(query, (self._db.chat(chat), limit))]

    def seen(self, chat: str, message_id: str) -> SeenMessage | None:
        found = self._db.execute(f"{_SEEN} AND id = ?", (self._db.chat(chat), message_id)).fetchall()
        return SeenMessage(*found[0]) if found else None

    def store_path(self) -> Path:
        return self._context.path

    def horizon(self) -> float:
        return self._context.clock.now() - self._context.options.retention

    def present(self, chat: str, senders: Iterable[str], community: str | None = None) -> None:
        if self.serves(chat, community):
            with self._writing():
                self._people.see(
                    self._writer.register(chat, community or chat), senders, self._context.clock.now()
                )

    def alias(self, sender: str, former: str, since: float) -> None:
        if sender != former:
            with self._writing():
                self._writer.alias(sender, Identity(former, since, self._context.clock.now()))

    def migrate(self, chat: str, successor: str) -> None:
        self._db.remember(f"successor {successor}", chat)

    def menu(self) -> Sequence[MenuCommand]:
        return MENU

    def display_name(self, chat: str, sender: str) -> str | None:
        key = self._db.chat(chat)
        return None if key is None else ChatReader(self._db, key).display_name(sender)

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

    def _take(self, incoming: Incoming, time: float) -> Request | None:
        """Store a group's record, and return the command in it if that is to be answered."""
        message = incoming.message
        community = incoming.community or message.group
        chat = self._writer.register(message.group, community)
        if message.kind == "edit":
            self._writer.edit(chat, message, incoming.revision, time)
        elif message.kind == "delete":
            self._writer.delete(chat, message.id, time)
        if message.kind != "message":
            return None
        line = parse_relayed(message.text)
        speakers = [message.sender, *([speaker_id(message.sender, line.name)] if line else [])]
        self._people.see(chat, speakers, time, past=incoming.backlog)
        if incoming.backlog:
            ChatPreferences(self._db, chat).skip_auto_threads(time)
        if request := self._request(incoming, chat):
            # A slash command is no message of the chat, and the platform does not repeat it.
            is_new = incoming.interaction or self._writer.is_new(chat, message.id, time, message.thread_root)
            is_from_a_person = not message.bot or request.relayed is not None
            return self._obey(request, community, time) if is_new and is_from_a_person else None
        if self._writer.is_unwanted(
            community, message, incoming.lookalike, time if incoming.backlog else inf
        ):
            self._writer.is_new(chat, message.id, time, message.thread_root)
        elif self._writer.add(chat, message, time, incoming.handle) and (title := _title(incoming)):
            self._writer.correct(
                chat, Message(kind="correct", group=message.group, id=message.id, title=title), time
            )
        return None

    def _take_private(self, incoming: Incoming, time: float) -> Request | None:
        if incoming.message.kind != "message" or incoming.message.bot:
            return None
        request = self._request(incoming, None)
        return request and self._obey(request, EVERYWHERE, time)

    def _request(self, incoming: Incoming, chat: int | None) -> Request | None:
        message, adapter = incoming.message, self._context.adapter
        if incoming.forwarded:
            return None
        line = parse_relayed(message.text) if chat else None
        addressed = incoming.addressed or incoming.private or incoming.interaction is not None
        text = line.text if line else message.text
        command = parse_command(text, adapter.prefixes(), adapter.nicknames(), addressed=addressed)
        if incoming.interaction:
            return Request(command or Command("help"), incoming, chat)
        if command and chat and self._people.is_bridge(chat, message.sender):
            return Request(command, incoming, chat, line.name if line else "")
        return Request(command, incoming, chat) if command and not line else None

    def _obey(self, request: Request, community: str, time: float) -> Request:
        """Carry out a request for privacy at once, however late or often it comes."""
        command, sender = request.command, request.message.sender
        # A bridge that names nobody must not erase everyone behind it.
        if not command.is_privacy_request or request.relayed == "":
            return request
        if command.name == "optin":
            if not request.incoming.backlog or time > self._people.forgotten_until(
                community, request.speaker
            ):
                self._people.opt_in(community, request.speaker, time)
            return request
        if command.name == "optout":
            self._people.opt_out(community, request.speaker)
        now = self._context.clock.now()
        self._people.note_forgotten(community, request.speaker, time)
        if request.relayed:
            return replace(
                request, removed=self._writer.forget_relayed(community, sender, request.relayed, now)
            )
        return replace(request, removed=self._writer.forget(community, sender, now))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._db.transaction():
                yield
        except sqlite3.DatabaseError as error:
            if is_damage(error) and not self.failure.done():
                self.failure.set_exception(error)
            raise
        self._context.backend.wake()

    def _answered(self, task: asyncio.Task[None]) -> None:
        self._answering.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self.failure.done():
            self.failure.set_exception(error)


def _title(incoming: Incoming) -> str:
    return " ".join(_cut(incoming.title or "", MAX_TEXT_BYTES).split())[:MAX_TITLE_CHARS]


def _cut(text: str, size: int = MAX_NAME_CHARS) -> str:
    """JSON can carry half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def _within_limits(message: Message) -> Message:
    """Cut what the engine would refuse."""
    return msgspec.structs.replace(
        message,
        id=_cut(message.id),
        text=_cut(message.text, MAX_TEXT_BYTES),
        sender_name=message.sender_name and _cut(message.sender_name),
        reply_to=message.reply_to and _cut(message.reply_to),
        thread_root=message.thread_root and _cut(message.thread_root),
        mentions=tuple(map(_cut, message.mentions[:MAX_MENTIONS])),
    )
