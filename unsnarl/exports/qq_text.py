"""The text export of QQ for the desktop: under a banner for each chat, blocks of a header and a body."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unsnarl.exports.context import DELETED, NOTICES, STRAY, UNKNOWN_SENDER, ExportContext, ExportReader
from unsnarl.exports.dates import DATE
from unsnarl.files import File
from unsnarl.schema import Message

_OPENING = re.compile(r"\s*(?:[消訊][息][记記][录錄][（(]|={20,}\s+[消訊]息(?:分[组組]|[对對]象)[:：])")
_BANNER = re.compile(r"[消訊]息(分[组組]|[对對]象)[:：](.*)")
_RULE = re.compile(r"={20,}")
_HEADER = re.compile(
    rf"(?P<day>{DATE}) (?:星期. |周. )?(?P<clock>(?:[上下]午 ?)?\d{{1,2}}:\d\d:\d\d(?: ?[AP]M| [上下]午)?)"
    r"(?: (?P<who>.{0,200}))?"
)
_ACCOUNT = re.compile(r"\((\d+)\)$|<([^<>\s]+@[^<>\s]+)>$")
_TITLE = re.compile(r"^(?:【[^】]*】\s*)+")
_SYSTEM = {"10000", "1000000", "系统消息"}
_RECALL = re.compile(r".{0,40}撤回了一条(?:成员)?消息(?:，.{0,20}|。)?")


class _Block(NamedTuple):
    group: str
    header: re.Match[str]
    body: list[str]


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file opens with QQ's banner or with a header that names an account."""
    line = file.head.lstrip().partition("\n")[0].strip()
    is_header = _HEADER.fullmatch(line) and _ACCOUNT.search(line) and "> " not in line
    return _read if is_header or _OPENING.match(file.head) else None


def recognise_below_title(file: File) -> ExportReader | None:
    """The reader, if somebody has put a title above the banner."""
    return _read if _OPENING.search(file.head[:500]) and _BANNER.search(file.head[:1000]) else None


def _read(file: File, context: ExportContext) -> Iterator[Message]:
    times = context.timestamps(
        file, lambda: (header["day"] for header in map(_HEADER.match, file.lines()) if header)
    )
    for group, header, body in _blocks(file, context):
        who = header["who"] or ""
        account = _ACCOUNT.search(who)
        name = _TITLE.sub("", who[: account.start()] if account else who).strip()
        sender = (account[1] or account[2]) if account else name or UNKNOWN_SENDER
        text = "\n".join(body).strip()
        if sender in _SYSTEM:
            context.leave_out(DELETED if _RECALL.fullmatch(text) else NOTICES)
            continue
        time = times.place(times.wall(header["day"], header["clock"]))
        id = context.new_id(group, time)
        yield Message(group=group, id=id, sender=sender, sender_name=name, time=time, text=text)


def _blocks(file: File, context: ExportContext) -> Iterator[_Block]:
    """A header follows a blank line, and in a group it names an account. Any other line is text."""
    group = previous = ""
    block: _Block | None = None
    has_accounts = False
    for line in map(str.rstrip, file.lines()):
        banner = _BANNER.fullmatch(line) if _RULE.fullmatch(previous) else None
        header = _HEADER.fullmatch(line)
        if banner:
            if block:
                yield block._replace(body=block.body[:-1])
            block, has_accounts = None, False
            if not banner[1].startswith("分"):
                group = context.group((file.path, file.number), banner[2].strip() or file.stem)
        elif header and (not block or (not previous and (not has_accounts or _ACCOUNT.search(line)))):
            if block:
                yield block
            group = group or context.file_group(file)
            block = _Block(group, header, [])
            has_accounts = has_accounts or bool(_ACCOUNT.search(line) and "系统消息" not in line)
        elif block:
            context.continue_text(block.body, line, like_header=bool(header))
        elif line and not _RULE.fullmatch(line) and not _OPENING.match(line):
            context.leave_out(STRAY)
        previous = line
    if block:
        yield block
