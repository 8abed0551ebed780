"""DiscordChatExporter's HTML, its default format. Class names changed between releases; all are listed."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta, timezone

from unsnarl.exports.context import ExportContext
from unsnarl.exports.dates import ORDERS, read_clock, read_date
from unsnarl.exports.discord_common import channel_group, is_notice
from unsnarl.exports.html_stream import Element, by_class, elements, shown_text
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.exports.timestamps import TimestampParser, split_stamp
from unsnarl.files import File
from unsnarl.schema import Message

_Classes = Mapping[str, list[Element]]

_GROUP = "chatlog__message-group"
_REPLY = re.compile(r"scrollToMessage\(event, ?['\"](\d+)")
_DISCORD_EPOCH = datetime(2015, 1, 1, tzinfo=UTC)
_QUARTER_HOUR = timedelta(minutes=15)
_MEDIA_TAGS = {"img": "image", "video": "video", "audio": "audio"}


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One channel or thread, or one part of it."""
    times = context.timestamps(file, lambda: (_stamp(by_class(run)) for run in elements(file, [_GROUP])))
    marks_notices = "chatlog__system-notification" in file.head
    group = ""
    for run in elements(file, ("preamble", "info", _GROUP)):
        inside = by_class(run)
        if not group:
            titles = _find(inside, "preamble__entry") or _find(inside, "info__guild-name") + _find(
                inside, "info__channel-name"
            )
            guild, channel, *_ = *map(shown_text, titles), "", ""
            group = channel_group(file, context, guild, channel)
        if run.get("class", "").startswith(_GROUP):
            for message in _messages(run, inside, group, times, context):
                if message.kind == "notice" or (not marks_notices and is_notice(message.text, group)):
                    context.leave_out_notice(group, message.id)
                else:
                    yield message


def _messages(
    run: Element, inside: _Classes, group: str, times: TimestampParser, context: ExportContext
) -> Iterator[Message]:
    """A run of messages by one author, whose name, time and reply stand only over the first."""
    parts = _find(inside, "chatlog__message-container", "chatlog__message", "chatlog__content") or [run]
    if "chatlog__system-notification-content" in inside:
        for part in parts:
            yield Message(kind="notice", group=group, id=part.get("data-message-id", ""))
        return
    author = next(iter(_find(inside, "chatlog__author", "chatlog__author-name")), None)
    name = shown_text(author) if author is not None else ""
    sender = (author.get("data-user-id") or author.get("title") or name) if author is not None else ""
    links = _find(inside, "chatlog__reply-link", "chatlog__reference-link")
    reply = _REPLY.search(links[0].get("onclick", "")) if links else None
    stamp = _stamp(inside)
    zone = _zone(parts[0].get("data-message-id", ""), stamp)
    time = None
    for index, part in enumerate(parts):
        id = part.get("data-message-id", "")
        own = inside if len(parts) == 1 else by_class(part)
        if zone and (sent := _sent(id)):
            time = sent.astimezone(zone)
        elif index == 0 or (stamp := _stamp(own) or part.get("title", "").removeprefix("Message sent: ")):
            time = times.read(stamp)
        yield Message(
            group=group,
            id=id or context.new_id(group, time),
            sender=sender,
            sender_name=name,
            time=time,
            text=_words(part) if part.get("class") == "chatlog__content" else _text(own),
            reply_to=reply[1] if reply and index == 0 else None,
            bot=bool(_find(inside, "chatlog__author-tag", "chatlog__bot-label", "chatlog__bot-tag")),
        )


def _find(inside: _Classes, *names: str) -> list[Element]:
    """The elements of the first class that has any."""
    return next((inside[name] for name in names if name in inside), [])


def _stamp(inside: _Classes) -> str:
    if found := _find(inside, "chatlog__timestamp"):
        return shown_text(found[0])
    return next((one.get("title", "") for one in _find(inside, "chatlog__short-timestamp")), "")


def _sent(id: str) -> datetime | None:
    """A Discord id begins with its time, in milliseconds."""
    is_id = id.isdecimal() and 17 <= len(id) <= 20
    return _DISCORD_EPOCH + timedelta(milliseconds=int(id) >> 22) if is_id else None


def _zone(id: str, stamp: str) -> timezone | None:
    """The page's UTC offset, from a message's id and written time. It needs no zone and no day order.

    None if the two disagree. If the written time is in an unknown form, the id alone counts.
    """
    sent, parts = _sent(id), split_stamp(stamp)
    clock = parts and read_clock(parts[1])
    days = [day for order in ORDERS if parts and (day := read_date(parts[0], order))]
    if not sent or not clock or not days:
        return UTC if sent else None
    for day in days:
        ahead = datetime.combine(day, clock, UTC) - sent
        offset = round(ahead / _QUARTER_HOUR) * _QUARTER_HOUR
        if abs(offset) <= timedelta(hours=14) and abs(ahead - offset) <= timedelta(minutes=1):
            return timezone(offset)
    return None


def _text(inside: _Classes) -> str:
    parts = _find(inside, "chatlog__content") + _find(inside, "chatlog__forwarded-content")
    if words := "\n".join(filter(None, map(_words, parts))):
        return words
    for attachment in _find(inside, "chatlog__attachment", "chatlog__forwarded-attachments"):
        if (media := next(attachment.iter(*_MEDIA_TAGS), None)) is not None:
            return placeholder(_MEDIA_TAGS[media.tag])
        return file_placeholder(next((link.get("href", "") for link in attachment.iter("a")), ""))
    if "chatlog__sticker" in inside:
        return placeholder("sticker")
    embedded = _find(inside, "chatlog__embed-title") + _find(inside, "chatlog__embed-description")
    if words := "\n".join(filter(None, map(_words, embedded or _find(inside, "chatlog__embed-field")))):
        return words
    return placeholder("image" if "chatlog__embed-generic-image" in inside else "media")


def _words(element: Element) -> str:
    return shown_text(element, preserve=True, special=_special)


def _special(element: Element) -> str | None:
    if element.tag == "img":
        name = element.get("alt", "")
        return f":{name}:" if name and name.isascii() else name
    return "" if element.get("class") == "chatlog__edited-timestamp" else None
