"""How long the bot's commands take with a million stored messages: `python -m benchmarks.bot [FILE]`.

The engine annotates FILE (default: the bundled sample) once. Copies of it then fill one group over 29 days,
which is the worst case, as no query can skip another group's rows. The real bot runs on that store. Each
command follows a fresh message, and is timed from its arrival until the last part of its answer is handed to
the platform. A store of 10,000 messages is timed in the same run.
"""

import asyncio
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import TypeVar

import click
import numpy as np
from msgspec.structs import replace

from unsnarl.engine import Engine
from unsnarl.exports import Source
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.quoting import html_line
from unsnarl.plugin.options import DAY, BotOptions
from unsnarl.plugin.review import ThreadReview, reviews, save
from unsnarl.plugin.service import serve
from unsnarl.plugin.store.database import open_store
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.reader import ChatReader, MessageRange
from unsnarl.plugin.store.rows import as_message
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.schema import Event, Message
from unsnarl.settings import Settings
from unsnarl.threads import Narrator

T = TypeVar("T")

GROUP = "busy"
SMALL = 10_000
_MAX_SOURCE = 5000
_COPIES_PER_CAST = 5
"""After so many copies other people speak, as a large group has many members."""


class Stopwatch(Adapter):
    """A platform that takes any answer at once, as one message."""

    name = "benchmark"
    prefix = "/"
    ephemeral_answers = True
    limits = Limits(size=100_000, burst=1, interval=0)

    def __init__(self) -> None:
        self.inbox: asyncio.Future[Inbox] = asyncio.Future()
        self.answers: asyncio.Queue[str] = asyncio.Queue()

    async def listen(self, inbox: Inbox) -> None:
        self.inbox.set_result(inbox)
        await asyncio.Event().wait()

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        self.answers.put_nowait(self.compose(lines))

    async def is_admin(self, chat: str, sender: str) -> bool:
        return True

    def markup(self, line: Line) -> str:
        return html_line(line)


def fill(path: Path, size: int, events: Sequence[Event], narrator: Narrator) -> None:
    """Store `size` messages by the bot's own code, with the annotations and reviews that the originals got."""
    start = time.time() - 29 * DAY
    originals: dict[str, ThreadReview] = {}
    with open_store(path, Stopwatch.name) as connect:
        database = connect()
        writer, outbox = MessageWriter(database), Outbox(database)
        chat = writer.register(GROUP, GROUP)
        reader = ChatReader(database, chat)
        for copy, done in enumerate(range(0, size, len(events))):
            copies = [_copy(event, copy) for event in events[: size - done]]
            with database.transaction():
                for place, event in enumerate(copies, done):
                    writer.add(chat, as_message(event), start + 29 * DAY * place / size)
                    outbox.annotate([event])
                database.execute("DELETE FROM outbox")
                threads = reader.stale_threads(len(copies))
                ids = [thread.thread.partition(".")[2] for thread in threads]
                originals = originals or dict(zip(ids, reviews(reader, narrator, threads), strict=True))
                for thread, review in zip(threads, map(originals.__getitem__, ids), strict=True):
                    questions = [f"{copy}.{one.partition('.')[2]}" for one in review.questions]
                    since = start + 29 * DAY * done / size
                    save(
                        database, chat, thread, review._replace(questions=questions, since=since, judged=None)
                    )
        assert reader.stats(MessageRange()).messages == size, "FILE has repeated ids"


def _into_one_group(message: Message) -> Message:
    links = {name: getattr(message, name) for name in ("id", "reply_to", "thread_root")}
    return replace(
        message, group=GROUP, **{name: one and f"{message.group}.{one}" for name, one in links.items()}
    )


def _copy(event: Event, copy: int) -> Event:
    links = {name: getattr(event, name) for name in ("id", "reply_to", "parent", "thread", "topic")}
    renamed = {name: value and f"{copy}.{value}" for name, value in links.items()}
    return replace(event, sender=f"{event.sender}.{copy // _COPIES_PER_CAST}", thread_root=None, **renamed)


def commands(chance: random.Random, event: Event, tags: Sequence[str]) -> Iterator[tuple[str, str]]:
    """One round, as (label, what is typed)."""
    scopes = ("", " 100", " last hour", " since yesterday", " 30d")
    fixed = ("threads", *(f"summary{scope}" for scope in scopes), "unanswered", "unanswered today", "topics")
    yield from ((command, command) for command in (*fixed, "topics 30d", "tags", "help", "digest 21:00"))
    words = (event.text or "").split() or ["x"]
    longest, number = max(words, key=len), chance.randint(1, 500)
    yield "summary @person", f"summary @{event.sender_name}"
    yield "summary SUBJECT", f"summary about {longest.lstrip('@0123456789')}"
    yield "thread N", f"thread {number}"
    yield "tag NAME", f"tag {chance.choice(tags)}"
    yield "search WORD", f"search {chance.choice(words)}"
    yield "search SENTENCE", f"search {' '.join(words[:12])}"
    yield "search, no match", f"search {chance.choice(words)} qx{chance.randint(0, 99)}"
    yield "resolved N", f"resolved {number}"
    yield "merge N M", f"merge {number} {number + 1}"
    yield "forget me", "forget me"


async def measure(
    path: Path, events: Sequence[Event], tags: Sequence[str], rounds: int
) -> dict[str, list[np.ndarray]]:
    """Wall and CPU milliseconds by command. The first round loads the models, and is left out."""
    adapter, chance = Stopwatch(), random.Random(0)
    service = asyncio.create_task(serve(adapter, BotOptions(store=path, cooldown=0), Settings()))
    inbox = await _while_serving(service, adapter.inbox)
    times = defaultdict(list)
    for turn in range(rounds + 1):
        event = chance.choice(events)
        for label, command in commands(chance, event, tags):
            fresh = chance.choice(events)
            for sender, text in ((fresh.sender, fresh.text), (f"{event.sender}.0", f"/{command}")):
                start = _clocks()
                message = Message(group=GROUP, id=str(time.time_ns()), sender=sender, text=text)
                inbox.receive(Incoming(message))
            answer = await _while_serving(service, asyncio.create_task(adapter.answers.get()))
            assert not answer.startswith("That went wrong") and "I am behind" not in answer, answer
            times[label] += [_clocks() - start] * (turn > 0)
    service.cancel()
    await asyncio.wait([service])
    return times | {"all": [one for some in times.values() for one in some]}


async def _while_serving(service: asyncio.Task[None], awaited: asyncio.Future[T]) -> T:
    await asyncio.wait([service, awaited], return_when=asyncio.FIRST_COMPLETED)
    if service.done():
        service.result()
    return awaited.result()


def _clocks() -> np.ndarray:
    return 1000 * np.array([time.perf_counter(), time.process_time()])


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--messages", default=1_000_000, show_default=True)
@click.option("--rounds", default=20, show_default=True)
@click.option("--store", type=click.Path(path_type=Path), help="Keep the large store here, to use it again.")
def main(file: Path | None, messages: int, rounds: int, store: Path | None) -> None:
    source = Source(file or Path(str(files("unsnarl") / "sample.jsonl")))
    chat = islice((message for message in source if message.kind == "message"), _MAX_SOURCE)
    engine = Engine()
    events = engine.feed_many(map(_into_one_group, chat))
    narrator = Narrator(engine.library)
    tags = sorted({tag for record in narrator.records(events) for tag in record.tags}) or ["none"]
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for path, size in ((Path(folder, "small"), SMALL), (store or Path(folder, "large"), messages)):
            if not path.exists():
                start = time.perf_counter()
                fill(path, size, events, narrator)
                seconds = time.perf_counter() - start
                print(f"stored {size:,} messages in {seconds:.0f} s, {path.stat().st_size / 1e6:.0f} MB")
            results.append(asyncio.run(measure(path, events, tags, rounds)))
    print(f"\n{'ms':24}{'p50':>8}{'p95':>8}{'CPU p95':>10}{f'p95 at {SMALL:,}':>16}{'ratio':>8}")
    for label, large in results[1].items():
        (p50, _), (p95, cpu) = np.percentile(large, [50, 95], axis=0)
        small = np.percentile(results[0][label], 95, axis=0)[0]
        print(f"{label:24}{p50:8.0f}{p95:8.0f}{cpu:10.0f}{small:16.0f}{p95 / small:8.1f}")


if __name__ == "__main__":
    main()
