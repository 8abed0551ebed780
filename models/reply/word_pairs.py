"""Which words go together: pointwise mutual information, counted on the training chat and shipped."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.device import DeviceArray, cast, namespace, to_device, zeros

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


def look_up_pmi(table: Mapping[str, DeviceArray], ids: DeviceArray) -> DeviceArray:
    """[texts, words, words] for static ids [texts, words]; 0 for a pair that is not in the table."""
    first, second = (to_device(index, ids.device) for index in _pairs(ids.shape[1]))
    ids = cast(ids, "uint32") if isinstance(ids, np.ndarray) else ids
    codes = _code(ids[:, first], ids[:, second])
    found = namespace(ids).searchsorted(table["pmi_codes"], codes, side="right") - 1
    values = cast(table["pmi_values"][found]) * (table["pmi_codes"][found] == codes)
    pmi = zeros((*ids.shape, ids.shape[1]), ids)
    pmi[:, first, second] = pmi[:, second, first] = values
    return pmi


@cache
def _pairs(n_words: int) -> tuple[Array, ...]:
    return np.triu_indices(n_words, 1)


def _code(a: DeviceArray, b: DeviceArray) -> DeviceArray:
    """One number for an unordered pair of static ids, which fit in 16 bits."""
    xp = namespace(a)
    return xp.minimum(a, b) << 16 | xp.maximum(a, b)
