"""Snapshot and replay, for both agents: which groups are in memory, how they get there, and when they are saved."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Generic, Protocol, TypeVar

from unsnarl.streams.archive import pages_to_open
from unsnarl.streams.entries import V1_PAGE, Line
from unsnarl.streams.fetching import Fetched
from unsnarl.streams.journal import Journal

IDLE_SECONDS = 60
"""A group that is silent for this long leaves memory."""
_FEW_LINES, MANY_LINES = 16, 256
"""The lines that call for a snapshot: when the group leaves memory, and always."""
_SPARED_GROUPS = 48
"""While records flow, this many groups may go on to `MANY_LINES`: a takeover replays those in a second or two."""
_RECORDS_A_SNAPSHOT = 128
_ERASE_SECONDS = 1
"""Removals that follow each other this closely share a snapshot."""
_SWEEP_SECONDS = 60

S = TypeVar("S")


class GroupCodec(Protocol[S]):
    """What an agent does to move a group's state, an `S`, between memory and the journal."""

    spare_lines: int
    """The lines that call for a snapshot when there is time to spare. The fewer, the less a takeover replays."""

    def restore(self, journal: Journal, group: str) -> S:
        """The state as of the group's snapshot."""
        ...

    def replay(self, groups: Sequence[tuple[S, list[Line]]]) -> None:
        """Bring restored states up to date with the lines since."""
        ...

    def dump(self, state: S, expire: bool) -> dict[str, bytes]:
        """The pages that have changed, compressed. With `expire`, no text is to remain."""
        ...

    def release(self, state: S) -> None:
        """Free what is held of the group elsewhere."""
        ...

    def size_of(self, state: S) -> int:
        """About how many bytes of memory it takes."""
        ...


@dataclass(slots=True)
class _Active(Generic[S]):
    journal: Journal
    state: S
    used: float = 0.0
    size: int = 0


class ActiveGroups(Generic[S]):
    """The groups in memory, least recently used first. Any of them can be dropped and made again."""

    def __init__(self, codec: GroupCodec[S], max_bytes: int, lifetime: float) -> None:
        """A group that is silent for `lifetime` seconds expires."""
        self._codec = codec
        self._max_bytes = max_bytes
        self._lifetime = lifetime
        self._active: dict[str, _Active[S]] = {}
        self._n_bytes = 0
        self._unmeasured: set[str] = set()
        self._unpublished: set[str] = set()
        """The groups with lines from the step in hand, which a snapshot must not replace yet."""
        self._long: dict[str, Journal] = {}
        self._overlong: dict[str, Journal] = {}
        self._silent: dict[str, Journal] = {}
        self._swept_at = -float("inf")

    def __len__(self) -> int:
        return len(self._active)

    def __contains__(self, group: str) -> bool:
        return group in self._active

    def load(self, homes: Mapping[str, Journal]) -> dict[str, S]:
        """The state of each of these groups, given with its journal."""
        if absent := {group: journal for group, journal in homes.items() if group not in self._active}:
            self.prefetch(absent)
            for group, journal in absent.items():
                self._active[group] = _Active(journal, self._codec.restore(journal, group))
            self._codec.replay([(self._active[group].state, at.lines(group)) for group, at in absent.items()])
        now, states = time.monotonic(), {}
        for group in homes:
            self._active[group] = active = self._active.pop(group)
            active.used, states[group] = now, active.state
        self._unmeasured.update(homes)
        return states

    def prefetch(self, homes: Mapping[str, Journal]) -> None:
        """Fetch what `load` would need of these groups, in as few requests as can be."""
        absent = {group: journal for group, journal in homes.items() if group not in self._active}
        for journal in set(absent.values()):
            stored = [journal.index[group] for group, home in absent.items() if home is journal]
            pages = [each.pages[name] for each in stored for name in pages_to_open(each.pages)]
            journal.prefetch(pages + [ref for each in stored for ref in each.lines])

    def append(self, group: str, lines: list[Line], erases: bool) -> None:
        """Journal the events that a loaded group's state has just taken in."""
        active = self._active[group]
        active.journal.append(group, lines, erases)
        self._unpublished.add(group)
        n_lines = active.journal.index[group].n_lines
        if n_lines >= self._codec.spare_lines:
            (self._overlong if n_lines >= MANY_LINES else self._long)[group] = active.journal

    def drop(self, group: str) -> None:
        if active := self._active.pop(group, None):
            self._n_bytes -= active.size
            self._codec.release(active.state)

    def drop_partition(self, journal: Journal) -> None:
        for group in [group for group, active in self._active.items() if active.journal is journal]:
            self.drop(group)
        for waiting in (self._long, self._overlong, self._silent):
            for group in [group for group, home in waiting.items() if home is journal]:
                del waiting[group]

    def shrink(self) -> None:
        """Get within the memory limit."""
        for active in filter(None, map(self._active.get, self._unmeasured)):
            size = self._codec.size_of(active.state)
            self._n_bytes, active.size = self._n_bytes + size - active.size, size
        self._unmeasured.clear()
        while self._n_bytes > self._max_bytes:
            self._evict(next(iter(self._active)))

    def chores(self, journals: Sequence[Journal], fetched: Fetched) -> Iterator[None]:
        """Between steps: snapshots, expiry and eviction, one for each turn of a loop that may stop early."""
        self._unpublished.clear()
        now = time.monotonic()
        erasing = [
            (at, group, journal) for journal in journals for group, at in journal.index.erasing.items()
        ]
        for _, group, journal in sorted(each for each in erasing if each[0] < now - _ERASE_SECONDS):
            self._save(journal, group)
            yield
        while self._overlong:
            self._save_first(self._overlong)
            yield
        for _ in range(self._n_spare_snapshots(fetched)):
            self._save_first(self._long)
            yield
        cutoff = time.time() - self._lifetime
        if now - self._swept_at > min(_SWEEP_SECONDS, self._lifetime / 4):
            self._swept_at = now
            self._silent = {group: at for at in journals for group in at.index.silent_since(cutoff)}
        while self._silent:
            group, journal = self._silent.popitem()
            if journal.index[group].written < cutoff:
                self._save(journal, group, expire=True)
                self.drop(group)
                yield
        idle = takewhile(lambda item: item[1].used < now - IDLE_SECONDS, self._active.items())
        for group, _ in list(idle):
            self._evict(group)
            yield

    def _n_spare_snapshots(self, fetched: Fetched) -> int:
        """Groups often grow long together, and many snapshots in one step would hold up its records."""
        if not (n_records := sum(map(len, fetched.records.values()))):
            return len(self._long)
        return (
            0
            if fetched.is_full
            else min(1 + n_records // _RECORDS_A_SNAPSHOT, len(self._long) - _SPARED_GROUPS)
        )

    def _save_first(self, waiting: Mapping[str, Journal]) -> None:
        group = next(iter(waiting))
        self._save(waiting[group], group)

    def _evict(self, group: str) -> None:
        journal = self._active[group].journal
        if journal.index[group].n_lines >= _FEW_LINES and group not in self._unpublished:
            self._save(journal, group)
        self.drop(group)

    def _save(self, journal: Journal, group: str, *, expire: bool = False) -> None:
        if group not in self._active:
            self.load({group: journal})
        active = self._active[group]
        journal.snapshot(group, self._codec.dump(active.state, expire) | {V1_PAGE: b""}, expired=expire)
        self._long.pop(group, None)
        self._overlong.pop(group, None)
        self._unmeasured.add(group)
