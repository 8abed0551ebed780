"""Quoting a message: all of it if it is short, and else the part that says most about its thread."""

from collections.abc import Callable

from unsnarl.threads.passages import MessageParser, Passage, best_run, shorten, terms_of, width
from unsnarl.threads.phrasing import without_pleasantries

LINE_BYTES = 230
NOTICE_BYTES = 420
"""In bytes, since a Chinese character says about as much as three letters."""

_CORE_WIDTH = 140
_MAX_WIDTH = 400
_REPEAT_POWER = 0.9
_QUESTION_FACTOR = 3


def excerpt(
    text: str,
    parser: MessageParser,
    context: Callable[[], str],
    *,
    is_notice: bool = False,
    asks: bool = False,
) -> str:
    """In the writer's words, on one line. `context` gives the thread's text, in lower case.

    A notice is read from its start, where people put what matters, and has more room. Of a message that `asks`,
    the question itself is preferred.
    """
    text, limit = parser.own_words(text), NOTICE_BYTES if is_notice else LINE_BYTES
    if len(text.encode(errors="replace")) <= limit:
        return without_pleasantries(text)
    passage = parser.clauses(text[: 2 * limit] if is_notice else text)
    start, end = 0, 1
    if not is_notice:
        counted = context()
        weights = {
            t: parser.glossary[t] * max(counted.count(t), 1) ** _REPEAT_POWER for t in terms_of(passage)
        }
        for clause in passage:
            if clause.text.rstrip().endswith(("?", "？")):
                weights.update({term: _QUESTION_FACTOR * weights[term] for term in clause.terms if asks})
        _, start, end = best_run(passage, weights, _CORE_WIDTH)
    # Half a sentence is hard to follow, and can say the opposite of the whole.
    while not _ends(passage, start) and _fits(passage[start - 1 : end], limit):
        start -= 1
    while (
        end < len(passage)
        and (is_notice or not _ends(passage, end))
        and _fits(passage[start : end + 1], limit)
    ):
        end += 1
    quoted = "".join(clause.text for clause in passage[start:end])
    quoted = without_pleasantries(shorten(quoted, _MAX_WIDTH) if width(quoted) > _MAX_WIDTH else quoted)
    if end < len(passage) and (is_notice or not _ends(passage, end)):
        quoted = quoted.rstrip(",;，；…") + (" …" if _ends(passage, end) else "…")
    return quoted if _ends(passage, start) else "…" + quoted


def _fits(passage: Passage, limit: int) -> bool:
    return sum([len(clause.text.encode(errors="replace")) for clause in passage]) <= limit


def _ends(passage: Passage, place: int) -> bool:
    """Whether no sentence runs across the place before this clause."""
    return place == 0 or passage[place - 1].ends_sentence
