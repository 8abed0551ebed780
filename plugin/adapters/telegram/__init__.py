"""Telegram, on aiogram."""

from unsnarl.plugin.adapters.telegram.adapter import TelegramAdapter

__all__ = ["TelegramAdapter"]
