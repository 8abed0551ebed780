"""Reads a Slack channel's history, with the replies in its threads."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from unsnarl.plugin.adapters.backfill import FetchedHistory, Gap
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError
from unsnarl.plugin.adapters.slack.errors import translated
from unsnarl.plugin.adapters.slack.messages import SlackTranslator

_PAGE = 200
_FIRST_READ_THREADS = 40
"""Each thread is a call, and Slack allows about fifty a minute."""
_THREAD_LIFE = 3 * 86_400
"""Slack lists replies only under their thread's first message, which is looked for this far back."""
_ATTEMPTS = 5


async def pages(method: Callable[..., Awaitable[Any]], field: str, **given: Any) -> AsyncIterator[Any]:
    """The items of a paged list, waiting where Slack asks for a pause."""
    cursor, failures = None, 0
    while cursor != "":
        try:
            with translated():
                page = await method(cursor=cursor, **{"limit": _PAGE} | given)
        except TryAgainError as error:
            if not error.after or (failures := failures + 1) == _ATTEMPTS:
                raise
            await asyncio.sleep(error.after)
            continue
        for item in page.get(field) or ():
            yield item
        cursor = (page.get("response_metadata") or {}).get("next_cursor") or ""


async def fetch_history(
    web: AsyncWebClient, translator: SlackTranslator, chat: str, gap: Gap
) -> FetchedHistory:
    oldest = gap.since - (_THREAD_LIFE if gap.known else 0)
    complete_from: dict[str | None, float] = {None: gap.since}
    events: dict[str, dict[str, Any]] = {}
    async for event in pages(web.conversations_history, "messages", channel=chat, oldest=f"{oldest:.6f}"):
        events[event["ts"]] = event
        if len(events) == gap.limit:
            complete_from[None] = max(gap.since, float(event["ts"]))
            break
    roots = [ts for ts, event in events.items() if float(event.get("latest_reply", 0)) > gap.since]
    roots += {seen.thread_root for seen in gap.known if seen.thread_root}.difference(roots)
    for root in roots[: None if gap.known else _FIRST_READ_THREADS]:
        try:
            async for event in pages(web.conversations_replies, "messages", channel=chat, ts=root):
                events[event["ts"]] = event
        except RefusedError as error:
            if str(error) != "thread_not_found":
                continue
        complete_from[root] = gap.since
    found = [
        await translator.incoming(chat, events[ts])
        for ts in sorted(events, key=float)
        if float(ts) > gap.since
    ]
    return FetchedHistory([one for one in found if one and one.message.kind == "message"], complete_from)
