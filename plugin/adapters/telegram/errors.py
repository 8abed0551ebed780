"""aiogram's errors as ours."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from aiogram import exceptions
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError, UnconfirmedError


@contextmanager
def translated() -> Iterator[None]:
    """The text of a network error can hold the address, and so the token."""
    try:
        yield
    except exceptions.TelegramRetryAfter as error:
        raise TryAgainError("Telegram asks for a pause", after=error.retry_after) from None
    except (ProxyConnectionError, ProxyError, ProxyTimeoutError):
        raise TryAgainError("cannot reach Telegram through the proxy") from None
    except exceptions.TelegramConflictError:
        raise TryAgainError("another program polls for this bot, or it has a webhook") from None
    except (
        exceptions.TelegramNetworkError,
        exceptions.TelegramServerError,
        exceptions.ClientDecodeError,
    ) as error:
        if isinstance(error.__cause__ or error.__context__, aiohttp.ClientConnectorError):
            raise TryAgainError("cannot reach Telegram") from None
        raise UnconfirmedError(f"no proper answer from Telegram ({type(error).__name__})") from None
    except exceptions.TelegramAPIError as error:
        raise RefusedError(error.message) from None
