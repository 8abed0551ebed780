"""Finding members' names in a text: `@name`, `name:`, a name in passing, and Chinese nicknames."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from unsnarl.text import HAN, has_chinese
from unsnarl.window import Member

_WORD = re.compile(f"[^\\s,:;!?()<>\"'/=*，：；、。！？（）{HAN}]+")
_OPENING = re.compile(r"\s*([^\s,:;>，：]{2,32}) ?(?:[,:;>，：](?!//)|- )")
_AT = re.compile(r"(?<![A-Za-z0-9_.])[@＠]([^\s,:;@!?，：。！？]{1,32})")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_HAN_RUN = re.compile(f"[{HAN}]{{2,}}")
_PUNCTUATION = " ,:;>-，：、\u2005"
_SURNAME_FORMS = ("老{}", "小{}", "{}哥", "{}姐", "{}总", "{}工", "{}老师")

# A name may also be an ordinary word. These are the inverse document frequencies that it needs in order to
# count: as the first or last word; anywhere; when cut short; when misspelled or inside a run of Chinese.
_AT_EDGE_IDF, _ANYWHERE_IDF, _SHORTENED_IDF, _RARE_IDF = 5.5, 7.0, 7.5, 9.0
_LENGTHS, _CHINESE_LENGTHS = range(3, 33), range(2, 5)
_N_GUESSED_MEMBERS = 40
_MAX_NAMED = 3


class Naming(NamedTuple):
    """Whom a text names."""

    keys: tuple[int, ...]
    addressed: bool
    content: str
    """The text without the names."""


class NameIndex:
    """The ways in which a group's recent members may be called. A shared name means the latest to use it."""

    def __init__(self, members: Iterable[Member], idf: Callable[[str], float]) -> None:
        self._idf = idf
        self._aliases: dict[tuple[str, int], list[str]] = {}
        """By display name and key, from least to most recently seen."""
        self._owners: dict[str, dict[tuple[str, int], None]] = {}
        """For each alias, those who have it, in the same order."""
        self._chinese: set[str] = set()
        for member in members:
            self.see(member)

    def see(self, member: Member) -> None:
        """Make this the most recent member."""
        person = member.name, member.key
        own = self._aliases.pop(person, None)
        if own is None:
            own = [alias for alias in dict.fromkeys(aliases(member.name.lower())) if len(alias) > 1]
            self._chinese.update(filter(has_chinese, own))
        self._aliases[person] = own
        for alias in own:
            owners = self._owners.setdefault(alias, {})
            owners[person] = owners.pop(person, None)

    def drop(self, member: Member) -> None:
        """Forget a member's names."""
        person = member.name, member.key
        for alias in self._aliases.pop(person, ()):
            del self._owners[alias][person]
            if not self._owners[alias]:
                del self._owners[alias]
                self._chinese.discard(alias)

    def find(self, text: str, speaker: int) -> Naming:
        """The members that a text names, other than its speaker."""
        lower = text.lower()
        # Each name as typed, with the key of its member, or 0 for a stranger.
        found: dict[str, int] = {}
        if "@" in lower or "＠" in lower:
            for at in _AT.finditer(lower):
                typed = self._longest_alias(lower, at.start(1)) or at[1].rstrip(".")
                found[at[0][0] + typed] = self._guess(typed)
        opening = _OPENING.match(lower)
        if opening and opening[1][0] not in "@＠" and (key := self._guess(opening[1])):
            found = {opening[1]: key, **found}
        addressed = bool(found)
        for typed in self._in_passing(lower):
            if not any(typed in longer for longer in found):
                found[typed] = self._key(typed)
                addressed = addressed or lower.startswith(typed)
        keys = tuple(dict.fromkeys([key for key in found.values() if key and key != speaker]))
        return Naming(keys[:_MAX_NAMED], addressed, _without(text, lower, found) if found else text.strip())

    def _key(self, alias: str) -> int:
        return next(reversed(self._owners[alias]))[1]

    def _longest_alias(self, lower: str, start: int) -> str | None:
        """Names after an @ may hold spaces, and Chinese puts none after them."""
        for end in range(min(len(lower), start + 32), start + 1, -1):
            if lower[start:end] in self._owners and not _joined(lower, end):
                return lower[start:end]
        return None

    def _in_passing(self, lower: str) -> Iterator[str]:
        for token in _WORD.findall(lower):
            if (word := token.rstrip(".")) in self._owners:
                at_edge = lower.startswith(word) or lower.rstrip(" .!?:)").endswith(word)
                if self._idf(word) >= (_AT_EDGE_IDF if at_edge else _ANYWHERE_IDF):
                    yield word
        if self._chinese and not lower.isascii():
            for word in sorted([name for name in self._chinese if name in lower], key=lambda a: (-len(a), a)):
                if self._idf(word) >= (_AT_EDGE_IDF if word in _HAN_RUN.findall(lower) else _RARE_IDF):
                    yield word

    def _guess(self, typed: str) -> int:
        """The member meant by something that stands where a name would: in full, cut short or misspelled."""
        if typed in self._owners:
            return self._key(typed)
        bare = _NOT_LETTERS.sub("", typed)
        if (
            len(bare) not in (_CHINESE_LENGTHS if has_chinese(bare) else _LENGTHS)
            or self._idf(bare) < _SHORTENED_IDF
        ):
            return 0
        recent = [alias for names in list(self._aliases.values())[:-_N_GUESSED_MEMBERS:-1] for alias in names]
        meant = [alias for alias in recent if alias.startswith(bare) or (len(bare) > 3 and bare in alias)]
        if not meant and self._idf(bare) >= _RARE_IDF:
            meant = get_close_matches(bare, [alias for alias in recent if alias[0] == bare[0]], 1, 0.75)
        return self._key(meant[0]) if meant else 0


def aliases(name: str) -> Iterator[str]:
    """The ways to call someone who has this display name, which must be in lower case."""
    yield name
    yield _NOT_LETTERS.sub("", name)
    if " " in name:
        yield name.split(" ")[0]
    # A Chinese group card may read "北京-林小满"; the person is then also 小满, 老林 or 林姐.
    for run in _HAN_RUN.findall(name):
        yield run
        if len(run) == 3:
            yield run[1:]
        if len(run) <= 3:
            yield from (form.format(run[0]) for form in _SURNAME_FORMS)


def _joined(lower: str, index: int) -> bool:
    """Whether this place is inside a Latin word."""
    pair = lower[index - 1 : index + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _without(text: str, lower: str, names: Iterable[str]) -> str:
    # Lower-casing can change the length of a few letters, and the places with it.
    text = text if len(text) == len(lower) else lower
    for name in names:
        start = lower.find(name)
        while start >= 0 and (_joined(lower, start) or _joined(lower, start + len(name))):
            start = lower.find(name, start + 1)
        if start >= 0:
            text, lower = (whole[:start] + whole[start + len(name) :] for whole in (text, lower))
    return text.strip(_PUNCTUATION).strip()
