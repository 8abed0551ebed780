"""The sizes and thresholds of a segmenter."""

import msgspec

from unsnarl.models.folder import ModelConfig

MAX_TOKENS = 64
"""How much of each sentence is read."""


class Cutting(msgspec.Struct, frozen=True):
    """How probabilities become boundaries. Training tunes it on dev."""

    threshold: float = 0.5
    """How much probability a boundary must gather."""
    reach: float = 0.15
    """From how far, as a share of the length that chapters are expected to have there."""
    easing: float = 0.5
    """Where chapters are long, the threshold falls with this power of their length."""


class SegmentConfig(ModelConfig, frozen=True, kw_only=True):
    """An MHG-TS model."""

    n_words: int
    """Rows of the model's own word table."""
    n_common_words: int | None = None
    """How many of the first rows have a vector beside their cue. None is all."""
    reads_openings: bool = False
    """Whether its signals include `openings.opening_signals`."""
    keyword_width: int = 128
    word_width: int = 24
    width: int = 64
    n_heads: int = 2
    dropout_prob: float = 0.2
    sentence_dropout_prob: float = 0.5
    cutting: Cutting = msgspec.field(default_factory=Cutting)
    without: tuple[str, ...] = ()
