"""What the bot does on Matrix."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import nio

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.backfill import BRIEF_OUTAGE
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Limits, Line, Membership
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError
from unsnarl.plugin.adapters.matrix.calls import call, number
from unsnarl.plugin.adapters.matrix.encryption import exchange_keys, start_encryption
from unsnarl.plugin.adapters.matrix.timeline import TimelineReader
from unsnarl.plugin.adapters.proxy import proxy_for
from unsnarl.plugin.adapters.quoting import html_line, without_mentions
from unsnarl.plugin.adapters.successors import Successors, id_within, locate

log = logging.getLogger(__name__)

_MODERATOR = 50
_FILTER = {
    "room": {"timeline": {"limit": 20}, "ephemeral": {"not_types": ["*"]}},
    "presence": {"not_types": ["*"]},
}
_CANNOT_DECRYPT = (
    "I cannot read this room, because it is encrypted. The log tells whoever runs me how to mend that."
)


class MatrixAdapter(Adapter):
    """One account, which joins the rooms that it is invited to. A chat is a room's first id."""

    name = "matrix"
    prefix = "!"
    # An event of 65,536 bytes holds the text twice; JSON may double it, and encryption adds a third.
    limits = Limits(size=10_000, burst=10, interval=1, idempotent=True)
    opens_threads = True

    def __init__(self, homeserver: str, token: str) -> None:
        # nio logs whole events when it cannot read them.
        logging.getLogger("nio").setLevel(logging.CRITICAL)
        config = nio.AsyncClientConfig(max_timeouts=0, max_limit_exceeded=0)
        self._client = nio.AsyncClient(homeserver.rstrip("/"), config=config, proxy=proxy_for(homeserver))
        self._client.access_token = token
        self._inbox: Inbox | None = None
        self._synced = asyncio.Condition()
        self._names: set[str] = set()

    async def listen(self, inbox: Inbox) -> None:
        client = self._client
        live_from = time.time() - (BRIEF_OUTAGE if self._inbox else 0)
        try:
            me = await call(client.whoami())
            client.user_id = me.user_id
            if self._inbox is None:
                store = inbox.store_path()
                await start_encryption(client, me.device_id, store.with_name(f"{store.name}.keys"))
            log.info("connected to %s as %s", client.homeserver, client.user_id)
            reader = TimelineReader(client, inbox)
            await self._sync(inbox, reader, live_from)
            while True:
                await self._sync(inbox, reader, 0)
        except RefusedError as error:
            # A proxy may answer anything while the server restarts; only a dead token is final.
            if self._inbox and "M_UNKNOWN_TOKEN" not in str(error):
                raise TryAgainError(f"the homeserver answered {error}") from None
            advice = "check --homeserver and UNSNARL_MATRIX_TOKEN"
            raise InputError(f"{client.homeserver} refused the bot ({error}); {advice}") from None
        finally:
            await client.close()

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        room = self._room(to.chat)
        content = self._content(lines)
        if to.person:
            room = await self._direct_room(to.person, encrypted=room.encrypted)
        else:
            root, replied = (id_within(to.chat, room.room_id, one) for one in (to.thread_root, to.reply_to))
            relation: dict[str, Any] = {"m.in_reply_to": {"event_id": replied or root}}
            if root:
                relation |= {"rel_type": "m.thread", "event_id": root, "is_falling_back": not replied}
            if root or replied:
                content["m.relates_to"] = relation
        if room.encrypted and self._client.olm is None:
            raise RefusedError("the room is encrypted, and the bot has no keys")
        if room.encrypted:
            await exchange_keys(self._client)
        await call(
            self._client.room_send(
                room.room_id, "m.room.message", content, key, ignore_unverified_devices=True
            )
        )

    async def open_thread(self, chat: str, message_id: str, title: str) -> None:
        if id_within(chat, self._room(chat).room_id, message_id):
            key = hashlib.blake2s(f"thread {message_id}".encode()).hexdigest()
            await self.send(Address(chat=chat, thread_root=message_id), [Line(title)], key)

    async def is_admin(self, chat: str, sender: str) -> bool:
        room = self._room(chat)
        if room.power_levels.get_user_level(sender) >= _MODERATOR:
            return True
        # From room version 12 on, creators outrank everyone without being listed.
        state = (await call(self._client.room_get_state(room.room_id))).events
        return any(
            sender in (event["sender"], *event["content"].get("additional_creators", ()))
            for event in state
            if event["type"] == "m.room.create" and number(event["content"].get("room_version")) >= 12
        )

    async def membership(self, chat: str, sender: str) -> Membership | None:
        inbox = self._listening()
        room = self._client.rooms.get(Successors(inbox).current(chat))
        if room is None or sender not in room.users or room.users[sender].invited:
            return None
        # Newcomers get no keys to earlier messages, and nothing of the room that this one replaced.
        is_open = room.history_visibility in ("shared", "world_readable") and not room.encrypted
        hidden_until = float(inbox.recall(f"history hidden until {room.room_id}") or 0)
        if is_open and room.room_id == chat and hidden_until < inbox.horizon():
            return Membership()
        entered = inbox.recall(f"entered {chat} {sender}")
        return Membership(sees_history=False, joined=float(entered) if entered else None)

    async def chat_name(self, chat: str) -> str:
        return str(self._room(chat).display_name)

    def nicknames(self) -> Sequence[str]:
        """A client writes the display name into the plain text of a mention."""
        return list(self._names)

    def markup(self, line: Line) -> str:
        return html_line(line)

    def measure(self, markup: str) -> int:
        # nio writes JSON in ASCII, with six bytes for any other character, before it encrypts.
        return len(markup.encode("ascii", "backslashreplace"))

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str:
        room, event = locate(chat, message_id)
        return f"https://matrix.to/#/{quote(room, safe='!:')}/{quote(event, safe='$')}"

    def _listening(self) -> Inbox:
        if self._inbox is None:
            raise TryAgainError("not connected")
        return self._inbox

    def _room(self, chat: str) -> Any:
        if (room := self._client.rooms.get(Successors(self._listening()).current(chat))) is None:
            raise RefusedError("the bot is not in the room")
        return room

    def _content(self, lines: Sequence[Line]) -> dict[str, Any]:
        return {
            "msgtype": "m.notice",
            "body": "\n".join(without_mentions(line.text) for line in lines),
            "format": "org.matrix.custom.html",
            "formatted_body": "<br>".join(map(self.markup, lines)),
            "m.mentions": {},
        }

    async def _sync(self, inbox: Inbox, reader: TimelineReader, live_from: float) -> None:
        """With `live_from`, a connection's first sync, which also fetches the state of every room."""
        client, since = self._client, inbox.recall("since")
        # nio ignores an answer whose token is the one that it holds, even if it has the full state.
        client.next_batch = None
        news = await call(client.sync(0 if live_from else 30_000, _FILTER, since, bool(live_from) or None))
        self._inbox = inbox
        for room_id in news.rooms.leave:
            # nio would keep the room, with the members that it had.
            client.rooms.pop(room_id, None)
        for room_id, invitation in news.rooms.invite.items():
            if any(getattr(event, "content", {}).get("is_direct") for event in invitation.invite_state):
                inbox.remember(f"is direct {room_id}", "yes")
            await self._join(room_id)
        self._names |= {client.user_id, client.user_id[1:].partition(":")[0]}
        self._names.update(
            filter(
                None,
                (
                    client.rooms[one].user_name(client.user_id)
                    for one in news.rooms.join
                    if one in client.rooms
                ),
            )
        )
        await reader.read(news, since, live_from)
        for room_id in news.rooms.join.keys() & client.rooms.keys():
            await self._look_after(inbox, client.rooms[room_id])
        inbox.remember("since", news.next_batch)
        async with self._synced:
            self._synced.notify_all()
        await exchange_keys(client)

    async def _look_after(self, inbox: Inbox, room: Any) -> None:
        """Follow a room's upgrade, and say once if it cannot be read."""
        if not inbox.serves(Successors(inbox).first(room.room_id)):
            return
        if room.replacement_room and not inbox.recall(f"joined {room.replacement_room}"):
            await self._join(room.replacement_room)
        if room.encrypted and self._client.olm is None and not inbox.recall(note := f"warned {room.room_id}"):
            inbox.remember(note, "yes")
            with suppress(RefusedError):
                await call(
                    self._client.room_send(
                        room.room_id, "m.room.message", self._content([Line(_CANNOT_DECRYPT)])
                    )
                )

    async def _join(self, room_id: str) -> None:
        try:
            await call(self._client.join(room_id))
        except RefusedError as error:
            log.warning("cannot join %s: %s", room_id, error)

    async def _direct_room(self, person: str, *, encrypted: bool) -> Any:
        """A room that the bot made for the two of them, and that nobody else can be invited to."""
        inbox, rooms = self._listening(), self._client.rooms
        note = f"{'encrypted ' * encrypted}direct {person}"
        room_id = inbox.recall(note)
        if room_id not in rooms or person not in rooms[room_id].users:
            created = await call(
                self._client.room_create(
                    is_direct=True,
                    preset=nio.RoomPreset.private_chat,
                    invite=[person],
                    initial_state=[nio.EnableEncryptionBuilder().as_dict()] * encrypted,
                    power_level_override={"invite": 100},
                )
            )
            inbox.remember(note, room_id := created.room_id)
            inbox.remember(f"is direct {room_id}", "yes")
        # nio encrypts for the members that a sync has shown it.
        with suppress(TimeoutError):
            async with asyncio.timeout(60), self._synced:
                await self._synced.wait_for(lambda: room_id in rooms and person in rooms[room_id].users)
                return rooms[room_id]
        raise RefusedError("the private room did not appear")
