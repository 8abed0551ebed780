"""Features that tell a new section in a text that stays on one subject.

A new section names that subject again, repeats no word of the sentences before it, and may jump in time.
"""

import re
from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Array, Floats

N_FIRST_WORDS = 3

_MAX_CHARS = 400
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_NEVER = 10_000


def keyword_features(holds: Floats, opens: Floats, idf: Floats) -> dict[str, Array]:
    """How each sentence's keywords recur in the block.

    `holds` [sentences, keywords] marks each sentence's keywords, and `opens` those among its first words.
    """
    n, counts, seen = len(holds), holds.sum(axis=0), holds.cumsum(axis=0)
    positions = np.arange(n)[:, None]
    latest = np.maximum.accumulate(np.where(holds > 0, positions, -_NEVER))
    ages = positions - np.vstack([np.full_like(latest[:1], -_NEVER), latest[:-1]])
    recurring, rare = idf * (counts > 1), idf * (counts <= 3)
    opening_count = (opens * counts).max(axis=1)
    return {
        "first_uses": np.log1p((holds * (seen == 1)) @ recurring / 8),
        "last_uses": np.log1p((holds * (seen == counts)) @ recurring / 8),
        "opening_keyword_share": opening_count / n,
        "opens_with_subject": opening_count / max(counts.max(), 1),
        "keyword_share": (holds * counts).max(axis=1) / n,
        "echoes_previous": np.log1p((holds * (ages == 1)) @ rare / 4),
        "echoes_recent": np.log1p((holds * (ages <= 4)) @ rare / 4),
        "resumes_earlier": np.log1p((holds * (ages > 6) * (ages < _NEVER)) @ idf / 8),
        "opens_with_recent": (opens * (ages <= 2) * (counts < n / 5)).max(axis=1),
    }


def spelling_features(texts: Sequence[str]) -> dict[str, Array]:
    """The years and capitals of each sentence."""
    has_year, leaps, second_capital, capital_share = np.zeros((4, len(texts)))
    last_year = None
    for index, text in enumerate(text[:_MAX_CHARS] for text in texts):
        if years := _YEAR.findall(text):
            has_year[index], leaps[index] = 1, int(years[0]) - int(last_year or years[0])
            last_year = years[-1]
        if capitals := [word[0].isupper() for word in text.split()[1:]]:
            second_capital[index], capital_share[index] = capitals[0], sum(capitals) / len(capitals)
    return {
        "has_year": has_year,
        "log_years_back": np.log1p(np.maximum(-leaps, 0)),
        "log_years_ahead": np.log1p(np.maximum(leaps, 0)),
        "second_word_capital": second_capital,
        "capital_share": capital_share,
    }
