"""A thread with a connection and models of its own, so that reading history never holds up the chat."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from unsnarl.plugin.store.database import Database
from unsnarl.threads import Narrator

T = TypeVar("T")


class QueryExecutor:
    """Runs one job at a time."""

    def __init__(self, database: Database, narrator: Narrator, *, uses_llm: bool = False) -> None:
        self.uses_llm = uses_llm
        self._db = database
        self._narrator = narrator
        self._thread = ThreadPoolExecutor(1, "unsnarl-query")

    async def run(self, job: Callable[[Database, Narrator], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, self._db, self._narrator)

    async def scrub(self) -> bool:
        return await self.run(lambda database, _: database.scrub())

    def close(self) -> None:
        """Wait for the job in hand."""
        self._thread.shutdown(cancel_futures=True)
