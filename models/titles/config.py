"""The outputs and sizes of the title model."""

from unsnarl.models.folder import ModelConfig

TITLES = "titles"
"""The model's folder."""

WORD_OUTPUTS = ("in_title", "opens", "closes", "joins")
"""Whether a word is in its thread's title; and if it is, whether it is the title's first word, its last, and
followed there by the word that follows it in the message."""


class TitlesConfig(ModelConfig, frozen=True, kw_only=True):
    """A BiGRU over the words of a message."""

    n_words: int
    """Rows of the model's own word table."""
    width: int = 32
    dropout_prob: float = 0.15
