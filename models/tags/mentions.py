"""Where a text names a tag. A tag seen a few times in training is mostly found this way."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Sequence

from unsnarl.text import HAN, normalise

N_PHRASE_FEATURES = 6

_UNIT = re.compile(f"[{HAN}]|[^\\W_{HAN}]+[+#]*")
_ENDING = re.compile("(?<=[a-z]{3})(?:ing|ie[sd]|e[sd]|[sey])$")
_EARLY = 30


@functools.lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def _units(text: str) -> tuple[str, ...]:
    """Chinese characters, and other words without their endings."""
    return tuple(map(_stem, _UNIT.findall(normalise(text))))


class TagNames:
    """Finds the tags' names as phrases: `ice-cream` in "two ice creams"."""

    def __init__(self, tags: Sequence[str]) -> None:
        self._by_opening: dict[str, list[tuple[tuple[str, ...], int]]] = defaultdict(list)
        names = [(_units(tag), index) for index, tag in enumerate(tags)]
        for name, index in sorted(names, key=lambda entry: -len(entry[0])):
            if name:
                self._by_opening[name[0]].append((name, index))

    def find(self, text: str, title: str) -> dict[int, list[float]]:
        """For each tag that is named: whether at all, in the title, how early, how often, its share of all
        mentions, and whether inside a longer name, as "cream" is in "ice cream"."""
        units, n_titled = _units(text), len(_units(title))
        places: dict[int, list[int]] = {}
        inside: set[int] = set()
        end = 0
        for place, opening in enumerate(units):
            for name, tag in self._by_opening.get(opening, ()):
                if units[place : place + len(name)] != name:
                    continue
                if place + len(name) > end:
                    end = place + len(name)
                    places.setdefault(tag, []).append(place)
                else:
                    inside.add(tag)
        total = sum(map(len, places.values())) + 1
        found = {tag: [0.0] * (N_PHRASE_FEATURES - 1) for tag in inside}
        for tag, (first, *more) in places.items():
            count = len(more) + 1
            found[tag] = [
                1,
                first < n_titled,
                math.exp(-first / _EARLY),
                math.log1p(count) / 2,
                2 * count / total,
            ]
        return {tag: [*features, tag in inside] for tag, features in found.items()}
