"""A thread with a connection and a narrator of its own, so that reading history never holds up the chat."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import tzinfo
from typing import TypeVar

from unsnarl.plugin.adapters.base import Adapter
from unsnarl.plugin.layout import Response
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.reader import ChatReader, stale_chats
from unsnarl.plugin.views import Views
from unsnarl.threads import Narrator

T = TypeVar("T")

_REVIEWED_AT_ONCE = 32


class QueryExecutor:
    """Does one job at a time."""

    def __init__(self, database: Database, narrator: Narrator, adapter: Adapter) -> None:
        self._db = database
        self._narrator = narrator
        self._adapter = adapter
        self._thread = ThreadPoolExecutor(1, "unsnarl-executor")

    async def view(
        self,
        chat: int,
        phrases: Phrasebook,
        zone: tzinfo | None,
        now: float,
        show: Callable[[Views], Response],
    ) -> Response:
        """Make an answer from one chat's history."""

        def work() -> Response:
            history = ChatReader(self._db, chat)
            return show(
                Views(
                    history=history,
                    narrator=self._narrator,
                    adapter=self._adapter,
                    phrases=phrases,
                    zone=zone,
                    now=now,
                )
            )

        return await self._run(work)

    async def review(self, chat: int | None = None) -> None:
        """Bring the status and tags of changed threads up to date, in one chat or in all."""
        for one in await self._run(lambda: stale_chats(self._db)) if chat is None else [chat]:
            while await self._run(self._review_some, one) == _REVIEWED_AT_ONCE:
                pass

    async def scrub(self) -> bool:
        return await self._run(self._db.scrub)

    def close(self) -> None:
        """Wait for the job in hand."""
        self._thread.shutdown(cancel_futures=True)

    def _review_some(self, chat: int) -> int:
        history = ChatReader(self._db, chat)
        if threads := history.stale_threads(_REVIEWED_AT_ONCE):
            history.review(threads, self._narrator.records(history.read(threads)[0]))
        return len(threads)

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
