"""The sizes and labels of a classifier."""

from unsnarl.models.folder import ModelConfig

ACT = "act"
"""The folder of the classifier of dialogue acts. Users' own are in subfolders of `labels`."""


class ClassifyConfig(ModelConfig, frozen=True, kw_only=True):
    """A BERT_BGCN model."""

    labels: list[str]
    n_words: int
    """Rows of the model's own word table."""
    n_graph_words: int
    """How many of the first rows have PMI edges."""
    width: int = 128
    max_tokens: int = 256
    """How much of a text is encoded."""
    n_nodes: int = 256
    """How many of those tokens the network reads: a longer text loses its middle."""
    closing_ids: tuple[int, ...] = ()
    """Tokens, such as the question mark, whose last occurrence ends the part of a long text that is read."""
    dropout_prob: float = 0.3
    gram_share: float = 0.0
    """How much of a label's score comes from the linear model over n-grams. At 0, there is none."""
    without: tuple[str, ...] = ()
