"""Reading the LLM's answer about a sheet. What is malformed or fails a check is left out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.threads.history import is_spoken, name_of
from unsnarl.threads.labels import Mark, MessageLabel, with_labels
from unsnarl.threads.llm.checks import is_faithful_line, is_faithful_title
from unsnarl.threads.llm.client import UnusableAnswerError
from unsnarl.threads.llm.sheets import Sheet, has_fixed_parent

MARKS: dict[str, Mark] = {"q": "asks", "a": "answers", "k": "settles", "i": "notable", "n": "noise"}

_MIN_LABELLED_SHARE = 0.8
_MAX_MARKED_SHARE = 0.5
_MAX_MARKED_FREELY = 10
_MAX_SOURCES = 6
_MAX_LINES = 3
_MAX_ROW_CHARS = 8000
_TOKEN = re.compile(r"(\d{1,4})>(\d{1,4}|r)([a-z]{0,6})")
_OUTDATED = re.compile(r"O((?:[ ,]+\d{1,4})+)")
_TITLE = re.compile(r"T (\d{1,4}) ([012]) (.+)")
_SUMMARY = re.compile(r"S (\d{1,4}(?:, ?\d{1,4})*) (.+)")


class SheetLabels(NamedTuple):
    """What is believed of one answer. All keys are message ids."""

    labels: dict[str, MessageLabel]
    parents: dict[str, str | None]
    """The links that the LLM itself chose. The other labels repeat the message's own."""
    outdated: set[str]
    """These may be in the context, and so have their labels from another sheet."""


def read_answer(answer: str, sheet: Sheet) -> SheetLabels:
    """Raises `UnusableAnswerError` if the answer as a whole cannot be a labelling of this sheet."""
    rows = [
        " ".join(row.strip("`*- \t").split()) for row in answer.splitlines() if len(row) <= _MAX_ROW_CHARS
    ]
    labels, parents = _read_tokens(rows, sheet)
    if len(labels) < _MIN_LABELLED_SHARE * len(sheet.targets):
        raise UnusableAnswerError(f"it labelled {len(labels)} of {len(sheet.targets)} messages")
    outdated = {
        sheet.messages[number - 1].id or ""
        for match in filter(None, map(_OUTDATED.fullmatch, rows))
        for number in _numbers(match[1])
        if 0 < number < len(sheet.messages)
    }
    n_notable = sum("notable" in label.marks for label in labels.values())
    if max(n_notable, len(outdated)) > max(_MAX_MARKED_SHARE * len(sheet.messages), _MAX_MARKED_FREELY):
        raise UnusableAnswerError("it marked most messages as important or as outdated")
    threads = [message.thread for message in with_labels(sheet.messages, labels)]
    _add_titles(rows, sheet, threads, labels)
    _add_lines(rows, sheet, threads, labels)
    return SheetLabels(labels, parents, outdated)


def _read_tokens(rows: Sequence[str], sheet: Sheet) -> tuple[dict[str, MessageLabel], dict[str, str | None]]:
    labels: dict[str, MessageLabel] = {}
    parents: dict[str, str | None] = {}
    for row in rows:
        tokens = [_TOKEN.fullmatch(word) for word in row.replace(",", " ").split()]
        # A row of prose may quote a token; a row of tokens may have a slip.
        if 2 * tokens.count(None) > len(tokens):
            continue
        for digits, target, letters in (token.groups() for token in tokens if token):
            number = int(digits)
            if not sheet.start < number <= len(sheet.messages):
                continue
            message = sheet.messages[number - 1]
            parent = message.parent
            if not has_fixed_parent(message):
                if target == "r" or int(target) >= number:
                    continue
                # The LLM cannot judge a link to a message that it was not shown.
                if parent is None or parent in sheet.numbers:
                    parent = sheet.messages[int(target) - 1].id if int(target) else None
                    parents[message.id or ""] = parent
            marks = frozenset(MARKS[letter] for letter in letters if letter in MARKS)
            labels[message.id or ""] = MessageLabel(parent, marks)
    return labels, parents


def _add_titles(
    rows: Sequence[str], sheet: Sheet, threads: Sequence[str | None], labels: dict[str, MessageLabel]
) -> None:
    """Put each thread's weight, and its title if that passes, on its first labelled message."""
    members = defaultdict(list)
    for index, thread in enumerate(threads):
        members[thread].append(index)
    for match in filter(None, map(_TITLE.fullmatch, rows)):
        if not 0 < int(match[1]) <= len(threads):
            continue
        indexes = members.pop(threads[int(match[1]) - 1], [])
        messages = [sheet.messages[index] for index in indexes]
        if first := next((message.id for message in messages if message.id in labels), None):
            title = match[3].strip("\"'“”.。")
            texts, names = [sheet.texts[index] for index in indexes], set(map(name_of, messages))
            passed = is_faithful_title(title, texts, names)
            labels[first] = labels[first]._replace(title=title if passed else None, weight=int(match[2]))


def _add_lines(
    rows: Sequence[str], sheet: Sheet, threads: Sequence[str | None], labels: dict[str, MessageLabel]
) -> None:
    """Put each summary line on its first source. One whose wording fails keeps only that source, to be quoted."""
    n_lines: dict[str | None, int] = defaultdict(int)
    for match in filter(None, map(_SUMMARY.fullmatch, rows)):
        indexes = sorted({number - 1 for number in _numbers(match[1])})
        if indexes[0] < sheet.start or indexes[-1] >= len(threads):
            continue
        sources = [sheet.messages[index] for index in indexes]
        ids = tuple(source.id or "" for source in sources)
        if not all(map(is_spoken, sources)) or any(
            id not in labels or "noise" in labels[id].marks for id in ids
        ):
            continue
        thread = threads[indexes[0]]
        if n_lines[thread] >= _MAX_LINES or labels[ids[0]].lines:
            continue
        n_lines[thread] += 1
        passed = (
            len(ids) <= _MAX_SOURCES
            and len({(sheet.messages[index].sender, threads[index]) for index in indexes}) == 1
            and is_faithful_line(match[2], [sheet.texts[index] for index in indexes])
        )
        line = (match[2], ids) if passed else (None, ids[:1])
        labels[ids[0]] = labels[ids[0]]._replace(lines=(line,))


def _numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text)]
