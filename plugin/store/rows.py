"""Reads stored messages as events. An event's `event_id` is the key of its text, which an edit changes."""

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from unsnarl.plugin.store.database import Database
from unsnarl.schema import Event, Message

_MESSAGE_FIELDS = "group id sender text time sender_name reply_to thread_root mentions bot".split()  # noqa: SIM905


def select(
    database: Database, group: str, clauses: str, parameters: Sequence[Any] | Mapping[str, Any]
) -> list[Event]:
    """The messages with a text that `clauses` pick (all that follows WHERE), in order of arrival."""
    rows = database.execute(
        f"""SELECT seq, text, id, sender, name, time, body, reply_to, thread_root, mentions, bot,
            parent, confidence, (SELECT thread FROM threads WHERE (chat, number) = (m.chat, m.number)),
            topic, topic_shift, topic_score, act,
            relayed, corrected, status, (SELECT body FROM texts WHERE text = m.title)
        FROM messages AS m CROSS JOIN texts USING (text) CROSS JOIN members USING (chat, sender)
        WHERE text IS NOT NULL AND {clauses}""",
        parameters,
    )
    return [_event(group, row) for row in sorted(rows, key=lambda row: int(row[0]))]


def as_message(event: Event) -> Message:
    """The message that a stored event annotates."""
    return Message(**{name: getattr(event, name) for name in _MESSAGE_FIELDS})


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def seconds_of(event: Event) -> float:
    """A stored message's time, as the store keeps it."""
    return event.time.timestamp() if event.time else 0


def _event(group: str, row: sqlite3.Row) -> Event:
    key, message_id, sender, name, time, body, reply_to, thread_root, mentions, bot = row[1:11]
    parent, confidence, thread, topic, topic_shift, topic_score, act = row[11:18]
    relayed, corrected, status, title = row[18:]
    is_native = parent in (reply_to, thread_root)
    return Event(
        event_id=str(key),
        group=group,
        id=message_id,
        sender=sender,
        sender_name=name,
        time=moment(time),
        text=body.decode(),
        reply_to=reply_to,
        thread_root=thread_root,
        mentions=tuple(msgspec.json.decode(mentions)) if mentions else (),
        bot=bool(bot),
        parent=parent,
        parent_source="correction" if corrected else parent and ("native" if is_native else "model"),
        confidence=confidence,
        thread=thread,
        topic=topic,
        topic_shift=bool(topic_shift),
        topic_score=topic_score,
        act=act,
        relayed=relayed,
        status=status,
        title=title and title.decode(),
    )
