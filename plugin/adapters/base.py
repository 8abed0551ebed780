"""What a platform must provide, and what it may hand to the bot."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from unsnarl.schema import Message


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How much may be said on a platform, and how fast."""

    size: int
    """The longest message, by `Adapter.measure`."""
    burst: int
    interval: float
    """Seconds between messages once the burst is spent."""
    per_chat: bool = True
    """Whether each chat has an allowance of its own."""
    multiline: bool = True
    page: int = 6000
    """Characters in one page of a long thread."""
    idempotent: bool = False
    """Whether the platform drops a second message with the same key."""


class Line(NamedTuple):
    """Plain text, and the address of the message that it rests on."""

    text: str
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Address:
    """Where an answer goes: to a chat, or with `person` privately to one of its members."""

    chat: str
    thread_root: str | None = None
    person: str | None = None


@dataclass(frozen=True)
class Incoming:
    """A message, edit or deletion. Its `group` is the platform's id of the chat."""

    message: Message
    private: bool = False
    community: str | None = None
    """What holds the chat, such as a Discord server. An opt-out covers all of it."""
    handle: str | None = None
    """The name by which others mention the sender, where that is neither the id nor the display name."""
    revision: str | None = None
    """The edit's own id, where an edit can itself be deleted."""


class Inbox(Protocol):
    """The bot, as an adapter sees it."""

    def receive(self, incoming: Incoming) -> None:
        """Take one record. It is stored on return, so the platform may then be told that it arrived."""

    def erase(self, chat: str) -> None:
        """Delete all that was said in a chat."""

    def member(self, chat: str, handle: str) -> str | None:
        """The id of the chat's member with that handle."""

    def recall(self, key: str) -> str | None:
        """Read a note of the adapter's."""

    def remember(self, key: str, value: str) -> None:
        """Keep a note across restarts."""


class Adapter(ABC):
    """Translates between one platform and the bot."""

    name: str
    """Sets this platform's chats apart from all others, in Kafka and in the store's file name."""
    prefix: str
    limits: Limits

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Connect and deliver, until cancelled. After `TryAgainError` it is called again."""

    @abstractmethod
    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        """Send one message that fits the limits, or raise a `PlatformError`. A retry has the same key."""

    @abstractmethod
    async def is_admin(self, chat: str, sender: str) -> bool:
        """Whether the sender may change the chat's settings."""

    @abstractmethod
    def markup(self, line: Line) -> str:
        """Write a line so that its text shows as it is and pings nobody."""

    def measure(self, markup: str) -> int:
        """The length of a message as the platform counts it; by default in UTF-16 units."""
        return len(markup.encode("utf-16-le")) // 2

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str | None:
        """The address of a message, where messages have one."""
        return None

    def compose(self, lines: Sequence[Line]) -> str:
        """The markup of one message."""
        return ("\n" if self.limits.multiline else " | ").join(map(self.markup, lines))
