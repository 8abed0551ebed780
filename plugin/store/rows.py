"""Reads stored messages as events."""

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from unsnarl.plugin.store.database import Database
from unsnarl.schema import Event, Message

_MESSAGE_FIELDS = (
    "group",
    "id",
    "sender",
    "text",
    "time",
    "sender_name",
    "reply_to",
    "thread_root",
    "mentions",
    "bot",
)


def select(
    database: Database, group: str, clauses: str, parameters: Sequence[Any] | Mapping[str, Any]
) -> list[Event]:
    """The messages with a text that `clauses` pick (all that follows WHERE), in order of arrival."""
    rows = database.execute(
        f"""SELECT seq, id, sender, name, time, body, reply_to, thread_root, mentions, bot,
            parent, confidence, (SELECT thread FROM threads WHERE (chat, number) = (m.chat, m.number)),
            topic, topic_shift, topic_score, act
        FROM messages AS m CROSS JOIN texts USING (text) CROSS JOIN members USING (chat, sender)
        WHERE text IS NOT NULL AND {clauses}""",
        parameters,
    )
    return [_event(group, row) for row in sorted(rows, key=lambda row: int(row[0]))]


def as_message(event: Event) -> Message:
    """The message that a stored event answers."""
    return Message(**{name: getattr(event, name) for name in _MESSAGE_FIELDS})


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def _event(group: str, row: sqlite3.Row) -> Event:
    seq, message_id, sender, name, time, body, reply_to, thread_root, mentions, bot = row[:10]
    parent, confidence, thread, topic, topic_shift, topic_score, act = row[10:]
    return Event(
        event_id=str(seq),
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
        parent_source=None if parent is None else "native" if reply_to else "model",
        confidence=confidence,
        thread=thread,
        topic=topic,
        topic_shift=bool(topic_shift),
        topic_score=topic_score,
        act=act,
    )
