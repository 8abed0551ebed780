"""The messages that a title may be taken from, as words with their features."""

import re
import zlib
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Ints
from unsnarl.text import HAN, cut, has_chinese, normalise
from unsnarl.threads.glossary import Glossary
from unsnarl.threads.passages import MessageParser

if TYPE_CHECKING:
    from unsnarl.models.registry import ModelRegistry

MAX_MESSAGES = 4
MAX_WORDS = 40
"""How many messages of a thread are read, and how many words of each."""

_READ_CHARS = 600
_COUNTED_CHARS = 2500
_MAX_CACHED_WORDS = 100_000
_PLAIN = r"[$£€¥]?{0}+(?:['’.:/&-]{0}+)*(?:\+\+|[#%])?|\S"
_ASCII_TOKEN = re.compile(_PLAIN.format(r"\w"), re.ASCII).findall
_TOKEN = re.compile(f"[{HAN}]+|" + _PLAIN.format(f"[^\\W{HAN}]")).findall
_HAS_WORD = re.compile(r"\w").search
_CHINESE_PAUSE = re.compile(f"(?<=[{HAN}]) +(?=[{HAN}])")
_CODE_LIKE = re.compile(r"_|/.*/|[a-z]:[a-z]|^0x|^(?=.*\d)[\da-f]{7,}$|\d{6}|.{25}").search


class WordKind(IntEnum):
    """Where a word may stand in a title."""

    BREAK = 0
    """Nowhere: a mark, code, a pleasantry, or what stands for a name or a link."""
    CONTENT = 1
    LINK = 2
    """Only inside, as "of" or "的"."""
    DROPPED = 3
    """It is left out from between two others, as in a headline."""
    OPENER = 4
    """First or inside, as "how"."""
    NEGATION = 5
    """First or inside; and a title may not start right after it, since it would say the opposite."""
    PRONOUN = 6
    """Inside, though it makes a phrase a sentence."""


_LISTED = {
    WordKind.BREAK: """but because cause cuz though so please
        哈哈 哈哈哈 请问 谢谢 大佬 各位 但是 不过 因为 所以 然后 啊 呀 哦 嗯 啦 嘛 呢 吧 吗""",
    WordKind.DROPPED: """a an the my our your ur his her their just really very some any actually basically also
        quite currently simply literally kinda""",
    WordKind.OPENER: "how why what what's whats where which who when whether 怎么 如何 为什么 为啥 是否 能否",
    WordKind.NEGATION: """no not never without cannot can't cant don't dont doesn't doesnt didn't didnt isn't isnt
        won't wont aren't wasn't hasn't haven't shouldn't couldn't wouldn't
        不 没 别 未 没有 不能 不要 不是 不会 不用 无法""",
    WordKind.PRONOUN: """i i'm im i've i'd i'll me you u you're we we're we've we'll us he she they it it's its that
        that's this these those them there anyone someone anybody
        我 你 他 她 它 我们 你们 他们 大家 这 那 这个 那个 谁""",
}
_KINDS = {word: kind for kind, listed in _LISTED.items() for word in listed.split()}


class TitleSource(NamedTuple):
    """What one thread's title is made from."""

    texts: Sequence[str]
    """Of its messages, in order."""
    central: Sequence[float]
    """For each, the share of the title that it is expected to hold; 0 keeps it out."""
    asks: Sequence[float]
    notable: Sequence[float]
    parser: MessageParser


class TitleWords(NamedTuple):
    """The words of the chosen messages of some threads, end to end."""

    texts: list[str]
    """Each message, with a bar in place of what no title may hold."""
    threads: Ints
    """The index of each message's source."""
    offsets: Ints
    written: list[str]
    plain: list[str]
    """The words, normalised."""
    ids: Ints
    kinds: Ints
    stems: Ints
    """A number for each word, shared by its singular and its plural."""
    features: dict[str, Array]
    """The values of `WORD`."""


_PROPERTIES = ("idf", "weight", "characters", "chinese", "capital", "inner_capital", "digit")


class WordTable(dict[str, int]):
    """Numbers each word as written, and keeps what does not depend on where it stands."""

    def __init__(self, models: "ModelRegistry", glossary: Glossary) -> None:
        self._static, self._dictionary = models.static, models.settings.dictionary
        self._glossary = glossary
        self._new: list[str] = []
        self._plain: list[str] = []
        self._columns = np.zeros((0, 3 + len(_PROPERTIES)), np.float32)

    def __missing__(self, word: str) -> int:
        self._new.append(word)
        return self.setdefault(word, len(self))

    def read(self, sources: Sequence[TitleSource]) -> TitleWords:
        """Choose each thread's most central messages, and cut them into words."""
        texts, cuts, facts, contexts = [], [], [], []
        for thread, source in enumerate(sources):
            counted = "\n".join(source.texts[:40])[:_COUNTED_CHARS].lower()
            opening = source.texts[0][:_READ_CHARS].lower()
            for rank, (place, text) in enumerate(_most_central(source)):
                texts.append(text)
                cuts.append(self._cut(text)[:MAX_WORDS])
                contexts.append((counted, opening, text.lower()))
                marks = source.central[place], source.asks[place], source.notable[place]
                facts.append((thread, len(cuts[-1]), place, rank, len(source.texts), *marks))
        written = list(chain.from_iterable(cuts))
        plain, columns = self._look_up(written)
        threads, lengths, places, ranks, sizes, central, asks, notable = np.array(facts).reshape(-1, 8).T
        offsets = np.append(0, lengths.cumsum()).astype(np.int64)
        message = np.repeat(np.arange(len(texts)), np.diff(offsets))
        ids, kinds, stems = columns[:, :3].T.astype(np.int64)
        content = np.flatnonzero(kinds == WordKind.CONTENT)
        counts = np.zeros((len(written), 3), np.float32)
        counted_words = zip([plain[n] for n in content.tolist()], message[content].tolist(), strict=True)
        found = [text.count(word) for word, number in counted_words for text in contexts[number]]
        counts[content] = np.reshape(found, (-1, 3))
        features = dict(zip(_PROPERTIES, columns[:, 3:].T, strict=True)) | {
            "is_break": kinds == WordKind.BREAK,
            "count": np.log1p(counts[:, 0]),
            "count_elsewhere": np.log1p((counts[:, 0] - counts[:, 2]).clip(0)),
            "in_opening": counts[:, 1] > 0,
            "place": np.log1p(np.arange(len(written)) - offsets[message]),
            "message_words": np.log(lengths)[message],
            "message_place": np.log1p(places)[message],
            "message_rank": ranks[message],
            "central": central[message],
            "asks": asks[message],
            "notable": notable[message],
            "thread_size": np.log(sizes)[message],
        }
        return TitleWords(
            texts, threads.astype(np.int64), offsets, written, plain, ids, kinds, stems, features
        )

    def _cut(self, text: str) -> list[str]:
        if text.isascii():
            return _ASCII_TOKEN(text)
        runs = _TOKEN(text[: 6 * MAX_WORDS])
        return [word for run in runs for word in (cut(run, self._dictionary) if has_chinese(run) else [run])]

    def _look_up(self, written: list[str]) -> tuple[list[str], Array]:
        if len(self) > _MAX_CACHED_WORDS:
            self.clear()
            self._plain.clear()
        numbers = list(map(self.__getitem__, written))
        if new := self._new:
            self._new, first = [], len(self._plain)
            if len(self) > len(self._columns):
                self._columns = np.resize(self._columns, (2 * len(self), self._columns.shape[1]))
            self._plain += map(normalise, new)
            encoded = self._static.encode(new, 1)
            self._columns[first : len(self), 0] = encoded.ids
            self._columns[first : len(self), 1:] = list(map(self._properties, new, self._plain[first:]))
        return [self._plain[number] for number in numbers], self._columns[numbers]

    def _properties(self, word: str, plain: str) -> tuple[float, ...]:
        """The word's kind and stem, then the values of `_PROPERTIES`."""
        weight = self._glossary[plain]
        if plain in _KINDS:
            kind = _KINDS[plain]
        elif not any(map(str.isalnum, plain)) or _CODE_LIKE(plain) or self._glossary.is_noise(plain):
            kind = WordKind.BREAK
        else:
            kind = WordKind.CONTENT if weight or self._glossary.is_common(plain) else WordKind.LINK
        shape = (
            has_chinese(word),
            word[0].isupper(),
            word[1:] != word[1:].lower(),
            any(map(str.isdigit, word)),
        )
        stem = zlib.crc32(plain.removesuffix("s").encode(errors="replace")) >> 8
        return kind, stem, self._glossary.idf(plain), weight, np.log(len(word)), *shape


def _most_central(source: TitleSource) -> list[tuple[int, str]]:
    """The place and the prose of the best messages, the best first. One far behind it is not worth reading."""
    central = source.central
    chosen: list[tuple[int, str]] = []
    for place in sorted(range(len(central)), key=central.__getitem__, reverse=True)[: 2 * MAX_MESSAGES]:
        if len(chosen) == MAX_MESSAGES or central[place] <= (central[chosen[0][0]] / 4 if chosen else 0):
            break
        if _HAS_WORD(text := source.parser.prose(source.texts[place][:_READ_CHARS]), 0, 6 * MAX_WORDS):
            chosen.append((place, text if text.isascii() else _CHINESE_PAUSE.sub("，", text)))
    return chosen
