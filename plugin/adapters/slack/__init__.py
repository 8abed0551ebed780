"""Slack, on slack-sdk in Socket Mode, which needs no public address."""

from unsnarl.plugin.adapters.slack.adapter import SlackAdapter

__all__ = ["SlackAdapter"]
