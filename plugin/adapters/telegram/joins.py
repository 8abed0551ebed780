"""When people joined a group. Telegram gives a bot neither a list of members nor their dates.

A member who was never seen to join was there before the bot. That holds only while Telegram reports every
join: in a basic group, or to an admin, and with no outage longer than the day for which it keeps updates.
"""

import time

from aiogram import types

from unsnarl.plugin.adapters.base import Inbox
from unsnarl.plugin.adapters.successors import Successors

_UPDATES_KEPT = 23 * 3600
_NOTE_EVERY = 1800


def is_inside(member: types.ChatMemberUnion) -> bool:
    return member.status not in ("left", "kicked") and getattr(member, "is_member", True)


class JoinLog:
    """Its times are kept in the store, by a group's first id."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def polled(self) -> None:
        """Note that updates are being fetched, and whether any can have been lost before."""
        now, last = time.time(), float(self._inbox.recall("polled") or "inf")
        if now - last > _UPDATES_KEPT:
            self._inbox.remember("updates lost until", str(now))
        if abs(now - last) > _NOTE_EVERY:
            self._inbox.remember("polled", str(now))

    def take(self, update: types.Update) -> None:
        if change := update.my_chat_member:
            self._own_status(change)
        elif (change := update.chat_member) and is_inside(member := change.new_chat_member):
            if not is_inside(change.old_chat_member):
                self._joined(change.chat, member.user.id, change.date.timestamp())
        elif message := update.message:
            for user in message.new_chat_members or ():
                self._joined(message.chat, user.id, message.date.timestamp())

    def joined(self, chat: str, sender: str, *, reported: bool) -> float | None:
        """The time by which a member was there, if it is known to be before the bot first heard from them."""
        group = chat.partition("/")[0]
        if seen_joining := self._inbox.recall(f"joined {group} {sender}"):
            return None if self._wrote_before(group, sender) else float(seen_joining)
        if not reported:
            return None
        if not (since := self._inbox.recall(f"joins reported {group}")):
            self._inbox.remember(f"joins reported {group}", since := str(time.time()))
        complete_from = max(float(since), float(self._inbox.recall("updates lost until") or 0))
        return None if complete_from and self._inbox.display_name(chat, sender) else complete_from

    def _wrote_before(self, group: str, sender: str) -> bool:
        return bool(self._inbox.recall(f"rejoined {group} {sender}"))

    def _joined(self, chat: types.Chat, user: int, when: float) -> None:
        group = Successors(self._inbox).first(str(chat.id))
        if self._inbox.serves(group, group) and not self._inbox.recall(f"joined {group} {user}"):
            self._inbox.remember(f"joined {group} {user}", str(when))
            if self._inbox.display_name(group, str(user)):
                self._inbox.remember(f"rejoined {group} {user}", "yes")

    def _own_status(self, change: types.ChatMemberUpdated) -> None:
        def hears_joins(me: types.ChatMemberUnion) -> bool:
            return me.status == "administrator" or (change.chat.type == "group" and is_inside(me))

        group = Successors(self._inbox).first(str(change.chat.id))
        if hears_joins(change.new_chat_member) and not hears_joins(change.old_chat_member):
            has_history = any(chat.partition("/")[0] == group for chat in self._inbox.chats())
            self._inbox.remember(f"joins reported {group}", str(change.date.timestamp() * has_history))
