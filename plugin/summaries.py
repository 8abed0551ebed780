"""The summary of a range of stored messages, and the short one that goes out daily."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
_DAILY_READ_WHOLE = 5000
_SMALL_TALK = 0.07
_CONTEXT = 5
_HEAD, _TAIL = 15, 15
_MAX_SUBJECT_THREADS = 20
_CHARACTERS_A_POINT = 150
_MIN_POINTS, _MAX_POINTS = 9, 25
_MIN_LINES_A_PAGE = 7
_DAILY_POINTS = 5
_DAILY_WIDTH = 130


def summary(page: Page, scope: StoredScope, heading: str, reader: str | None = None) -> Response:
    """By section, a line a point. Empty if no person wrote anything in scope.

    It opens with what was said to or about `reader`.
    """
    most = min(max(page.limits.page // _CHARACTERS_A_POINT, _MIN_POINTS), _MAX_POINTS)
    digest, events, stats = _digest(page, scope, most, _READ_WHOLE, reader)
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
    digest, events, stats = _digest(page, StoredScope(within), _DAILY_POINTS, _DAILY_READ_WHOLE)
    if digest is None:
        return []
    lines = [next(_lines(page, entry, events)) for entry in digest.entries[:_DAILY_POINTS]]
    lines = [line._replace(text=shorten(line.text, _DAILY_WIDTH)) for line in lines]
    more = page.phrases.lines("more") if stats.messages > len(lines) else []
    return [[*_heading(page, "digest", stats), *lines, *more], *_origin(page)]


def _digest(
    page: Page, scope: StoredScope, most: int, reach: int, reader: str | None = None
) -> tuple[Digest | None, Sequence[Event], RangeStats]:
    """The digest in at most `most` points, from about `reach` messages; those; and the whole scope's size."""
    stats = None if scope.subject else page.reader.stats(scope.within)
    events = _read(page, scope, stats, reach, reader) if stats else _about(page, scope)
    # Of a person's scope, what others said to them in that time counts too.
    in_time = page.reader.among(events, scope.within._replace(senders=(), relayed=None))
    if scope.subject:
        in_time = around(page.narrator.search(scope.subject, in_time), in_time)
    chosen = Scope(ids=frozenset(event.id for event in in_time), person=scope.person)
    if not (selected := chosen.select(events)):
        return None, events, RangeStats(0, 0, 0)
    if stats is None:
        times = [event.time.timestamp() for event in selected if event.time]
        stats = RangeStats(len(selected), min(times), max(times))
    # A title rests on the messages of its thread, and with an LLM those are the LLM's threads.
    labelled = page.narrator.labelled(events, chosen)
    usual = digest_size(len(selected))
    points = None if _MIN_POINTS <= usual <= most else min(most, max(usual, _MIN_POINTS))
    digest = page.narrator.digest(labelled, chosen, points=points, reader=reader)
    if digest and points and not scope.person:
        # A digest of a given size is filled up with small talk.
        entries = [one for one in digest.entries if one.importance >= _SMALL_TALK or one.status != "chat"]
        digest = replace(digest, entries=entries or digest.entries[:1])
    return digest, labelled, stats


def _read(page: Page, scope: StoredScope, stats: RangeStats, reach: int, reader: str | None) -> list[Event]:
    """The messages of a range with some context; of a long range, those of its weightiest threads."""
    store = page.reader
    if stats.messages <= reach:
        inside = [event for event in store.latest(reach, scope.within) if event.thread]
        context = _HEAD if scope.person else _CONTEXT
        return store.read(store.threads_of(inside), context, context, inside)
    own = store.threads_of(store.latest(_CONTEXT, MessageRange(senders=(reader,)))) if reader else []
    threads = []
    for thread in dict.fromkeys([*own, *store.weightiest(scope.within, stats, reach // _CONTEXT)]):
        if reach > 0:
            threads.append(thread)
            reach -= min(thread.size, _HEAD + _TAIL)
    return store.read(threads, _HEAD, _TAIL)


def _about(page: Page, scope: StoredScope) -> list[Event]:
    """The threads that match a subject best."""
    found = matches(page, scope.subject or "", scope.within)
    threads = page.reader.threads_of(found)[:_MAX_SUBJECT_THREADS]
    ids = {thread.thread for thread in threads}
    return page.reader.read(threads, _HEAD, _TAIL, [event for event in found if event.thread in ids])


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
        line = shorten(point.line, page.limits.page // _MIN_LINES_A_PAGE)
        yield page.linked(f"{label} {point.mark} {line}", by_id[point.sources[0]])


def _origin(page: Page) -> Response:
    return page.phrases.response("by an llm") if page.uses_llm else []
