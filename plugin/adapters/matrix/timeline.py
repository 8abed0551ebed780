"""Turns the rooms' timelines into the bot's records, with the gaps filled and late keys waited for."""

import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import nio

from unsnarl.exports.markup import matrix_content
from unsnarl.plugin.adapters.backfill import BRIEF_OUTAGE, FIRST_READ
from unsnarl.plugin.adapters.base import Inbox, Incoming
from unsnarl.plugin.adapters.errors import RefusedError
from unsnarl.plugin.adapters.matrix.calls import call
from unsnarl.plugin.adapters.successors import Successors, stored_id
from unsnarl.schema import Message

log = logging.getLogger(__name__)

_SPOKEN = ("m.room.message", "m.poll.start", "org.matrix.msc3381.poll.start")
_PAGE = 100
_AWAITING_KEYS = 1000
"""How many messages that cannot be decrypted yet are remembered, by their ids."""


class TimelineReader:
    """Reads one sync after another."""

    def __init__(self, client: nio.AsyncClient, inbox: Inbox) -> None:
        self._client = client
        self._inbox = inbox
        self._successors = Successors(inbox)
        self._locked: list[list[str]] = json.loads(inbox.recall("awaiting keys") or "[]")
        """The room, session and id of each such message."""

    async def read(self, news: nio.SyncResponse, since: str | None, live_from: float) -> None:
        """Store what a sync brought. Messages from before `live_from` get no answer."""
        locked = list(self._locked)
        for room_id, room in news.rooms.join.items():
            for event in (*room.state, *room.timeline.events):
                self._note_state(room_id, event.source)
        await self._unlock({getattr(event, "session_id", None) for event in news.to_device_events})
        for room_id, room in news.rooms.join.items():
            await self._read_room(room_id, room.timeline, since, live_from)
        if self._locked != locked:
            del self._locked[:-_AWAITING_KEYS]
            self._inbox.remember("awaiting keys", json.dumps(self._locked))

    def is_private(self, room_id: str) -> bool:
        room = self._client.rooms[room_id]
        return len(room.users) <= 2 and bool(self._inbox.recall(f"is direct {room_id}"))

    def _note_state(self, room_id: str, event: dict[str, Any]) -> None:
        if event.get("state_key") != "" or not isinstance(content := event.get("content"), dict):
            return
        if event["type"] == "m.room.create" and isinstance(before := content.get("predecessor"), dict):
            # Anyone can name a predecessor, but only its admins can point it at the new room.
            old = self._client.rooms.get(str(before.get("room_id")))
            if old and old.replacement_room == room_id:
                self._successors.follow(old.room_id, room_id)
        elif event["type"] == "m.room.history_visibility":
            earlier = event.get("unsigned", {}).get("prev_content", {})
            if earlier.get("history_visibility") in ("joined", "invited"):
                self._inbox.remember(f"history hidden until {room_id}", str(_seconds(event)))

    async def _read_room(self, room_id: str, timeline: Any, since: str | None, live_from: float) -> None:
        chat, private = self._successors.first(room_id), self.is_private(room_id)
        is_new = not self._inbox.recall(f"joined {room_id}")
        if private or self._inbox.serves(chat):
            events = list(timeline.events)
            if timeline.limited or is_new:
                events[:0] = await self._earlier(room_id, timeline.prev_batch, None if is_new else since)
            # Those before the bot's own joining were not meant for it.
            joined = max((i for i, event in enumerate(events) if self._is_own_join(event.source)), default=-1)
            for index, event in enumerate(events):
                if isinstance(event, nio.MegolmEvent) and self._client.olm:
                    if index > joined:
                        self._await_key(room_id, event)
                elif _seconds(event.source) >= self._inbox.horizon():
                    self._take(room_id, event.source, index < joined or _seconds(event.source) < live_from)
            if not private:
                self._note_members(
                    chat, room_id, events, everyone=is_new or timeline.limited or bool(live_from)
                )
        if is_new:
            self._inbox.remember(f"joined {room_id}", "yes")
            log.info("joined %s", room_id)

    def _note_members(self, chat: str, room_id: str, events: Sequence[Any], *, everyone: bool) -> None:
        users = self._client.rooms[room_id].users
        joins = [
            event for event in events if isinstance(event, nio.RoomMemberEvent) and _is_join(event.source)
        ]
        # Those who were here before, or in the room that this one replaced, keep their earlier date.
        earlier = self._client.rooms[chat].users if chat != room_id and chat in self._client.rooms else ()
        for event in joins:
            user, note = event.state_key, f"entered {chat} {event.state_key}"
            if not (user in earlier or event.prev_membership == "leave" or self._inbox.recall(note)):
                self._inbox.remember(note, str(_seconds(event.source)))
        changed = users if everyone else [event.state_key for event in joins]
        if present := [user for user in changed if user in users and not users[user].invited]:
            self._inbox.present(chat, present)

    async def _earlier(self, room_id: str, start: str | None, until: str | None) -> list[Any]:
        """The events before a timeline, back to the last sync or, without one, as many as a first read takes."""
        events: list[Any] = []
        # A page may be empty and still have a next one.
        while start and (until or len(events) < FIRST_READ):
            try:
                page = await call(self._client.room_messages(room_id, start, until, limit=_PAGE))
            except RefusedError as error:
                log.warning("cannot read the history of %s: %s", room_id, error)
                break
            events += page.chunk
            expired = events and _seconds(events[-1].source) < self._inbox.horizon()
            start = None if expired or page.end == start else page.end
        return events[::-1]

    def _is_own_join(self, event: dict[str, Any]) -> bool:
        return event.get("state_key") == self._client.user_id and _is_join(event)

    def _await_key(self, room_id: str, event: nio.MegolmEvent) -> None:
        if event.sender == self._client.user_id:
            return
        if not any(session == event.session_id for _, session, _ in self._locked):
            log.warning("%s has not given the bot the key to a message in %s yet", event.sender, room_id)
        self._locked.append([room_id, event.session_id, event.event_id])

    async def _unlock(self, sessions: set[str | None]) -> None:
        """Fetch again the messages whose keys have now come. One that was redacted meanwhile is empty."""
        for entry in [entry for entry in self._locked if entry[1] in sessions]:
            room_id, _, event_id = entry
            with suppress(RefusedError, nio.EncryptionError):
                event = (await call(self._client.room_get_event(room_id, event_id))).event
                if isinstance(event, nio.MegolmEvent):
                    event.room_id = room_id
                    event = self._client.decrypt_event(event)
                self._take(room_id, event.source, _seconds(event.source) < time.time() - BRIEF_OUTAGE)
            self._locked.remove(entry)

    def _take(self, room_id: str, event: dict[str, Any], backlog: bool) -> None:
        kind, sender, content = event.get("type"), event.get("sender"), event.get("content")
        if not sender or sender == self._client.user_id or not isinstance(content, dict):
            return
        chat, private = self._successors.first(room_id), self.is_private(room_id)
        sent = datetime.fromtimestamp(_seconds(event), UTC)

        def stored(event_id: str | None) -> str | None:
            return stored_id(chat, room_id, event_id)

        if kind == "m.room.redaction" and isinstance(
            target := event.get("redacts", content.get("redacts")), str
        ):
            deletion = Message(kind="delete", group=chat, id=stored(target) or "", time=sent)
            self._inbox.receive(Incoming(deletion, private))
        if kind not in _SPOKEN or not content:
            return
        said = matrix_content(content)
        member = self._client.rooms[room_id].users.get(sender)
        message = Message(
            kind="edit" if said.replaces else "message",
            group=chat,
            id=stored(said.replaces or event["event_id"]) or "",
            sender=sender,
            sender_name=(member and member.display_name) or sender[1:].partition(":")[0],
            text=said.text,
            time=sent,
            reply_to=stored(said.reply_to),
            thread_root=stored(said.thread_root),
            mentions=said.mentions,
            bot=content.get("msgtype") == "m.notice",
        )
        revision = stored(event["event_id"]) if said.replaces else None
        self._inbox.receive(Incoming(message, private, revision=revision, backlog=backlog))


def _is_join(event: dict[str, Any]) -> bool:
    """A change of name or picture is a member event too."""
    before = event.get("unsigned", {}).get("prev_content", {}).get("membership")
    return event.get("type") == "m.room.member" and event["content"].get("membership") == "join" != before


def _seconds(event: dict[str, Any]) -> float:
    """When an event was sent. Another homeserver may claim any time."""
    return float(min(max(event.get("origin_server_ts", 0) / 1000, 0), 1 << 33))
