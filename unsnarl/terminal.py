"""Makes chat text safe to print in a terminal."""

import re
from collections.abc import Iterable

# C0 and C1 controls but for tab and newline, and the marks that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Remove the control codes, so that the text cannot drive the terminal."""
    return _CONTROLS.sub("", text)


def json_lines(records: Iterable[object]) -> bytes:
    """Records as JSON Lines. JSON escapes only the C0 controls by itself; here the others are escaped too."""
    from msgspec import json

    lines = json.Encoder().encode_lines(records)
    if lines.isascii() and b"\x7f" not in lines:
        return lines
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", lines.decode()).encode()
