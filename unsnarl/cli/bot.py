"""`unsnarl bot PLATFORM`: run the chat bot."""

import functools
import os
from collections.abc import Callable, Coroutine
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from unsnarl.cli.kafka import kafka_options
from unsnarl.cli.options import Command, option, with_settings
from unsnarl.errors import InputError, needs_extra
from unsnarl.plugin.options import BotOptions
from unsnarl.settings import Settings

if TYPE_CHECKING:
    from unsnarl.plugin.adapters.base import Adapter

_PORT = click.IntRange(1, 65535)


@click.group(subcommand_metavar="PLATFORM [OPTIONS]")
def bot() -> None:
    """Run the chat bot on one platform.

    The engine runs in the bot's own process, or behind Kafka with --broker.
    """


def _with_options(command: Callable[..., Coroutine[Any, Any, None]]) -> Command:
    """Add the options of every platform as `options` and `settings`, and run until a signal says stop."""

    @option(
        "--store",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The history file.  [default: unsnarl-PLATFORM.sqlite]",
    )
    @option("--retention-days", type=float, default=BotOptions.retention_days, help="How long to keep it.")
    @option(
        "--cooldown", type=float, default=BotOptions.cooldown, help="Seconds between a person's commands."
    )
    @option("--chat", "chats", multiple=True, help="Serve only this chat's id; may be repeated.")
    @kafka_options(None)
    @with_settings
    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        import asyncio

        options = BotOptions(**{field.name: given.pop(field.name) for field in fields(BotOptions)})
        asyncio.run(_until_stopped(command(options=options, **given)))

    return wrapper


def _url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url is not None and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
        raise click.BadParameter(f"{url!r} is no address; give one that begins with https://")
    return url


_api_url_option = option("--api-url", callback=_url, help="Another address for the platform's API.")


@bot.command()
@option("--server", required=True, help="The network's host name.")
@option("--port", type=_PORT, help="[default: 6697, or 6667 with --no-tls]")
@option("--tls/--no-tls", default=True, help="Encrypt, and check the server's certificate.")
@option("--nick", default="unsnarl", help="The bot's name.")
@option("--channel", "channels", multiple=True, required=True, help="One to join; may be repeated.")
@option("--account", help="The account to log in to with SASL.  [default: the nick]")
@option("--operator", help="Who runs the bot, shown in its real name.")
@_with_options
async def irc(
    server: str,
    port: int | None,
    tls: bool,
    nick: str,
    channels: tuple[str, ...],
    account: str | None,
    operator: str | None,
    **shared: Any,
) -> None:
    """IRC. An account's password goes in UNSNARL_IRC_SASL_PASSWORD, a server's in UNSNARL_IRC_PASSWORD."""
    with needs_extra("irc"):
        from unsnarl.plugin.adapters.irc import IrcAdapter, SaslLogin
    names = [name.strip() for given in channels for name in given.split(",") if name.strip()]
    logs_in = account or os.environ.get("UNSNARL_IRC_SASL_PASSWORD")
    adapter = IrcAdapter(
        *(server, port or (6697 if tls else 6667), nick, names),
        tls=tls,
        password=os.environ.get("UNSNARL_IRC_PASSWORD") or None,
        login=SaslLogin(account or nick, _secret("IRC_SASL_PASSWORD")) if logs_in else None,
        operator=operator,
    )
    await _serve(adapter, **shared)


@bot.command()
@option("--homeserver", required=True, callback=_url, help="Such as https://matrix.example.org.")
@_with_options
async def matrix(homeserver: str, **shared: Any) -> None:
    """Matrix. The access token goes in UNSNARL_MATRIX_TOKEN."""
    with needs_extra("matrix"):
        from unsnarl.plugin.adapters.matrix import MatrixAdapter
    await _serve(MatrixAdapter(homeserver, _secret("MATRIX_TOKEN")), **shared)


@bot.command()
@_api_url_option
@_with_options
async def telegram(api_url: str | None, **shared: Any) -> None:
    """Telegram. The token goes in UNSNARL_TELEGRAM_TOKEN."""
    with needs_extra("telegram"):
        from unsnarl.plugin.adapters.telegram import TelegramAdapter
    await _serve(TelegramAdapter(_secret("TELEGRAM_TOKEN"), api_url), **shared)


@bot.command()
@_api_url_option
@_with_options
async def discord(api_url: str | None, **shared: Any) -> None:
    """Discord. The token goes in UNSNARL_DISCORD_TOKEN."""
    with needs_extra("discord"):
        from unsnarl.plugin.adapters.discord import DiscordAdapter
    await _serve(DiscordAdapter(_secret("DISCORD_TOKEN"), api_url), **shared)


@bot.command()
@_api_url_option
@_with_options
async def slack(api_url: str | None, **shared: Any) -> None:
    """Slack. The tokens go in UNSNARL_SLACK_BOT_TOKEN and UNSNARL_SLACK_APP_TOKEN."""
    with needs_extra("slack"):
        from unsnarl.plugin.adapters.slack import SlackAdapter
    await _serve(SlackAdapter(_secret("SLACK_BOT_TOKEN"), _secret("SLACK_APP_TOKEN"), api_url), **shared)


@bot.command()
@option("--host", default="127.0.0.1", help="Where to wait for the OneBot client.")
@option("--port", type=_PORT, default=8080, help="Its port.")
@_with_options
async def qq(host: str, port: int, **shared: Any) -> None:
    """QQ, through a OneBot v11 client. Its access token goes in UNSNARL_QQ_TOKEN."""
    with needs_extra("qq"):
        from unsnarl.plugin import nonebot_host
    await nonebot_host.host((host, port), os.environ.get("UNSNARL_QQ_TOKEN") or None, **shared)


def _secret(name: str) -> str:
    if not (value := os.environ.get(f"UNSNARL_{name}", "").strip()):
        raise InputError(f"UNSNARL_{name} is not set; docs/platforms/ says where to get it")
    return value


async def _serve(adapter: "Adapter", options: BotOptions, settings: Settings) -> None:
    from unsnarl.plugin.service import serve

    await serve(adapter, options, settings)


async def _until_stopped(work: Coroutine[Any, Any, None]) -> None:
    import asyncio
    import signal
    from contextlib import suppress

    task, loop = asyncio.create_task(work), asyncio.get_running_loop()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(task.cancel))
    with suppress(asyncio.CancelledError):
        await task
