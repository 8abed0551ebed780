"""Turns what an IRC server says into the bot's records."""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from unsnarl.exports.markup import irc_text
from unsnarl.plugin.adapters.backfill import FIRST_READ
from unsnarl.plugin.adapters.base import Inbox, Incoming
from unsnarl.plugin.adapters.irc.connection import IrcConnection, SaslLogin
from unsnarl.plugin.adapters.irc.people import IrcPeople
from unsnarl.plugin.failures import log_failure
from unsnarl.schema import Message

OWN_ID = "~"
"""Starts the id of a message to which the server gave none."""
_HISTORY_BATCHES = ("chathistory", "znc.in/playback")


class IrcListener(IrcConnection):
    """Records only the channels that it was told to join."""

    def __init__(
        self,
        inbox: Inbox,
        nick: str,
        realname: str,
        channels: Sequence[Sequence[str]],
        login: SaslLogin | None,
    ) -> None:
        super().__init__(nick, realname, channels, login)
        self.people = IrcPeople(inbox, self.normalize)
        self._inbox = inbox
        self._joined: dict[str, tuple[float, float]] = {}
        """By channel: when the bot joined, by the server's clock, and the time of the last message stored before."""
        self._history_batches: set[str] = set()

    async def on_raw(self, message: Any) -> None:
        # Before pydle's handlers, which may pause, so that all is noted in the order of arrival.
        try:
            self._note(message)
        except Exception as error:
            log_failure("handling an event", error)
        if message.command not in ("PRIVMSG", "NOTICE"):
            await super().on_raw(message)

    async def on_join(self, channel: str, user: str) -> None:
        await super().on_join(channel, user)
        if self.is_same_nick(user, self.nickname) and self.wants(channel) and self.has("draft/chathistory"):
            limit = int(self._isupport.get("CHATHISTORY") or 0) or FIRST_READ
            await self.rawmsg("CHATHISTORY", "LATEST", channel, "*", str(limit))

    def _note(self, message: Any) -> None:
        nick, source = self._parse_user(message.source)
        params, host = message.params, source.get("hostname")
        if user := nick and self.people.get(nick):
            self.people.saw_host(user, host)
        match message.command:
            case "PRIVMSG" | "NOTICE" if nick and "." not in nick:
                self._heard(message, nick)
            case "JOIN" if self.is_same_nick(nick, self.nickname):
                if self.wants(channel := self.normalize(params[0])):
                    stored = self._inbox.recent(channel, 1)
                    self._joined[channel] = (_time(message) or time.time(), stored[0].time if stored else 0)
            case "JOIN":
                account = params[1] if len(params) == 3 and params[1] != "*" else None
                self._entered(params[0], [(nick, host, account)], now=True)
            case 353:
                names = [
                    self._parse_user(name.lstrip("".join(self._nickname_prefixes)))
                    for name in params[-1].split()
                ]
                self._entered(
                    params[-2], [(name, more.get("hostname"), None) for name, more in names], now=False
                )
            case 354 if len(params) == 7 and params[5] != "0":
                self.people.logged_in(params[4], params[5])
            case "ACCOUNT":
                self.people.logged_in(nick, None if params[0] == "*" else params[0])
            case "NICK":
                self.people.renamed(nick, params[0])
            case "PART":
                self._left(params[0], nick)
            case "KICK":
                self._left(params[0], params[1])
            case "QUIT":
                self.people.left(nick)
            case "BATCH" if len(params) > 1 and params[1] in _HISTORY_BATCHES:
                self._history_batches.add(params[0][1:])
            case "BATCH":
                self._history_batches.discard(params[0][1:])

    def _entered(
        self, channel: str, users: Sequence[tuple[str, str | None, str | None]], *, now: bool
    ) -> None:
        if (channel := self.normalize(channel)) in self._joined:
            others = [user for user in users if not self.is_same_nick(user[0], self.nickname)]
            self._inbox.present(
                channel, [self.people.entered(channel, *user, now=now).sender for user in others]
            )

    def _left(self, channel: str, nick: str) -> None:
        channel = self.normalize(channel)
        if self.is_same_nick(nick, self.nickname):
            self._joined.pop(channel, None)
            self.people.clear(channel)
        else:
            self.people.left(nick, channel)

    def _heard(self, message: Any, nick: str) -> None:
        target, text = message.params
        if text.startswith("\x01ACTION "):
            text = f"* {nick} {text[8:]}"
        private, channel = self.is_same_nick(target, self.nickname), self.normalize(target)
        if (
            text.startswith("\x01")
            or self.is_same_nick(nick, self.nickname)
            or not (private or channel in self._joined)
        ):
            return
        sent, account = _time(message), _tag(message, "account")
        joined, stored_until = self._joined.get(channel) or (min(self._joined.values(), default=(0, 0))[0], 0)
        # A bouncer replays its buffer with the original times, in a batch or not.
        backlog = _tag(message, "batch") in self._history_batches or bool(sent and sent < joined - 1)
        if backlog and (sent or 0) <= max(stored_until, self._inbox.horizon()):
            return
        sender = self.people.sender_of(nick, account) if backlog else self.people.spoke(nick, account)
        # Without mode +n anyone can write to a channel from outside, as services and build bots do.
        outside = not (private or backlog or ((user := self.people.get(nick)) and channel in user.channels))
        heard = Message(
            group=sender if private else channel,
            id=_tag(message, "msgid") or OWN_ID + uuid.uuid4().hex[:16],
            sender=sender,
            sender_name=nick,
            text=irc_text(text),
            time=datetime.fromtimestamp(sent, UTC) if backlog and sent else None,
            reply_to=_tag(message, "+reply") or _tag(message, "+draft/reply"),
            bot=outside or "bot" in message.tags or message.command == "NOTICE",
        )
        self._inbox.receive(
            Incoming(heard, private, backlog=backlog, lookalike=self.people.lookalike(nick, sender))
        )


def _time(message: Any) -> float | None:
    with suppress(ValueError):
        return datetime.fromisoformat(_tag(message, "time") or "").timestamp()
    return None


def _tag(message: Any, name: str) -> str | None:
    value = message.tags.get(name)
    return value if isinstance(value, str) else None
