"""Which words go together: pointwise mutual information, counted on the training chat and shipped."""

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints

_MAX_PAIRS = 80_000


def pmi_table(left: Ints, right: Ints, pmi: Floats) -> dict[str, Array]:
    """The arrays to store, for the strongest of these pairs of static ids."""
    once = np.flatnonzero(left < right)
    kept = once[np.argsort(-pmi[once], kind="stable")[:_MAX_PAIRS]]
    codes, first = np.unique(_code(left[kept], right[kept]), return_index=True)
    # The first entry is no pair, so that a search always has somewhere to land.
    return {
        "pmi_codes": np.append(0, codes).astype(np.uint32),
        "pmi_values": np.append(0, pmi[kept][first]).astype(np.float16),
    }


def look_up_pmi(table: dict[str, Array], ids: Ints) -> Floats:
    """[texts, words, words] for static ids [texts, words]; 0 for a pair that is not in the table."""
    first, second = np.triu_indices(ids.shape[1], 1)
    codes = _code(ids[:, first], ids[:, second])
    found = np.searchsorted(table["pmi_codes"], codes, side="right") - 1
    pmi = np.zeros((*ids.shape, ids.shape[1]), np.float32)
    pmi[:, first, second] = pmi[:, second, first] = table["pmi_values"][found] * (
        table["pmi_codes"][found] == codes
    )
    return pmi


def _code(a: Ints, b: Ints) -> Array:
    """One number for an unordered pair of static ids, which fit in 16 bits."""
    return np.asarray(np.minimum(a, b).astype(np.uint32) << 16 | np.maximum(a, b), np.uint32)
