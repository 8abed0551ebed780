"""What a training run is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from unsnarl.errors import needs_extra
from unsnarl.models.encoders import TEACHER
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.registry import ModelRegistry


@dataclass(frozen=True, kw_only=True)
class Job:
    """The arguments of `unsnarl train`, the same for every model."""

    data: tuple[Path, ...]
    output: Path
    """The folder for `--models`. Each model writes a subfolder of it."""
    library: ModelRegistry
    encoder_name: str | None = None
    """A `transformers` encoder to use in place of the profile's."""
    name: str | None = None
    """For a classifier, its key in `labels`."""
    seed: int = 0
    epochs: int | None = None
    """None leaves it to the model."""
    without: frozenset[str] = frozenset()
    """Parts of the network to leave out, for an ablation."""
    votes: bool = False
    """Whether a tagger keeps hashed words of its training texts, for nearest-neighbour votes."""
    cache: Path | None = None
    """A folder for a transformer's vectors."""

    def encoder(self, ending: str = "", *, accurate: str = TEACHER) -> Encoder:
        """The encoder to train on; `accurate` is the one for that profile.

        A transformer's name gets `ending`, such as `#cls`, unless it has its own.
        """
        name = self.encoder_name or (accurate if self.library.settings.profile == "accurate" else "static")
        if name == "static":
            return self.library.static
        name += "" if "#" in name else ending
        with needs_extra("torch"):
            from unsnarl.models.encoders.transformer import TransformerEncoder, has_bfloat16
            from unsnarl.models.training.cache import CachedEncoder
        device = self.library.torch_device
        return CachedEncoder(TransformerEncoder(name, device, half=has_bfloat16(device)), self.cache)
