"""WhatsApp's text export. Android writes `date, time - name: text`, and iOS `[date, time] name: text`.

Until 2018, iOS wrote `date, time: name: text`. Text copied from WhatsApp Web has the time before the date.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial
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
_TIME_FIRST = rf"(?P<clock>[^\[\]\n\d]{{0,4}}\d\d?[:.]\d\d[^\[\]\n,]{{0,10}}), (?P<day>{DATE})"
_IOS = re.compile(rf"\[{_STAMP}\]\s")
_OLD_IOS = re.compile(rf"{_STAMP}:\s")
_HEADERS = (
    _IOS,
    re.compile(rf"{_STAMP}\s[-–]\s"),
    _OLD_IOS,
    re.compile(rf"\[{_TIME_FIRST}\]\s"),
    re.compile(rf"{_TIME_FIRST}\s[-–]\s"),
)
_IRC = re.compile(r"<[^<>]+> |\*+ |-!- ")
_SENDER = re.compile(r"([^\n]{1,120}?)\s?:(?:[^\S\n]|$|(?=\u200e))", re.MULTILINE)
# Without a space after it, a colon may also belong to a time or an address.
_TIGHT_SENDER = re.compile(r"([^\n:：]{1,40})(?:：|:(?!//)(?<!\d:)|:(?![\d/]))")
_QUOTES = re.compile('["“”„«»「」]')
_MAY_BE_MEDIA = re.compile("[<(（\u200e]")
_OPEN_BRACKET = re.compile(r" \(\w[^)]*$")


class _Style(NamedTuple):
    """How one export spells its headers. A line in another spelling was pasted into a message."""

    pattern: re.Pattern[str]
    spelling: tuple[object, ...]

    @property
    def is_ios(self) -> bool:
        return self.pattern in (_IOS, _OLD_IOS)

    def fits(self, header: re.Match[str]) -> bool:
        return spelling(header["day"], header["clock"]) == self.spelling


class _Entry(NamedTuple):
    time: datetime | None
    is_marked: bool
    """Whether the mark stands before the stamp too, as it does for media."""
    lines: list[str]


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file opens with a header."""
    style = _style(file.head.lstrip().partition("\n")[0])
    return partial(_read, style) if style and not _is_diary(style, file) else None


def recognise_below_title(file: File) -> ExportReader | None:
    """The reader, if a title stands above the chat. Minutes have dated lines too, but no senders."""
    lines = file.head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    spoken = (line for line in lines if _SENDER.match(re.split(r"\] | - ", line, maxsplit=1)[-1]))
    styles = list(filter(None, map(_style, spoken)))
    return partial(_read, styles[0]) if len(styles) > 1 else None


def _is_diary(style: _Style, file: File) -> bool:
    """Whether most dated lines have no sender, and yet none of them reads like a notice."""
    headers = filter(None, map(style.pattern.match, file.head.split("\n", 100)[:100]))
    texts = [header.string[header.end() :][:300] for header in headers]
    nameless = [text for text in texts if not _sender(text, set())]
    may_be_notices = any(not text.isascii() or words.IN_NOTICES.search(text) for text in nameless)
    return 2 * len(nameless) > len(texts) and not may_be_notices and "WhatsApp" not in str(file.path)


def _style(line: str) -> _Style | None:
    line = _visible(line)
    for header in filter(None, (pattern.match(line) for pattern in _HEADERS)):
        if (spelled := spelling(header["day"], header["clock"])) and not _IRC.match(line, header.end()):
            return _Style(header.re, spelled)
    return None


def _read(style: _Style, file: File, context: ExportContext) -> Iterator[Message]:
    name = path_text(file.path.parent.name) if file.stem == "_chat" else context.file_name(file, file.stem)
    group = context.group(("whatsapp", file.path), words.chat_name(name) or "WhatsApp")
    members: set[str] = set()
    chat_names = {words.chat_name(name)}  # Under these, iOS writes notices about the whole chat.
    for number, entry in enumerate(_entries(style, file, context)):
        written = "\n".join(entry.lines)
        named = _sender(written, members)
        if not named:
            context.leave_out(NOTICES)
            continue
        sender = _name(named[1])
        body = words.without_edit_mark(written[named.end() :].strip()).rstrip(f"{_MARK} ")
        is_marked = body.startswith(_MARK)
        if number == 0 and is_marked:
            chat_names.add(sender)
        if words.DELETED.fullmatch(body.removeprefix(_MARK)) and (is_marked or style.pattern is not _IOS):
            context.leave_out(DELETED)
            continue
        text = _media(body, is_marked=entry.is_marked)
        is_chat = sender not in members and (sender in chat_names or bool(words.MEMBERSHIP.search(body)))
        if text is None and is_marked and _is_notice(body, sender, is_chat=is_chat):
            context.leave_out(NOTICES)
            continue
        members.add(sender)
        id, text = context.new_id(group, entry.time), text or _visible(body).strip()
        yield Message(group=group, id=id, sender=sender, sender_name=sender, time=entry.time, text=text)


def _sender(written: str, members: set[str]) -> re.Match[str] | None:
    """The name and its colon. A notice has neither, but may quote a group's name with a colon in it."""
    named = _SENDER.match(written)
    if named and _name(named[1]) in members:
        return named
    tight = _TIGHT_SENDER.match(written)
    if tight and (not named or _name(tight[1]) in members):
        named = tight
    if not named or _name(named[1]) in members:
        return named
    is_in_quotes = len(_QUOTES.findall(named[1])) % 2 and _QUOTES.search(written, named.end())
    is_in_brackets = _OPEN_BRACKET.search(named[1]) and ")" in written[named.end() :]
    return None if is_in_quotes or is_in_brackets or words.NOTICE_BEFORE_COLON.search(named[1]) else named


@lru_cache(4096)
def _name(written: str) -> str:
    return " ".join(_visible(written).split()).removeprefix("~ ")


def _entries(style: _Style, file: File, context: ExportContext) -> Iterator[_Entry]:
    """Each header's time and the lines after it, which keep their marks only on iOS."""
    is_ios = style.is_ios

    def days() -> Iterator[str]:
        headers = (style.pattern.match(_visible(line)) for line in file.lines())
        return (header["day"] for header in headers if header and style.fits(header))

    times = context.timestamps(file, days)
    entry: _Entry | None = None
    for line in file.lines():
        visible = _visible(line if entry else line.lstrip())
        header = style.pattern.match(visible)
        if header and style.fits(header):
            if entry:
                yield entry
            time = times.place(times.wall(header["day"], header["clock"]))
            rest = _after(line, header[0]) if is_ios else visible[header.end() :]
            entry = _Entry(time, is_ios and line[0] == _MARK, [rest.strip()])
        elif entry:
            context.continue_text(entry.lines, line if is_ios else visible, like_header=bool(header))
        elif line.strip():
            context.leave_out(STRAY)
    if entry:
        yield entry


def _after(line: str, header: str) -> str:
    """The rest of a line, with its marks, after a header that was matched without them."""
    closing = header.rstrip()[-1]
    return line.split(closing, header.count(closing))[-1]


def _media(body: str, *, is_marked: bool) -> str | None:
    """The caption or placeholder, if the app's own words for media are in the text."""
    if not _MAY_BE_MEDIA.search(body):
        return None
    said, marked, own = body.rpartition(_MARK)
    if said.endswith("<"):  # Older releases put the mark inside the brackets.
        said, own = said[:-1], f"<{own}"
    first, _, rest = _visible(own).partition("\n")
    if len(first) >= 300:
        return None
    caption = f"{_visible(said).strip()}\n{rest}".strip()
    attached = words.ATTACHED.fullmatch(first) or words.ATTACHED.fullmatch(_visible(body))
    if attached and (marked or attached["before"] or attached["inside"][0].isdecimal()):
        name = attached["inside"] or attached["before"]
        return file_placeholder(name) if attached.string != first else caption or file_placeholder(name)
    kind = words.media_kind(first)
    if (words.OMITTED_ANDROID.fullmatch(first) and (kind or "omitted" not in first)) or (
        marked and words.OMITTED_IOS.fullmatch(first) and (kind or is_marked)
    ):
        return caption or placeholder(kind or "media")
    return None


def _is_notice(body: str, sender: str, *, is_chat: bool) -> bool:
    """Whether a text that opens with the mark is the app's. Keyboards and pasted text put the mark there too."""
    text = _visible(body).strip()
    if text.startswith("@") or text.endswith(("?", "？")) or words.SHARED.match(text):
        return False
    # In any language, a notice under a member's name is about that member.
    names_sender = re.search(rf"(?<![A-Za-z]){re.escape(sender)}(?![A-Za-z])", " ".join(text.split()))
    return is_chat or bool(names_sender and "\n" not in text) or bool(words.NOTICE.match(text))


def _visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)
