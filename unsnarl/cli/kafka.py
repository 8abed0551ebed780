"""The commands that talk to Kafka: `worker`, `publish` and `tail`."""

import logging
import signal
import sys
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import Command, option, tz_option, with_settings
from unsnarl.cli.source import with_source
from unsnarl.errors import needs_extra
from unsnarl.settings import Settings

if TYPE_CHECKING:
    from unsnarl.exports import Source
    from unsnarl.streams.connection import Connection

LOCAL_BROKER = "127.0.0.1:9092"
_PUBLISH_BATCH = 2000


def kafka_options(default_broker: str | None = LOCAL_BROKER) -> Callable[[Command], Command]:
    """Add `--broker` and `--prefix`; `connect` makes a connection of them."""
    broker = option(
        "--broker", default=default_broker, metavar="HOST:PORT", help="Kafka; several with commas."
    )
    prefix = option("--prefix", default="chat", help="What the topics' names begin with.")
    return lambda command: broker(prefix(command))


def connect(broker: str, prefix: str) -> "Connection":
    """The connection, with TLS and SASL as the environment sets them."""
    with needs_extra("kafka"):
        from unsnarl.streams.connection import Connection, quieten_logs
    quieten_logs()
    return Connection.from_environment(broker, prefix)


@click.command()
@kafka_options()
@option("--partitions", type=click.IntRange(min=1), help="Of new topics: the most workers.  [default: 8]")
@option("--metrics-host", default="127.0.0.1", help="Where /metrics, /healthz and /readyz listen.")
@option(
    "--metrics-port",
    type=click.IntRange(0, 65535),
    help="Their port.  [default: 9464, or a free one if that is taken]",
)
@option(
    "--idle-days",
    type=click.FloatRange(min=0, min_open=True),
    default=7,
    help="Drop the texts of a group or a thread that is silent for this long.",
)
@option(
    "--memory-mb",
    type=click.IntRange(min=1),
    default=2200,
    help="The most for the state of active groups; the rest is on disk.",
)
@option("--only", type=click.Choice(("annotate", "describe")), help="Run one of the two agents.")
@with_settings
def worker(
    settings: Settings,
    broker: str,
    prefix: str,
    partitions: int | None,
    metrics_host: str,
    metrics_port: int | None,
    idle_days: float,
    memory_mb: int,
    only: str | None,
) -> None:
    """Annotate the messages on Kafka, and describe their threads."""
    # Until the worker takes this signal over, it has nothing in hand.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    connection = connect(broker, prefix)
    with needs_extra("kafka"):
        from unsnarl.streams.worker import StateLimits, run_worker
    limits = StateLimits(idle_seconds=idle_days * 24 * 3600, memory_bytes=memory_mb * 1_000_000)
    run_worker(connection, settings, limits, partitions, (metrics_host, metrics_port), only)


@click.command()
@kafka_options()
@tz_option
@with_source
def publish(source: "Source", broker: str, prefix: str) -> None:
    """Send the messages of FILE to Kafka."""
    import asyncio

    # A topic that was made a moment ago takes a retry or two, which is nothing to warn of.
    logging.getLogger("aiokafka").setLevel(logging.ERROR)
    count = asyncio.run(_publish(connect(broker, prefix), source))
    click.echo(f"unsnarl: sent {count:,} to {prefix}.messages", err=True)


@click.command()
@kafka_options()
@click.option(
    "--topic",
    type=click.Choice(("annotated", "threads", "dead-letters")),
    default="annotated",
    help="Which results to follow.",
)
@click.option("--new", is_flag=True, help="Leave out what the topic already holds.")
@click.option("-n", "--count", type=click.IntRange(min=1), help="Stop after this many records.")
def tail(broker: str, prefix: str, topic: str, new: bool, count: int | None) -> None:
    """Follow the results on Kafka, one JSON record a line."""
    import asyncio

    asyncio.run(_tail(connect(broker, prefix), topic, not new, count or sys.maxsize))


async def _publish(connection: "Connection", source: "Source") -> int:
    from msgspec.structs import replace

    from unsnarl.streams.client import Publisher

    count = 0
    last_times: dict[str, datetime] = {}
    async with Publisher(connection) as publisher:
        for batch in source.batches(_PUBLISH_BATCH):
            # In a file a missing time is that of the group's previous message; on Kafka it would be now.
            for place, message in enumerate(batch):
                if message.time is None:
                    batch[place] = replace(message, time=last_times.get(message.group))
                elif message.kind == "message":
                    last_times[message.group] = message.time
            await publisher.publish(batch)
            count += len(batch)
    return count


async def _tail(connection: "Connection", topic: str, from_start: bool, count: int) -> None:
    from msgspec import Raw

    from unsnarl.streams.client import Subscriber
    from unsnarl.terminal import json_lines

    async with Subscriber(connection, topic, from_start=from_start) as subscriber:
        while count:
            values = [Raw(record.value) for record in await subscriber.records() if record.value][:count]
            click.echo(json_lines(values), nl=False)
            count -= len(values)
