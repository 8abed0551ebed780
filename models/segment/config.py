"""The sizes and thresholds of a segmenter."""

from unsnarl.models.folder import ModelConfig

MAX_TOKENS = 64
"""How much of each sentence is read."""


class SegmentConfig(ModelConfig, frozen=True, kw_only=True):
    """An MHG-TS model."""

    n_words: int
    """Rows of the model's own word table."""
    keyword_width: int = 128
    word_width: int = 24
    width: int = 64
    n_heads: int = 2
    dropout_prob: float = 0.2
    threshold: float = 0.5
    """How much probability a boundary must gather from the sentences within reach."""
    reach: float = 0.15
    """As a share of the length that chapters are expected to have there."""
    without: tuple[str, ...] = ()
