"""Finds and loads the models and encoders that the settings ask for."""

from functools import cached_property
from pathlib import Path

from unsnarl.errors import InputError, ModelError, needs_extra
from unsnarl.models.device import CPU
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.folder import CONFIG, C, ModelConfig, read_config
from unsnarl.models.runtime import Model
from unsnarl.settings import Settings

SHIPPED = Path(__file__).parent / "weights"


class ModelRegistry:
    """A model named `reply` is sought in the user's folder, then among the profile's, then among `fast`'s."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        own = [Path(settings.models)] if settings.models else []
        if own and not any(own[0].glob(f"*/**/{CONFIG}")):
            raise InputError(f"{own[0]} holds no model; give the folder that `train` or `adapt` got as -o")
        self._roots = [*own, SHIPPED / settings.profile, SHIPPED / "fast"]
        self._encoders: dict[str, Encoder] = {}

    @cached_property
    def static(self) -> StaticEncoder:
        """The static encoder. Every profile has it, for the words and their statistics."""
        return StaticEncoder(SHIPPED / "static", self.settings.dictionary)

    @cached_property
    def torch_device(self) -> str:
        """Where torch computes."""
        with needs_extra("torch"):
            import torch
        if self.settings.device == "cpu":
            return "cpu"
        if torch.cuda.is_available():
            # TensorFloat-32 would move the scores by more than the CPU's answers allow.
            torch.backends.cudnn.allow_tf32 = False
            return "cuda"
        if self.settings.device == "cuda":
            raise ModelError("torch finds no CUDA device; use --device cpu or auto")
        return "cpu"

    def encoder(self, name: str) -> Encoder:
        """The encoder that a model's config names. Models that name the same one share it."""
        if name == "static":
            return self.static
        if name not in self._encoders:
            with needs_extra("torch"):
                from unsnarl.models.encoders.transformer import TransformerEncoder
            self._encoders[name] = TransformerEncoder(name, self.torch_device)
        return self._encoders[name]

    def folder(self, name: str) -> Path:
        """Where the model of this name is."""
        for root in self._roots:
            if (root / name / CONFIG).is_file():
                return root / name
        raise ModelError(f"no model named {name} in {', '.join(map(str, self._roots))}")

    def names(self, family: str) -> list[str]:
        """The models in a subfolder such as `labels`."""
        return sorted(
            {path.parent.name for root in self._roots for path in root.glob(f"{family}/*/{CONFIG}")}
        )

    def load(self, name: str, kind: type[C], device: str | None = None) -> Model[C]:
        """Load a model. `auto` keeps those on static vectors on the CPU, which spares them torch's start-up."""
        folder = self.folder(name)
        light = self.settings.device == "auto" and read_config(folder, ModelConfig).encoder == "static"
        return Model(
            folder, kind, device or (CPU if light or self.settings.device == "cpu" else self.torch_device)
        )
