"""Signs that a sentence starts afresh, in a text that stays on one subject.

A new section names that subject again, takes up no word of the sentences before it, and may jump in time.
"""

import re
from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Array, Floats

N_OPENING_SIGNALS = 14
N_FIRST_WORDS = 3

_MAX_CHARS = 400
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_NEVER = 10_000


def opening_signals(texts: Sequence[str], holds: Floats, opens: Floats, rarity: Floats) -> Array:
    """[sentences, N_OPENING_SIGNALS]

    `holds` [sentences, words] marks each sentence's rare words, and `opens` those among its first words.
    """
    n, counts = len(texts), holds.sum(axis=0)
    places = np.arange(n)[:, None]
    latest = np.maximum.accumulate(np.where(holds > 0, places, -_NEVER))
    ages = places - np.vstack([np.full_like(latest[:1], -_NEVER), latest[:-1]])
    local = holds * rarity * (counts <= 3)
    leading = (opens * counts).max(axis=1)
    return np.column_stack(
        [
            3 * leading / n,
            leading / max(counts.max(), 1),
            2 * (holds * counts).max(axis=1) / n,
            np.log1p((local * (ages == 1)).sum(axis=1) / 4),
            np.log1p((local * (ages <= 4)).sum(axis=1) / 4),
            np.log1p((holds * (ages > 6) * (ages < _NEVER)) @ rarity / 8),
            (opens * (ages <= 2) * (counts < n / 5)).max(axis=1),
            np.full(n, np.log(n / 30)),
            places / n,
            _as_written([text[:_MAX_CHARS] for text in texts]),
        ]
    )


def _as_written(texts: Sequence[str]) -> Array:
    """Whether it gives a year, how far back and ahead that is from the last; and where it has capitals."""
    signals, last = np.zeros((len(texts), 5)), None
    for row, text in zip(signals, texts, strict=True):
        if years := _YEAR.findall(text):
            leap = int(years[0]) - int(last or years[0])
            row[:3], last = (1, np.log1p(max(-leap, 0)) / 2, np.log1p(max(leap, 0)) / 2), years[-1]
        if capitals := [word[0].isupper() for word in text.split()[1:]]:
            row[3:] = capitals[0], 3 * sum(capitals) / len(capitals)
    return signals
