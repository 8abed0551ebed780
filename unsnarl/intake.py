"""Letting a record into a group's state: who spoke, to whom, and after how long."""

import re
import zlib
from collections.abc import Callable
from copy import copy

from msgspec.structs import replace

from unsnarl.changes import apply_change
from unsnarl.names import NameIndex
from unsnarl.schema import Event, Message
from unsnarl.window import KEPT_CHARS, MAX_ANSWERS, MAX_MEMBERS, Annotation, Entry, Group, Member, remember
from unsnarl.window_changes import WindowStore

_RENAME = re.compile(r"\bnow known as (\S+)")
_JOIN = re.compile(r"\bjoin|加入", re.IGNORECASE)


class Intake:
    """Keeps a group's members and window up to date. Training and serving both pass through it."""

    def __init__(self, window: int, idf: Callable[[str], float]) -> None:
        self._window = window
        self._idf = idf

    def admit(self, group: Group, message: Message) -> list[Entry]:
        """Add a message. Returns its entry and then its candidates, newest first; its answer is yet to fill."""
        member = self._see(group, message.sender, message.sender_name)
        message = _as_kept(message, group, member)
        answer = self._note(group, message)
        previous = group.entries[0] if group.entries else None
        seconds = answer.time.timestamp() if answer.time else 0.0
        entry = Entry(
            message,
            answer,
            previous.number + 1 if previous else 1,
            seconds,
            seconds - previous.seconds if previous else 0.0,
            copy(member),
        )
        self._read(group, entry)
        member.n_said += 1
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
        answer = self._note(group, message)
        answer.is_notice = True
        member = self._see(group, message.sender, message.sender_name)
        text = message.text[:KEPT_CHARS]
        if renamed := _RENAME.search(text):
            self._enrol(group, renamed[1], replace(member, name=renamed[1]))
        elif _JOIN.search(text):
            member.just_joined = True
        return answer

    def change(self, group: Group, change: Event) -> list[Entry]:
        """Apply an edit, a deletion, a forgetting or a correction. Returns the entries whose text it changed."""
        store = WindowStore(group)
        apply_change(store, change)
        for entry in store.rewritten:
            self._read(group, entry)
        return store.rewritten

    def _note(self, group: Group, message: Message) -> Annotation:
        group.last_time = message.time or group.last_time
        answer = Annotation(message.sender, group.last_time, message.id)
        remember(group.answers, message.id, answer, MAX_ANSWERS)
        return answer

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
        entry.named, entry.addressed, entry.content = self._names(group).find(message.text, speaker)
        if message.mentions:
            marked = [group.members[s].key if s in group.members else _key(s) for s in message.mentions[:3]]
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


def _key(sender: str) -> int:
    return zlib.crc32(sender.encode(errors="replace")) >> 1 or 1
