"""The LLM's reply links for `adapt`, kept in a file so that no message is paid for twice."""

import hashlib
import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import msgspec

from unsnarl.errors import LlmError, OutputError, StateError
from unsnarl.progress import track
from unsnarl.schema import Event, Message, ParentSource, to_json
from unsnarl.threads.history import by_group, fold
from unsnarl.threads.llm.answers import SheetLabels
from unsnarl.threads.llm.client import Llm, UnusableAnswerError
from unsnarl.threads.llm.labelling import Labeller
from unsnarl.threads.llm.sheets import FULL_SIZE, Sheet, has_fixed_parent

log = logging.getLogger(__name__)

FILE_NAME = "llm-labels.jsonl"

_VERSION = 1


class _SheetLinks(msgspec.Struct):
    """One line of the file. Messages are named by their keys."""

    v: int
    parents: dict[str, str | None] = {}
    """None starts a thread."""
    unlinked: list[str] = []
    """Sent too, but with a native reply or without a valid label."""


class LabelFile:
    """The links that an LLM has given for a chat. The file holds no text, name or id."""

    def __init__(self, path: Path, records: Iterable[Message]) -> None:
        self.path = path
        self._messages = fold(_as_event(record, str(number)) for number, record in enumerate(records))
        self._keys = _keys(self._messages)
        self._parents: dict[str, str | None] = {}
        self._sent: set[str] = set()
        for links in self._read():
            self._take(links)

    def unlabelled_sheets(self, n_latest: int) -> list[Sheet]:
        """Sheets for those of the latest messages that have not been sent before, the latest first."""
        wanted = {key for key in map(self._key, self._messages[-n_latest:]) if key not in self._sent}
        sheets: list[Sheet] = []
        for messages in by_group(self._messages).values():
            end = 0
            for is_wanted, run in groupby(messages, lambda message: self._key(message) in wanted):
                start, end = end, end + len(list(run))
                if is_wanted:
                    first = max(start - FULL_SIZE.n_context_lines, 0)
                    sheets += Sheet(messages[first:end], start - first).split(FULL_SIZE)
        return [sheet for sheet in reversed(sheets) if not all(map(has_fixed_parent, sheet.targets))]

    def fill(self, llm: Llm, sheets: Sequence[Sheet]) -> None:
        """Have the sheets labelled, and write each one's links as they arrive."""
        self._append(b"")  # Find out that the file cannot be written before anything is paid for.
        try:
            with closing(Labeller(llm).label_sheets(sheets)) as results:
                saved = (message for sheet, labels in results for message in self._add(sheet, labels))
                deque(track(saved, "Labelling", sum(len(sheet.targets) for sheet in sheets)), maxlen=0)
        except LlmError as error:
            # A stretch that the LLM always refuses must not keep the rest from being learned.
            if not isinstance(error, UnusableAnswerError) or not self._parents:
                raise LlmError(
                    f"the LLM failed ({error}); run this again to go on where it stopped"
                ) from None
            log.warning("the LLM failed (%s); going on with the labels that it gave", error)

    def corrections(self) -> Iterator[Message]:
        """A `correct` record for each link, unless the platform or a person has placed that message."""
        earlier: dict[tuple[str, str | None], str | None] = {}
        for message in self._messages:
            group, key = message.group, self._key(message)
            if key in self._parents and not has_fixed_parent(message):
                parent = self._parents[key]
                if parent is None or (group, parent) in earlier:
                    id = message.id or ""
                    yield Message(kind="correct", group=group, id=id, parent=earlier.get((group, parent)))
            earlier[group, key] = message.id

    def _add(self, sheet: Sheet, labels: SheetLabels) -> Sequence[Event]:
        """Append one sheet's links to the file. Returns the messages that are now done."""
        group = sheet.messages[0].group
        parents = {
            self._keys[group, id]: parent and self._keys[group, parent]
            for id, parent in labels.parents.items()
        }
        links = _SheetLinks(
            _VERSION, parents, [key for key in map(self._key, sheet.targets) if key not in parents]
        )
        # The line break comes first, to end a line that a crash may have left unfinished.
        self._append(b"\n" + to_json(links))
        self._take(links)
        return sheet.targets

    def _key(self, message: Event) -> str:
        return self._keys[message.group, message.id]

    def _take(self, links: _SheetLinks) -> None:
        self._parents |= links.parents
        self._sent.update(links.parents, links.unlinked)

    def _append(self, data: bytes) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from None

    def _read(self) -> Iterator[_SheetLinks]:
        try:
            lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        except OSError as error:
            raise StateError(f"cannot read {self.path}: {error.strerror}") from None
        for line in lines:
            try:
                links = msgspec.json.decode(line, type=_SheetLinks)
            except (msgspec.DecodeError, UnicodeError):
                continue  # Unfinished: its messages are sent again.
            if links.v > _VERSION:
                raise StateError(f"{self.path} comes from a later release of unsnarl")
            yield links


def _as_event(record: Message, event_id: str) -> Event:
    """A record with no model's answers: its only links are the platform's and people's."""
    parent = record.reply_to or record.thread_root
    source: ParentSource | None = "native" if parent else None
    if record.parent is not msgspec.UNSET:
        parent, source = record.parent, "correction"
    return Event(
        event_id=event_id,
        kind=record.kind,
        group=record.group,
        id=record.id,
        sender=record.sender,
        sender_name=record.sender_name,
        time=record.time,
        text=record.text,
        parent=parent,
        parent_source=source,
        thread=record.id,
    )


def _keys(messages: Sequence[Event]) -> dict[tuple[str, str | None], str]:
    """A hash of each message's sender and time, since ids and group names can differ between two exports."""
    seen: Counter[tuple[object, ...]] = Counter()
    keys = {}
    for message in messages:
        moment = message.time.timestamp() if message.time else (message.group, message.id)
        seen[message.sender, moment] += 1
        identity = to_json([message.sender, moment, seen[message.sender, moment]])
        keys[message.group, message.id] = hashlib.blake2b(identity, digest_size=8).hexdigest()
    return keys
