"""Ways of quoting chat safely that several platforms share."""

import html

from unsnarl.plugin.adapters.base import Line

INVISIBLE = "\u200b"
"""Put inside a name, it keeps clients from taking the name for a mention."""
LINK_LABEL = "↗"
NOT_SERVED = "I am not switched on in this channel. 我没有在这个频道启用。"
"""The answer to a slash command in a chat that `--chat` leaves out."""


def without_mentions(text: str) -> str:
    """Break every `@name`."""
    return text.replace("@", "@" + INVISIBLE)


def html_line(line: Line) -> str:
    """A line for the platforms that take HTML."""
    link = f' <a href="{html.escape(line.url)}">{LINK_LABEL}</a>' if line.url else ""
    return html.escape(without_mentions(line.text), quote=False) + link
