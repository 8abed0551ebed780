"""DiscordChatExporter's CSV, which has no ids, replies or kinds of message."""

from collections.abc import Hashable, Iterator
from datetime import datetime
from functools import partial

from unsnarl.exports.context import EMPTY_ROWS, NOTICES, ExportContext, ExportReader
from unsnarl.exports.discord_common import is_notice, split_name
from unsnarl.exports.markup import file_placeholder, placeholder
from unsnarl.files import File
from unsnarl.schema import Message
from unsnarl.tables import Table

REQUIRED = ("Author", "Date", "Content")
OWN_COLUMNS = ("AuthorID", "Attachments", "Reactions")
"""One of these tells it from a plain CSV."""


def recognise(file: File) -> ExportReader | None:
    """The reader, if the file has the exporter's header."""
    table = Table.find(file, dict.fromkeys(REQUIRED, ()), dict.fromkeys(OWN_COLUMNS, ()))
    return partial(_read, table) if table and not table.positions.keys().isdisjoint(OWN_COLUMNS) else None


def _read(table: Table, file: File, context: ExportContext) -> Iterator[Message]:
    times = context.timestamps(file, lambda: (row["Date"] for row in table.rows("Content")))
    group = ""
    for row in table.rows("Content", context.irregular):
        if not row["Date"] and not row["Content"]:
            context.leave_out(EMPTY_ROWS)
            continue
        time = times.read(row["Date"])
        group = group or _group(file, time, context)
        if time:
            context.last_times[group] = time
        if is_notice(row["Content"], group):
            context.leave_out(NOTICES)
            continue
        text = row["Content"] or (file_placeholder(row["Attachments"]) if row["Attachments"] else "")
        # A spreadsheet rounds the long AuthorID, and an account's name is unique too.
        yield Message(
            group=group,
            id=context.new_id(group, time),
            sender=row["Author"] or row["AuthorID"],
            sender_name=row["Author"],
            time=time,
            text=text or placeholder("media"),
        )


def _group(file: File, start: datetime | None, context: ExportContext) -> str:
    """Files like `1.csv` and `2.csv` are one channel if each begins after the one before has ended."""
    name, id = split_name(file)
    key: Hashable = id or (file.path.parent, name)
    shown = context.file_name(file, name)
    if name.isdecimal() and shown != name:
        group = context.group(("discord", ".csv", file.path.parent), shown)
        if group not in context.last_times or (start and start >= context.last_times[group]):
            return group
    return context.group(("discord", ".csv", key), shown)
