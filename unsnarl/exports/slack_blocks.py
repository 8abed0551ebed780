"""The words in a Slack message's `blocks`, in the markup of its `text`."""

from typing import Any

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_TOKENS = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "usergroup": ("@{}", "usergroup_id"),
    "broadcast": ("<!{}>", "range"),
    "emoji": (":{}:", "name"),
    "date": ("{}", "fallback"),
}
_INLINE = {"rich_text_section", "rich_text_quote", "rich_text_preformatted"}
_CONTROLS = {"actions", "input"}


def blocks_markup(block: Any) -> str:
    """The markup for a block or a list of blocks. Buttons and other controls give none."""
    if isinstance(block, list):
        return "\n".join(filter(None, map(blocks_markup, block)))
    if not isinstance(block, dict) or (kind := str(block.get("type"))) in _CONTROLS:
        return ""
    if kind in _TOKENS:
        template, key = _TOKENS[kind]
        return template.format(block.get(key, ""))
    text = block.get("text") or (block.get("url") if kind == "link" else None)
    if isinstance(text, str):
        return text if kind == "mrkdwn" else text.translate(_ESCAPES)
    if kind in _INLINE and isinstance(spans := block.get("elements"), list):
        return "".join(map(blocks_markup, spans)).strip("\n")
    return blocks_markup([block.get(key) for key in ("title", "text", "fields", "elements", "rows")])
