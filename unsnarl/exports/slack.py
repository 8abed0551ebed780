"""A Slack export, with a folder for each channel and a file for each day, or a channel dumped by slackdump."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from unsnarl.exports import json_stream
from unsnarl.exports.context import DELETED, UNKNOWN_SENDER, ExportContext
from unsnarl.exports.markup import file_placeholder, placeholder, slack_text
from unsnarl.exports.slack_blocks import blocks_markup
from unsnarl.files import File, path_text
from unsnarl.schema import Message

_NOTICE = re.compile(
    r"(?:channel|group|huddle|sh_room|app_conversation|tabbed_canvas)_\w+|(?:un)?pinned_item"
    r"|bot_(?:add|remove|enable|disable)|reminder_(?:add|delete)|joiner_notification\w*|\w+_permissions"
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TS = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_NOT_SHOWN = re.compile(r"This (?:content|message) can.t be displayed\.?")
DIRECTORIES = ("users.json", "org_users.json", "channels.json", "groups.json", "mpims.json", "dms.json")


class _Profile(Struct):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None

    def shown(self) -> str | None:
        return self.display_name or self.real_name or self.name


class _Listed(Struct):
    """A user or a channel."""

    id: str = ""
    name: str | None = None
    real_name: str | None = None
    profile: _Profile | None = None


class _Field(Struct):
    title: str | None = None
    value: str | None = None


class _Attachment(Struct):
    name: str | None = None
    pretext: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None
    fields: list[_Field] | None = None
    blocks: object = None
    is_share: bool = False
    initial_comment: "_Entry | None" = None

    def words(self) -> str:
        fields = "\n".join(part for one in self.fields or () for part in (one.title, one.value) if part)
        parts = self.text, blocks_markup(self.blocks), self.fallback, self.title, self.pretext, fields
        return next(filter(None, parts), "")


class _Entry(Struct):
    ts: str = ""
    subtype: str | None = None
    user: str | None = None
    user_profile: _Profile | None = None
    username: str | None = None
    bot_id: str | None = None
    bot_profile: _Profile | None = None
    text: str | None = None
    thread_ts: str | None = None
    blocks: object = None
    file: _Attachment | None = None
    files: list[_Attachment] | None = None
    attachments: list[_Attachment] | None = None
    deleted_ts: str | None = None
    comment: "_Entry | str | None" = None
    message: "_Entry | None" = None
    original: "_Entry | None" = None
    slackdump_thread_replies: "list[_Entry] | None" = None


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One day of one channel, or a whole channel or thread."""
    is_list = file.head.lstrip()[0] == "["
    is_day = bool(_DAY.match(file.path.name))
    homes = [file.path.parent.parent] if is_day else [file.path.parent, file.path.parent.parent]
    directories = [
        context.folder.load(home / name, _directory) or {} for home in homes for name in DIRECTORIES
    ]
    directories.append({"USLACKBOT": "Slackbot"})

    def name_of(id: str) -> str | None:
        return next((names[id] for names in directories if id in names), None)

    if is_day:
        group = context.group(("slack", file.path.parent), path_text(file.path.parent.name) or file.stem)
    elif not is_list and (channel := json_stream.first(file, "channel_id", str | None)):
        name = json_stream.first(file, "name", str | None) or name_of(channel) or channel
        group = context.group(("slack", channel), name)
    else:
        group = context.file_group(file)
    times = context.timestamps(file)
    for root in json_stream.items(file, "item" if is_list else "messages.item", _Entry, context):
        for entry in (root, *(root.slackdump_thread_replies or ())):
            if entry is not root:
                entry.thread_ts = entry.thread_ts or root.ts
            time = times.read(float(entry.ts) if _TS.fullmatch(entry.ts) else entry.ts)
            if entry.subtype == "message_changed":
                new = entry.message or entry
                yield replace(_post(new, group, time, name_of), kind="edit", id=(entry.original or new).ts)
            elif entry.subtype == "message_deleted":
                yield Message(kind="delete", group=group, id=entry.deleted_ts or (entry.original or entry).ts)
                context.leave_out("records of deletions")
            elif entry.subtype == "tombstone":
                context.leave_out(DELETED)
            elif entry.subtype and _NOTICE.fullmatch(entry.subtype):
                context.leave_out_notice(group, entry.ts)
            else:
                message = _post(entry, group, time, name_of)
                yield message if message.sender else replace(message, sender=UNKNOWN_SENDER)


def _post(entry: _Entry, group: str, time: datetime | None, name_of: Callable[[str], str | None]) -> Message:
    author = entry.comment if isinstance(entry.comment, _Entry) else entry
    profile = entry.user_profile or entry.bot_profile
    text, mentions = _text(entry, name_of)
    return Message(
        group=group,
        id=entry.ts,
        sender=author.user or entry.bot_id or entry.username or "",
        sender_name=name_of(author.user or "") or entry.username or (profile.shown() if profile else None),
        time=time,
        text=text,
        thread_root=entry.thread_ts if entry.thread_ts != entry.ts else None,
        mentions=mentions,
        bot=bool(entry.bot_id) or entry.subtype == "bot_message" or entry.user == "USLACKBOT",
    )


def _directory(file: File) -> dict[str, str]:
    listed = json_stream.items(file, "item", _Listed)
    names = {one.id: (one.profile and one.profile.shown()) or one.real_name or one.name for one in listed}
    return {id: name for id, name in names.items() if name}


def _text(entry: _Entry, name_of: Callable[[str], str | None]) -> tuple[str, tuple[str, ...]]:
    own = entry.text
    if not own or _NOT_SHOWN.fullmatch(own):
        own = blocks_markup(entry.blocks) or own
    files = entry.files or ([entry.file] if entry.file else [])
    for holder in (entry, *(file.initial_comment for file in files if file.initial_comment)):
        comment = holder.comment.comment if isinstance(holder.comment, _Entry) else holder.comment
        own = own or (comment if isinstance(comment, str) else None)
    # Beside a text, attachments are previews of its links, unless they are forwarded messages.
    attached = [one.words() for one in entry.attachments or () if one.is_share or not own]
    if text := "\n".join(filter(None, [own, *attached])):
        return slack_text(text, name_of)
    return file_placeholder(files[0].name or "") if files else placeholder("media"), ()
