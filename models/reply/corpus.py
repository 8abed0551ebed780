"""LabelledMessage chat: message JSON Lines with `parents` and `thread`, or the IRC corpus as it is published."""

import math
import re
import tarfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec

from unsnarl.errors import InputError
from unsnarl.files import File
from unsnarl.schema import Message, parse_message

_ANNOTATION, _RAW = ".annotation.txt", ".raw.txt"
_SPOKEN = re.compile(r"\[(\d\d):(\d\d)\] +(?:<([^>]+)>|\* (\S+)) ?(.*)")
_NOTICE = re.compile(r"=== (\S+) *(?:\[\S*\] *)?(.*)")


class LabelledMessage(NamedTuple):
    """A message, with its native reply in place, and what is known of it."""

    message: Message
    parents: list[str] | None
    """Empty if it starts a thread; None if unlabelled."""
    thread: str | None = None


class _Labels(msgspec.Struct):
    parents: list[str | int] | msgspec.UnsetType | None = msgspec.UNSET
    thread: str | int | None = None


def read_labelled(path: Path) -> list[LabelledMessage]:
    """A JSON Lines file; or a folder or tar archive of `*.raw.txt` logs with their `*.annotation.txt`."""
    if path.is_dir():
        chat = list(_published({file.name: file.read_bytes() for file in path.rglob("*.txt")}, path))
    elif tarfile.is_tarfile(path) and ".tar" in path.suffixes:
        with tarfile.open(path) as archive:
            members = ((PurePath(member.name).name, archive.extractfile(member)) for member in archive)
            chat = list(_published({name: file.read() for name, file in members if file}, path))
    else:
        chat = list(_json_lines(path))
    if not any(item.parents is not None or item.thread for item in chat):
        chat = [
            item._replace(parents=[item.message.reply_to]) if item.message.reply_to else item for item in chat
        ]
    if not any(item.parents is not None or item.thread for item in chat):
        raise InputError(f"{path}: no labels; expected `parents` or `thread` fields, or *{_ANNOTATION} files")
    return chat


def hide_native(item: LabelledMessage) -> LabelledMessage:
    """Take a native reply off its message. The mentions go too: platforms add the parent's author to them."""
    if not item.message.reply_to:
        return item
    return item._replace(message=msgspec.structs.replace(item.message, reply_to=None, mentions=()))


def hold_out(
    chat: list[LabelledMessage], share: float
) -> tuple[list[LabelledMessage], list[LabelledMessage]]:
    """Split off the latest `share` of the labels. They keep what came before them, unlabelled, as context."""
    labelled = [index for index, item in enumerate(chat) if item.parents is not None or item.thread]
    if len(labelled) < 2:
        raise InputError("too few labels to learn from some and check on others")
    cut = labelled[-math.ceil(len(labelled) * share)]
    return chat[:cut], [LabelledMessage(item.message, None) for item in chat[:cut]] + chat[cut:]


def _json_lines(path: Path) -> Iterator[LabelledMessage]:
    file = File.on_disk(path)
    with file.named_in_errors():
        for line in filter(str.strip, file.lines()):
            message = parse_message(line, UTC)
            try:
                labels = msgspec.json.decode(line, type=_Labels)
            except msgspec.ValidationError as error:
                raise InputError(str(error)) from None
            native = [message.reply_to] if message.reply_to and labels.parents is msgspec.UNSET else None
            parents = (
                [str(parent) for parent in labels.parents] if isinstance(labels.parents, list) else native
            )
            yield LabelledMessage(message, parents, None if labels.thread is None else str(labels.thread))


def _published(files: dict[str, bytes], path: Path) -> Iterator[LabelledMessage]:
    for log in sorted(name.removesuffix(_ANNOTATION) for name in files if name.endswith(_ANNOTATION)):
        if log + _RAW not in files:
            raise InputError(f"{path}: {log}{_ANNOTATION} has no {log}{_RAW} beside it")
        parents: dict[str, list[str]] = {}
        for link in re.finditer(rb"^(\d+) (\d+)", files[log + _ANNOTATION], re.MULTILINE):
            parent, child = map(str, sorted(map(int, link.groups())))
            parents.setdefault(child, []).extend([parent] if parent != child else [])
        lines = files[log + _RAW].decode(errors="replace").removesuffix("\n").split("\n")
        yield from (LabelledMessage(message, parents.get(message.id)) for message in _messages(log, lines))


def _messages(log: str, lines: list[str]) -> Iterator[Message]:
    """Every line is a record, since the annotations count lines."""
    midnight = datetime(2000, 1, 1, tzinfo=UTC)
    time = midnight
    for number, line in enumerate(lines):
        if spoken := _SPOKEN.match(line):
            stated = midnight + timedelta(hours=int(spoken[1]), minutes=int(spoken[2]))
            # Some logs have a 12-hour clock, and none has dates.
            time += (stated - time) % timedelta(hours=12)
            yield Message(group=log, id=str(number), sender=spoken[3] or spoken[4], text=spoken[5], time=time)
        else:
            sender, text = notice.groups() if (notice := _NOTICE.match(line)) else ("*", line)
            yield Message(group=log, id=str(number), sender=sender, text=text, kind="notice")
