"""The bot inside NoneBot: as a guest of someone else's host, or with a bare one for `unsnarl bot qq`."""

import asyncio
import logging
import secrets
import socket
from contextlib import AbstractContextManager, nullcontext
from ipaddress import ip_address

import nonebot
import uvicorn
from nonebot.adapters.onebot import v11

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.qq import QqAdapter
from unsnarl.plugin.options import BotOptions
from unsnarl.plugin.service import serve
from unsnarl.settings import Settings

log = logging.getLogger(__name__)


def attach(options: BotOptions, settings: Settings) -> None:
    """Start and stop with the host."""
    adapter, driver = _hearing_adapter(), nonebot.get_driver()
    running: list[asyncio.Task[None]] = []

    def report(task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            log.error("the bot has stopped: %r", task.exception())

    @driver.on_startup
    async def start() -> None:
        running.append(service := asyncio.create_task(serve(adapter, options, settings)))
        listening = asyncio.create_task(adapter.listening.wait())
        await asyncio.wait([service, listening], return_when=asyncio.FIRST_COMPLETED)
        listening.cancel()
        if service.done():
            service.result()
        service.add_done_callback(report)

    @driver.on_shutdown
    async def stop() -> None:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


async def host(address: tuple[str, int], token: str | None, options: BotOptions, settings: Settings) -> None:
    """Run a host with only this bot in it, until cancelled. The OneBot client connects to `address`."""
    try:
        listener = socket.create_server(
            address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"cannot listen on {address[0]}:{address[1]}: {error.strerror}") from None
    with listener:
        if not token and not ip_address(listener.getsockname()[0]).is_loopback:
            raise InputError("beyond loopback, anyone could pose as QQ; set UNSNARL_QQ_TOKEN")
        nonebot.init(
            driver="~fastapi",
            # At any lower level NoneBot logs every message.
            log_level="WARNING",
            onebot_access_token=token,
            # The adapter's HTTP routes check this secret and not the token. Nobody knows it, so they are shut.
            onebot_secret=secrets.token_hex(32),
            _env_file=(),
        )
        nonebot.get_driver().register_adapter(v11.Adapter)
        adapter = _hearing_adapter()
        server = _Server(uvicorn.Config(nonebot.get_asgi(), log_level="warning", timeout_graceful_shutdown=2))

        async def accept() -> None:
            await adapter.listening.wait()
            log.info("waiting for a OneBot client on ws://%s:%d/onebot/v11/ws", *listener.getsockname()[:2])
            await server.serve([listener])

        accepting = asyncio.create_task(accept())
        try:
            await serve(adapter, options, settings)
        finally:
            server.should_exit = True
            if adapter.listening.is_set():
                await accepting


class _Server(uvicorn.Server):
    """Leaves the signals to the command line, which stops the bot first."""

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()


def _hearing_adapter() -> QqAdapter:
    """An adapter that gets the host's events, without keeping them from other plugins."""
    adapter = QqAdapter()

    @nonebot.on_type((v11.MessageEvent, v11.GroupRecallNoticeEvent), priority=0, block=False).handle()
    async def hear(event: v11.MessageEvent | v11.GroupRecallNoticeEvent) -> None:
        adapter.take(event)

    return adapter
