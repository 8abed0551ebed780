"""The summary of a range of stored messages, and the short one that goes out daily."""

from collections.abc import Iterator, Sequence

from unsnarl.plugin.adapters.base import Line
from unsnarl.plugin.layout import Block, Response
from unsnarl.plugin.page import Page
from unsnarl.plugin.scopes import StoredScope
from unsnarl.plugin.search import matches
from unsnarl.plugin.store.reader import MessageRange, RangeStats
from unsnarl.plugin.store.rows import moment
from unsnarl.schema import Event
from unsnarl.threads import Digest, DigestEntry, Scope, digest_size
from unsnarl.threads.passages import shorten
from unsnarl.threads.search import around
from unsnarl.threads.wording import period

_READ_WHOLE = 600
"""A range of up to so many messages is read whole. Of a longer one, about so many from its weightiest threads."""
_CONTEXT = 5
_HEAD, _TAIL = 15, 15
_MAX_THREADS = 60
_MAX_SUBJECT_THREADS = 20
_CHARACTERS_A_POINT = 150
_MIN_POINTS, _MAX_POINTS = 9, 25
_DAILY_POINTS = 5
_DAILY_WIDTH = 130


def summary(page: Page, scope: StoredScope, heading: str, reader: str | None = None) -> Response:
    """By section, a line a point. Empty if no person wrote anything in scope.

    It opens with what was said to or about `reader`.
    """
    most = min(max(page.limits.page // _CHARACTERS_A_POINT, _MIN_POINTS), _MAX_POINTS)
    digest, events, stats = _digest(page, scope, most, reader)
    if digest is None:
        return []
    response = [_heading(page, heading, stats)]
    for section, entries in digest.sections.items():
        blocks = [list(_lines(page, entry, events)) for entry in entries]
        if section != "other" or len(response) > 1:
            blocks[0].insert(0, Line(page.phrases.word(section) + page.phrases.colon))
        response += blocks
    return response + _origin(page)


def daily_digest(page: Page, within: MessageRange) -> Response:
    """A few lines for a whole group to read. Empty if no person wrote anything."""
    digest, events, stats = _digest(page, StoredScope(within), _DAILY_POINTS)
    if digest is None:
        return []
    lines = [next(_lines(page, entry, events)) for entry in digest.entries[:_DAILY_POINTS]]
    lines = [line._replace(text=shorten(line.text, _DAILY_WIDTH)) for line in lines]
    more = page.phrases.lines("more") if stats.messages > len(lines) else []
    return [[*_heading(page, "digest", stats), *lines, *more], *_origin(page)]


def _digest(
    page: Page, scope: StoredScope, most: int, reader: str | None = None
) -> tuple[Digest | None, Sequence[Event], RangeStats]:
    events, chosen, stats = _about(page, scope) if scope.subject else _read(page, scope.within, reader)
    if not chosen:
        return None, events, stats
    ids = frozenset(event.id for event in chosen)
    points = min(most, max(digest_size(stats.messages), _MIN_POINTS))
    # A title rests on the messages of its thread, and with an LLM those are the LLM's threads.
    labelled = page.narrator.labelled(events, Scope(ids=ids))
    return page.narrator.digest(labelled, Scope(ids=ids), points=points, reader=reader), labelled, stats


def _read(
    page: Page, within: MessageRange, reader: str | None
) -> tuple[list[Event], list[Event], RangeStats]:
    """The messages to hand over, those of them that are in the range, and the whole range's size."""
    store = page.reader
    stats = store.stats(within)
    if stats.messages <= _READ_WHOLE:
        chosen = store.latest(_READ_WHOLE, within)
        return store.read(store.threads_of(chosen), _CONTEXT, _CONTEXT, chosen), chosen, stats
    own = store.threads_of(store.latest(_CONTEXT, MessageRange(senders=(reader,)))) if reader else []
    threads, room = [], _READ_WHOLE
    for thread in dict.fromkeys([*own, *store.weightiest(within, stats, _MAX_THREADS)]):
        if room > 0:
            threads.append(thread)
            room -= min(thread.size, _HEAD + _TAIL)
    events = store.read(threads, _HEAD, _TAIL)
    return events, store.among(events, within), stats


def _about(page: Page, scope: StoredScope) -> tuple[list[Event], list[Event], RangeStats]:
    """As `_read`, for the talk around the matches of a subject."""
    found = matches(page, scope.subject or "", scope.within)
    threads = page.reader.threads_of(found)[:_MAX_SUBJECT_THREADS]
    ids = {thread.thread for thread in threads}
    found = [event for event in found if event.thread in ids]
    events = page.reader.read(threads, _HEAD, _TAIL, found)
    chosen = page.reader.among(around(found, events), scope.within)
    times = [event.time.timestamp() for event in chosen if event.time] or [0]
    return events, chosen, RangeStats(len(chosen), min(times), max(times))


def _heading(page: Page, phrase: str, stats: RangeStats) -> Block:
    times = period(moment(stats.first), moment(stats.last), page.now.tzinfo)
    return page.phrases.lines(phrase, messages=page.phrases.word("messages", stats.messages), period=times)


def _lines(page: Page, entry: DigestEntry, events: Sequence[Event]) -> Iterator[Line]:
    """An entry's points. Each line of its own, and each title, has the number of its thread."""
    sources = {source for point in entry.points for source in point.sources}
    by_id = {event.id: event for event in events if event.id in sources}
    page.rests_on(by_id.values())
    first = by_id[entry.points[0].sources[0]]
    thread = page.reader.thread_of(first.id or "")
    number = f"#{thread.number}" if thread else ""
    if entry.section == "other":
        page.rests_on(event for event in events if event.thread == first.thread)
        status = [] if entry.status == "chat" else [page.phrases.word(entry.status)]
        yield Line(" · ".join([f"{number} {entry.title}", *status]))
    for point in entry.points:
        label = "" if entry.section == "other" else number
        yield page.linked(f"{label} {point.mark} {point.line}", by_id[point.sources[0]])


def _origin(page: Page) -> Response:
    return page.phrases.response("by an llm") if page.uses_llm else []
