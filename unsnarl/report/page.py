"""Puts the page together. Chat text enters it as JSON only, and the script sets it as text only."""

from base64 import b64encode
from datetime import tzinfo
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import BinaryIO, get_args

import msgspec

from unsnarl.report.data import GroupReport
from unsnarl.schema import to_json
from unsnarl.terminal import printable
from unsnarl.threads.loading import LoadedChat
from unsnarl.threads.wording import Language, language_of, phrasebook

_STYLES = ("frame", "side", "chat")
_SCRIPTS = (
    *("dom", "words", "periods", "search", "group", "address", "list"),
    *("rails", "message", "chat", "browse", "timeline", "digest", "page", "main"),
)


def write_page(
    page: BinaryIO,
    chat: LoadedChat,
    *,
    tz: tzinfo | None = None,
    language: Language | None = None,
    scope_words: str = "",
) -> None:
    """Write the report on the messages in scope, a piece at a time. `scope_words` tell its readers the scope."""
    style = "".join(_asset(f"{name}.css") for name in _STYLES)
    script = '"use strict";\n' + "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    languages = {group: language or language_of(e.text for e in own) for group, own in chat.chosen.items()}
    head = Template(_asset("page.html")).substitute(
        language=next(iter(languages.values())),
        title=escape(printable(next(iter(languages)))),
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
    )
    page.write(head.encode())
    for group, chosen in chat.chosen.items():
        report = GroupReport(chat.narrator, chat.groups[group], chosen, chat.scopes[group], tz)
        name, scope, lang = escape(printable(group)), escape(printable(scope_words)), languages[group]
        # Mail programs and phones' file previews run no scripts.
        plain = escape("\n".join(report.plain_digest()))
        page.write(f'<noscript lang="{lang}"><h1>{name}</h1><p>{plain}</p></noscript>\n'.encode())
        attributes = f'lang="{lang}" data-group="{name}" data-scope="{scope}"'
        page.write(f'<script type="application/json" {attributes}>'.encode())
        page.writelines(map(_inert, report.json()))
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
