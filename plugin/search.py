"""Finds messages by word and by meaning, and shows a question with its answer."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from msgspec.structs import replace

from unsnarl.plugin.layout import Response
from unsnarl.plugin.page import LISTED, QUOTE_WIDTH, Page
from unsnarl.plugin.store.reader import MessageRange
from unsnarl.schema import Event, Question
from unsnarl.threads import by_thread
from unsnarl.threads.passages import shorten

_CANDIDATES = 150
"""How many messages one look-up in the index may give."""
_REACH = 4000
"""How many of the index's hits a loose look-up may read."""
_MAX_WORDS = 6
_MAX_THREADS = 5
_ANSWERED_BONUS = 3
"""By how many places a thread rises for having an answer."""
_HEAD, _TAIL = 30, 10


def matches(page: Page, query: str, within: MessageRange) -> list[Event]:
    """The messages that match, the best first. One that holds every word as it was typed always does."""
    exact = page.reader.find([[word] for word in query.casefold().split()], within, _CANDIDATES)
    found = {event.id: event for event in exact}
    for words, reach in _look_ups(page.narrator.search_terms(query)):
        if len(found) < _CANDIDATES:
            found |= {event.id: event for event in page.reader.find(words, within, _CANDIDATES, reach)}
    candidates = sorted(found.values(), key=lambda event: int(event.event_id))
    titled = [replace(one, text=f"{one.title}\n{one.text}") if one.title else one for one in candidates]
    ranked = [event.id for event in (*page.narrator.search(query, titled), *reversed(exact))]
    return [found[message_id] for message_id in dict.fromkeys(ranked)]


def search(page: Page, query: str, but: str | None = None) -> Response:
    """The best matches by thread, but for the message `but`. A question comes with its answer."""
    best = [event for event in matches(page, query, MessageRange()) if event.id != but][: 3 * LISTED]
    threads = {thread.thread: thread for thread in page.reader.threads_of(best)[: 2 * _MAX_THREADS]}
    events = page.reader.read(threads.values(), _HEAD, _TAIL, best)
    by_id = {event.id: event for event in events}
    statuses = page.narrator.questions([event for event in events if event.thread in threads])
    groups = []
    for rank, (key, hits) in enumerate(by_thread(best).items()):
        question = _question_of(hits[0], statuses[key].questions, by_id) if key in statuses else None
        groups.append((rank - _ANSWERED_BONUS * bool(question and question.answer), hits, question))
    groups = sorted(groups, key=lambda group: group[0])[:LISTED]
    response, spare = [], LISTED - len(groups)
    for place, (_, hits, question) in enumerate(groups):
        marks = {question.id: "? ", question.answer: "→ "} if question and place < _MAX_THREADS else {}
        shown = {event.id for event in hits[: 1 + spare]}
        spare -= len(shown) - 1
        thread = page.reader.thread_of(hits[0].id or "")
        label = f"#{thread.number} " if thread else ""
        response += [
            [
                page.quote(
                    event, label + marks.get(event.id, ""), start=_start_of_quote(event.text or "", query)
                )
            ]
            for event in events
            if event.id in shown or event.id in marks
        ]
    return response


def _look_ups(terms: Sequence[Sequence[str]]) -> Iterator[tuple[Sequence[Sequence[str]], int]]:
    """Ever looser demands on the index, each with how many of its hits to read (-1 is all)."""
    terms = terms[:_MAX_WORDS]
    yield [forms[:1] for forms in terms], -1 if len(terms) > 1 else _REACH
    yield terms, _REACH
    for size in {len(terms) - 1, (len(terms) + 1) // 2} - {0, len(terms)}:
        some = list(combinations(terms, size))[: 2 * _MAX_WORDS]
        yield from (([forms[:3] for forms in part], _REACH // len(some)) for part in some)


def _question_of(
    hit: Event, questions: Sequence[Question], by_id: dict[str | None, Event]
) -> Question | None:
    """The question that a match asks, answers, or adds to in the asker's own words."""
    for question in questions:
        asker = by_id[question.id]
        is_addition = hit.sender == asker.sender and (hit.parent == asker.id or asker.parent == hit.id)
        if hit.id in (question.id, question.answer) or is_addition:
            return question
    return None


def _start_of_quote(text: str, query: str) -> int:
    """0, or shortly before the query's longest word if a quotation from the beginning would end before it."""
    text, word = text.lower(), max(query.lower().split(), key=len)
    if word in shorten(text, QUOTE_WIDTH):
        return 0
    place = max(text.find(word), 0)
    start = max(place - QUOTE_WIDTH // 8, 0)
    return text.find(" ", start, place) + 1 or start
