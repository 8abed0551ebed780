"""What the bot does on IRC."""

import asyncio
import logging
import re
import ssl
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from unsnarl.errors import InputError, UnsnarlError
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Limits, Line, Membership
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.irc.connection import PACE, SaslLogin
from unsnarl.plugin.adapters.irc.events import OWN_ID, IrcListener
from unsnarl.plugin.adapters.quoting import INVISIBLE

log = logging.getLogger(__name__)

_NICK = re.compile(r"[A-Za-z0-9_\[\]\\`^{|}-]+")
_SERVER_ID = re.compile(r"[\w+/=.:~-]+", re.ASCII)
_OPERATOR_MODES = "qaoh"
_NO_NOTICES_MODE = "T"
_REJOIN_EVERY = 60
_BANNED_PAUSE = 600
_SASL_ADVICE = "UNSNARL_IRC_SASL_PASSWORD and --account"


class IrcAdapter(Adapter):
    """One network. Answers are notices, which other bots must not answer."""

    prefix = "!"
    # Of a line's 512 bytes, the server needs the rest for the sender's mask and the channel.
    limits = Limits(size=340, burst=4, interval=PACE, per_chat=False, multiline=False, page=1200)

    def __init__(
        self,
        server: str,
        port: int,
        nick: str,
        channels: Sequence[str],
        *,
        tls: bool,
        password: str | None,
        login: SaslLogin | None = None,
        operator: str | None = None,
    ) -> None:
        """A channel may be followed by a space and its key. `operator` names whoever runs the bot."""
        if not _NICK.fullmatch(nick):
            raise InputError(f"the nick is {nick!r}; expected letters, digits and any of -_[]\\`^{{|}}")
        if operator and not operator.isprintable():
            raise InputError(f"the operator is {operator!r}; expected a nick or an address, on one line")
        if not operator and f".{server.lower()}".endswith(".libera.chat"):
            log.warning("Libera.Chat wants a bot to name whoever runs it; give --operator")
        self.name = f"irc:{server.lower()}:{port}"
        self._nick = nick
        self._realname = f"unsnarl bot{f', run by {operator}' if operator else ''}: say {self.prefix}help"
        self._login = login
        self._channels = [(name if name[0] in "#&+!" else f"#{name}").split()[:2] for name in channels]
        self._address = {
            "hostname": server,
            "port": port,
            "password": password,
            "tls": tls,
            "tls_verify": True,
        }
        self._client: IrcListener | None = None
        self._has_connected = False
        self._has_logged_in = False

    async def listen(self, inbox: Inbox) -> None:
        self._client = client = IrcListener(inbox, self._nick, self._realname, self._channels, self._login)
        try:
            await client.connect(**self._address)
            self._has_connected = True
            while not client.closed.is_set():
                try:
                    await asyncio.wait_for(client.closed.wait(), _REJOIN_EVERY)
                except TimeoutError:
                    await client.join_all()
        except ssl.SSLError as error:
            if self._has_connected:
                raise TryAgainError(f"TLS to {self.name} failed ({error.reason})") from None
            advice = "check the server's name and port, or use --no-tls on a network that you trust"
            raise InputError(f"TLS to {self.name} failed ({error.reason}); {advice}") from None
        except OSError as error:
            raise TryAgainError(f"cannot reach {self.name}: {error}") from None
        finally:
            client.people.clear()
            with suppress(OSError):
                if client.connected:
                    await client.quit()
        self._has_logged_in |= client.logged_in
        raise self._why_closed(client)

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        client, text = self._connected(), self.compose(lines)
        command, tags = "NOTICE", {}
        if to.person or not client.is_channel(to.chat):
            target = _recipient(client, to)
        elif not client.in_channel(target := to.chat):
            raise TryAgainError("not in the channel")
        else:
            if (await client.modes(target)).get(_NO_NOTICES_MODE):
                # Other bots do read these, and must not take a quotation for their command.
                command, text = "PRIVMSG", text if text[:1].isalnum() else INVISIBLE + text
            if client.has("message-tags") and to.reply_to and _is_server_id(to.reply_to):
                tags = dict.fromkeys(("+reply", "+draft/reply"), to.reply_to)
        try:
            await self._connected().rawmsg(command, target, text, tags=tags)
        except OSError as error:
            raise UnconfirmedError(type(error).__name__) from None

    async def is_admin(self, chat: str, sender: str) -> bool:
        if (
            not (client := self._client)
            or not client.in_channel(chat)
            or not (user := client.people.find(sender))
        ):
            return False
        holders = (client.channels[chat]["modes"].get(mode) for mode in _OPERATOR_MODES)
        nicks = [nick for held in holders if isinstance(held, list) for nick in held]
        return any(client.is_same_nick(nick, user.nick) for nick in nicks)

    async def membership(self, chat: str, sender: str) -> Membership | None:
        return self._connected().people.membership(chat, sender)

    def nicknames(self) -> Sequence[str]:
        return list({self._nick, self._client.nickname}) if self._client and self._client.registered else ()

    def markup(self, line: Line) -> str:
        """Break every word that is somebody's nick, since clients highlight those."""
        known = self._client.users if self._client else {}
        return _NICK.sub(lambda word: _unmarked(word[0], known), line.text)

    def measure(self, markup: str) -> int:
        return len(markup.encode())

    def _connected(self) -> IrcListener:
        if not ((client := self._client) and client.connected and client.registered):
            raise TryAgainError("not connected")
        return client

    def _why_closed(self, client: IrcListener) -> UnsnarlError:
        said = f"{self.name} says: {client.last_error}"
        reason = client.last_error.lower()
        # After one good login, a failure means that the network's services are away.
        if (client.login_refused or "sasl" in reason) and not self._has_logged_in:
            return InputError(f"{said}; {'check' if self._login else 'set'} {_SASL_ADVICE}")
        if "password" in reason and not client.login_refused:
            return InputError(f"{said}; check UNSNARL_IRC_PASSWORD")
        banned = re.search(r"banned|[kgz]-?lined", reason)
        return TryAgainError(
            f"{self.name} closed the connection ({client.last_error})", after=_BANNED_PAUSE * bool(banned)
        )


def _recipient(client: IrcListener, to: Address) -> str:
    """The nick of the connection that asked, and never of someone who has taken its nick since."""
    sender = to.person or to.chat
    if user := client.people.find(sender):
        if to.person and client.is_channel(to.chat) and to.chat not in user.channels:
            raise RefusedError("the person has left the channel")
        return user.nick
    # Someone in none of the bot's channels gets only answers that quote nothing.
    if not to.person and (nick := client.people.outsider(sender)):
        return nick
    raise RefusedError("the person has left")


def _is_server_id(message_id: str) -> bool:
    return not message_id.startswith(OWN_ID) and bool(_SERVER_ID.fullmatch(message_id))


def _unmarked(word: str, nicks: Any) -> str:
    def broken(nick: str) -> str:
        return nick[0] + INVISIBLE + nick[1:] if nick in nicks else nick

    # Clients also find "ann" in "[ann]" and "ann-marie".
    return broken(word) if word in nicks else re.sub(r"\w+", lambda part: broken(part[0]), word)
