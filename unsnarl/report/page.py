"""Puts the page together. Chat text enters it as JSON only, and the script sets it as text only."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import BinaryIO, get_args

import msgspec

from unsnarl.report.data import group_json
from unsnarl.schema import Event, to_json
from unsnarl.terminal import printable
from unsnarl.threads import Narrator
from unsnarl.threads.loading import described
from unsnarl.threads.wording import Language, language_of, phrasebook

_SCRIPTS = ("basics.js", "overview.js", "timeline.js", "chat.js", "explorer.js", "main.js")


def write_page(
    page: BinaryIO,
    narrator: Narrator,
    groups: Mapping[str, Sequence[Event]],
    *,
    tz: tzinfo | None = None,
    language: Language | None = None,
) -> None:
    """Write the report on the folded events of some groups, a piece at a time."""
    style = _asset("frame.css") + _asset("chat.css")
    script = '"use strict";\n' + "".join(map(_asset, _SCRIPTS))
    languages = [language or language_of(event.text for event in events) for events in groups.values()]
    head = Template(_asset("page.html")).substitute(
        language=languages[0] if languages else "en",
        title=escape(printable(next(iter(groups), ""))),
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
    )
    page.write(head.encode())
    for (group, events), spoken_in in zip(groups.items(), languages, strict=True):
        digest = narrator.digest(events)
        # Mail programs and phones' file previews run no scripts.
        plain = escape(printable(f"{group}\n\n{digest.text if digest else ''}"))
        page.write(f'<noscript><p class="plain">{plain}</p></noscript>\n'.encode())
        page.write(
            f'<script type="application/json" lang="{spoken_in}" data-group="{escape(group)}">'.encode()
        )
        page.writelines(map(_inert, group_json(events, digest, described(narrator, events), tz)))
        page.write(b"</script>\n")
    own = msgspec.json.decode(_asset("words.json"))
    words = {name: phrasebook(name) | own[name] for name in get_args(Language)}
    page.write(b'<script type="application/json" id="words">%s</script>\n' % _inert(to_json(words)))
    page.write(f"<script>{script}</script>\n</body>\n</html>\n".encode())


def _inert(json: bytes) -> bytes:
    """The same JSON with nothing in it that could end its script element."""
    return json.replace(b"<", b"\\u003c")


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
