"""Calls to the homeserver, with its errors as ours."""

import json
from collections.abc import Awaitable
from typing import Any

import aiohttp
import nio
from aiohttp_socks import ProxyConnectionError, ProxyError

from unsnarl.plugin.adapters.errors import PlatformError, RefusedError, TryAgainError

_UNREACHABLE = (aiohttp.ClientError, TimeoutError, ProxyConnectionError, ProxyError)


async def call(request: Awaitable[Any]) -> Any:
    """The result of one of nio's requests."""
    try:
        response = await request
    except _UNREACHABLE as error:
        raise TryAgainError(f"cannot reach the homeserver ({type(error).__name__})") from None
    if isinstance(response, nio.ErrorResponse):
        raise _failure(response.transport_response, response.status_code, response.retry_after_ms)
    return response


async def post(client: nio.AsyncClient, path: str, body: dict[str, Any]) -> Any:
    """The JSON answer to a request that nio has no method for."""
    headers = {"Authorization": f"Bearer {client.access_token}", "Content-Type": "application/json"}
    async with await call(
        client.send("POST", f"/_matrix/client/v3/{path}", json.dumps(body), headers)
    ) as http:
        if http.status != 200:
            raise _failure(http)
        return await call(http.json())


def number(text: object) -> int:
    return int(text) if isinstance(text, str) and text.isdecimal() else 0


def _failure(http: Any, code: str | None = None, retry_after_ms: int | None = None) -> PlatformError:
    cause = f"{http.status} {code or http.reason}"
    if http.status == 429 or http.status >= 500:
        after = number(http.headers.get("Retry-After")) or (retry_after_ms or 0) / 1000
        return TryAgainError(f"the homeserver answered {cause}", after=after)
    return RefusedError(cause)
