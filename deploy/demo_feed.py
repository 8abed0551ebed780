"""Publishes the bundled sample chat over and over, so that the dashboard has something to show."""

import asyncio
import itertools
import os
import time
from datetime import timedelta
from importlib.resources import files

from msgspec.structs import replace

from unsnarl.schema import parse_message
from unsnarl.streams.client import Connection, Publisher

PAUSE_SECONDS = 0.1


async def main() -> None:
    sample = [
        parse_message(line) for line in files("unsnarl").joinpath("sample.jsonl").read_bytes().splitlines()
    ]
    connection = Connection.from_environment(
        os.environ["UNSNARL_BROKER"], os.environ.get("UNSNARL_PREFIX", "chat")
    )
    async with Publisher(connection) as publisher:
        for day in itertools.count():
            # A repeated id would only get its first answer again.
            lap = f"{time.time():.0f}-"
            for message in sample:
                fresh = replace(
                    message,
                    id=lap + message.id,
                    reply_to=message.reply_to and lap + message.reply_to,
                    thread_root=message.thread_root and lap + message.thread_root,
                    time=message.time and message.time + timedelta(days=day),
                )
                await publisher.publish([fresh])
                await asyncio.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    asyncio.run(main())
