"""The options that every interface shares."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from unsnarl.errors import InputError

if TYPE_CHECKING:
    from unsnarl.models.tags.definitions import TagDefinition

Profile = Literal["fast", "accurate"]
Device = Literal["auto", "cpu", "cuda"]

MAX_WINDOW = 200


def parse_zone(name: str) -> tzinfo:
    """A time zone from its IANA name or an offset."""
    try:
        zone = datetime.strptime(name, "%z").tzinfo if name[:1] in "+-" else None
        return zone or ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise InputError(f"{name!r} is no time zone; give one like Asia/Shanghai or +08:00") from None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to run the models."""

    profile: Profile = "fast"
    device: Device = "auto"
    models: Path | None = None
    """A folder written by `train` or `adapt`. Its models replace the shipped ones of the same name."""
    window: int = 40
    """How many earlier messages of a group are candidates for a parent."""
    tz: tzinfo | None = None
    """The zone of times that state none. None is the local zone."""
    dictionary: Path | None = None
    """A jieba user dictionary."""
    tags: "tuple[TagDefinition, ...]" = ()
    """Tags of the groups' own, beside the model's."""

    def __post_init__(self) -> None:
        for name, allowed in (("profile", get_args(Profile)), ("device", get_args(Device))):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} is {getattr(self, name)!r}; expected one of {', '.join(allowed)}")
        if not 1 <= self.window <= MAX_WINDOW:
            raise InputError(f"window is {self.window}; expected 1 to {MAX_WINDOW}")
