"""DiscordChatExporter's plain text: a banner, then a `[time] name` line over each message."""

import re
from collections.abc import Iterator
from itertools import chain

from unsnarl.exports.context import NOTICES, ExportContext, ExportReader
from unsnarl.exports.dates import spelling
from unsnarl.exports.discord_common import channel_group, is_notice
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.exports.timestamps import split_stamp
from unsnarl.files import File
from unsnarl.schema import Message

_BANNER = re.compile(r"^={20,} *\n+Guild: ?(.*)\n+Channel: ?(.*)", re.MULTILINE)
_HEADER = re.compile(r"\[([^\[\]]{8,60})\] (\S.{0,100}?)(?: \(pinned\))?")
_RULE = re.compile(r"={20,}")
_FOOTER = re.compile(r"\s={20,}\nExported .{1,20} message\(s\)\n={20,}(?:\n|$)")
_SECTION = re.compile(r"(?:^|\n)\{(Attachments|Embed|Stickers|Reactions|Forwarded Message)\}(?:\n|$)")
_NOT_EMBED_WORDS = re.compile(r"^https?://\S+$\n?", re.MULTILINE)
_FORWARD_DATE = re.compile(r"(?:^|\n)Originally sent: .*$")
_MAX_BANNER_CHARS = 1000


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file opens with the exporter's banner."""
    banner = _BANNER.search(file.head, 0, _MAX_BANNER_CHARS)
    return _read if banner and not re.search(r"\d:\d\d", file.head[: banner.start()]) else None


def _read(file: File, context: ExportContext) -> Iterator[Message]:
    banner = _BANNER.search(file.head)
    assert banner
    group = channel_group(file, context, banner[1].strip(), banner[2].strip())
    times = context.timestamps(file, lambda: (header[1] for header, _ in _lines(file) if header))
    header: re.Match[str] | None = None
    body: list[str] = []
    for next_header, line in chain(_lines(file), [(None, None)]):
        if not next_header and line is not None:
            if header:
                context.continue_text(body, line, like_header=False)
            continue
        if header:
            text = _text(_FOOTER.split("\n" + "\n".join(body))[0])
            if is_notice(text, group):
                context.leave_out(NOTICES)
            else:
                time, name = times.read(header[1]), header[2]
                id = context.new_id(group, time)
                yield Message(group=group, id=id, sender=name, sender_name=name, time=time, text=text)
        header, body = next_header, []


def _lines(file: File) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Each line, with its match if it is a header: one after a blank line, spelled like the first."""
    previous, own = "", None
    for line in map(str.rstrip, file.lines()):
        header = _HEADER.fullmatch(line) if not previous or _RULE.fullmatch(previous) else None
        stamp = header and split_stamp(header[1])
        spelled = spelling(stamp[0], stamp[1]) if stamp else None
        own = own or spelled
        yield header if spelled and spelled == own else None, line
        previous = line


def _text(body: str) -> str:
    """The words, or a forward's; failing that, what stands for the media."""
    content, *rest = _SECTION.split(body)
    sections: dict[str, str] = {}
    for name, section in zip(rest[::2], rest[1::2], strict=True):
        sections[name] = f"{sections.get(name, '')}\n{section}".strip()
    forwarded = _FORWARD_DATE.sub("", sections.get("Forwarded Message", ""))
    if words := f"{content.strip()}\n{forwarded}".strip():
        return words
    if "Attachments" in sections:
        return file_placeholder(sections["Attachments"].partition("\n")[0])
    if "Stickers" in sections:
        return placeholder("sticker")
    return _NOT_EMBED_WORDS.sub("", sections.get("Embed", "")).strip() or placeholder("media")
