"""The bot inside NoneBot: as a guest of someone else's host, or with a bare one for `unsnarl bot qq`."""

import asyncio
import logging
import secrets
import socket
from contextlib import AbstractContextManager, nullcontext
from ipaddress import ip_address
from typing import Any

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
    adapter.shares_account = True
    running: list[asyncio.Task[None]] = []

    def report(task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            log.error("the bot has stopped: %r", task.exception())

    @driver.on_startup
    async def start() -> None:
        _guard_http_routes()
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
    adapter, driver = QqAdapter(), nonebot.get_driver()

    @nonebot.on_type((v11.MessageEvent, v11.GroupRecallNoticeEvent), priority=0, block=False).handle()
    async def hear(event: v11.MessageEvent | v11.GroupRecallNoticeEvent) -> None:
        adapter.take(event)

    @driver.on_bot_connect
    async def connected(bot: v11.Bot) -> None:
        adapter.connected(bot)

    @driver.on_startup
    async def watch_arrivals() -> None:
        # NoneBot has no hook that runs in the order of arrival.
        if onebot := _onebot():
            parse = onebot.json_to_event

            def parse_and_announce(json_data: Any) -> v11.Event | None:
                adapter.announce(event := parse(json_data))
                return event

            onebot.json_to_event = parse_and_announce  # type: ignore[method-assign]

    return adapter


def _onebot() -> v11.Adapter | None:
    onebot = nonebot.get_adapters().get(v11.Adapter.get_name())
    return onebot if isinstance(onebot, v11.Adapter) else None


def _guard_http_routes() -> None:
    """OneBot's HTTP routes check a signing secret and not the token, so a token alone leaves them open."""
    if (onebot := _onebot()) is None:
        return
    config = onebot.onebot_config
    if config.onebot_secret or not config.onebot_access_token:
        return
    if config.onebot_api_roots:
        raise InputError(
            "anyone could report messages over HTTP in any name; set ONEBOT_SECRET, here and in the client"
        )
    config.onebot_secret = secrets.token_hex(32)
    log.info("ONEBOT_SECRET is not set, so reports over HTTP are refused; WebSockets are unaffected")
