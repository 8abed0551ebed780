"""The sizes and tags of a tagger."""

from unsnarl.models.folder import ModelConfig


class TagsConfig(ModelConfig, frozen=True, kw_only=True):
    """A G-RNN model."""

    tags: list[str]
    n_terms: int
    """Word nodes of the graph."""
    n_words: int
    """Rows of the recurrent encoder's own word table."""
    graph_width: int = 192
    word_width: int = 128
    state_width: int = 256
    max_tokens: int = 48
    """How much of a text the recurrent encoder reads. The graph reads more."""
    dropout_prob: float = 0.4
    min_best_prob: float = 0.4
    """A text gets no tag unless one is this likely."""
    min_other_prob: float = 0.3
    vote_share: float = 0.0
    """How much of a tag's score comes from the nearest training texts. At 0, the model holds none."""
    without: tuple[str, ...] = ()
