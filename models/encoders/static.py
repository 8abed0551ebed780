"""Static word vectors, distilled from a multilingual sentence encoder: the `fast` profile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from unsnarl.models.arrays import Floats, Ints, unit
from unsnarl.models.encoders.base import Encoded
from unsnarl.models.encoders.vocabulary import Vocabulary

MESSAGE_TOKENS = 128
"""How much of a message the per-message models read, so that one encoding serves them all."""


@dataclass(frozen=True, kw_only=True)
class EncodedWords(Encoded):
    """Also tells which word each token spells, for the models that match words between texts."""

    keys: Ints
    """[tokens]: the same number for the same word, at its first token; else 0."""
    idf: Floats
    """[tokens]: that word's inverse document frequency; 0 where the key is."""


class StaticEncoder:
    """A token is a row of a table; a sentence is the weighted sum of its tokens."""

    name = "static"

    def __init__(self, folder: Path, dictionary: Path | None = None) -> None:
        stored = load_file(folder / "model.safetensors")
        self.words = (folder / "vocabulary.txt").read_text("utf-8").split("\n")
        self.table: Floats = stored["vectors"] * stored["scales"][:, None]
        """[words, width]; each row has a root mean square of 1."""
        self.width: int = self.table.shape[1]
        self._vocabulary = Vocabulary(self.words, dictionary)
        self._weights = stored["weights"].astype(np.float32)
        # One more entry, for the words outside the vocabulary: they are as rare as any.
        self._idf = np.append(stored["idf"], stored["idf"].max()).astype(np.float32)

    def idf(self, word: str) -> float:
        """The natural log of how rare a normalised word is among messages: about 1 to 12."""
        return float(self._idf[self._vocabulary.ids.get(word, -1)])

    def embed(self, texts: Sequence[str]) -> Floats:
        """The static embeddings alone."""
        return self.encode(texts).sentences

    def encode(
        self, texts: Sequence[str], max_tokens: int = 64, cut: Mapping[str, list[str]] | None = None
    ) -> EncodedWords:
        """Encode the beginning of each text. `cut` has the words of any texts that are cut already."""
        offsets, ids, keys = self._vocabulary.tokenize(texts, max_tokens, cut or {})
        weights, sums = self._weights.take(ids), np.empty((len(texts), self.width), np.float32)
        # Text by text, so that the others of a batch cannot change the rounding.
        for total, (start, end) in zip(sums, pairwise(offsets.tolist()), strict=True):
            weights[start:end].dot(self.table.take(ids[start:end], 0), total)
        return EncodedWords(
            sentences=unit(sums),
            offsets=offsets,
            ids=ids,
            rows=ids,
            table=self.table,
            keys=keys,
            idf=self._idf.take(keys, mode="clip") * (keys > 0),
        )
