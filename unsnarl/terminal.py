"""Chat text on its way to a terminal."""

import re

# C0 and C1 controls but for tab and newline, and the marks that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Remove the control codes, so that the text cannot drive the terminal."""
    return _CONTROLS.sub("", text)
