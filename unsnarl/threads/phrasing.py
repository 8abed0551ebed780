"""The greetings and smileys around what people mean to say, in English and Chinese."""

import re

from unsnarl.phrases import OPENING_WORDS

_SMILEY = (
    r"(?<!\S)[:;=]-?[()DPpO*]{1,4}|<file_\w+>|\b(?:lol|(?:ha){2,}h?|xd)\W{0,3}|(?<![a-z\d])\[[^\W\d]{1,4}\]"
)
_OPENING = re.compile(rf"(?i)^(?:(?:{OPENING_WORDS})[\s,.!:，。！]*)+")
_DECORATION = re.compile(rf"(?i)(?:\s?(?:{_SMILEY})){{1,8}}$")
_DECORATION_CHARS = 40


def without_pleasantries(text: str) -> str:
    """A text without its opening greeting and its closing smileys, unless they are all there is."""
    core = _OPENING.sub("", text)
    smileys = _DECORATION.search(core, max(len(core) - _DECORATION_CHARS, 0))
    return (core[: smileys.start()] if smileys else core).strip() or text
