"""The parts of a running bot that all its jobs share."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from unsnarl.plugin.adapters.base import Adapter
from unsnarl.plugin.backends import Backend
from unsnarl.plugin.clock import WatchedClock
from unsnarl.plugin.executor import QueryExecutor
from unsnarl.plugin.layout import Response
from unsnarl.plugin.options import BotOptions
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.sender import RateLimitedSender
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.reader import ChatReader
from unsnarl.plugin.store.schedule import DigestSchedule
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.threads.wording import language_of

_LANGUAGE_SAMPLE = 50


@dataclass(frozen=True, kw_only=True)
class BotContext:
    """Only the event loop's thread uses these. Other threads have connections of their own."""

    adapter: Adapter
    options: BotOptions
    clock: WatchedClock
    path: Path
    database: Database
    writer: MessageWriter
    schedule: DigestSchedule
    backend: Backend
    sender: RateLimitedSender
    executor: QueryExecutor
    summary_executor: QueryExecutor
    """A second one where summaries wait for an LLM."""

    def serves(self, chat: str, community: str | None = None) -> bool:
        """Whether `--chat` names the chat or its community, by its first id or by a later one."""
        listed = self.options.chats
        if not listed or chat in listed or community in listed:
            return True
        return any(self.database.recall(f"successor {one}") in (chat, community or chat) for one in listed)

    def phrases(self, chat: int | None, asked_in_chinese: bool = False) -> Phrasebook:
        """The bot's words in the language of the chat's latest messages."""
        latest = ChatReader(self.database, chat).latest(_LANGUAGE_SAMPLE) if chat else []
        texts = [event.text for event in latest if not event.bot]
        language = language_of(texts) if texts else "zh" if asked_in_chinese else "en"
        return Phrasebook(language, self.adapter.prefix)

    def local_time(self, chat: int, time: float) -> datetime:
        """A time in the chat's zone."""
        zone = self.schedule.zone(chat)
        return datetime.fromtimestamp(time, zone).astimezone(zone)

    async def catch_up(self, chat: int, phrases: Phrasebook, until: float, seconds: float) -> Response:
        """Wait for the messages up to a time to be annotated. Returns a warning if some are not."""
        outbox = Outbox(self.database)
        await wait_until(lambda: not outbox.waiting(chat, until), seconds)
        count = outbox.waiting(chat, until)
        return phrases.response("behind", messages=phrases.word("messages", count)) if count else []


async def wait_until(condition: Callable[[], bool], seconds: float) -> None:
    """Return once the condition holds, or the time is up."""
    pause, deadline = 0.002, asyncio.get_running_loop().time() + seconds
    while not condition() and asyncio.get_running_loop().time() < deadline:
        await asyncio.sleep(pause)
        pause = min(1.5 * pause, seconds / 20)
