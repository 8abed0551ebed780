"""The reply model's sizes and decision settings."""

from unsnarl.models.folder import ModelConfig
from unsnarl.models.reply.pairs import N_PAIR_FEATURES

PARTS = ("adaptive", "hgat", "siamese")
"""What an ablation may leave out."""


class ReplyConfig(ModelConfig, frozen=True, kw_only=True):
    """Stored as the model folder's `config.json`."""

    model: str = "reply"
    n_features: int = N_PAIR_FEATURES
    """For each candidate. Folders of format 1 lack those of `turns`."""
    width: int = 64
    draft_width: int = 64
    lstm_width: int = 16
    n_heads: int = 2
    n_layers: int = 1
    dropout_prob: float = 0.1
    without: tuple[str, ...] = ()
    start_weight: float = 0.7
    """Scales "starts a thread" against the threads' summed probabilities. Chosen on dev."""
    outsider_weight: float = 1.0
    """Scales a thread in which the sender has not spoken."""
    length_penalty: float = 0.0
    """A thread is scaled by its number of messages in the window, to minus this power."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """Slope and intercept from the chosen parent's logit to that of `confidence`. Fitted on dev."""
