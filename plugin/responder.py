"""Answers commands and sends the daily digests. Nothing else ever speaks."""

import asyncio
import logging
import math
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.base import Adapter, Address
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError
from unsnarl.plugin.commands import ME, OFF, Command, parse_time
from unsnarl.plugin.executor import QueryExecutor
from unsnarl.plugin.layout import Response
from unsnarl.plugin.limits import Cooldown
from unsnarl.plugin.options import BotOptions
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.sender import RateLimitedSender
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.reader import ChatReader, MessageRange
from unsnarl.plugin.store.schedule import DigestSchedule, ScheduledDigest
from unsnarl.schema import Message
from unsnarl.threads.wording import language_of, say

log = logging.getLogger(__name__)

CATCH_UP = 5.0
"""Seconds that a command waits for the engine before it is answered without the latest messages."""
DIGEST_CATCH_UP = 900.0
_LANGUAGE_SAMPLE = 50


class Request(NamedTuple):
    """A command, and the message that carried it."""

    command: Command
    message: Message
    chat: int | None
    """None in a private chat."""
    removed: int = 0
    """How many messages it has already deleted."""


class Responder:
    """Decides what is said, and to whom."""

    def __init__(
        self,
        database: Database,
        schedule: DigestSchedule,
        adapter: Adapter,
        executors: tuple[QueryExecutor, QueryExecutor],
        options: BotOptions,
        clock: Callable[[], float],
    ) -> None:
        """The second executor writes the summaries, which may wait for an LLM."""
        self.prefix = adapter.prefix
        self._db = database
        self._outbox = Outbox(database)
        self._schedule = schedule
        self._adapter = adapter
        self._executor, self._summary_executor = executors
        self._options = options
        self._clock = clock
        self._sender = RateLimitedSender(adapter)
        self._cooldown = Cooldown(options.cooldown)

    async def respond(self, request: Request) -> None:
        command, message, chat, _ = request
        here = Address(chat=message.group, thread_root=message.thread_root)
        to = Address(chat=message.group, person=message.sender) if command.private and chat else here
        phrases = self._phrases(chat, command.chinese)
        say = partial(self._sender.say, key=message.id)
        try:
            asked = hash((command, message.reply_to, message.thread_root))
            if wait := self._cooldown.admit(message.group, message.sender, asked, self._clock()):
                if self._cooldown.may_warn(message.group, self._clock()):
                    await say(here, phrases.answer("too fast", seconds=math.ceil(wait)))
                return
            try:
                await say(to, await self._answer(request, phrases))
            except RefusedError:
                if to == here:
                    raise
                await say(here, phrases.answer("no private"))
        except PlatformError as error:
            log.warning("could not answer in %s: %s", message.group, error)
        except Exception as error:
            log_failure(command.name, error)
            with suppress(PlatformError):
                await say(here, phrases.answer("failed"))

    async def send_digest(self, appointment: ScheduledDigest) -> None:
        """Send what is left of a digest. While the platform or all its content is away, it stays due."""
        chat, _, since, due, sent = appointment
        phrases, group = self._phrases(chat), ChatReader(self._db, chat).group
        try:
            behind = await self._catch_up(chat, phrases, due, DIGEST_CATCH_UP)
            await self._executor.review(chat)
            answer = await self._summary_executor.view(
                *(chat, phrases, self._schedule.zone(chat), due),
                lambda views: views.summary(MessageRange(since=since, until=due), "digest"),
            )
            if behind and not answer:
                return
            progress = partial(self._schedule.note_progress, appointment)
            key = f"digest {due}"
            await self._sender.say(Address(chat=group), answer + behind, key, skip=sent, progress=progress)
        except RefusedError as error:
            log.warning("could not send the digest to %s: %s", group, error)
        except PlatformError as error:
            log.warning("the digest for %s waits: %s", group, error)
            return
        except Exception as error:
            log_failure("the digest", error)
        self._schedule.finish(appointment)

    async def _answer(self, request: Request, phrases: Phrasebook) -> Response:
        command, message, chat, removed = request
        if command.name == "help":
            return phrases.answer("help", days=self._options.retention_days)
        if chat is None:
            return phrases.answer("ask in the group")
        match command.name:
            case "forget" if command.argument.lower() not in ME:
                return phrases.answer("forget whom")
            case "forget" | "optout":
                return await self._confirm_removal(chat, phrases, command, removed)
            case "optin":
                return phrases.answer("opted in")
            case "digest":
                return await self._arrange_digest(chat, phrases, command.argument, message)
        now = self._clock()
        behind = await self._catch_up(chat, phrases, now, CATCH_UP)
        if command.name != "search":
            await self._executor.review(chat)
        executor = self._summary_executor if command.name == "summary" else self._executor
        zone = self._schedule.zone(chat)
        return (
            await executor.view(chat, phrases, zone, now, lambda views: views.answer(command, message))
            + behind
        )

    async def _confirm_removal(
        self, chat: int, phrases: Phrasebook, command: Command, removed: int
    ) -> Response:
        await _until(lambda: not self._outbox.removing(chat), CATCH_UP)
        await self._executor.scrub()
        messages = say("messages", phrases.language, count=removed)
        answer = phrases.answer("opted out" if command.name == "optout" else "forgotten", messages=messages)
        return answer + (phrases.answer("removal queued") if self._outbox.removing(chat) else [])

    async def _arrange_digest(
        self, chat: int, phrases: Phrasebook, argument: str, message: Message
    ) -> Response:
        if argument and not await self._adapter.is_admin(message.group, message.sender):
            return phrases.answer("admins only")
        if argument.lower() in OFF:
            self._schedule.cancel(chat)
        elif argument:
            try:
                self._schedule.arrange(chat, *parse_time(argument), self._clock())
            except InputError:
                return phrases.answer("which time")
        if (appointment := self._schedule.appointment(chat)) is None:
            return phrases.answer("digest off")
        zone = self._schedule.zone(chat) or datetime.fromtimestamp(appointment.due).astimezone().tzinfo
        return phrases.answer(
            "digest on", time="{:02}:{:02}".format(*divmod(appointment.minute, 60)), zone=zone
        )

    async def _catch_up(self, chat: int, phrases: Phrasebook, until: float, seconds: float) -> Response:
        """Wait for the messages up to a time to be annotated. Returns a warning if some are not."""
        await _until(lambda: not self._outbox.waiting(chat, until), seconds)
        count = self._outbox.waiting(chat, until)
        return (
            phrases.answer("behind", messages=say("messages", phrases.language, count=count)) if count else []
        )

    def _phrases(self, chat: int | None, asked_in_chinese: bool = False) -> Phrasebook:
        latest = ChatReader(self._db, chat).latest(_LANGUAGE_SAMPLE) if chat else []
        texts = [event.text for event in latest if not event.bot]
        return Phrasebook(language_of(texts) if texts else "zh" if asked_in_chinese else "en", self.prefix)


def log_failure(what: str, error: Exception) -> None:
    """Log where an error arose, but not its text, which may quote the chat."""
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s:\n%s", what, type(error).__name__, place)


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    pause, deadline = 0.002, asyncio.get_running_loop().time() + seconds
    while not condition() and asyncio.get_running_loop().time() < deadline:
        await asyncio.sleep(pause)
        pause = min(1.5 * pause, seconds / 20)
