"""Puts the bot together, and keeps its parts running: the platform, the engine, the digests, the sweeping."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from pathlib import Path

from unsnarl.errors import needs_extra
from unsnarl.models.registry import ModelRegistry
from unsnarl.plugin.adapters.base import Adapter
from unsnarl.plugin.adapters.errors import TryAgainError
from unsnarl.plugin.backends import Backend
from unsnarl.plugin.bot import Bot
from unsnarl.plugin.executor import QueryExecutor
from unsnarl.plugin.limits import Backoff
from unsnarl.plugin.options import DAY, BotOptions
from unsnarl.plugin.responder import Responder, log_failure
from unsnarl.plugin.store.database import Database, open_store
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.schedule import DigestSchedule
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.settings import Settings
from unsnarl.threads import Llm, Narrator

log = logging.getLogger(__name__)

TICK = 1.0
_REVIEW_EVERY = 15.0
_EXPIRE_EVERY = 600.0

Clock = Callable[[], float]


async def serve(adapter: Adapter, options: BotOptions, settings: Settings, clock: Clock = time.time) -> None:
    """Run the bot until cancelled, or until a part fails for good."""
    path = options.store or Path(re.sub(r"[^\w.]+", "-", f"unsnarl-{adapter.name}") + ".sqlite")
    async with AsyncExitStack() as stack:
        connect = stack.enter_context(open_store(path, adapter.name))
        database = connect()
        writer, schedule = MessageWriter(database), DigestSchedule(database, settings.tz)
        Outbox(database).requeue()
        backend = _backend(database, writer, adapter, options, settings)

        def executor(llm: Llm | None) -> QueryExecutor:
            # A library's caches serve one thread.
            narrator = Narrator(ModelRegistry(settings), llm)
            return stack.enter_context(closing(QueryExecutor(connect(), narrator, adapter)))

        main_executor, llm = executor(None), Llm.from_environment()
        executors = (main_executor, executor(llm) if llm else main_executor)
        responder = Responder(database, schedule, adapter, executors, options, clock)
        bot = Bot(database, writer, backend, responder, options, clock)
        stack.push_async_callback(bot.close)
        log.info("keeping %g days of history in %s", options.retention_days, path.resolve())
        tasks = [
            asyncio.create_task(part)
            for part in (
                _listen(adapter, bot),
                backend.run(),
                _send_digests(schedule, responder, clock),
                _expire(writer, backend, options.retention_days * DAY, clock),
                _scrub(database, main_executor),
                _review(main_executor),
            )
        ]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


def _backend(
    database: Database, writer: MessageWriter, adapter: Adapter, options: BotOptions, settings: Settings
) -> Backend:
    if options.broker is None:
        from unsnarl.engine import Engine
        from unsnarl.plugin.backends.local import LocalBackend

        return LocalBackend(Outbox(database), Engine(settings))
    with needs_extra("kafka"):
        from unsnarl.plugin.backends.kafka import KafkaBackend
        from unsnarl.streams.client import Connection
    connection = Connection.from_environment(options.broker, options.prefix)
    return KafkaBackend(database, writer, connection, adapter.name)


async def _listen(adapter: Adapter, bot: Bot) -> None:
    backoff = Backoff()
    while True:
        try:
            await adapter.listen(bot)
        except TryAgainError as error:
            log.warning("%s; connecting again", error)
            await backoff.pause(error.after)


async def _send_digests(schedule: DigestSchedule, responder: Responder, clock: Clock) -> None:
    sending: dict[int, asyncio.Task[None]] = {}
    # A digest that fell due while the bot was down should hold what the platform is about to replay.
    await asyncio.sleep(10 * TICK)
    async with asyncio.TaskGroup() as group:
        while True:
            await asyncio.sleep(TICK)
            sending = {chat: task for chat, task in sending.items() if not task.done()}
            for appointment in schedule.due(clock(), busy=sending):
                sending[appointment.chat] = group.create_task(responder.send_digest(appointment))


async def _expire(writer: MessageWriter, backend: Backend, retention: float, clock: Clock) -> None:
    while True:
        now = clock()
        while writer.expire(now - retention):
            backend.wake()
            await asyncio.sleep(0.01)
        while clock() < now + min(_EXPIRE_EVERY, retention / 10):
            await asyncio.sleep(TICK)


async def _scrub(database: Database, executor: QueryExecutor) -> None:
    while True:
        await asyncio.sleep(TICK)
        if database.needs_scrub:
            database.needs_scrub = False
            if not await executor.scrub():
                database.needs_scrub = True


async def _review(executor: QueryExecutor) -> None:
    """Work ahead of the commands."""
    while True:
        try:
            await executor.review()
        except Exception as error:
            log_failure("reviewing threads", error)
        await asyncio.sleep(_REVIEW_EVERY)
