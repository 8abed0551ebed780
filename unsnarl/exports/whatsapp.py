"""WhatsApp's text export. Android writes `date, time - name: text`, and iOS `[date, time] name: text`."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from unsnarl.exports import whatsapp_words as words
from unsnarl.exports.context import DELETED, NOTICES, STRAY, ExportContext, ExportReader
from unsnarl.exports.dates import DATE, spelling
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.files import File, path_text
from unsnarl.schema import Message
from unsnarl.tables import MAX_TITLE_LINES

_MARK = "\u200e"  # iOS puts it before the words that are the app's own.
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_STAMP = rf"(?P<day>{DATE})(?P<clock>(?!\d)[^\[\]\n]{{4,36}}?)"
_IOS = re.compile(rf"\[{_STAMP}\]\s")
_ANDROID = re.compile(rf"{_STAMP}\s[-–]\s")
_IRC = re.compile(r"<[^<>]+> |\*+ |-!- ")
_SENDER = re.compile(r"([^\n]{1,120}?)\s?:(?:[^\S\n]|$|(?=\u200e))", re.MULTILINE)
_QUOTES = re.compile('["“”„«»「」]')


class _Style(NamedTuple):
    """How one export spells its headers. A line in another spelling was pasted into a message."""

    pattern: re.Pattern[str]
    spelling: tuple[object, ...]

    @property
    def is_ios(self) -> bool:
        return self.pattern is _IOS

    def fits(self, header: re.Match[str]) -> bool:
        return spelling(header["day"], header["clock"]) == self.spelling


class _Entry(NamedTuple):
    time: datetime
    is_marked: bool
    """Whether the mark stands before the stamp too, as it does for media."""
    lines: list[str]


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file opens with a header."""
    style = _style(file.head.lstrip().partition("\n")[0])
    return partial(_read, style) if style else None


def recognise_below_title(file: File) -> ExportReader | None:
    """The reader, if a title stands above the chat. Minutes have dated lines too, but no senders."""
    lines = file.head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    spoken = (line for line in lines if _SENDER.match(re.split(r"\] | - ", line, maxsplit=1)[-1]))
    styles = list(filter(None, map(_style, spoken)))
    return partial(_read, styles[0]) if len(styles) > 1 else None


def _style(line: str) -> _Style | None:
    line = _visible(line)
    header = _IOS.match(line) or _ANDROID.match(line)
    if not header or _IRC.match(line, header.end()):
        return None
    spelled = spelling(header["day"], header["clock"])
    return _Style(header.re, spelled) if spelled else None


def _read(style: _Style, file: File, context: ExportContext) -> Iterator[Message]:
    name = path_text(file.path.parent.name) if file.stem == "_chat" else file.stem
    group = context.group(("whatsapp", file.path), words.chat_name(name) or "WhatsApp")
    for entry in _entries(style, file, context):
        written = "\n".join(entry.lines)
        named = _SENDER.match(written)
        # An Android notice has no sender, but may quote a group's name with a colon in it.
        if not named or (len(_QUOTES.findall(named[1])) % 2 and _QUOTES.search(written, named.end())):
            context.leave_out(NOTICES)
            continue
        sender = " ".join(_visible(named[1]).split()).removeprefix("~ ")
        body = words.without_edit_mark(written[named.end() :].strip()).rstrip(f"{_MARK} ")
        if words.DELETED.fullmatch(body.removeprefix(_MARK)) and (body[0] == _MARK or not style.is_ios):
            context.leave_out(DELETED)
        elif (text := _text(body, is_media=entry.is_marked and sender not in body)) is None:
            context.leave_out(NOTICES)
        else:
            id = context.new_id(group, entry.time)
            yield Message(group=group, id=id, sender=sender, sender_name=sender, time=entry.time, text=text)


def _entries(style: _Style, file: File, context: ExportContext) -> Iterator[_Entry]:
    """Each header's time and the lines after it, which keep their marks only on iOS."""
    is_ios = style.is_ios

    def days() -> Iterator[str]:
        headers = (style.pattern.match(_visible(line)) for line in file.lines())
        return (header["day"] for header in headers if header and style.fits(header))

    times = context.timestamps(days)
    entry: _Entry | None = None
    for line in file.lines():
        visible = _visible(line if entry else line.lstrip())
        header = style.pattern.match(visible)
        if header and style.fits(header):
            if entry:
                yield entry
            time = times.place(times.wall(header["day"], header["clock"]))
            rest = line.partition("]")[2] if is_ios else visible[header.end() :]
            entry = _Entry(time, is_ios and line[0] == _MARK, [rest.strip()])
        elif entry:
            context.continue_text(entry.lines, line if is_ios else visible, like_header=bool(header))
        elif line.strip():
            context.leave_out(STRAY)
    if entry:
        yield entry


def _text(body: str, *, is_media: bool) -> str | None:
    """What the person wrote, or a placeholder if they sent only media; None if it is a notice."""
    said, marked, own = body.rpartition(_MARK)
    first, _, rest = _visible(own).partition("\n")
    if len(first) < 300:
        caption = f"{_visible(said).strip()}\n{rest}".strip()
        if attached := words.ATTACHED.fullmatch(first):
            return caption or file_placeholder(attached["inside"] or attached["before"])
        if (words.OMITTED_IOS if marked else words.OMITTED_ANDROID).fullmatch(first):
            return caption or placeholder(words.media_kind(first))
    text = _visible(body).strip()
    if not body.startswith(_MARK) or text.startswith("@") or words.SHARED.match(text):
        return text
    return placeholder("media") if is_media and len(text.split()) <= 3 else None


def _visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)
