"""Follows a chat to which the platform gives a new id: a Telegram supergroup, an upgraded Matrix room.

The bot goes on knowing the chat by its first id. Message ids may start over, so those from a successor
are stored as `SUCCESSOR ID`.
"""

from unsnarl.plugin.adapters.base import Inbox


class Successors:
    """The ids that chats have had, kept in the store."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def follow(self, chat: str, successor: str) -> None:
        """Continue a chat under a new id. Nothing changes if that id has a history of its own."""
        first, stored = self.first(chat), {name.partition("/")[0] for name in self._inbox.chats()}
        worth_following = first in stored or not self._inbox.serves(successor, successor)
        if worth_following and successor not in stored and self.first(successor) == successor:
            self._inbox.migrate(first, successor)
            self._inbox.remember(f"current id {first}", successor)
            self._inbox.remember(f"first id {successor}", first)

    def first(self, chat: str) -> str:
        """The id by which the bot knows a chat."""
        return self._inbox.recall(f"first id {chat}") or chat

    def current(self, chat: str) -> str:
        """The id by which the platform knows it now."""
        return self._inbox.recall(f"current id {chat}") or chat


def stored_id(first: str, chat: str, message_id: object) -> str | None:
    """The bot's id for a message in `chat`, whose first id was `first`."""
    if not message_id:
        return None
    return str(message_id) if chat == first else f"{chat} {message_id}"


def locate(first: str, message_id: str) -> tuple[str, str]:
    """The platform's ids of a stored message's chat, and of the message."""
    chat, _, own = message_id.rpartition(" ")
    return chat or first, own


def id_within(first: str, chat: str, message_id: str | None) -> str | None:
    """The platform's id of a stored message, if it was written in `chat`."""
    where, own = locate(first, message_id or "")
    return own if own and where == chat else None
