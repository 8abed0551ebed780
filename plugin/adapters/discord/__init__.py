"""Discord, on discord.py."""

from unsnarl.plugin.adapters.discord.adapter import DiscordAdapter

__all__ = ["DiscordAdapter"]
