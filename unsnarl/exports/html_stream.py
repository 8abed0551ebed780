"""Elements out of an HTML page of any size, in bounded memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, cast

from lxml import etree

from unsnarl.errors import InputError
from unsnarl.files import File, MalformedFileError

MAX_ELEMENT_BYTES = 16 * 1024 * 1024

Element = etree._Element

_SECTION_BYTES = 256 * 1024
_BLOCKS = {"blockquote", "br", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "pre", "tr"}
_BREAK = "\0"  # The parser never gives this character.
_BREAKS = re.compile(r"\n?\0+\n?")
_SOURCE_LINE_END = re.compile(r"(?<![ \t\n])[ \t]*\n[ \t\n]*|\n[ \t\n]*")


def elements(file: File, classes: Collection[str]) -> Iterator[Element]:
    """Each `div` whose first class is one of these, in order. None of them may lie inside another."""
    file.unit, lines_before = "line", 0
    for section in _sections(file, classes):
        parser: Any = etree.HTMLPullParser(["end"], tag="div", encoding="utf-8", remove_comments=True)
        parser.feed(section)
        for element in _ended(parser, classes):
            file.number = lines_before + cast(int, element.sourceline)
            yield element
        if fatal := parser.feed_error_log.filter_from_fatals():
            file.number = lines_before + fatal[0].line
            raise MalformedFileError(f"{file.place}: broken HTML ({fatal[0].type_name})")
        parser.close()
        if _ended(parser, classes):  # Only the end of the input has closed it.
            raise MalformedFileError(f"{file.place}: the page is cut short, or a tag is never closed")
        lines_before += section.count(b"\n")
    file.number = 0


def _sections(file: File, classes: Collection[str]) -> Iterator[bytes]:
    """The page, cut where a wanted element opens, because libxml2 keeps all that one parser is fed."""
    names = "|".join(classes)
    opening = re.compile(rf"""<div [^<>]*?class=["']?(?:{names})["' >]""".encode())
    pending = bytearray()
    for block in file.blocks():
        cut = opening.search(block) if len(pending) > _SECTION_BYTES else None
        if cut:
            yield bytes(pending) + block[: cut.start()]
            pending.clear()
        pending += block[cut.start() :] if cut else block
        if len(pending) > MAX_ELEMENT_BYTES:
            raise InputError(f"a message of the page is over the limit of {MAX_ELEMENT_BYTES:,} bytes")
    yield bytes(pending)


def _ended(parser: Any, classes: Collection[str]) -> list[Element]:
    return [one for _, one in parser.read_events() if one.get("class", "").partition(" ")[0] in classes]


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
