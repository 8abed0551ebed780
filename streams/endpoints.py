"""The worker's HTTP side: /metrics, /healthz and /readyz, and nothing that shows state."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.registry import Collector

from unsnarl.errors import InputError

DEFAULT_PORT = 9464

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(
    host: str, port: int | None, is_ready: Callable[[], bool], collector: Collector
) -> AsyncIterator[None]:
    """Answer on the worker's own event loop, so that an answer from /healthz shows that it turns."""

    async def metrics(_request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(collector), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def health(_request: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def readiness(_request: web.Request) -> web.Response:
        return web.Response(text="ready\n") if is_ready() else web.Response(text="not ready\n", status=503)

    application = web.Application()
    application.add_routes(
        [web.get("/metrics", metrics), web.get("/healthz", health), web.get("/readyz", readiness)]
    )
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, host, port)
        log.info("metrics on http://%s:%d/metrics", host, runner.addresses[0][1])
        yield
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int | None) -> None:
    try:
        await web.TCPSite(runner, host, DEFAULT_PORT if port is None else port).start()
    except OSError as error:
        if port is not None:
            raise InputError(f"cannot serve the metrics on {host}:{port}: {error.strerror}") from None
        log.warning("port %d is taken, so the metrics get a free one; --metrics-port fixes it", DEFAULT_PORT)
        await _listen(runner, host, 0)
