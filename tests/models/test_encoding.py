"""Texts to tokens, and tokens to batches."""

import numpy as np
import pytest

from unsnarl.models.encoders.base import like_lengths
from unsnarl.models.registry import ModelRegistry
from unsnarl.text import words

TEXTS = [
    "",
    " \n",
    "Don't use C++, see https://example.org/a?b=1 (it's   frobnicatable)...",
    "装个ＮＶＩＤＩＡ驱动　再试试 nvidia-smi，行吗？ 👍️",
    "naïve café’s v2.1\tx" * 40,
]


def test_a_text_has_the_tokens_of_its_words_whether_or_not_they_are_cached():
    static = ModelRegistry().static
    expected = static.encode(TEXTS, 200, {text: words(text) for text in TEXTS})
    for _ in range(2):
        found = static.encode(TEXTS, 200)
        assert (found.offsets.tolist(), found.ids.tolist()) == (
            expected.offsets.tolist(),
            expected.ids.tolist(),
        )
    assert found.lengths[:2].tolist() == [1, 1]
    assert np.array_equal(found.sentences, np.concatenate([static.encode([t], 200).sentences for t in TEXTS]))


@pytest.mark.parametrize(
    ("lengths", "batches"),
    [
        ([], []),
        ([3, 1, 2], [[1, 2, 0]]),
        ([5] * 9, [[0, 1, 2, 3], [4, 5, 6, 7], [8]]),
        ([200, 2, 2, 3], [[1, 2, 3], [0]]),
    ],
)
def test_a_batch_ends_when_full_or_before_much_padding(lengths, batches):
    assert [batch.tolist() for batch in like_lengths(np.array(lengths, np.int64), 4)] == batches
