"""Turns the envelopes of Socket Mode into the bot's records."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from unsnarl.plugin.adapters.backfill import Backfill, FetchedHistory, Gap
from unsnarl.plugin.adapters.base import Inbox, Incoming
from unsnarl.plugin.adapters.errors import PlatformError
from unsnarl.plugin.adapters.quoting import NOT_SERVED
from unsnarl.plugin.adapters.slack.history import fetch_history, pages
from unsnarl.plugin.adapters.slack.messages import SlackTranslator
from unsnarl.schema import Message

PREFIX = "!"

Acknowledge = Callable[..., Awaitable[None]]


class SlackEvents:
    """An event is acknowledged only once it is stored; Slack sends it again otherwise."""

    def __init__(self, inbox: Inbox, web: AsyncWebClient, translator: SlackTranslator, user_id: str) -> None:
        self._inbox = inbox
        self._web = web
        self._translator = translator
        self._user_id = user_id
        self._backfill = Backfill(inbox, self._history)

    async def take(
        self, socket: AsyncBaseSocketModeClient, envelope: dict[str, Any], _raw: str | None
    ) -> None:
        async def acknowledge(**answer: str) -> None:
            payload = {"payload": answer} if answer else {}
            await socket.send_socket_mode_response({"envelope_id": envelope["envelope_id"], **payload})

        match envelope.get("type"):
            case "hello":
                self._backfill.connected()
                self._backfill.spawn(self._read_all())
            case "events_api":
                self._backfill.spawn(self._event(envelope["payload"]["event"], acknowledge))
            case "slash_commands":
                self._backfill.spawn(self._command(envelope["payload"], acknowledge))

    async def close(self) -> None:
        await self._backfill.close()

    async def _event(self, event: dict[str, Any], acknowledge: Acknowledge) -> None:
        chat = event.get("channel", "")
        if event["type"] in ("channel_deleted", "group_deleted"):
            self._inbox.erase(chat)
        elif event.get("user") == self._user_id and event.get("subtype") in ("channel_join", "group_join"):
            self._backfill.reopen(chat)
        elif event["type"] == "message":
            async with self._backfill.turn(
                chat, event.get("ts", ""), private=event.get("channel_type") == "im"
            ):
                if found := await self._translator.incoming(chat, event):
                    self._inbox.receive(found)
        await acknowledge()

    async def _command(self, payload: dict[str, Any], acknowledge: Acknowledge) -> None:
        """`/summary 3h` is that command. Under any other name, as in `/unsnarl summary 3h`, the words are."""
        chat, name = payload["channel_id"], payload["command"].removeprefix("/")
        private = chat.startswith("D")
        if not private and not self._inbox.serves(chat):
            await acknowledge(text=NOT_SERVED)
            return
        # Slack allows three seconds for this.
        await acknowledge()
        words, mentions = await self._translator.text(payload.get("text", ""))
        if name in (command.name for command in self._inbox.menu()):
            words = f"{name} {words}"
        message = Message(
            group=chat,
            id=payload["trigger_id"],
            sender=payload["user_id"],
            sender_name=await self._translator.name(payload["user_id"]),
            text=PREFIX + (words.strip() or "help"),
            mentions=mentions,
        )
        async with self._backfill.turn(chat, private=private):
            self._inbox.receive(Incoming(message, private, interaction=payload["response_url"]))

    async def _read_all(self) -> None:
        chats = dict.fromkeys(self._inbox.chats())
        # One kind at a time, since each needs a scope that an older manifest may lack.
        for kind in ("public_channel", "private_channel", "mpim"):
            with suppress(PlatformError):
                async for channel in pages(self._web.users_conversations, "channels", types=kind):
                    chats[channel["id"]] = None
        await self._backfill.read(chats)

    async def _history(self, chat: str, gap: Gap) -> FetchedHistory:
        if not self._inbox.serves(chat):
            return FetchedHistory((), {})
        return await fetch_history(self._web, self._translator, chat, gap)
