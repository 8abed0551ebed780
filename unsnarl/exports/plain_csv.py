"""Any CSV file whose header names a sender, a text and, usually, a time."""

import re
from collections.abc import Iterator
from functools import partial

from unsnarl.errors import InputError
from unsnarl.exports.context import EMPTY_ROWS, ExportContext, ExportReader
from unsnarl.files import File
from unsnarl.schema import Message
from unsnarl.tables import Table

_REQUIRED = {
    "sender": "author from user username nick speaker sender_name name 发送人 发送者 发言人 用户 昵称",
    "text": "message content body msg message_text 内容 消息 消息内容 文本",
}
_OPTIONAL = {
    "time": "timestamp datetime sent sent_at created_at ts 时间 发送时间",
    "date": "day 日期",
    "group": "chat channel room conversation 群 群名 群聊",
    "id": "message_id msg_id 消息ID",
    "reply_to": "reply_to_id in_reply_to reply_to_message_id 回复",
    "thread_root": "",
    "sender_name": "display_name",
}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
_WHOLE = re.compile(r"(\d+)\.0+")
_CLOCK_FIRST = re.compile(r"\D*\d\d?:")


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file has such a header."""
    required, optional = (
        {name: also.split() for name, also in one.items()} for one in (_REQUIRED, _OPTIONAL)
    )
    table = Table.find(file, required, optional)
    return partial(_read, table) if table else None


def _read(table: Table, file: File, context: ExportContext) -> Iterator[Message]:
    if not table.positions.keys() & {"time", "date"}:
        context.remark("no column is named `time`, so times are unknown")
    times = context.timestamps(file, lambda: map(_stamp, table.rows("text")), in_order=False)
    for row in table.rows("text", context.irregular):
        group = row["group"] or context.file_group(file)
        time = times.read(stamp) if (stamp := _stamp(row)) else None
        if not stamp and not row["text"]:
            context.leave_out(EMPTY_ROWS)
            continue
        yield Message(
            group=group,
            id=_id(row, "id") or context.new_id(group, time),
            sender=row["sender"],
            sender_name=row["sender_name"] or row["sender"],
            time=time,
            text=row["text"],
            reply_to=_id(row, "reply_to"),
            thread_root=_id(row, "thread_root"),
        )


def _stamp(row: dict[str, str]) -> str:
    if row["date"] and _CLOCK_FIRST.match(row["time"]):
        return f"{row['date']} {row['time']}"
    return row["time"] or row["date"]


def _id(row: dict[str, str], column: str) -> str | None:
    cell = row[column]
    if not cell:
        return None
    if _ROUNDED.fullmatch(cell):
        raise InputError(
            f"a spreadsheet has rounded `{column}` to {cell}; save ids as text, or delete the column"
        )
    # A column of numbers with gaps in it comes out of pandas as decimals.
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell
