"""The engine in a worker: messages go to `chat.messages`, and events come from `chat.annotated`."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable, Iterator

from msgspec.structs import replace

from unsnarl.plugin.backends import Backend
from unsnarl.plugin.limits import Backoff
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.schema import Event, Message
from unsnarl.streams.client import BrokerError, Connection, Publisher, Subscriber
from unsnarl.window import remember

_MAX_OWN_CORRECTIONS = 10_000

log = logging.getLogger(__name__)


class KafkaBackend(Backend):
    """On Kafka a chat is the group `PLATFORM:CHAT`, so that bots can share the topics."""

    def __init__(
        self, database: Database, writer: MessageWriter, connection: Connection, platform: str
    ) -> None:
        super().__init__(Outbox(database))
        self._db = database
        self._writer = writer
        self._connection = connection
        self._namespace = f"{platform}:"
        self._subscribed = asyncio.Event()
        self._own_corrections: dict[str, None] = {}
        """Already applied. The echo of one would undo a later correction of the same message."""
        self._name = database.recall("subscriber") or f"unsnarl-bot-{uuid.uuid4()}"
        database.remember("subscriber", self._name)
        # Deletions would never reach the windows of an earlier run without a broker.
        self._outbox.drop_windows()

    async def run(self) -> None:
        # While the broker is away aiokafka logs many errors a second; one warning an attempt is enough.
        logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
        await asyncio.gather(self._persist(self._subscribe), self._persist(self._publish))

    async def _persist(self, work: Callable[[], Awaitable[None]]) -> None:
        backoff = Backoff(longest=8)
        while True:
            try:
                await work()
            except BrokerError as error:
                log.warning("%s; messages wait in the store", error)
                await backoff.pause()

    async def _publish(self) -> None:
        # A new subscriber starts at the topic's end, and would miss the events of anything sent earlier.
        await self._subscribed.wait()
        async with Publisher(self._connection, timeout=15) as publisher:
            while True:
                batch = await self._next_batch()
                for correction in (m for m in batch.messages if m.kind == "correct"):
                    remember(self._own_corrections, _identity(correction), None, _MAX_OWN_CORRECTIONS)
                await publisher.publish(replace(m, group=self._namespace + m.group) for m in batch.messages)
                self._outbox.settle(batch)

    async def _subscribe(self) -> None:
        async with Subscriber(self._connection, name=self._name) as subscriber:
            self._subscribed.set()
            while True:
                if events := await subscriber.events():
                    with self._db.transaction():
                        for event in self._ours(events):
                            self._apply(event)
                    await subscriber.commit()

    def _ours(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            if event.group.startswith(self._namespace):
                yield replace(event, group=event.group.removeprefix(self._namespace))

    def _apply(self, event: Event) -> None:
        """Take an annotation, or a removal or a correction from any producer."""
        if event.kind == "message":
            self._outbox.annotate([event])
        elif event.kind == "correct" and _identity(event) in self._own_corrections:
            return
        elif (
            event.kind in ("delete", "forget", "correct") and (chat := self._db.chat(event.group)) is not None
        ):
            self._writer.follow(chat, event)


def _identity(correction: Message | Event) -> str:
    return repr((correction.group, correction.id, correction.time and correction.time.timestamp()))
