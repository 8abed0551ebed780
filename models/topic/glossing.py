"""Chinese dialogues glossed word by word into English, for training."""

from collections.abc import Sequence

from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.training.segmentation import Segmented, Turn
from unsnarl.text import has_chinese, words

_N_ENGLISH_WORDS = 8000


def glossed(items: Sequence[Segmented], static: StaticEncoder) -> list[Segmented]:
    """The Chinese items, with each word replaced by the nearest common English one.

    The English sets change subject every few turns and the Chinese ones stay longer. Without these, the network
    would learn to tell the pace of a talk by its language.
    """
    index = {word: row for row, word in enumerate(static.words)}
    english = sorted((w for w in static.words if w.isascii() and w.isalpha()), key=static.idf)[
        :_N_ENGLISH_WORDS
    ]
    vectors = static.table[[index[word] for word in english]]
    nearest: dict[str, str] = {}

    def gloss(word: str) -> str:
        if word not in nearest:
            known = has_chinese(word) and word in index
            nearest[word] = english[(vectors @ static.table[index[word]]).argmax()] if known else word
        return nearest[word]

    return [
        Segmented([Turn(" ".join(map(gloss, words(turn.text)))) for turn in item.turns], item.starts)
        for item in items
        if has_chinese(item.turns[0].text)
    ]
