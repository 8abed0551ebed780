"""Letting a record into a group's state: who spoke, to whom, and after how long."""

import re
import zlib
from collections.abc import Callable
from copy import copy

from msgspec.structs import replace

from unsnarl.bridge_detection import relayed_name
from unsnarl.bridges import parse_relayed, speaker_id
from unsnarl.changes import apply_change
from unsnarl.names import NameIndex
from unsnarl.schema import Event, Message
from unsnarl.window import (
    KEPT_CHARS,
    MAX_ANNOTATIONS,
    MAX_MEMBERS,
    Annotation,
    Entry,
    Group,
    Member,
    Rewrite,
    remember,
)
from unsnarl.window_changes import WindowStore

_RENAME = re.compile(r"\bnow known as (\S+)")
_JOIN = re.compile(r"\bjoin|加入", re.IGNORECASE)


class Intake:
    """Keeps a group's members and window up to date. Training and serving both pass through it."""

    def __init__(self, window: int, idf: Callable[[str], float]) -> None:
        self._window = window
        self._idf = idf

    def admit(self, group: Group, message: Message) -> list[Entry]:
        """Add a message. Returns its entry and then its candidates, newest first; its annotation is yet to fill."""
        member = self._see(group, message.sender, message.sender_name)
        message = _as_kept(message, group, member)
        relayed = relayed_name(group, member, message)
        if relayed:
            # The event has the person's name in place of the account's, and a replay must reach the same state.
            self._see(group, message.sender, None)
            message = replace(message, sender_name=None)
            member = self._see(group, speaker_id(message.sender, relayed), relayed)
        parent = group.annotations.get(message.reply_to) if message.reply_to else None
        annotation = self._note(group, message)
        annotation.relayed = relayed
        previous = group.entries[0] if group.entries else None
        seconds = annotation.time.timestamp() if annotation.time else 0.0
        entry = Entry(
            message,
            annotation,
            previous.number + 1 if previous else 1,
            seconds,
            seconds - previous.seconds if previous else 0.0,
            copy(member),
            replied_to=_author_key(group, parent) if parent else 0,
        )
        self._read(group, entry)
        member.n_said += 1
        member.n_replies += message.reply_to is not None
        member.last_number, member.last_seconds, member.just_joined = entry.number, seconds, False
        if entry.named:
            member.last_to = entry.named[0]
            for other in reversed(group.members.values()):
                if other.key == member.last_to:
                    other.last_from, other.called_number = member.key, entry.number
                    break
        window = [entry, *group.entries[: self._window]]
        group.entries = window[: self._window]
        return window

    def notice(self, group: Group, message: Message) -> Annotation:
        """Take note of a join or a rename."""
        annotation = self._note(group, message)
        annotation.is_notice = True
        member = self._see(group, message.sender, message.sender_name)
        text = message.text[:KEPT_CHARS]
        if renamed := _RENAME.search(text):
            self._enrol(group, renamed[1], replace(member, name=renamed[1]))
        elif _JOIN.search(text):
            member.just_joined = True
        return annotation

    def change(self, group: Group, change: Event) -> list[Rewrite]:
        """Apply an edit, a deletion, a forgetting or a correction."""
        store = WindowStore(group)
        apply_change(store, change)
        for _, entry in store.rewrites.values():
            self._read(group, entry)
        return list(store.rewrites.values())

    def _note(self, group: Group, message: Message) -> Annotation:
        group.last_time = message.time or group.last_time
        annotation = Annotation(message.sender, group.last_time, message.id)
        remember(group.annotations, message.id, annotation, MAX_ANNOTATIONS)
        return annotation

    def _names(self, group: Group) -> NameIndex:
        names: NameIndex = group.names or NameIndex(group.members.values(), self._idf)
        group.names = names
        return names

    def _see(self, group: Group, sender: str, name: str | None) -> Member:
        name = name or sender
        member = group.members.get(sender) or Member(_key(sender), name)
        return self._enrol(group, sender, member if name == member.name else replace(member, name=name))

    def _enrol(self, group: Group, sender: str, member: Member) -> Member:
        replaced = group.members.get(sender)
        pushed_out = remember(group.members, sender, member, MAX_MEMBERS)
        gone = pushed_out or (replaced if replaced is not member else None)
        if gone and group.names:
            group.names.drop(gone)
        self._names(group).see(member)
        return member

    def _read(self, group: Group, entry: Entry) -> None:
        message, speaker = entry.message, entry.author.key
        line = parse_relayed(message.text) if entry.annotation.relayed else None
        text = line.text if line else message.text
        entry.named, entry.addressed, entry.content = self._names(group).find(text, speaker)
        if message.mentions:
            marked = [_member_key(group, sender) for sender in message.mentions[:3]]
            entry.named = tuple([key for key in dict.fromkeys([*marked, *entry.named]) if key != speaker][:3])
            entry.addressed = True


def _as_kept(message: Message, group: Group, member: Member) -> Message:
    """Cut short, and sharing the strings that its group and its sender already hold: a worker keeps very many."""
    return replace(
        message,
        group=group.name,
        sender=member.name if member.name == message.sender else message.sender,
        sender_name=message.sender_name and member.name,
        text=message.text[:KEPT_CHARS],
    )


def _author_key(group: Group, annotation: Annotation) -> int:
    if not annotation.sender:
        return 0
    sender, relayed = annotation.sender, annotation.relayed
    return _member_key(group, speaker_id(sender, relayed) if relayed else sender)


def _member_key(group: Group, sender: str) -> int:
    return group.members[sender].key if sender in group.members else _key(sender)


def _key(sender: str) -> int:
    return zlib.crc32(sender.encode(errors="replace")) >> 1 or 1
