"""A Slack export: a folder a channel, a file a day, with the names of users and channels above them."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from unsnarl.errors import InputError
from unsnarl.exports import json_stream
from unsnarl.exports.context import DELETED, ExportContext
from unsnarl.exports.markup import file_placeholder, placeholder, slack_text
from unsnarl.exports.timestamps import instant
from unsnarl.files import File, path_text
from unsnarl.schema import Message

_NOTICE = re.compile(
    r"(?:channel|group|huddle|sh_room|app_conversation|tabbed_canvas)_\w+|(?:un)?pinned_item"
    r"|bot_(?:add|remove|enable|disable)|reminder_(?:add|delete)|joiner_notification\w*|\w+_permissions"
)
DIRECTORIES = ("users.json", "org_users.json", "channels.json", "groups.json", "mpims.json", "dms.json")


class _Profile(Struct):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None

    def shown(self) -> str | None:
        return self.display_name or self.real_name or self.name


class _Listed(Struct):
    """A user or a channel."""

    id: str
    name: str | None = None
    real_name: str | None = None
    profile: _Profile | None = None


class _Attachment(Struct):
    name: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None
    is_share: bool = False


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
    files: list[_Attachment] = []
    attachments: list[_Attachment] | None = None
    deleted_ts: str | None = None
    comment: "_Entry | str | None" = None
    message: "_Entry | None" = None
    original: "_Entry | None" = None


def read(file: File, context: ExportContext) -> Iterator[Message]:
    """One day of one channel."""
    channel = file.path.parent
    directories = [context.folder.load(channel.parent / name, _directory) or {} for name in DIRECTORIES]
    directories.append({"USLACKBOT": "Slackbot"})

    def name_of(id: str) -> str | None:
        return next((names[id] for names in directories if id in names), None)

    group = context.group(("slack", channel), path_text(channel.name) or file.stem)
    for entry in json_stream.items(file, "item" if file.head.lstrip()[0] == "[" else "messages.item", _Entry):
        try:
            time = instant(float(entry.ts))
        except ValueError:
            raise InputError("`ts` is missing, or is not a time") from None
        if entry.subtype == "message_changed":
            new = entry.message or entry
            text, mentions = _text(new, name_of)
            id = (entry.original or new).ts
            yield Message(kind="edit", group=group, id=id, time=time, text=text, mentions=mentions)
        elif entry.subtype == "message_deleted":
            yield Message(kind="delete", group=group, id=entry.deleted_ts or (entry.original or entry).ts)
            context.leave_out("records of deletions")
        elif entry.subtype == "tombstone":
            context.leave_out(DELETED)
        elif entry.subtype and _NOTICE.fullmatch(entry.subtype):
            context.leave_out_notice(group, entry.ts)
        else:
            author = entry.comment if isinstance(entry.comment, _Entry) else entry
            profile = entry.user_profile or entry.bot_profile
            known = name_of(author.user or "")
            text, mentions = _text(entry, name_of)
            yield Message(
                group=group,
                id=entry.ts,
                sender=author.user or entry.bot_id or entry.username or "unknown",
                sender_name=known or entry.username or (profile.shown() if profile else None),
                time=time,
                text=text,
                thread_root=entry.thread_ts if entry.thread_ts != entry.ts else None,
                mentions=mentions,
                bot=bool(entry.bot_id) or entry.subtype == "bot_message" or entry.user == "USLACKBOT",
            )


def _directory(file: File) -> dict[str, str]:
    listed = json_stream.items(file, "item", _Listed, unit="entry")
    names = {one.id: (one.profile and one.profile.shown()) or one.real_name or one.name for one in listed}
    return {id: name for id, name in names.items() if name}


def _text(entry: _Entry, name_of: Callable[[str], str | None]) -> tuple[str, tuple[str, ...]]:
    # Beside a text, attachments are previews of its links, unless they are forwarded messages.
    attached = [one for one in entry.attachments or () if one.is_share or not entry.text]
    parts = [entry.text, *(one.text or one.fallback or one.title for one in attached)]
    if text := "\n".join(filter(None, parts)):
        return slack_text(text, name_of)
    return file_placeholder(entry.files[0].name or "") if entry.files else placeholder("media"), ()
