"""The reply model's sizes and decision settings."""

from unsnarl.models.folder import ModelConfig

PARTS = ("adaptive", "hgat", "siamese", "reader", "topic")
"""What an ablation may leave out."""
KEYWORD_WIDTH, EDGE_WIDTH, SENTENCE_WIDTH = 24, 16, 48
"""Of the projections of a message's keywords, of each of its edge tokens, and of its sentence embedding."""
N_EDGE_TOKENS = 3
RERANKER = "reranker."
"""How the names of the cross-encoder's weights begin."""


class ReplyConfig(ModelConfig, frozen=True, kw_only=True):
    """Stored as the model folder's `config.json`. A field that a folder of format 2 lacks has its value there."""

    model: str = "reply"
    width: int = 64
    draft_width: int = 64
    lstm_width: int = 16
    reader_width: int = 0
    """Of the convolution over a message's tokens; 0 for none."""
    lexicon_size: int = 0
    """How many tokens have learned vectors of their own, plus one."""
    n_heads: int = 2
    n_layers: int = 1
    n_candidates: int = 0
    """How many places the pruner keeps, the start among them; 0 for no pruner."""
    n_users: int = 12
    """How many of the candidates' senders have nodes in the graph."""
    n_grams: int = 96
    """How many of a message's rarest character n-grams are compared."""
    draft_reads_states: bool = False
    """Whether the draft reads the messages' learned states, rather than their sentence embeddings."""
    reranker: str = ""
    """The transformer that reads doubtful messages again, as a cross-encoder; empty for none."""
    adapter_rank: int = 32
    """Of the low-rank updates that fine-tune it."""
    rerank_below: float = 0.75
    """It reads a message whose likeliest place has less than this."""
    reranker_weight: float = 1.0
    """Scales what it adds to the log probabilities. Chosen on dev."""
    dropout_prob: float = 0.1
    without: tuple[str, ...] = ()
    sure_above: float = 1.0
    """A draft that gives one candidate more than this stands, and the graph is not run."""
    start_weight: float = 0.7
    """Scales "starts a thread" against the threads' summed probabilities. Chosen on dev."""
    topic_weight: float = 0.0
    """The odds of a start are also scaled by the topic model's odds of a shift, to this power. Chosen on dev."""
    usual_similarity: float = 0.75
    """The similarity that leaves those odds as they are."""
    outsider_weight: float = 1.0
    """Scales a thread in which the sender has not spoken."""
    length_penalty: float = 0.0
    """A thread is scaled by its number of messages in the window, to minus this power."""
    fading: float = 0.0
    """A candidate over a day old is scaled by its age in days, up to 7, to minus this power. Few such are labelled."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """Slope and intercept from the chosen parent's logit to that of `confidence`. Fitted on dev."""

    @property
    def text_width(self) -> int:
        """Of all that a message's state is made from, but for its features."""
        return KEYWORD_WIDTH + N_EDGE_TOKENS * EDGE_WIDTH + SENTENCE_WIDTH + 2 * self.reader_width
