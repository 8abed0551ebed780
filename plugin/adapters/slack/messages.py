"""From Slack's messages, live or from history, to the bot's."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from unsnarl.exports.markup import file_placeholder, slack_text
from unsnarl.exports.slack_blocks import blocks_markup
from unsnarl.plugin.adapters.base import Incoming
from unsnarl.plugin.adapters.errors import PlatformError
from unsnarl.plugin.adapters.slack.errors import translated
from unsnarl.schema import Kind, Message

_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_MENTION = re.compile(r"<@(\w+)")


class SlackTranslator:
    """Events name people by id only, so it looks their names up."""

    def __init__(self, web: AsyncWebClient, user_id: str, bot_id: str | None) -> None:
        self._web = web
        self._own_ids = {user_id, bot_id}
        self._own_mention = re.compile(rf"\A\s*<@{user_id}(\|[^>]*)?>[\s,:，：]*|<@{user_id}(\|[^>]*)?>\s*\Z")
        self._names: dict[str, str] = {}

    async def incoming(self, chat: str, event: dict[str, Any]) -> Incoming | None:
        """None for the bot's own messages and for Slack's notices."""
        private = event.get("channel_type") == "im"
        kind: Kind = "message"
        if event.get("subtype") == "message_changed":
            event, kind = event["message"], "edit"
        # A deleted message that has replies is changed into a tombstone.
        if event.get("subtype") in ("message_deleted", "tombstone"):
            return Incoming(
                Message(kind="delete", group=chat, id=event.get("deleted_ts") or event["ts"]), private
            )
        sender = event.get("user") or event.get("bot_id")
        if event.get("subtype") not in _SPOKEN or not sender or sender in self._own_ids:
            return None
        written, addressed = self._own_mention.subn("", event.get("text") or "")
        text, mentions = await self.text(written or "\n".join(_attached(event)))
        files = [file_placeholder(file.get("name") or "") for file in event.get("files", ())]
        message = Message(
            kind=kind,
            group=chat,
            id=event["ts"],
            sender=sender,
            sender_name=await self.name(sender) if "user" in event else event.get("username"),
            text=text.strip() or " ".join(files),
            time=datetime.fromtimestamp(float(event["ts"]), UTC),
            thread_root=event.get("thread_ts") if event.get("thread_ts") != event["ts"] else None,
            mentions=mentions,
            bot="bot_id" in event,
        )
        return Incoming(message, private, addressed=addressed > 0, forwarded=bool(text and not written))

    async def text(self, raw: str) -> tuple[str, tuple[str, ...]]:
        """The text as Slack shows it, and the users that it mentions."""
        for user in set(_MENTION.findall(raw)):
            await self.name(user)
        return slack_text(raw, self._names.get)

    async def name(self, user: str) -> str | None:
        """None if the look-up fails: the message is stored all the same."""
        if user not in self._names:
            with suppress(PlatformError), translated():
                found = (await asyncio.wait_for(self._web.users_info(user=user), 10))["user"]
                profile = found.get("profile", {})
                self._names[user] = profile.get("display_name") or profile.get("real_name") or found["name"]
        return self._names.get(user)


def _attached(event: dict[str, Any]) -> Iterator[str]:
    """The words of a post without text: a shared message, or an app's attachments and blocks."""
    for attachment in event.get("attachments", ()):
        parts = [attachment.get(key) for key in ("pretext", "title", "text")]
        yield from filter(None, parts if any(parts) else [attachment.get("fallback")])
    if blocks := event.get("blocks"):
        yield blocks_markup(blocks)
