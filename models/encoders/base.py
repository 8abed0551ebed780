"""What every encoder gives, whichever profile it serves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints

MAX_TOKENS = 64
"""How much of a text is encoded, unless a model asks for more."""
_MAX_PADDING = 100
"""In tokens: about what one more call of a network costs."""


class Padded(NamedTuple):
    """Some texts' tokens, left-aligned. Padding is zero throughout."""

    ids: Ints
    """[texts, tokens] vocabulary ids."""
    vectors: Floats
    """[texts, tokens, width]"""
    mask: Floats
    """[texts, tokens], 0 at padding."""


@dataclass(frozen=True, kw_only=True)
class Encoded:
    """A list of texts as vectors. Every text has at least one token, and none depends on the others."""

    sentences: Floats
    """[texts, width], of unit length."""
    offsets: Ints
    """[texts + 1]: text i has the tokens offsets[i]:offsets[i + 1]."""
    ids: Ints
    """[tokens] vocabulary ids."""
    rows: Ints
    """[tokens]: where each token's vector is in `table`."""
    table: Array
    """[any, width]"""

    def __len__(self) -> int:
        return len(self.sentences)

    @cached_property
    def lengths(self) -> Ints:
        """[texts]: how many tokens each has."""
        return self.offsets[1:] - self.offsets[:-1]

    def positions(self, texts: Ints, max_tokens: int) -> tuple[Ints, Array]:
        """Indexes [texts, tokens] of the first tokens of some texts, and which of them are not padding."""
        starts, lengths = self.offsets[texts], self.lengths[texts]
        steps = np.arange(min(max_tokens, int(lengths.max())))
        mask = steps < lengths[:, None]
        return starts[:, None] + steps * mask, mask

    def pad(self, texts: Ints, max_tokens: int) -> Padded:
        """The first `max_tokens` tokens of the texts with these indexes."""
        positions, mask = self.positions(texts, max_tokens)
        vectors = self.table.take(self.rows[positions], axis=0).astype(np.float32, copy=False)
        vectors[~mask] = 0
        return Padded(self.ids[positions] * mask, vectors, mask.astype(np.float32))

    def by_length(self, size: int, max_tokens: int) -> list[Ints]:
        """All indexes, in `like_lengths` for a model that reads so many tokens."""
        return like_lengths(np.minimum(self.lengths, max_tokens), size)


def like_lengths(lengths: Ints, size: int) -> list[Ints]:
    """All indexes, shortest first, in batches of up to `size`. One ends early rather than need much padding."""
    order = lengths.argsort(kind="stable")
    edges, padding, longest = [0], 0, 0
    for place, length in enumerate(lengths[order].tolist()):
        n_texts = place - edges[-1]
        padding, longest = padding + (length - longest) * n_texts, length
        if n_texts == size or padding > _MAX_PADDING:
            edges.append(place)
            padding = 0
    return [order[start:end] for start, end in pairwise([*edges, len(order)]) if end > start]


class Encoder(Protocol):
    """A frozen map from texts to vectors."""

    name: str
    """What a model's config calls it: `static`, or a transformer's `name@revision` or folder."""
    width: int

    def encode(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> Encoded:
        """Encode the beginning of each text."""
        ...

    def embed(self, texts: Sequence[str]) -> Floats:
        """The sentence embeddings alone: [texts, width], of unit length."""
        ...


def centre_of(encoder: Encoder, texts: Sequence[str]) -> Floats:
    """The mean vector of a sample. A transformer's vectors crowd around it, and tell more once it is taken off."""
    centre: Floats = encoder.embed(texts[:: len(texts) // 2000 + 1]).mean(axis=0)
    return centre
