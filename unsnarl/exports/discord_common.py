"""What DiscordChatExporter's formats share: its file names, and the sentences that it writes for notices."""

import re

from unsnarl.exports.context import ExportContext
from unsnarl.files import File

_NOTICE = re.compile(
    r"(?:Joined the server|Pinned a message|Started a thread|Left the group|Changed the channel icon"
    r"|(?:Added|Removed) a recipient|Started a call(?: that lasted [\d,]+ minutes)?)\."
    r"|Changed the channel name(?:\.|: .+)"
)
# Only in a group of direct messages: in a server, a person wrote this.
_MEMBERSHIP = re.compile(r"(?:Added .{1,40} to|Removed .{1,40} from) the group\.")
_FILE_NAME = re.compile(r"(?P<name>.*?)(?: \[(?P<id>\d+)\].*| \[part \d+\])?", re.DOTALL)


def is_notice(text: str, group: str) -> bool:
    """Whether a text is the exporter's own, in a format that does not give a message's kind."""
    return bool(
        _NOTICE.fullmatch(text) or (group.startswith("Direct Messages") and _MEMBERSHIP.fullmatch(text))
    )


def split_name(file: File) -> tuple[str, str | None]:
    """The name and the channel's id in a file name like `Choir - altos [123] [part 2]`."""
    parts = _FILE_NAME.fullmatch(file.stem)
    assert parts
    return parts["name"], parts["id"]


def channel_group(file: File, context: ExportContext, guild: str, channel: str) -> str:
    """The group of a page or a text, which names its channel under its category, but not by id."""
    name, id = split_name(file)
    shown = f"{guild} #{channel.rpartition(' / ')[2]}".strip() if channel else context.file_name(file, name)
    return context.group(("discord", file.path.suffix, id or (file.path.parent, name, guild, channel)), shown)
