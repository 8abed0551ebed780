"""Elements out of an HTML page of any size, in bounded memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

from lxml import etree

from unsnarl.errors import InputError
from unsnarl.files import File, MalformedFileError

MAX_ELEMENT_BYTES = 16 * 1024 * 1024

Element = etree._Element

_BLOCKS = {"blockquote", "br", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "pre", "tr"}
_BREAK = "\0"  # The parser never gives this character.
_BREAKS = re.compile(r"\n?\0+\n?")
_SOURCE_LINE_END = re.compile(r"(?<![ \t\n])[ \t]*\n[ \t\n]*|\n[ \t\n]*")


def elements(file: File, classes: Collection[str]) -> Iterator[Element]:
    """Each `div` whose first class is one of these. It is emptied when the next is asked for."""
    parser: Any = etree.HTMLPullParser(
        ["end"], tag="div", encoding="utf-8", remove_comments=True, no_network=True
    )
    pending = 0
    file.unit, file.number = "line", 0
    for block in file.blocks():
        parser.feed(block)
        pending += len(block)
        for _, element in parser.read_events():
            if element.get("class", "").partition(" ")[0] in classes:
                file.number, pending = element.sourceline or 0, 0
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        if pending > MAX_ELEMENT_BYTES:
            raise InputError(f"a message of the page is over the limit of {MAX_ELEMENT_BYTES:,} bytes")
        if fatal := parser.feed_error_log.filter_from_fatals():
            raise MalformedFileError(f"{file.name}, line {fatal[0].line}: broken HTML ({fatal[0].type_name})")
    parser.close()
    # Only the end of the file closed these.
    if any(one.get("class", "").partition(" ")[0] in classes for _, one in parser.read_events()):
        raise MalformedFileError(f"{file.name}: the page is cut short")
    file.number = 0


def by_class(root: Element) -> defaultdict[str, list[Element]]:
    """The elements inside one, in order, under each of their classes."""
    found: defaultdict[str, list[Element]] = defaultdict(list)
    for element in root.iterdescendants():
        if classes := element.get("class"):
            for name in classes.split():
                found[name].append(element)
    return found


def shown_text(
    element: Element, *, preserve: bool = False, special: Callable[[Element], str | None] | None = None
) -> str:
    """The text as a browser shows it. With `preserve`, line ends in the source count.

    `special` may give the text that stands for an inner element.
    """
    parts: list[str] = []

    def add(text: str | None) -> None:
        if text:
            parts.append(text if preserve or "\n" not in text else _SOURCE_LINE_END.sub(" ", text))

    def walk(parent: Element) -> None:
        add(parent.text)
        for child in parent:
            if child.tag == "br":
                parts.append("\n")
            elif special and (text := special(child)) is not None:
                parts.append(text)
            elif child.tag in _BLOCKS:
                parts.append(_BREAK)
                walk(child)
                parts.append(_BREAK)
            else:
                walk(child)
                parts.append(" " * (child.tag in ("td", "th")))
            add(child.tail)

    walk(element)
    text = "".join(parts)
    if _BREAK in text:
        text = _BREAKS.sub("\n", _BREAK.join(part.strip(" ") for part in text.split(_BREAK)))
    return text.strip()
