"""WeChat as CSV: MemoTrace's older English columns and newer Chinese ones, and those of sjzar/chatlog."""

import html
import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from unsnarl.exports.context import EMPTY_ROWS, NOTICES, ExportContext, ExportReader
from unsnarl.exports.markup import placeholder
from unsnarl.exports.quotes import QuoteIndex
from unsnarl.files import File
from unsnarl.schema import Message
from unsnarl.tables import Table

_TEXT, _APP, _FIRST_NOTICE = 1, 49, 10000
_MEDIA = {3: "图片", 34: "语音", 42: "名片", 43: "视频", 47: "表情", 48: "位置", 49: "分享", 50: "通话"}
_NOTICE_KINDS = {"系统消息", "系统通知", "拍一拍", "撤回消息"}
_THOUSANDS = re.compile(r"[.,\s](?=\d{3}$)")
_TRAILING_QUOTE = re.compile(r"\n引用[:：] ?([^\n:：]{1,80})[:：] ?")
_LEADING_QUOTE = re.compile(
    r"> (?:\[引用\]|(?:[^\n]*\((?P<id>[^()\n]+)\)|(?P<bare>\S+)) (?P<stamp>\d\d-\d\d \d\d:\d\d:\d\d))(?:\n|$)"
    r"(?P<quoted>(?:> [^\n]*(?:\n|$))*)"
)
_MEDIA_LINK = re.compile(r"!?\[(图片|视频|语音|动画表情|文件)(?:\|[^\n]{0,300})?\]\(http\S+\)")


def recognise(file: File) -> ExportReader | None:
    """The reader for whichever of the three headers the file has."""
    for read, required, optional in HEADERS:
        if table := Table.find(file, dict.fromkeys(required, ()), dict.fromkeys(optional, ())):
            return partial(read, table)
    return None


def _timed(
    table: Table, column: str, text: str, context: ExportContext
) -> Iterator[tuple[dict[str, str], datetime | None]]:
    times = context.timestamps(table.file, lambda: (row[column] for row in table.rows(text)))
    for row in table.rows(text, context.irregular):
        if row[column] or row[text]:
            yield row, times.read(row[column], row.get("CreateTime", ""))
        else:
            context.leave_out(EMPTY_ROWS)


def _memotrace_old(table: Table, file: File, context: ExportContext) -> Iterator[Message]:
    quotes = QuoteIndex()
    for row, time in _timed(table, "StrTime", "StrContent", context):
        kind, content = _number(row["Type"]), row["StrContent"]
        if kind is None:
            context.irregular(file, f"`Type` is {row['Type'][:20]!r}; expected a whole number")
            kind = _TEXT
        if kind >= _FIRST_NOTICE:
            context.leave_out(NOTICES)
            continue
        group = context.group((file.path, row["TalkerId"]), context.file_name(file, file.stem))
        name = row["Remark"] or row["NickName"]
        sender = row["Sender"] or name or ("我" if row["IsSender"] == "1" else file.stem)
        text, parent = content, None
        if kind != _TEXT and (not content or content.startswith("<") or kind in _MEDIA.keys() - {_APP}):
            text = placeholder(_MEDIA.get(kind, "media"))
        if kind == _APP and (quote := _element(content, "refermsg")):
            text = _element(content, "title")
            quoted = _element(quote, "chatusr") or _element(quote, "fromusr")
            parent = quotes.find(group, quoted, _element(quote, "content"))
        elif kind == _APP:
            text = f"{text} {_element(content, 'title')}".strip()
        id = context.new_id(group, time)
        quotes.remember(group, sender, id, text)
        yield Message(
            group=group, id=id, sender=sender, sender_name=name, time=time, text=text, reply_to=parent
        )


def _memotrace_new(table: Table, file: File, context: ExportContext) -> Iterator[Message]:
    group, quotes = context.file_group(file), QuoteIndex()
    for row, time in _timed(table, "时间", "内容", context):
        kind, sender, text, parent = row["类型"], row["发送人"] or row["昵称"], row["内容"], None
        if kind in _NOTICE_KINDS:
            context.leave_out(NOTICES)
            continue
        if kind.startswith("引用") and (quote := _TRAILING_QUOTE.search(text)):
            text, parent = text[: quote.start()], quotes.find(group, quote[1].strip(), text[quote.end() :])
        id = context.new_id(group, time)
        quotes.remember(group, sender, id, text)
        if (
            kind.startswith(("图片", "视频", "语音", "表情"))
            or not text
            or text.startswith(("<msg", "<?xml"))
        ):
            text = placeholder(kind or "media")
        yield Message(
            group=group, id=id, sender=sender, sender_name=sender, time=time, text=text, reply_to=parent
        )


def _chatlog(table: Table, file: File, context: ExportContext) -> Iterator[Message]:
    quotes = QuoteIndex()
    for row, time in _timed(table, "Time", "Content", context):
        sender, text, parent = row["Sender"] or row["SenderName"], row["Content"], None
        if sender in ("", "系统消息"):
            context.leave_out(NOTICES)
            continue
        group = context.group(
            ("wechat", row["Talker"] or file.path), row["TalkerName"] or row["Talker"] or file.stem
        )
        if quote := _LEADING_QUOTE.match(text):
            text, quoted = text[quote.end() :], f"\n{quote['quoted']}".replace("\n> ", "\n")
            if quote["stamp"]:
                parent = quotes.find(group, quote["id"] or quote["bare"], quoted, quote["stamp"])
        id = context.new_id(group, time)
        quotes.remember(group, sender, id, text, time.isoformat(" ")[5:19] if time else "")
        if media := _MEDIA_LINK.fullmatch(text):
            text = placeholder(media[1])
        name = row["SenderName"]
        yield Message(
            group=group, id=id, sender=sender, sender_name=name, time=time, text=text, reply_to=parent
        )


def _number(cell: str) -> int | None:
    try:
        return int(float(_THOUSANDS.sub("", cell)))
    except (ValueError, OverflowError):
        return None


def _element(xml: str, tag: str) -> str:
    """The content of the first such element. WeChat's XML is often cut short, which a parser would refuse."""
    content = xml.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
    if content.startswith("<![CDATA["):
        return content.removeprefix("<![CDATA[").removesuffix("]]>")
    return content if content.startswith("<") else html.unescape(content)


HEADERS = (
    (
        _memotrace_old,
        ("Type", "StrContent", "StrTime"),
        ("CreateTime", "TalkerId", "IsSender", "Remark", "NickName", "Sender"),
    ),
    (_memotrace_new, ("类型", "发送人", "时间", "内容"), ("昵称",)),
    (_chatlog, ("Time", "Sender", "Talker", "Content"), ("SenderName", "TalkerName")),
)
"""Each exporter's reader, with its required and its optional columns."""
