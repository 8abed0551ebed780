"""The sizes and tags of a tagger."""

import msgspec

from unsnarl.models.folder import ModelConfig


class TagsConfig(ModelConfig, frozen=True, kw_only=True):
    """A G-RNN model."""

    tags: list[str]
    n_terms: int = 0
    """Word nodes of the graph."""
    n_words: int = 0
    """Rows of the recurrent encoder's own word table."""
    graph_width: int = 192
    word_width: int = 128
    state_width: int = 256
    max_bytes: int | None = None
    """How much of a text the network reads, in UTF-8. None is `terms.MAX_CHARS`, where mentions are sought."""
    max_tokens: int = 48
    """How much of a text the recurrent encoder reads. The graph reads more."""
    dropout_prob: float = 0.4
    min_best_prob: float = 0.4
    """A text gets no tag unless one is this likely."""
    min_other_prob: float = 0.3
    vote_share: float = 0.0
    """How much of a tag's score comes from the nearest training texts. At 0, the model holds none."""
    cues: dict[str, list[str]] = msgspec.field(default_factory=dict)
    """Each tag's words and phrases. A model that has cues gives a tag only to a text that holds one."""
    weak_cues: dict[str, list[str]] = msgspec.field(default_factory=dict)
    """Cues with other uses too, which count only beside another cue of their tag."""
    false_cues: tuple[str, ...] = ()
    """Phrases that contain a cue and mean something else, such as "Monty Python"."""
    chinese_names: dict[str, str] = msgspec.field(default_factory=dict)
    """What tags are called on a Chinese text. Any other keeps its name."""
    without: tuple[str, ...] = ()
