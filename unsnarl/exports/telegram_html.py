"""Telegram Desktop's HTML: `messages.html`, `messages2.html` and so on, of 1,000 messages each."""

import re
from collections.abc import Iterator
from itertools import chain

from unsnarl.exports.context import ExportContext
from unsnarl.exports.html_stream import Element, by_class, elements, shown_text
from unsnarl.exports.markup import placeholder
from unsnarl.exports.telegram import DELETED_ACCOUNT, TelegramEntry, chat_messages
from unsnarl.files import File
from unsnarl.schema import Message

_PAGE = re.compile(r"messages(\d*)\.html")
_STAMP = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)(?: UTC([+-]\d\d:\d\d)?)?")
_REPLY = re.compile(r"go_to_message(-?\d+)$")
_VIA_BOT = re.compile(r" +via @\w+$")
_DAY = re.compile(r"\d\d? \w+ \d{4}")
_TOPIC = re.compile(r" created topic [«\"“](.*)[»\"”]$")
# Any other part of a message holds words, so that a kind which is added later is kept.
_NOT_WORDS = {
    "bot_buttons_table",
    "date",
    "from_name",
    "media_wrap",
    "reactions",
    "reply_to",
    "signature",
    "userpic_wrap",
}
_MEDIA = {
    "animated_wrap": "video",
    "media_audio_file": "audio",
    "media_contact": "contact",
    "media_file": "file",
    "media_live_location": "location",
    "media_location": "location",
    "media_photo": "image",
    "media_venue": "location",
    "media_video": "video",
    "media_voice_message": "audio",
    "photo_wrap": "image",
    "sticker_wrap": "sticker",
    "video_file_wrap": "video",
}


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One page. The first page, given alone, stands for all of them."""
    yield from _read_page(file, context)
    folder, numbered = context.folder, _PAGE.fullmatch(file.path.name)
    number = int(numbered[1] or 1) if numbered else 0
    if folder.given and number == 1:
        while page := folder.companion(file.path.with_name(f"messages{(number := number + 1)}.html")):
            with page.named_in_errors():
                yield from _read_page(page, context)


def _read_page(file: File, context: ExportContext) -> Iterator[Message]:
    parts = elements(file, ("page_header", "message"))
    header = next(parts, None)
    if header is None:
        return
    has_title = header.get("class") == "page_header"
    name = (shown_text(header) if has_title else "") or context.file_name(file, file.stem)
    home = file.path.parent if _PAGE.fullmatch(file.path.name) else file.path
    group = context.group(("telegram", home, name), name)
    entries = _entries(parts if has_title else chain([header], parts), file, context)
    yield from chat_messages(group, entries, file, context)


def _entries(parts: Iterator[Element], file: File, context: ExportContext) -> Iterator[TelegramEntry]:
    name, checked_links = None, False
    for part in parts:
        if not checked_links:
            _check_link(part.getprevious(), file, context)
            checked_links = True
        id, classes = part.get("id", "").removeprefix("message"), part.get("class", "").split()
        if "service" in classes:
            text = shown_text(part)
            if topic := _TOPIC.search(text):
                yield TelegramEntry(id, type="service", action="topic_created", title=topic[1])
            elif text.startswith("This message is not supported"):
                yield TelegramEntry(id, type="unsupported")
            elif not _DAY.fullmatch(text):
                yield TelegramEntry(id, type="service")
            continue
        body = next((child for child in part if child.get("class") == "body"), part)
        own = {name: child for child in reversed(body) for name in child.get("class", "").split()}
        # A message that follows another of the same sender does not repeat the name.
        if "from_name" in own:
            name = _VIA_BOT.sub("", shown_text(own["from_name"])) or DELETED_ACCOUNT
        elif name is None:
            context.irregular(file, "the message has no sender")
        if "forwarded" in own:
            body = next((one for one in reversed(body) if "forwarded" in one.get("class", "")), body)
            own = {name: child for child in body for name in child.get("class", "").split()} | own
        yield TelegramEntry(
            id,
            date=_iso(own["date"].get("title", "")) if "date" in own else None,
            name=name,
            text=_words(body) or _media(own.get("media_wrap")),
            reply_to_message_id=_parent(own.get("reply_to")),
        )


def _check_link(link: Element | None, file: File, context: ExportContext) -> None:
    """Say so if the page before this one is not being read."""
    target = link.get("href", "") if link is not None else ""
    if not _PAGE.fullmatch(target):
        return
    if context.folder.given and context.folder.given.path == file.path:
        context.remark("this is one page of several; give the folder to read them all")
    elif not context.folder.has(file.path.with_name(target)):
        context.remark(f"the page {target} is missing")


def _iso(stamp: str) -> str:
    match = _STAMP.fullmatch(stamp)
    return f"{match[3]}-{match[2]}-{match[1]}T{match[4]}{match[5] or ''}" if match else stamp


def _parent(reply: Element | None) -> str | None:
    link = reply.find("a") if reply is not None else None
    match = _REPLY.search(link.get("href", "")) if link is not None else None
    return match[1] if match else None


def _words(body: Element) -> str:
    parts = (shown_text(child) for child in body if _NOT_WORDS.isdisjoint(child.get("class", "").split()))
    return "\n".join(filter(None, parts))


def _media(wrapper: Element | None) -> str:
    if wrapper is None:
        return ""
    inside = by_class(wrapper)
    title = shown_text(inside["title"][0]) if "title" in inside else ""
    if "question" in inside:
        return f"{placeholder('poll')} {shown_text(inside['question'][0])}"
    if "media_venue" in inside:
        return f"{placeholder('location')} {title}"
    if "media_photo" in inside and title == "Sticker":
        return placeholder("sticker")
    kind = next((_MEDIA[name] for name in inside if name in _MEDIA), None)
    return placeholder(kind) if kind else f"{placeholder('media')} {title}".strip()
