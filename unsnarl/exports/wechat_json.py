"""WeChat as the JSON of WeFlow and echotrace: a `session` and its `messages`."""

import re
from collections.abc import Iterator

from msgspec import Struct

from unsnarl.exports import json_stream
from unsnarl.exports.context import NOTICES, ExportContext, Id, as_id
from unsnarl.exports.markup import placeholder
from unsnarl.exports.quotes import QuoteIndex
from unsnarl.files import File
from unsnarl.schema import Message

_XML = re.compile(r"<(?:\?xml|\w+[ >/])")
_TRAILING_QUOTE = re.compile(r"\[引用 ([^\n：]{1,80})：")


class _Session(Struct, rename="camel"):
    wxid: str | None = None
    display_name: str | None = None
    nickname: str | None = None


class _Entry(Struct, rename="camel"):
    create_time: float | None = None
    formatted_time: str | None = None
    type: Id = "文本消息"
    content: str | None = None
    sender_username: str | None = None
    sender_display_name: str | None = None
    quoted_sender: str | None = None
    quoted_content: str | None = None


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One session."""
    session = json_stream.first(file, "session", _Session) or _Session()
    name = session.display_name or session.nickname or file.stem
    group = context.group(("wechat", session.wxid or file.path), name)
    times, quotes = context.timestamps(file), QuoteIndex()
    for entry in json_stream.items(file, "messages.item", _Entry, context):
        kind = as_id(entry.type)
        sender = entry.sender_username or entry.sender_display_name or ""
        if kind.startswith(("系统", "拍一拍")) or sender.endswith("@chatroom"):
            context.leave_out(NOTICES)
            continue
        text = (entry.content or "").strip()
        if kind != "文本消息" and (not text or _XML.match(text)):
            text = placeholder(kind.removesuffix("消息"))
        quoted_sender, quoted = entry.quoted_sender, entry.quoted_content
        if kind.startswith("引用") and (quote := _TRAILING_QUOTE.search(text)):
            quoted_sender, quoted = quote[1], text[quote.end() :].removesuffix("]")
            text = text[: quote.start()].rstrip()
        parent = quotes.find(group, quoted_sender, quoted) if quoted_sender and quoted else None
        time = times.read(entry.formatted_time or entry.create_time)
        id = context.new_id(group, time)  # `localId` starts again in each of WeChat's databases.
        quotes.remember(group, entry.sender_display_name or sender, id, text)
        yield Message(
            group=group,
            id=id,
            sender=sender,
            sender_name=entry.sender_display_name,
            time=time,
            text=text,
            reply_to=parent,
        )
