"""Finds messages by word and by meaning, and shows a question with its answer."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from msgspec.structs import replace

from unsnarl.plugin.layout import Response
from unsnarl.plugin.page import LISTED, QUOTE_WIDTH, Page
from unsnarl.plugin.store.reader import MessageRange
from unsnarl.schema import Event, Question
from unsnarl.text import normalise
from unsnarl.threads import by_thread
from unsnarl.threads.passages import shorten, width

_CANDIDATES = 150
"""How many messages one look-up in the index may give."""
_EXACT_REACH, _REACH = 40_000, 4000
"""How many of the index's hits are read for the words as they were typed, and for a looser look-up."""
_MAX_WORDS = 6
_CLOSE_FORMS = 3
_PARTIAL = 3
"""A thread that lacks one of the words is shown only if it is among the best so many."""
_EXPLAINED = 5
"""For how many of the best threads the question and its answer are looked up."""
_ANSWERED_BONUS = 1.5
"""By how many places a thread rises for having an answer."""
_HEAD, _TAIL = 30, 10


def matches(page: Page, query: str, within: MessageRange) -> list[Event]:
    """The messages that match, the best first. One that holds every word as it was typed always does."""
    terms = page.narrator.search_terms(query)
    exact = page.reader.find([[word] for word in query.casefold().split()], within, _CANDIDATES, _EXACT_REACH)
    found = {event.id: event for event in exact}
    for words, reach in _look_ups(terms):
        if len(found) < _CANDIDATES:
            found |= {event.id: event for event in page.reader.find(words, within, _CANDIDATES, reach)}
    # A long message holds many words by chance, so it is judged by the part that would be quoted.
    excerpts = []
    for event in sorted(found.values(), key=lambda event: int(event.event_id)):
        text = event.text or ""
        excerpt = text[_start_of_quote(text, terms) :][:QUOTE_WIDTH]
        excerpts.append(replace(event, text=f"{event.title or ''}\n{excerpt}"))
    ranked = [event.id for event in (*page.narrator.search(query, excerpts), *reversed(exact))]
    return [found[message_id] for message_id in dict.fromkeys(ranked)]


def search(page: Page, query: str, but: str | None = None) -> Response:
    """The best matches by thread, but for the message `but`. A question comes with its answer."""
    best = [event for event in matches(page, query, MessageRange()) if event.id != but][: 3 * LISTED]
    terms = page.narrator.search_terms(query)
    groups = [
        (key, hits)
        for rank, (key, hits) in enumerate(by_thread(best).items())
        if rank < _PARTIAL or all(any(form in _text(hits[0]) for form in forms) for forms in terms)
    ][:LISTED]
    threads = {thread.thread: thread for thread in page.reader.threads_of(hits[0] for _, hits in groups)}
    events = page.reader.read(list(threads.values())[:_EXPLAINED], _HEAD, _TAIL, best)
    by_id = {event.id: event for event in events}
    explained = list(threads)[:_EXPLAINED]
    statuses = page.narrator.questions([event for event in events if event.thread in explained])
    blocks, spare = [], LISTED - len(groups)
    for rank, (key, hits) in enumerate(groups):
        question = _question_of(hits[0], statuses[key].questions, by_id) if key in statuses else None
        marks = {question.id: "? ", question.answer: "→ "} if question else {}
        shown = {event.id for event in hits[: 1 + spare]}
        spare -= len(shown) - 1
        label = f"#{threads[key[1]].number} " if key[1] in threads else ""
        lines = []
        for event in events:
            if event.id in shown or event.id in marks:
                line = page.quote(
                    event, label + marks.get(event.id, ""), start=_start_of_quote(event.text or "", terms)
                )
                if question and event.id == question.id and not question.answer:
                    line = line._replace(text=f"{line.text} · {page.phrases.word(question.status)}")
                lines.append(line)
        blocks.append((rank - _ANSWERED_BONUS * bool(question and question.answer), lines))
    return [[line] for _, lines in sorted(blocks, key=lambda block: block[0]) for line in lines]


def _text(event: Event) -> str:
    return normalise(f"{event.title or ''} {event.text}")


def _look_ups(terms: Sequence[Sequence[str]]) -> Iterator[tuple[Sequence[Sequence[str]], int]]:
    """Ever looser demands on the index, each with how many of its hits to read."""
    terms = terms[:_MAX_WORDS]
    yield [forms[:1] for forms in terms], _EXACT_REACH // 4 if len(terms) > 1 else _REACH
    yield terms, _REACH
    for size in {len(terms) - 1, (len(terms) + 1) // 2} - {0, len(terms)}:
        some = list(combinations(terms, size))[: 2 * _MAX_WORDS]
        yield from (([forms[:_CLOSE_FORMS] for forms in part], _REACH // len(some)) for part in some)


def _question_of(
    hit: Event, questions: Sequence[Question], by_id: dict[str | None, Event]
) -> Question | None:
    """The question that a match asks or answers, or else the one that it replies to or leads up to."""
    direct = (one for one in questions if hit.id in (one.id, one.answer))
    near = (one for one in questions if hit.parent == one.id or _continues(by_id[one.id], hit))
    return next(chain(direct, near), None)


def _continues(later: Event, earlier: Event) -> bool:
    return later.parent == earlier.id and later.sender == earlier.sender


def _start_of_quote(text: str, terms: Sequence[Sequence[str]]) -> int:
    """Where a quotation has the most of the query's words: at 0 if that is as good as anywhere."""
    if width(text) <= QUOTE_WIDTH:
        return 0
    text = text.lower()

    def count(start: int) -> int:
        quoted = shorten(text[start : start + QUOTE_WIDTH + 1], QUOTE_WIDTH)
        return sum(any(form in quoted for form in forms[:_CLOSE_FORMS]) for forms in terms)

    places = {text.find(form) for forms in terms for form in forms[:_CLOSE_FORMS]} - {-1}
    starts = [max(place - QUOTE_WIDTH // 8, 0) for place in sorted(places)]
    start = max([0, *starts], key=count)
    return start and (text.find(" ", start, start + QUOTE_WIDTH // 8) + 1 or start)
