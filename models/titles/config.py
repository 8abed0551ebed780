"""The outputs and sizes of the title model."""

from unsnarl.models.folder import ModelConfig

TITLES = "titles"
"""The model's folder."""

PHRASE_OUTPUTS = ("phrase", "noun_phrase")
"""Whether a run of words can stand alone, and whether it is a noun with its modifiers."""
MAX_PHRASE_WORDS = 10


class TitlesConfig(ModelConfig, frozen=True, kw_only=True):
    """A BiGRU over the words of a message."""

    n_words: int
    """Rows of the model's own word table."""
    width: int = 48
    phrase_width: int = 16
    dropout_prob: float = 0.15
