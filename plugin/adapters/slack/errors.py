"""slack-sdk's errors as ours."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from slack_sdk.errors import SlackApiError

from unsnarl.plugin.adapters.errors import PlatformError, RefusedError, TryAgainError, UnconfirmedError


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        if (status := getattr(error.response, "status_code", 500)) >= 500:
            raise failure(status, "") from None
        cause = str(error.response.get("error"))
        raise failure(status, cause, error.response.headers.get("Retry-After")) from None
    except aiohttp.ClientConnectorError:
        raise TryAgainError("cannot reach Slack") from None
    except (aiohttp.ClientError, OSError) as error:
        raise UnconfirmedError(f"no answer from Slack ({type(error).__name__})") from None


def failure(status: int, cause: str, retry_after: str | None = None) -> PlatformError:
    if status == 429:
        return TryAgainError("Slack asks for a pause", after=float(retry_after or 1))
    return UnconfirmedError("no proper answer from Slack") if status >= 500 else RefusedError(cause)
