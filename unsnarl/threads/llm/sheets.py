"""Sheets: stretches of a chat, written out as numbered lines for the LLM to label."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import accumulate
from typing import NamedTuple

from unsnarl.schema import Event
from unsnarl.threads.history import name_of
from unsnarl.threads.passages import shorten

INSTRUCTIONS = files(__package__).joinpath("instructions.txt").read_text("utf-8")
DIVIDER = "---- label from here ----"

_TEXT_WIDTH = 400
_NAME_WIDTH = 24
_TOKENS_PER_LINE = 12
"""For a line's number, gap, sender and quotes."""
_LINK = re.compile(r"(?i)\b[a-z]{2,8}://(?:[^\s/@]*@)?([a-z\d.-]*)[!-~]*")
# Without these a text can pass neither for a line, a sender or a label, nor for a chat template's special token.
_DELIMITERS = str.maketrans('<>[]"', "‹›()'")


class SheetSize(NamedTuple):
    """The most lines and tokens that a sheet has to label, and as context."""

    n_lines: int
    n_tokens: int
    n_context_lines: int
    n_context_tokens: int


FULL_SIZE = SheetSize(250, 9000, 40, 1500)
SMALL_SIZE = SheetSize(40, 1300, 15, 500)
"""With the instructions and the answer, this fits a context of 4,096 tokens."""


@dataclass(frozen=True)
class Sheet:
    """Messages of one group. Those from `start` on are to be labelled; line numbers count from 1."""

    messages: Sequence[Event]
    start: int = 0

    @property
    def targets(self) -> Sequence[Event]:
        """The messages to label."""
        return self.messages[self.start :]

    @cached_property
    def texts(self) -> list[str]:
        """Each message's text as the LLM sees it."""
        return [_plain(message.text or "", _TEXT_WIDTH) for message in self.messages]

    @cached_property
    def numbers(self) -> dict[str | None, int]:
        """The line number of each message id."""
        return {message.id: number for number, message in enumerate(self.messages, 1)}

    @cached_property
    def prompt(self) -> str:
        """All that is sent of the chat. It has no ids, dates or group name."""
        names = _distinct_names(self.messages)
        lines = []
        for index, (message, text) in enumerate(zip(self.messages, self.texts, strict=True)):
            gap = _gap_text(self._gap(index))
            reply = ""
            if has_fixed_parent(message) and message.parent:
                reply = f" [reply to {self.numbers.get(message.parent, 'earlier')}]"
            lines.append(f'{index + 1} +{gap} <{names[message.sender]}>{reply} "{text}"')
        lines.insert(self.start, DIVIDER)
        return "\n".join(lines)

    @property
    def n_tokens(self) -> int:
        """An estimate for `prompt`."""
        return sum(map(_line_tokens, self.texts))

    def split(self, size: SheetSize) -> Iterator["Sheet"]:
        """Sheets of at most that size, cut at long pauses. Together they label what this one does."""
        totals = [0, *accumulate(map(_line_tokens, self.texts))]
        start, n_messages = self.start, len(self.messages)
        while start < n_messages:
            end = min(start + size.n_lines, n_messages)
            while end > start + 1 and totals[end] - totals[start] > size.n_tokens:
                end -= 1
            if end < n_messages:
                end = max(range(end, end - (end - start) // 4 - 1, -1), key=self._gap)
            first = max(start - size.n_context_lines, 0)
            while totals[start] - totals[first] > size.n_context_tokens:
                first += 1
            yield Sheet(self.messages[first:end], start - first)
            start = end

    def _gap(self, index: int) -> float:
        """Seconds since the message before."""
        earlier, time = self.messages[max(index - 1, 0)].time, self.messages[index].time
        return max((time - earlier).total_seconds(), 0) if time and earlier else 0


def has_fixed_parent(message: Event) -> bool:
    """Whether the platform or a person has placed the message, which the LLM cannot overrule."""
    return message.parent_source in ("native", "correction") or bool(message.thread_root)


def estimate_tokens(text: str) -> int:
    """A rough count: a token for 3.5 ASCII characters, and one for any other character."""
    n_ascii = len(text.encode("ascii", "ignore"))
    return round(n_ascii / 3.5) + len(text) - n_ascii


def _line_tokens(text: str) -> int:
    return _TOKENS_PER_LINE + estimate_tokens(text)


def _plain(text: str, limit: int) -> str:
    """One line with no hidden characters. A link is cut to its host, since the rest may be a secret."""
    text = " ".join(text[: 8 * limit].split())
    if not text.isprintable():
        text = "".join(char for char in text if unicodedata.category(char) not in ("Cc", "Cf", "Co", "Cs"))
    return shorten(_LINK.sub(r"(link: \1)", text), limit).translate(_DELIMITERS)


def _distinct_names(messages: Sequence[Event]) -> dict[str | None, str]:
    """A name for each sender. Someone who takes another's display name still reads as a different person."""
    names: dict[str | None, str] = {}
    for message in messages:
        if message.sender not in names:
            name = _plain(name_of(message), _NAME_WIDTH).replace("#", "")
            names[message.sender] = f"{name}#{len(names) + 1}" if name in names.values() else name
    return names


def _gap_text(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return f"{seconds:.0f}s"
