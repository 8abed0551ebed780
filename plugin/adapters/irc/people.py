"""Who is who on IRC, where a nick can be changed and can pass to someone else.

A sender is their account if they are logged in, and otherwise their current nick. Changing either carries
along what that one connection wrote, and nothing that an earlier holder of the nick wrote.
"""

import hashlib
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from unsnarl.plugin.adapters.base import Inbox, Membership

_DECORATION = re.compile(r"(?<=.)(?:\|.*|\[.*\]|[_`^]+(?:afk|away|\d)?)$")
_NOBODY = "-"
_SPEAKERS_KEPT = 10_000


@dataclass(eq=False)
class IrcUser:
    """One connection of somebody's, while the bot shares a channel with it."""

    nick: str
    sender: str
    since: float
    """From when the messages under `sender` are this connection's. Infinite for one in no shared channel."""
    account: str | None = None
    host: str | None = None
    """A hash of it."""
    stranger: bool = False
    """Whether the nick was first seen from another host, and so may be someone else's."""
    plain_nick: str | None = None
    """The sender that they were before a rename such as `ann` to `ann|afk`."""
    channels: dict[str, float] = field(default_factory=dict)
    """When the bot saw them enter each."""


class IrcPeople:
    """The users in the bot's channels. What must outlast a connection is kept in the store."""

    def __init__(self, inbox: Inbox, normalize: Callable[[str], str]) -> None:
        self._inbox = inbox
        self._normalize = normalize
        self._users: dict[str, IrcUser] = {}
        self._speakers: dict[str, IrcUser] = {}

    def get(self, nick: str) -> IrcUser | None:
        return self._users.get(self._normalize(nick))

    def find(self, sender: str) -> IrcUser | None:
        """The connection that last spoke as the sender, whatever its nick is now. None once it has left."""
        user = self._speakers.get(sender)
        return user if user and user.channels else None

    def outsider(self, sender: str) -> str | None:
        """The nick of a sender who last spoke from outside all of the bot's channels."""
        user = self._speakers.get(sender)
        return user.nick if user and user.since == math.inf else None

    def spoke(self, nick: str, account: str | None) -> str:
        """The sender of a live message."""
        if (user := self.get(nick)) is None:
            user = IrcUser(nick, self.sender_of(nick, account), math.inf)
        elif account:
            self.logged_in(nick, account)
        self._speakers.pop(user.sender, None)
        self._speakers[user.sender] = user
        if len(self._speakers) > _SPEAKERS_KEPT:
            del self._speakers[next(iter(self._speakers))]
        return user.sender

    def sender_of(self, nick: str, account: str | None) -> str:
        """Whoever uses an account's name without logging in is kept apart from it."""
        name = self._normalize(account or nick)
        is_account = self._inbox.recall(f"account {name}")
        if account and not is_account:
            self._inbox.remember(f"account {name}", "yes")
        return f"~{name}" if is_account and not account else name

    def lookalike(self, nick: str, sender: str) -> str | None:
        """The sender whose opt-out should hold too: the bare nick, or `ann` for `ann_`."""
        name = self._normalize(nick)
        return next((one for one in (name, _DECORATION.sub("", name)) if one != sender), None)

    def entered(
        self, channel: str, nick: str, host: str | None, account: str | None, *, now: bool
    ) -> IrcUser:
        """Note a user in a channel: one who joins `now`, or whom the bot finds there."""
        if (user := self.get(nick)) is None:
            sender = self.sender_of(nick, account)
            since = time.time() if now else float(self._inbox.recall(f"arrived {sender}") or 0)
            user = self._users[self._normalize(nick)] = IrcUser(nick, sender, since, account)
            if now:
                self._inbox.remember(f"arrived {sender}", str(since))
        user.channels[channel] = time.time()
        self.saw_host(user, host)
        self._note_stranger(user)
        return user

    def left(self, nick: str, channel: str | None = None) -> None:
        """Out of one channel, or of all. Out of sight, the nick may pass to someone else."""
        if user := self.get(nick):
            user.channels = {
                name: when for name, when in user.channels.items() if channel not in (None, name)
            }
            if not user.channels:
                self._give_back(user)
                del self._users[self._normalize(nick)]

    def clear(self, channel: str | None = None) -> None:
        """The bot itself is out of one channel, or of all."""
        for user in list(self._users.values()):
            self.left(user.nick, channel)

    def renamed(self, old: str, new: str) -> None:
        if user := self._users.pop(self._normalize(old), None):
            self._users[self._normalize(new)] = user
            self._give_back(user)
            if _DECORATION.sub("", self._normalize(new)) == _DECORATION.sub("", self._normalize(old)):
                user.plain_nick = user.plain_nick or (None if user.account else user.sender)
            else:
                user.plain_nick = None
            user.nick = new
            self._reidentify(user)

    def logged_in(self, nick: str, account: str | None) -> None:
        """None logs out."""
        if (user := self.get(nick)) and user.account != account:
            user.account, user.plain_nick = account, None
            self._reidentify(user)

    def saw_host(self, user: IrcUser, host: str | None) -> None:
        if host and user.host is None:
            user.host = hashlib.blake2s(host.encode(), digest_size=8).hexdigest()
            self._check_host(user)
            plain = _DECORATION.sub("", user.sender)
            # A client that finds its nick still taken comes back as `ann_`.
            if not user.account and plain != user.sender and self._inbox.recall(f"host {plain}") == user.host:
                user.plain_nick = self.sender_of(plain, None)
                self._inbox.alias(user.sender, user.plain_nick, 0)

    def membership(self, channel: str, sender: str) -> Membership | None:
        if (user := self.find(sender)) is None or channel not in user.channels:
            return None
        joined = self._inbox.recall(_stranger_note(user, channel)) if user.stranger else None
        return Membership(sees_history=False, joined=float(joined) if joined else None)

    def _reidentify(self, user: IrcUser) -> None:
        former, user.sender = user.sender, self.sender_of(user.nick, user.account)
        if user.sender == former:
            return
        # An account must not inherit what a borrowed nick could see.
        if not (user.stranger and user.account):
            self._inbox.alias(user.sender, former, user.since)
        self._inbox.remember(f"arrived {user.sender}", str(user.since))
        self._check_host(user)
        for channel in user.channels:
            self._inbox.present(channel, [user.sender])

    def _give_back(self, user: IrcUser) -> None:
        """What was written as `ann|afk` is `ann`'s too, when she is next here under that nick."""
        if user.plain_nick and user.plain_nick != user.sender and not user.stranger:
            self._inbox.alias(user.plain_nick, user.sender, user.since)

    def _check_host(self, user: IrcUser) -> None:
        if user.account:
            user.stranger = False
        elif user.host:
            if (first := self._inbox.recall(note := f"host {user.sender}")) is None:
                self._inbox.remember(note, first := _NOBODY if user.stranger else user.host)
            user.stranger = first != user.host
            self._note_stranger(user)

    def _note_stranger(self, user: IrcUser) -> None:
        for channel, entered in user.channels.items() if user.stranger else ():
            if not self._inbox.recall(note := _stranger_note(user, channel)):
                self._inbox.remember(note, str(entered))


def _stranger_note(user: IrcUser, channel: str) -> str:
    return f"entered {channel} {user.sender} {user.host}"
