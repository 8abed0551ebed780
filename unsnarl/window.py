"""All that the engine keeps about one group, bounded, and its stored form.

Only plain facts live here, and nothing that is tied to a set of weights, so that new weights resume from old
state. The models' vectors are made again from the entries' texts.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import msgspec

from unsnarl.errors import StateError
from unsnarl.packing import PackedBlock, PackedDict
from unsnarl.schema import Act, Message, ParentSource

STATE_VERSION = 2
"""Version 1 lacks `Group.packed` and the last fields of the other structs, and reads as their defaults."""
MAX_ANNOTATIONS = 3000
MAX_MEMBERS = 300
MAX_TOPICS = 32
KEPT_CHARS = 1000
"""How much of a text the window keeps; the models read no further."""

V = TypeVar("V")


class Annotation(msgspec.Struct, array_like=True, gc=False):
    """What was said about one id. It outlives the window, for repeats and for native replies."""

    sender: str
    time: datetime | None
    thread: str
    parent: str | None = None
    parent_source: ParentSource | None = None
    confidence: float | None = None
    topic_shift: bool | None = None
    topic_score: float | None = None
    topic: str | None = None
    act: Act | None = None
    labels: dict[str, str] | None = None
    removed: bool = False
    is_notice: bool = False
    relayed: str | None = None


class Member(msgspec.Struct, array_like=True, gc=False):
    """A speaker recently seen. People are compared by `key`, a number that follows them through a rename."""

    key: int
    name: str
    n_said: int = 0
    last_number: int = 0
    """The `number` of their latest message; 0 if none."""
    last_seconds: float = 0.0
    just_joined: bool = False
    last_to: int = 0
    """Whom they last addressed."""
    last_from: int = 0
    """Who last addressed them, and in which message."""
    called_number: int = 0
    n_replies: int = 0
    """How many of their messages were native replies."""
    n_relay_lines: int = 0
    """How many of their latest messages look relayed, less a penalty for each that does not."""


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A message in the window."""

    message: Message
    annotation: Annotation
    number: int
    """Counts the group's messages from 1."""
    seconds: float
    """Its time since 1970; 0 if unknown."""
    gap: float
    """Seconds since the group's previous message."""
    author: Member
    """The sender as they were just before it."""
    content: str = ""
    """The text without the members' names."""
    named: tuple[int, ...] = ()
    """The members that it names, the addressee first."""
    addressed: bool = False
    """Whether it opens with a name or has an @, even of a stranger."""
    draft: bytes = b""
    """Its likely parents and threads by the reply model's first guess, as float32; empty while in its row."""
    row: int = 0
    """Where the models keep its vectors; 0 until they have made them."""
    replied_to: int = 0
    """The member whose message its native reply answers."""


class Rewrite(NamedTuple):
    """A change puts a new entry in the window. Earlier messages that still wait are compared with the old one."""

    old: Entry
    new: Entry


class Group(msgspec.Struct):
    """One group's state. Each dict is ordered from least to most recently used."""

    name: str
    v: int = STATE_VERSION
    entries: list[Entry] = []
    """The window, newest first."""
    members: dict[str, Member] = {}
    annotations: dict[str, Annotation] = msgspec.field(default_factory=dict, name="answers")
    topics: dict[str, bytes] = {}
    """For each subject, the float32 vector of what was said on it."""
    last_time: datetime | None = None
    n_changes: int = 0
    """Edits, deletions and forgettings so far."""
    packed: list[PackedBlock] = []
    """In the stored form, the annotations before those of `annotations`."""
    names: Any = None
    """An index of the members' names, made when first needed and never stored."""

    def find(self, message_id: str) -> Entry | None:
        """The entry of an id that is still in the window."""
        return next((entry for entry in self.entries if entry.message.id == message_id), None)


def remember(recent: dict[str, V], key: str, value: V, limit: int) -> V | None:
    """Put a value last in a bounded dict. Returns the one that this pushes out."""
    recent.pop(key, None)
    recent[key] = value
    return recent.pop(next(iter(recent))) if len(recent) > limit else None


class _Version(msgspec.Struct):
    v: int


_decode_annotations = msgspec.json.Decoder(dict[str, Annotation]).decode


def pack_group(group: Group) -> None:
    """Have each dump compress the annotations that are older than the window, in memory too."""
    if not isinstance(group.annotations, PackedDict):
        group.annotations = PackedDict(_decode_annotations, MAX_ANNOTATIONS, (), group.annotations)


def dump_group(group: Group, draft_of: Callable[[Entry], bytes]) -> bytes:
    """The group as JSON, which unlike MessagePack keeps the times' offsets."""
    if isinstance(group.annotations, PackedDict):
        ids = (entry.message.id for entry in reversed(group.entries))
        blocks = group.annotations.pack(next(filter(group.annotations.__contains__, ids), None))
        group = msgspec.structs.replace(group, annotations=group.annotations.newest(), packed=blocks)
    entries = [msgspec.structs.replace(entry, draft=draft_of(entry), row=0) for entry in group.entries]
    return msgspec.json.encode(msgspec.structs.replace(group, v=STATE_VERSION, entries=entries, names=None))


def load_group(stored: bytes) -> Group:
    """The group that `dump_group` stored, in this release or an earlier one."""
    try:
        version = msgspec.json.decode(stored, type=_Version).v
        if version > STATE_VERSION:
            raise StateError(f"the stored state has format {version}, from a later release; upgrade unsnarl")
        group = msgspec.json.decode(stored, type=Group)
    except msgspec.DecodeError as error:
        raise StateError(f"the stored state is damaged: {error}") from None
    if group.packed:
        group.annotations = PackedDict(_decode_annotations, MAX_ANNOTATIONS, group.packed, group.annotations)
        group.packed = []
    for entry in group.entries:
        entry.annotation = group.annotations.get(entry.message.id, entry.annotation)
    return group
