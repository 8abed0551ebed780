"""IRC, on pydle."""

from unsnarl.plugin.adapters.irc.adapter import IrcAdapter
from unsnarl.plugin.adapters.irc.connection import SaslLogin

__all__ = ["IrcAdapter", "SaslLogin"]
