"""Puts the bot together, and keeps its parts running."""

import asyncio
import logging
import re
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from unsnarl.errors import needs_extra
from unsnarl.models.registry import ModelRegistry
from unsnarl.plugin.adapters.base import Adapter
from unsnarl.plugin.adapters.errors import TryAgainError
from unsnarl.plugin.auto_threads import ThreadOpener
from unsnarl.plugin.backends import Backend
from unsnarl.plugin.bot import Bot
from unsnarl.plugin.clock import WatchedClock
from unsnarl.plugin.context import BotContext
from unsnarl.plugin.digests import send_digest
from unsnarl.plugin.executor import QueryExecutor
from unsnarl.plugin.failures import log_failure
from unsnarl.plugin.limits import Backoff
from unsnarl.plugin.options import BotOptions
from unsnarl.plugin.review import review_all, review_outdated
from unsnarl.plugin.sender import RateLimitedSender
from unsnarl.plugin.store.database import Database, damaged, is_damage, open_store
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.reader import ChatReader
from unsnarl.plugin.store.schedule import DigestSchedule
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.settings import Settings
from unsnarl.threads import Llm, Narrator, parse_scope

log = logging.getLogger(__name__)

TICK = 1.0
"""Seconds. The intervals below are in ticks."""
_REVIEW_EVERY = 5
_OPEN_THREADS_EVERY = 4
_NOTE_CLOCK_EVERY = 60
_SETTLE = 10
_EXPIRE_EVERY = 600
_LATEST_TIME = "SELECT max((SELECT max(time) FROM messages WHERE chat = chats.chat)) FROM chats"


async def serve(
    adapter: Adapter, options: BotOptions, settings: Settings, clock: Callable[[], float] = time.time
) -> None:
    """Run the bot until cancelled, or until a part fails for good."""
    path = options.store or Path(re.sub(r"[^\w.]+", "-", f"unsnarl-{adapter.name}") + ".sqlite")
    try:
        async with AsyncExitStack() as stack:
            connect = stack.enter_context(open_store(path, adapter.name))
            database = connect()
            Outbox(database).requeue()

            def executor(llm: Llm | None) -> QueryExecutor:
                # A registry's caches serve one thread.
                narrator = Narrator(ModelRegistry(settings), llm)
                return stack.enter_context(
                    closing(QueryExecutor(connect(), narrator, uses_llm=llm is not None))
                )

            main_executor, llm = executor(None), Llm.from_environment()
            trusted = database.recall("clock") or database.value(_LATEST_TIME)
            context = BotContext(
                adapter=adapter,
                options=options,
                clock=WatchedClock(clock, trusted and float(trusted)),
                path=path,
                database=database,
                writer=MessageWriter(database),
                schedule=DigestSchedule(database, settings.tz),
                backend=_backend(database, adapter, options, settings),
                sender=RateLimitedSender(adapter),
                executor=main_executor,
                summary_executor=executor(llm) if llm else main_executor,
            )
            if llm:
                stack.callback(llm.close)  # Before its executor is closed, which waits for the job in hand.
            log.info("keeping %g days of history in %s", options.retention_days, path.resolve())
            await _run(context)
    except (sqlite3.DatabaseError, ExceptionGroup) as error:
        if any(map(is_damage, getattr(error, "exceptions", [error]))):
            raise damaged(path) from None
        raise


async def _run(context: BotContext) -> None:
    bot = Bot(context)
    parts = [
        _listen(context.adapter, bot),
        context.backend.run(),
        _watch_clock(context),
        _send_digests(context),
        _expire(context),
        _scrub(context),
        _warm_up(context),
        _repeat("reviewing threads", partial(review_all, context.executor), _REVIEW_EVERY),
        _repeat("reviewing old threads", partial(_review_outdated, context), _REVIEW_EVERY),
    ]
    if context.adapter.opens_threads:
        parts.append(_repeat("opening threads", ThreadOpener(context).open_due, _OPEN_THREADS_EVERY))
    tasks = [bot.failure, *map(asyncio.create_task, parts)]
    try:
        # `gather` would cancel the parts too, and the second cancellation would cut their clean-up short.
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))[0]:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await bot.close()


def _backend(database: Database, adapter: Adapter, options: BotOptions, settings: Settings) -> Backend:
    if options.broker is None:
        from unsnarl.engine import Engine
        from unsnarl.plugin.backends.local import LocalBackend

        return LocalBackend(Outbox(database), Engine(settings))
    with needs_extra("kafka"):
        from unsnarl.plugin.backends.kafka import KafkaBackend
        from unsnarl.streams.client import Connection
    connection = Connection.from_environment(options.broker, options.prefix)
    return KafkaBackend(database, MessageWriter(database), connection, adapter.name)


async def _listen(adapter: Adapter, bot: Bot) -> None:
    backoff = Backoff()
    while True:
        try:
            await adapter.listen(bot)
        except TryAgainError as error:
            log.warning("%s; connecting again", error)
            await backoff.pause(error.after)


async def _watch_clock(context: BotContext) -> None:
    for tick in count():
        if latest := context.clock.tick():
            context.writer.pull_back(latest)
        if tick % _NOTE_CLOCK_EVERY == 0:
            context.database.remember("clock", str(context.clock.trusted))
        await asyncio.sleep(TICK)


async def _send_digests(context: BotContext) -> None:
    sending: dict[int, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            await asyncio.sleep(TICK)
            # After a start, a digest should hold what the platform is about to replay; after a jump of the
            # clock, it may not be due at all.
            if context.clock.has_been_steady(_SETTLE):
                sending = {chat: task for chat, task in sending.items() if not task.done()}
                for digest in context.schedule.due(context.clock.now(), busy=sending):
                    sending[digest.chat] = group.create_task(send_digest(context, digest))


async def _expire(context: BotContext) -> None:
    clock, retention = context.clock, context.options.retention
    while True:
        now = clock.trusted
        while context.writer.expire(now - retention):
            context.backend.wake()
            await asyncio.sleep(0.01)
        while abs(clock.trusted - now) < min(_EXPIRE_EVERY, retention / 10):
            await asyncio.sleep(TICK)


async def _scrub(context: BotContext) -> None:
    database = context.database
    while True:
        await asyncio.sleep(TICK)
        if database.needs_scrub:
            database.needs_scrub = False
            if not await context.executor.scrub():
                database.needs_scrub = True


async def _warm_up(context: BotContext) -> None:
    """Load the date library and the views' models before a command needs them."""

    def load(database: Database, narrator: Narrator) -> None:
        parse_scope("monday", datetime.now(UTC))
        for chat in database.column("SELECT chat FROM threads LIMIT 1"):
            narrator.records(ChatReader(database, chat).latest(20))
        narrator.search_terms("fonts")

    await asyncio.sleep(_SETTLE * TICK)
    try:
        await context.executor.run(load)
    except Exception as error:
        log_failure("loading the models", error)


async def _review_outdated(context: BotContext) -> None:
    while await review_outdated(context.executor):
        await asyncio.sleep(TICK / 20)


async def _repeat(what: str, job: Callable[[], Awaitable[None]], ticks: int) -> None:
    while True:
        try:
            await job()
        except Exception as error:
            log_failure(what, error)
        await asyncio.sleep(ticks * TICK)
