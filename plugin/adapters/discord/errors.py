"""discord.py's errors as ours."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError


@contextmanager
def translated() -> Iterator[None]:
    """discord.py waits out rate limits itself, and the nonce makes any other retry safe."""
    try:
        yield
    except discord.HTTPException as error:
        if error.status == 429 or error.status >= 500:
            after = float(error.response.headers.get("Retry-After", 0))
            raise TryAgainError(f"Discord answered {error.status}", after=after) from None
        raise RefusedError(f"Discord answered {error.status}, code {error.code}") from None
    except (aiohttp.ClientError, OSError) as error:
        raise TryAgainError(f"cannot reach Discord ({type(error).__name__})") from None
