"""The sizes and thresholds of a segmenter."""

import msgspec

from unsnarl.models.folder import ModelConfig

MAX_TOKENS = 64
"""How much of each sentence is read."""


class PeakPicking(msgspec.Struct, frozen=True):
    """How probabilities become boundaries. Training tunes it on dev."""

    threshold: float = 0.5
    """The least sum of the probabilities around a peak."""
    reach: float = 0.15
    """The radius of that sum, as a share of the expected length of a chapter there."""
    easing: float = 0.5
    """Where chapters are long, the threshold falls with this power of their length."""


class SegmentConfig(ModelConfig, frozen=True, kw_only=True):
    """An MHG-TS model."""

    n_words: int
    """Rows of the model's own word table."""
    n_common_words: int
    """How many of the first rows have a vector, beside the one weight that every row has."""
    keyword_width: int = 128
    word_width: int = 24
    width: int = 64
    n_heads: int = 2
    dropout_prob: float = 0.2
    sentence_dropout_prob: float = 0.5
    peak_picking: PeakPicking = msgspec.field(default_factory=PeakPicking, name="cutting")
    without: tuple[str, ...] = ()
