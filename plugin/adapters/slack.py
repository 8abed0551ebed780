"""Slack, on slack-bolt in Socket Mode, which needs no public address."""

import asyncio
import html
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import aiohttp
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from unsnarl.errors import InputError
from unsnarl.exports.markup import file_placeholder, slack_text
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.quoting import LINK_LABEL, without_mentions
from unsnarl.schema import Kind, Message

log = logging.getLogger(__name__)

_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_MENTION = re.compile(r"<@(\w+)")


class SlackAdapter(Adapter):
    """One workspace. A chat is a channel's id."""

    name = "slack"
    prefix = "!"
    limits = Limits(size=3000, burst=3, interval=1)

    def __init__(self, bot_token: str, app_token: str, api_url: str | None = None) -> None:
        # The library's own retries would repeat a message that may have arrived.
        self._web = AsyncWebClient(bot_token, api_url or AsyncWebClient.BASE_URL, retry_handlers=[])
        self._app_token = app_token
        self._workspace = ""
        self._names: dict[str, str] = {}
        self._in_order = asyncio.Lock()

    async def listen(self, inbox: Inbox) -> None:
        try:
            with _translated():
                me = await self._web.auth_test()
                url = (await self._web.apps_connections_open(app_token=self._app_token))["url"]
        except UnconfirmedError as error:
            raise TryAgainError(str(error)) from None
        except RefusedError as error:
            advice = "check UNSNARL_SLACK_BOT_TOKEN and UNSNARL_SLACK_APP_TOKEN"
            raise InputError(f"Slack refused the bot ({error}); {advice}") from None
        self._workspace = me["url"]

        async def authorize() -> AuthorizeResult:
            return AuthorizeResult.from_auth_test_response(bot_token=self._web.token, auth_test_response=me)

        async def on_event(event: dict[str, Any]) -> None:
            async with self._in_order:
                if event["type"] == "channel_deleted":
                    inbox.erase(event["channel"])
                elif message := await self._message(event):
                    inbox.receive(Incoming(message, private=event.get("channel_type") == "im"))

        # An event is acknowledged only once it is stored; Slack sends it again otherwise.
        app = AsyncApp(authorize=authorize, process_before_response=True)
        app.event(re.compile("message|channel_deleted"))(on_event)
        handler = AsyncSocketModeHandler(app, self._app_token, web_client=self._web)
        handler.client.wss_uri = url
        try:
            await handler.connect_async()  # type: ignore[no-untyped-call]
            log.info("connected to %s as %s", self._workspace, me["user"])
            await asyncio.Event().wait()
        finally:
            await handler.close_async()  # type: ignore[no-untyped-call]

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        # Rich text is the one form in which Slack both shows links and reads no markup into the text.
        elements: list[dict[str, str]] = []
        for line in lines:
            elements.append(
                {"type": "text", "text": "\n" * bool(elements) + line.text + " " * bool(line.url)}
            )
            if line.url:
                elements.append({"type": "link", "url": line.url, "text": LINK_LABEL})
        with _translated():
            await self._web.chat_postMessage(
                channel=to.person or to.chat,
                thread_ts=to.thread_root,
                text=self.compose(lines),
                blocks=[
                    {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}
                ],
                mrkdwn=False,
                unfurl_links=False,
                unfurl_media=False,
            )

    async def is_admin(self, chat: str, sender: str) -> bool:
        with _translated():
            user = (await self._web.users_info(user=sender))["user"]
        return bool(user.get("is_admin") or user.get("is_owner"))

    def markup(self, line: Line) -> str:
        """The form that notifications show."""
        return html.escape(without_mentions(line.text), quote=False)

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str:
        within = f"?thread_ts={thread_root}&cid={chat}" if thread_root else ""
        return f"{self._workspace}archives/{chat}/p{message_id.replace('.', '')}{within}"

    async def _message(self, event: dict[str, Any]) -> Message | None:
        group = event["channel"]
        kind: Kind = "message"
        if event.get("subtype") == "message_deleted":
            return Message(kind="delete", group=group, id=event["deleted_ts"])
        if event.get("subtype") == "message_changed":
            event, kind = event["message"], "edit"
        # A deleted message that has replies is changed into a tombstone.
        if event.get("subtype") == "tombstone":
            return Message(kind="delete", group=group, id=event["ts"])
        if event.get("subtype") not in _SPOKEN or not (sender := event.get("user") or event.get("bot_id")):
            return None
        raw = event.get("text") or ""
        for user in {event.get("user") or "", *_MENTION.findall(raw)}.difference([""], self._names):
            await self._look_up(user)
        text, mentions = slack_text(raw, self._names.get)
        files = [file_placeholder(file.get("name") or "") for file in event.get("files", ())]
        return Message(
            kind=kind,
            group=group,
            id=event["ts"],
            sender=sender,
            sender_name=self._names.get(sender) or event.get("username"),
            text=text or " ".join(files),
            time=datetime.fromtimestamp(float(event["ts"]), UTC),
            thread_root=event.get("thread_ts") if event.get("thread_ts") != event["ts"] else None,
            mentions=mentions,
            bot="bot_id" in event,
        )

    async def _look_up(self, user: str) -> None:
        """Learn a name. A message is worth more than its sender's name, so failing is no matter."""
        with suppress(PlatformError), _translated():
            found = (await asyncio.wait_for(self._web.users_info(user=user), 10))["user"]
            profile = found.get("profile", {})
            self._names[user] = profile.get("display_name") or profile.get("real_name") or found["name"]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        status = getattr(error.response, "status_code", 500)
        if status == 429:
            after = float(error.response.headers.get("Retry-After", 1))
            raise TryAgainError("Slack asks for a pause", after=after) from None
        if status >= 500:
            raise UnconfirmedError("no proper answer from Slack") from None
        raise RefusedError(str(error.response.get("error"))) from None
    except aiohttp.ClientConnectorError:
        raise TryAgainError("cannot reach Slack") from None
    except (aiohttp.ClientError, OSError) as error:
        raise UnconfirmedError(f"no answer from Slack ({type(error).__name__})") from None
