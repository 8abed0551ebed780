"""A message as a run of clauses, each with the words in it that carry a subject."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from unsnarl.text import HAN, words
from unsnarl.threads.glossary import GAP, Glossary, Members

MAX_CHARS = 4000
"""How much of a message is read."""

_MAX_CLAUSE_WIDTH = 120
_MIN_TYPED_SHARE = 0.5
_MAX_QUOTED_CODE = 230
_MIN_WORDS_BY_CODE = 20
"""In characters: a longer message is quoted without its code blocks, if it says this much besides."""
_QUOTED = re.compile(r"(?ms)^> [^\n]*$|^(`{3,})quote\n.*?^\1")
_ADDRESS = re.compile(r"@?([^\s:,：，]{1,32}(?: [^\s:,：，]{1,16})??) ?[:,：，](?!//)\s*|@(\S{1,32})\s+")
_CLAUSE_END = re.compile(
    r"(?<=[,;.?!] )(?<!\.[eg]\. )(?<!\.[eg]\., )|(?<=[，；。？！])(?![，；。？！”）])|(?<=["
    + HAN
    + r"][,;?!])(?=\w)"
)
# Links, e-mail addresses, mentions, placeholders such as [image] and <file_gif>, and :emoji: codes.
_NOT_WORDS = re.compile(
    r"(?:https?://|www\.)[!-~]+|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[\w.-]+|@\*\*[^*]{1,64}\*\*|@[^\s,:，：]{1,32}"
    r"|\[[^\[\]]{1,24}\]|<[^<>\s][^<>]{0,60}>|\b(?:image|video|audio|sticker|GIF|document) omitted|(?<!\w):\w{2,32}:"
    r"|(?<![\w.-])[a-z\d.-]{1,64}\.(?:com|org|cn|io)\b[!-~]*"
)
_LOOKS_PASTED = re.compile(r"[{}]|: .+: .+: |\);| ==? |\d \d+ \d|\w\(\w+[,(+]").search
_MAY_HOLD_OTHERS = re.compile(r"[@\[<:]|\.\w| omitted").search
_FENCED = re.compile(r"(?s)```.*?(?:```|$)")
# From the first sign of code or of a log, the rest of a line is not prose. Some signs mark the whole line.
_MACHINE_TEXT = re.compile(
    r"^(?:\s{4}|\t|\s*[$#>] \w|\s*(?:at|File) \S+[:(,]|\W*\d\d:\d\d:\d\d|\W*\d{4}-\d\d-\d\d[T ]\d|Traceback|sudo "
    r"|(?:const|let|var|def|import|from) \w+ ?(?:[=(;]|import)"
    r"|\s{2}\w+: |\W*[\da-f`]{8,} |.*\b[dq]?word ptr\b|.*[;{]\s*$)"
    r"|[{}]|\w\(\S*[,)(]| ==? |::|=>|\b0x[\da-fA-F]{4}"
    r"|\b(?:ERROR|WARN|INFO|DEBUG|FATAL)\b|\w(?:Error|Exception): | --\w"
).search


class Clause(NamedTuple):
    """The text up to a comma or a full stop."""

    text: str
    """As written, with its closing mark and space."""
    bare: str
    """The same with a `GAP` for each name, link and placeholder."""
    words: list[str]
    """Of `bare`, normalised."""
    terms: list[str]
    """Those of the words that have weight."""

    @property
    def ends_sentence(self) -> bool:
        """Whether a full stop or the like closes it."""
        return self.text.rstrip().endswith((".", "?", "!", "。", "？", "！"))


Passage = Sequence[Clause]


class MessageParser:
    """Turns the texts of one group into passages."""

    def __init__(self, glossary: Glossary, members: Members, dictionary: Path | None = None) -> None:
        self.glossary = glossary
        self.members = members
        self._dictionary = dictionary

    def own_words(self, text: str) -> str:
        """What the writer said, on one line: without the quotations and the name that it opens with."""
        text = text[:MAX_CHARS]
        if "\n" in text:
            text = _QUOTED.sub("", text).strip() or text
            if (
                "```" in text
                and len(text) > _MAX_QUOTED_CODE
                and len(_FENCED.sub("", text).strip()) > _MIN_WORDS_BY_CODE
            ):
                text = _FENCED.sub(" […] ", text)
        text = " ".join(text.split())
        if (address := _ADDRESS.match(text)) and (address[1] or address[2]) in self.members:
            text = text[address.end() :] or text
        return text

    def prose(self, text: str) -> str:
        """A text with a bar in place of each name, link, placeholder, quotation, and line of code or of a log."""
        if "\n" in text or "```" in text:
            text = _FENCED.sub(GAP, _QUOTED.sub("", text))
        if _MAY_HOLD_OTHERS(text):
            text = _NOT_WORDS.sub("|", text)
        lines = (
            line[: found.start()].rpartition(" ")[0] if (found := _MACHINE_TEXT(line)) else line
            for line in text.split(GAP)
        )
        return self.members.mask("|".join(lines).replace("`", "").replace("**", "")).replace(GAP, "|")

    def clauses(self, text: str) -> Passage:
        """The clauses of a text that is on one line."""
        return [self.clause(piece) for clause in _CLAUSE_END.split(text) for piece in _pieces(clause)]

    def clause(self, text: str) -> Clause:
        """Read a text as one clause."""
        bare = self.members.mask(_NOT_WORDS.sub(GAP, text) if _MAY_HOLD_OTHERS(text) else text)
        found = words(bare, self._dictionary)
        terms = list(filter(self.glossary.__getitem__, found))
        # Pasted code and dumps are full of rare words, and tell a reader little.
        return Clause(text, bare, found, terms[:1] if len(terms) > 1 and _LOOKS_PASTED(bare) else terms)


def is_pasted(text: str) -> bool:
    """Whether a text is mostly code or a log."""
    typed = sum([len(line) for line in _FENCED.sub("", text).split("\n") if not _MACHINE_TEXT(line)])
    return typed < _MIN_TYPED_SHARE * len(text) and typed < 2 * _MAX_CLAUSE_WIDTH


def terms_of(passage: Passage) -> set[str]:
    """Its distinct terms."""
    return {term for clause in passage for term in clause.terms}


def width(text: str) -> int:
    """About how many columns a text takes. A Chinese character takes two, and says as much as two letters."""
    return len(text) if text.isascii() else (len(text) + len(text.encode(errors="replace"))) // 2


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` columns, cut between words where it can be."""
    text = " ".join(text[: 4 * limit].split())
    return text if width(text) <= limit else text[: cut_at(text, limit - 2)].rstrip(" ,，") + "…"


def best_run(passage: Passage, weights: Mapping[str, float], limit: int) -> tuple[float, int, int]:
    """The weight, start and end of the weightiest run of clauses within `limit` columns.

    Each term counts once. Of equal runs the first and shortest wins, so no run ends in filler.
    """
    if len(passage) == 1:
        return sum([weights[term] for term in dict.fromkeys(passage[0].terms)]), 0, 1
    best = (0.0, 0, min(len(passage), 1))
    widths = [width(clause.text) for clause in passage]
    for start, first in enumerate(passage):
        if not first.terms:
            continue
        seen: set[str] = set()
        weight, used = 0.0, 0
        for end in range(start, len(passage)):
            used += widths[end]
            if used > limit and end > start:
                break
            for term in passage[end].terms:
                if term not in seen:
                    seen.add(term)
                    weight += weights[term]
            if weight > best[0]:
                best = (weight, start, end + 1)
    return best


def _pieces(clause: str) -> Iterator[str]:
    """Break up a clause that runs on without marks. A link stays whole."""
    while width(clause) > _MAX_CLAUSE_WIDTH:
        end = cut_at(clause, _MAX_CLAUSE_WIDTH * 2 // 3)
        for link in _NOT_WORDS.finditer(clause):
            if link.start() < end:
                end = max(end, link.end())
        yield clause[:end]
        clause = clause[end:]
    if clause:
        yield clause


def cut_at(text: str, limit: int) -> int:
    """The length of the longest beginning within `limit` columns that ends in a space, if one is near."""
    end = limit
    while (excess := width(text[:end]) - limit) > 0:
        end -= (excess + 1) // 2
    space = text.rfind(" ", end // 2, end)
    return space + 1 if space >= 0 else end
