"""`unsnarl worker`: one of the two agents, or both, each in a process of its own so that neither stalls the other."""

import asyncio
import gc
import logging
import os
import signal
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from prometheus_client import REGISTRY

from unsnarl.process import collect_less_often
from unsnarl.settings import Settings
from unsnarl.streams import metrics
from unsnarl.streams.child import ChildProcess, Report
from unsnarl.streams.connection import Connection, quieten_logs
from unsnarl.streams.consumer import StatefulConsumer, StateLimits
from unsnarl.streams.endpoints import serving
from unsnarl.streams.runner import AgentRunner
from unsnarl.streams.startup import prepare_topics
from unsnarl.streams.topics import Layout

__all__ = ["StateLimits", "run_worker"]

_DESCRIBE_SHARE = 0.05
"""Of the memory, where both agents run. Describing reads a group back from disk cheaply; annotating does not."""
_DESCRIBE_NICENESS = 5
"""Where the two share a core, annotating comes first."""

log = logging.getLogger(__name__)


def run_worker(
    connection: Connection,
    settings: Settings,
    limits: StateLimits,
    partitions: int | None,
    metrics_address: tuple[str, int | None],
    only: str | None = None,
) -> None:
    """Create the missing topics, and work until SIGTERM or SIGINT. `only` is `annotate` or `describe`."""
    with connection.explaining():
        layout = asyncio.run(prepare_topics(connection, partitions))
        child = None
        if only is None:
            share = replace(limits, memory_bytes=int(limits.memory_bytes * _DESCRIBE_SHARE))
            limits = replace(limits, memory_bytes=limits.memory_bytes - share.memory_bytes)
            child = ChildProcess(
                partial(_describe, connection.broker, connection.prefix, layout, share, settings)
            )
        try:
            asyncio.run(
                _serve(only or "annotate", connection, layout, limits, settings, metrics_address, child)
            )
        finally:
            if child:
                child.stop()
                child.join()
    log.info("stopped")


async def _serve(
    name: str,
    connection: Connection,
    layout: Layout,
    limits: StateLimits,
    settings: Settings,
    metrics_address: tuple[str, int | None],
    child: ChildProcess | None,
) -> None:
    consumer = _make_agent(name, connection, layout, limits, settings)
    runner, loop = AgentRunner(consumer), asyncio.get_running_loop()

    def is_ready() -> bool:
        return runner.is_ready() and (child is None or child.status.is_ready)

    def stop() -> None:
        runner.stop()
        if child:
            child.stop()

    def on_child_end() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(runner.stop, child.error if child else None)

    metrics.GROUPS.set_function(lambda: sum(journal.index.n_live for journal in consumer.journals.values()))
    metrics.PARTITIONS.set_function(lambda: len(consumer.positions))
    metrics.READY.set_function(is_ready)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop)
    if child:
        child.watch(on_child_end)
    async with serving(*metrics_address, is_ready, child or REGISTRY):
        await runner.run()


def _describe(
    broker: str, prefix: str, layout: Layout, limits: StateLimits, settings: Settings, report: Report
) -> None:
    """The child's work. A TLS context cannot be handed over, so it reads the variables itself."""
    quieten_logs()
    connection = Connection.from_environment(broker, prefix)

    async def main() -> None:
        consumer = _make_agent("describe", connection, layout, limits, settings)
        # On Linux this lowers only the calling thread, which leaves heartbeats to Kafka their priority.
        await consumer.in_thread(partial(os.nice, _DESCRIBE_NICENESS))
        runner = AgentRunner(consumer)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, runner.stop)
        report(runner.is_ready)
        await runner.run()

    with connection.explaining():
        asyncio.run(main())


def _make_agent(
    name: str, connection: Connection, layout: Layout, limits: StateLimits, settings: Settings
) -> StatefulConsumer[Any]:
    """Each imports only its own models."""
    consumer: StatefulConsumer[Any]
    if name == "annotate":
        from unsnarl.streams.annotate import AnnotateAgent

        consumer = AnnotateAgent(connection, layout, limits, settings)
    else:
        from unsnarl.streams.describe import DescribeAgent

        consumer = DescribeAgent(connection, layout, limits, settings)
    consumer.check_models()
    # The models and libraries stay for good, and a collection that walks them stalls a step.
    gc.freeze()
    collect_less_often()
    return consumer
