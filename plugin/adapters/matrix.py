"""Matrix, on matrix-nio."""

import logging
from collections.abc import Awaitable, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import aiohttp
import nio

from unsnarl.errors import InputError
from unsnarl.exports.markup import matrix_content
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError
from unsnarl.plugin.adapters.quoting import html_line, without_mentions
from unsnarl.schema import Message

log = logging.getLogger(__name__)

_MODERATOR = 50
_PAGE = 20
_FILTER = {
    "room": {"timeline": {"limit": _PAGE}, "ephemeral": {"not_types": ["*"]}},
    "presence": {"not_types": ["*"]},
}


class MatrixAdapter(Adapter):
    """One account, which joins the rooms that it is invited to."""

    name = "matrix"
    prefix = "!"
    # An event of 65,536 bytes holds the text twice, and JSON may double each character.
    limits = Limits(size=12_000, burst=10, interval=1, idempotent=True)

    def __init__(self, homeserver: str, token: str) -> None:
        # nio logs whole events when it cannot read them.
        logging.getLogger("nio").setLevel(logging.CRITICAL)
        config = nio.AsyncClientConfig(max_timeouts=0, max_limit_exceeded=0)
        self._client = nio.AsyncClient(homeserver.rstrip("/"), config=config)
        self._client.access_token = token
        self._inbox: Inbox | None = None
        self._warned: set[str] = set()

    async def listen(self, inbox: Inbox) -> None:
        client = self._client
        try:
            client.user_id = (await _call(client.whoami())).user_id
            log.info("connected to %s as %s", client.homeserver, client.user_id)
            first = True
            while True:
                since = client.next_batch = inbox.recall("since")
                news = await _call(client.sync(0 if first else 30_000, _FILTER, full_state=first or None))
                self._inbox, first = inbox, False
                for room_id, invitation in news.rooms.invite.items():
                    if any(
                        getattr(event, "content", {}).get("is_direct") for event in invitation.invite_state
                    ):
                        inbox.remember(f"is direct {room_id}", "yes")
                    await self._join(room_id)
                for room_id, room in news.rooms.join.items():
                    await self._read(inbox, room_id, room.timeline, since)
                inbox.remember("since", news.next_batch)
        except RefusedError as error:
            # A proxy may answer anything while the server restarts; only a dead token is final.
            if self._inbox and "M_UNKNOWN_TOKEN" not in str(error):
                raise TryAgainError(f"the homeserver answered {error}") from None
            advice = "check --homeserver and UNSNARL_MATRIX_TOKEN"
            raise InputError(f"{client.homeserver} refused the bot ({error}); {advice}") from None
        finally:
            await client.close()

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        if self._inbox is None:
            raise TryAgainError("not connected")
        content: dict[str, Any] = {
            "msgtype": "m.notice",
            "body": "\n".join(without_mentions(line.text) for line in lines),
            "format": "org.matrix.custom.html",
            "formatted_body": "<br>".join(map(self.markup, lines)),
            "m.mentions": {},
        }
        if to.thread_root:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": to.thread_root}
        room = await self._direct_room(self._inbox, to.person) if to.person else to.chat
        await _call(self._client.room_send(room, "m.room.message", content, tx_id=key))

    async def is_admin(self, chat: str, sender: str) -> bool:
        if self._client.rooms[chat].power_levels.get_user_level(sender) >= _MODERATOR:
            return True
        # From room version 12 on, creators outrank everyone without being listed.
        state = (await _call(self._client.room_get_state(chat))).events
        return any(
            sender in (event["sender"], *event["content"].get("additional_creators", ()))
            for event in state
            if event["type"] == "m.room.create" and _number(event["content"].get("room_version")) >= 12
        )

    def markup(self, line: Line) -> str:
        return html_line(line)

    def measure(self, markup: str) -> int:
        return len(markup.encode())

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str:
        return f"https://matrix.to/#/{quote(chat, safe='!:')}/{quote(message_id, safe='$')}"

    async def _join(self, room_id: str) -> None:
        try:
            await _call(self._client.join(room_id))
        except RefusedError as error:
            log.warning("cannot join %s: %s", room_id, error)

    async def _read(self, inbox: Inbox, room_id: str, timeline: Any, since: str | None) -> None:
        events, start = list(timeline.events), timeline.prev_batch
        # After time away the server sends only the latest events, and the gap must be asked for.
        gap = timeline.limited and since and inbox.recall(f"joined {room_id}")
        while gap and start:
            try:
                page = await _call(self._client.room_messages(room_id, start, since, limit=_PAGE))
            except RefusedError:
                break
            events[:0] = reversed(page.chunk)
            start = page.end if page.chunk else None
        for event in events:
            if incoming := self._incoming(inbox, self._client.rooms[room_id], event.source):
                inbox.receive(incoming)
        if not inbox.recall(f"joined {room_id}"):
            inbox.remember(f"joined {room_id}", "yes")
            log.info("joined %s", room_id)

    def _incoming(self, inbox: Inbox, room: Any, event: dict[str, Any]) -> Incoming | None:
        kind, sender, content = event.get("type"), event.get("sender"), event.get("content")
        if kind == "m.room.encrypted" and room.room_id not in self._warned:
            self._warned.add(room.room_id)
            log.warning("%s is encrypted, so the bot cannot read it", room.room_id)
        if not sender or sender == self._client.user_id or not isinstance(content, dict):
            return None
        private = len(room.users) <= 2 and bool(inbox.recall(f"is direct {room.room_id}"))
        time = datetime.fromtimestamp(min(max(event["origin_server_ts"] / 1000, 0), 1 << 33), UTC)
        if kind == "m.room.redaction" and isinstance(
            target := event.get("redacts", content.get("redacts")), str
        ):
            return Incoming(Message(kind="delete", group=room.room_id, id=target, time=time))
        if kind != "m.room.message" or not content:
            return None
        said = matrix_content(content)
        member = room.users.get(sender)
        message = Message(
            kind="edit" if said.replaces else "message",
            group=room.room_id,
            id=said.replaces or event["event_id"],
            sender=sender,
            sender_name=(member and member.display_name) or sender[1:].partition(":")[0],
            text=said.text,
            time=time,
            reply_to=said.reply_to,
            thread_root=said.thread_root,
            mentions=said.mentions,
            bot=content.get("msgtype") == "m.notice",
        )
        return Incoming(message, private, revision=event["event_id"] if said.replaces else None)

    async def _direct_room(self, inbox: Inbox, person: str) -> str:
        """A room that the bot made for the two of them, and that nobody else can be invited to."""
        if room_id := inbox.recall(f"direct {person}"):
            state = await _call(self._client.room_get_state_event(room_id, "m.room.member", person))
            if state.content.get("membership") in ("join", "invite"):
                return room_id
        created = await _call(
            self._client.room_create(
                is_direct=True,
                preset=nio.RoomPreset.private_chat,
                invite=[person],
                power_level_override={"invite": 100},
            )
        )
        inbox.remember(f"direct {person}", created.room_id)
        inbox.remember(f"is direct {created.room_id}", "yes")
        return str(created.room_id)


async def _call(request: Awaitable[Any]) -> Any:
    try:
        response = await request
    except (aiohttp.ClientError, TimeoutError) as error:
        raise TryAgainError(f"cannot reach the homeserver ({type(error).__name__})") from None
    if not isinstance(response, nio.ErrorResponse):
        return response
    http = response.transport_response
    cause = f"{http.status} {response.status_code or http.reason}"
    if http.status == 429 or http.status >= 500:
        after = _number(http.headers.get("Retry-After")) or (response.retry_after_ms or 0) / 1000
        raise TryAgainError(f"the homeserver answered {cause}", after=after)
    raise RefusedError(cause)


def _number(text: object) -> int:
    return int(text) if isinstance(text, str) and text.isdecimal() else 0
