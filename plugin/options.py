"""How to run the bot, whatever the platform."""

from dataclasses import dataclass
from pathlib import Path

from unsnarl.errors import InputError

DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class BotOptions:
    """The options of `unsnarl bot` and of the NoneBot plugin."""

    store: Path | None = None
    """The SQLite file. None is one in the working directory, named after the platform."""
    retention_days: float = 30
    cooldown: float = 5
    chats: tuple[str, ...] = ()
    """The only chats or communities to serve. Empty is all that the bot is in."""
    broker: str | None = None
    """Kafka's address. None runs the engine in this process."""
    prefix: str = "chat"
    """Of the Kafka topics."""

    @property
    def retention(self) -> float:
        """In seconds."""
        return self.retention_days * DAY

    def __post_init__(self) -> None:
        if not self.retention_days > 0:
            raise InputError(f"retention is {self.retention_days} days; expected more than 0")
        if not self.cooldown >= 0:
            raise InputError(f"cooldown is {self.cooldown} seconds; expected 0 or more")
