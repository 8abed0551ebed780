"""The interface between the bot's core and a platform.

An adapter must write the four abstract methods of `Adapter`. Everything else has a default.
Times are seconds since the epoch.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from unsnarl.plugin.adapters.errors import RefusedError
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
    """Whether each chat has a rate limit of its own."""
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
    ephemeral: bool = False
    """With `person`: show it to them inside the chat, where the adapter has `ephemeral_answers`."""
    reply_to: str | None = None
    """The message in `chat` that this answers. Ignored in a private answer."""
    interaction: str | None = None
    """The `Incoming.interaction` that this answers. Only the person who asked sees it."""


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
    _: KW_ONLY
    addressed: bool = False
    """Whether it mentioned the bot at its start or end. That mention is not in the text."""
    backlog: bool = False
    """Whether it was read from the platform's history. It gets no answer, and opens no thread."""
    forwarded: bool = False
    """Whether the words are someone else's, and so never a command."""
    interaction: str | None = None
    """Set on a slash command, whose text is the prefix, the command and its words. It awaits an answer."""
    title: str | None = None
    """The title that the sender gave the thread which this message starts, as of a forum post."""
    lookalike: str | None = None
    """An id that may be the same person's. Its opt-out covers this message; its rights do not."""


@dataclass(frozen=True, kw_only=True)
class Membership:
    """What the platform shows one member of a chat."""

    sees_history: bool = True
    """Whether they can read what was said before they joined."""
    joined: float | None = None
    """From when they can read otherwise. None stands for when the bot first saw them there."""
    confirmed: bool = True
    """Whether the platform said so. If not, they are answered only when they ask in the chat itself."""


class MenuCommand(NamedTuple):
    """An entry in a platform's list of commands."""

    name: str
    """Lower-case ASCII letters."""
    description: str
    """At most 100 characters, as are the next two."""
    description_zh: str
    argument: str = ""
    """What may follow the name, if anything."""


class SeenMessage(NamedTuple):
    """A message that the store knows of, whether or not it kept the text."""

    id: str
    time: float
    thread_root: str | None = None


class Inbox(Protocol):
    """The bot, as an adapter sees it."""

    def receive(self, incoming: Incoming) -> None:
        """Take one record. It is stored on return, so the platform may then be told that it arrived."""

    def erase(self, chat: str, thread_root: str | None = None) -> None:
        """Delete all that was said in a chat, or only the messages that have this `thread_root`."""

    def serves(self, chat: str, community: str | None = None) -> bool:
        """Whether the operator's `--chat` options let the bot work there."""

    def chats(self) -> Sequence[str]:
        """Every chat in the store."""

    def recent(self, chat: str, limit: int) -> Sequence[SeenMessage]:
        """A chat's latest messages, the newest first."""

    def seen(self, chat: str, message_id: str) -> SeenMessage | None:
        """The message with that id, if the store knows of it."""

    def store_path(self) -> Path:
        """The store's file, beside which an adapter may keep files of its own."""

    def horizon(self) -> float:
        """The time before which messages have expired, so that history need not be read."""

    def present(self, chat: str, senders: Iterable[str], community: str | None = None) -> None:
        """Note that these people are in the chat now, for `Membership.joined`."""

    def alias(self, sender: str, former: str, since: float) -> None:
        """Note that `sender` went by the id `former` from `since` until now.

        What `former` wrote or gained by `alias` in that time is also theirs to forget. They take over its
        opt-outs, and when it was first seen in each chat. `former` loses nothing.
        """

    def migrate(self, chat: str, successor: str) -> None:
        """Note that the platform has given a chat a new id, which `--chat` may name from now on.

        The adapter goes on using the first id, so the history, opt-outs and digest stay as they are.
        """

    def menu(self) -> Sequence[MenuCommand]:
        """The commands to register with the platform."""

    def display_name(self, chat: str, sender: str) -> str | None:
        """The name under which someone last wrote in a chat."""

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
    """What a command starts with, as the help shows it."""
    limits: Limits
    ephemeral_answers: bool = False
    """Whether `Address.ephemeral` is honoured."""
    opens_threads: bool = False
    """Whether `open_thread` works."""
    shares_account: bool = False
    """Whether other programs answer on the bot's account. If so, it leaves what is no command of its own to them."""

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

    def prefixes(self) -> Sequence[str]:
        """Everything that a command may start with. The empty string allows bare commands."""
        return (self.prefix,)

    def nicknames(self) -> Sequence[str]:
        """The names by which people may address the bot in plain text."""
        return ()

    async def membership(self, chat: str, sender: str) -> Membership | None:
        """What the sender may read in a chat, or None if they are not in it. May raise a `PlatformError`."""
        return Membership(confirmed=False)

    async def chat_name(self, chat: str) -> str:
        """What its members call a chat."""
        return chat

    async def open_thread(self, chat: str, message_id: str, title: str) -> None:
        """Open a native thread on a message that is in none, or raise a `PlatformError`."""
        raise RefusedError("this platform has no threads")

    def measure(self, markup: str) -> int:
        """The length of a message as the platform counts it; by default in UTF-16 units."""
        return len(markup.encode("utf-16-le")) // 2

    def link(self, chat: str, message_id: str, thread_root: str | None) -> str | None:
        """The address of a message, where messages have one."""
        return None

    def compose(self, lines: Sequence[Line]) -> str:
        """The markup of one message."""
        return ("\n" if self.limits.multiline else " | ").join(map(self.markup, lines))
