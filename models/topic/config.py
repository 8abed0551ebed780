"""The topic model's sizes and thresholds."""

from unsnarl.models.folder import ModelConfig

N_CONTEXT = 8
"""How many earlier messages a new one is compared with."""
N_TOKENS = 24
"""How much of a message the BiGRU reads."""


class TopicConfig(ModelConfig, frozen=True, kw_only=True):
    """Stored as the model folder's `config.json`."""

    model: str = "topic"
    gru_width: int = 40
    width: int = 48
    dropout_prob: float = 0.25
    shift_below: float = 0.5
    """A similarity under this is a shift. Chosen on dev."""
    return_above: float = 0.5
    """How near a message must be to an earlier subject to take it up again: a cosine of static vectors."""
