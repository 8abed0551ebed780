"""Who is asking, about which chat, and how far back they may read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from unsnarl.bridges import speaker_id
from unsnarl.plugin.adapters.base import Adapter, Incoming, Membership
from unsnarl.plugin.adapters.errors import PlatformError
from unsnarl.plugin.commands import Command
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.people import Identity, People
from unsnarl.plugin.store.preferences import ChatPreferences
from unsnarl.schema import Message

_MAX_CANDIDATES = 20


@dataclass(frozen=True)
class Request:
    """A command, and how it came."""

    command: Command
    incoming: Incoming
    chat: int | None
    """None in a private chat."""
    relayed: str | None = None
    """Where the sender is a bridge: the name that it gave, or "" if it passed the command on without one."""
    removed: int = 0
    """How many messages it has already deleted."""

    @property
    def message(self) -> Message:
        return self.incoming.message

    @property
    def speaker(self) -> str:
        """The id of the person, which behind a bridge is not the sender's."""
        sender = self.message.sender
        return sender if self.relayed is None else speaker_id(sender, self.relayed)


class Access(NamedTuple):
    """One member's view of one chat."""

    chat: int
    group: str
    floor: float
    """The time from which they may read."""
    identities: list[Identity]


class AccessControl:
    """A person gets only what the platform would show them. Any call may raise a `PlatformError`."""

    def __init__(self, database: Database, adapter: Adapter, serves: Callable[[str, str], bool]) -> None:
        self._db = database
        self._people = People(database)
        self._adapter = adapter
        self._serves = serves

    async def in_group(self, request: Request, now: float) -> Access | None:
        """None if the sender is not a member of the chat that they wrote to."""
        membership = await self._adapter.membership(request.message.group, request.message.sender)
        if membership is None or request.chat is None:
            return None
        if request.relayed is not None:
            # Nothing tells what the far side of a bridge shows, or when someone joined there.
            membership = Membership(sees_history=False, joined=membership.joined)
        return self._access(request.chat, request.message.group, request, membership, now)

    async def in_private(self, request: Request, now: float) -> list[Access]:
        """The chats that the platform confirms them to be in: the one that they chose or last wrote in first."""
        sender = request.message.sender
        chosen = self._db.recall(f"chosen {sender}")
        # Some platforms do not list their members, so someone who only reads has been seen nowhere.
        seen = self._people.chats_of(sender) or self._db.column("SELECT chat FROM chats ORDER BY chat DESC")
        accesses, failure = [], None
        named = {self._db.chat(word.lower()) for word in request.command.argument.split() if word[0] == "#"}
        for chat in sorted(seen, key=lambda chat: (chat not in named, str(chat) != chosen))[:_MAX_CANDIDATES]:
            group, community = self._db.names(chat)
            try:
                membership = (
                    await self._adapter.membership(group, sender) if self._serves(group, community) else None
                )
            except PlatformError as error:
                failure = error
                continue
            if membership and membership.confirmed:
                self._people.see(chat, [sender] * (self._people.first_seen(chat, sender) is None), now)
                accesses.append(self._access(chat, group, request, membership, now))
        if failure and not accesses:
            raise failure
        return accesses

    def choose(self, sender: str, access: Access) -> None:
        """Make a chat the one that someone's private commands are about."""
        self._db.remember(f"chosen {sender}", str(access.chat))

    async def is_admin(self, request: Request, access: Access) -> bool:
        """A bridge's rights are not those of the people behind it."""
        return request.relayed is None and await self._adapter.is_admin(access.group, request.message.sender)

    def _access(self, chat: int, group: str, request: Request, membership: Membership, now: float) -> Access:
        floor = 0.0
        if not (membership.sees_history or ChatPreferences(self._db, chat).is_on("open_history")):
            first_seen = self._people.first_seen(chat, request.speaker) or now
            floor = first_seen if membership.joined is None else membership.joined
            if request.relayed is not None:
                floor = max(floor, first_seen)
        return Access(chat, group, floor, self._people.identities(request.message.sender))
