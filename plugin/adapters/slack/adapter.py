"""What the bot does on Slack."""

import asyncio
import html
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Limits, Line, Membership
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.quoting import LINK_LABEL, without_mentions
from unsnarl.plugin.adapters.slack.errors import failure, translated
from unsnarl.plugin.adapters.slack.events import PREFIX, SlackEvents
from unsnarl.plugin.adapters.slack.history import pages
from unsnarl.plugin.adapters.slack.messages import SlackTranslator

log = logging.getLogger(__name__)


class SlackAdapter(Adapter):
    """One workspace. A chat is a channel's id."""

    name = "slack"
    prefix = PREFIX
    limits = Limits(size=3000, burst=3, interval=1)
    ephemeral_answers = True
    opens_threads = True

    def __init__(self, bot_token: str, app_token: str, api_url: str | None = None) -> None:
        # The library's own retries would repeat a message that may have arrived.
        self._web = AsyncWebClient(bot_token, api_url or AsyncWebClient.BASE_URL, retry_handlers=[])
        self._app_token = app_token
        self._workspace = ""
        self._name = ""

    async def listen(self, inbox: Inbox) -> None:
        try:
            with translated():
                me = await self._web.auth_test()
                url = (await self._web.apps_connections_open(app_token=self._app_token))["url"]
        except UnconfirmedError as error:
            raise TryAgainError(str(error)) from None
        except RefusedError as error:
            advice = "check UNSNARL_SLACK_BOT_TOKEN and UNSNARL_SLACK_APP_TOKEN"
            raise InputError(f"Slack refused the bot ({error}); {advice}") from None
        self._workspace, self._name = me["url"], me["user"]
        translator = SlackTranslator(self._web, me["user_id"], me.get("bot_id"))
        events = SlackEvents(inbox, self._web, translator, me["user_id"])
        # It reconnects by itself, and would log each session.
        logging.getLogger("slack_sdk").setLevel(logging.WARNING)
        socket = SocketModeClient(self._app_token, web_client=self._web)
        socket.wss_uri = url
        socket.message_listeners.append(events.take)
        try:
            await socket.connect()  # type: ignore[no-untyped-call]
            log.info("connected to %s as %s", self._workspace, self._name)
            await asyncio.Event().wait()
        finally:
            await events.close()
            await socket.close()  # type: ignore[no-untyped-call]

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        body: dict[str, Any] = {"text": self.compose(lines), "blocks": _blocks(lines), "mrkdwn": False}
        body |= {"unfurl_links": False, "unfurl_media": False}
        with translated():
            if to.interaction:
                hook = AsyncWebhookClient(to.interaction, retry_handlers=[])
                response = await hook.send_dict(body | {"response_type": "ephemeral"})
                if response.status_code != 200:
                    raise failure(response.status_code, "the slash command can no longer be answered")
            elif to.person and to.ephemeral:
                await self._web.chat_postEphemeral(
                    channel=to.chat, user=to.person, thread_ts=to.thread_root, **body
                )
            elif to.person:
                await self._web.chat_postMessage(channel=to.person, **body)
            else:
                # A reply is a thread on Slack, which a private chat has no use for.
                thread = to.thread_root or (None if to.chat.startswith("D") else to.reply_to)
                await self._web.chat_postMessage(channel=to.chat, thread_ts=thread, **body)

    async def open_thread(self, chat: str, message_id: str, title: str) -> None:
        await self.send(Address(chat=chat, thread_root=message_id), [Line(title)], message_id)

    async def is_admin(self, chat: str, sender: str) -> bool:
        with translated():
            user = (await self._web.users_info(user=sender))["user"]
        return bool(user.get("is_admin") or user.get("is_owner"))

    async def membership(self, chat: str, sender: str) -> Membership | None:
        try:
            async for member in pages(self._web.conversations_members, "members", channel=chat, limit=1000):
                if member == sender:
                    return Membership()
        except PlatformError:
            # As when the app lacks `groups:read`. Whoever writes in a channel may read all of it.
            return Membership(confirmed=False)
        return None

    async def chat_name(self, chat: str) -> str:
        with suppress(PlatformError, KeyError), translated():
            return f"#{(await self._web.conversations_info(channel=chat))['channel']['name']}"
        return chat

    def nicknames(self) -> Sequence[str]:
        return [self._name] if self._name else []

    def markup(self, line: Line) -> str:
        """The form that notifications show."""
        return html.escape(without_mentions(line.text), quote=False)

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str:
        within = f"?thread_ts={thread_root}&cid={chat}" if thread_root else ""
        return f"{self._workspace}archives/{chat}/p{message_id.replace('.', '')}{within}"


def _blocks(lines: Sequence[Line]) -> list[dict[str, Any]]:
    """Rich text is the one form in which Slack both shows links and reads no markup into the text."""
    elements: list[dict[str, str]] = []
    for line in lines:
        elements.append({"type": "text", "text": "\n" * bool(elements) + line.text + " " * bool(line.url)})
        if line.url:
            elements.append({"type": "link", "url": line.url, "text": LINK_LABEL})
    return [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}]
