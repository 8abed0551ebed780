"""The topic model's sizes and thresholds."""

from unsnarl.models.folder import ModelConfig

N_CONTEXT = 8
"""How many earlier messages a new one is compared with."""
N_TOKENS = 24
"""How much of a message the BiGRU reads."""
CUE_WIDTH = 24
"""The end of a tower's state holds cues, such as closing or asking."""
N_COSINES = 2
N_STEP_EXTRAS = CUE_WIDTH + N_COSINES
"""What the comparer reads of each message beside its features: its cues, and its cosines with the newest two."""


class TopicConfig(ModelConfig, frozen=True, kw_only=True):
    """Stored as the model folder's `config.json`."""

    model: str = "topic"
    gru_width: int = 40
    width: int = 48
    dropout_prob: float = 0.25
    shift_below: float = 0.5
    """A similarity under this is a shift. Chosen on dev."""
    stay_above: float = 0.0
    """A message that starts a thread is a shift too, unless its similarity reaches this. Chosen on dev."""
    return_above: float = 0.5
    """How near a message must be to an earlier subject to take it up again: a cosine of static vectors."""
