"""Untangle group chats: reply parents, threads, topics and summaries."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unsnarl.engine import Engine
    from unsnarl.errors import InputError, UnsnarlError
    from unsnarl.models.tags.definitions import TagDefinition
    from unsnarl.schema import Event, Message, ThreadRecord
    from unsnarl.settings import Settings

__all__ = [
    "Engine",
    "Event",
    "InputError",
    "Message",
    "Settings",
    "TagDefinition",
    "ThreadRecord",
    "UnsnarlError",
]

# Imported on first use, so that `--help` and the Kafka client do not pay for the models.
_HOMES = {
    "Engine": "engine",
    "Event": "schema",
    "InputError": "errors",
    "Message": "schema",
    "Settings": "settings",
    "TagDefinition": "models.tags.definitions",
    "ThreadRecord": "schema",
    "UnsnarlError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unsnarl' has no attribute {name!r}")
    return getattr(import_module(f"unsnarl.{_HOMES[name]}"), name)
