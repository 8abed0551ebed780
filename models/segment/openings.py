"""Features that tell a new section in a text that stays on one subject.

A new section names that subject again, repeats no word of the sentences before it, and may jump in time.
"""

import re
from collections.abc import Sequence

import numpy as np

from unsnarl.models.arrays import Array, Floats

N_FIRST_WORDS = 3

_MAX_CHARS = 400
_YEAR = re.compile(r"(?:1[5-9]|20)(?<!\d..)\d\d(?!\d)")


def keyword_features(holds: Floats, opens: Floats, idf: Floats) -> dict[str, Array]:
    """How each sentence's keywords recur in the block.

    `holds` [sentences, keywords] marks each sentence's keywords, and `opens` those among its first words.
    """
    n, counts = len(holds), holds.sum(axis=0)
    # One entry for each use of a keyword, keyword by keyword.
    keywords, rows = np.nonzero(holds.T > 0)
    first, last = np.diff(keywords, prepend=-1) != 0, np.diff(keywords, append=-1) != 0
    ages = np.where(first, np.inf, np.diff(rows, prepend=0))
    opening, count, idf = opens[rows, keywords], counts[keywords], idf[keywords]
    recurring, rare = idf * (count > 1), idf * (count <= 3)

    def total(values: Array) -> Array:
        return np.bincount(rows, values, n)

    def greatest(values: Array) -> Array:
        found = np.zeros(n, np.float32)
        np.maximum.at(found, rows, values)
        return found

    opening_count = greatest(opening * count)
    return {
        "first_uses": np.log1p(total(recurring * first) / 8),
        "last_uses": np.log1p(total(recurring * last) / 8),
        "opening_keyword_share": opening_count / n,
        "opens_with_subject": opening_count / max(counts.max(), 1),
        "keyword_share": greatest(count) / n,
        "echoes_previous": np.log1p(total(rare * (ages == 1)) / 4),
        "echoes_recent": np.log1p(total(rare * (ages <= 4)) / 4),
        "resumes_earlier": np.log1p(total(idf * (ages > 6) * ~first) / 8),
        "opens_with_recent": greatest(opening * (ages <= 2) * (count < n / 5)),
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
