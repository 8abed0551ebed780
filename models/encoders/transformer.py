"""A frozen `transformers` encoder: the `accurate` profile."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from unsnarl.errors import ModelError
from unsnarl.models.arrays import unit
from unsnarl.models.encoders.base import Encoded

_CHARS_PER_TOKEN = 12


def has_bfloat16(device: str) -> bool:
    """Whether the device computes in bfloat16 itself, rather than slowly in software."""
    return bool(torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported())


class TransformerEncoder:
    """Token vectors from the last layer; a sentence is their mean."""

    def __init__(self, name: str, device: str, *, half: bool = False) -> None:
        """Load `name[@revision]` from the model hub, or a folder.

        Either may end in `#8`, to run only the first 8 layers; in `#first`, to make a sentence the last layer's
        first token; and in `#cls`, to make it the sum of every layer's. `half` computes in bfloat16: quicker,
        and close enough for training features, though not for answers that must be the same in any batch.
        """
        place, *options = name.split("#")
        source, _, revision = place.partition("@")
        depths = [int(option) for option in options if option.isdecimal()]
        if not all(depths) or not all(option in ("cls", "first") or option.isdecimal() for option in options):
            raise ModelError(
                f"the encoder {name} may end only in #cls, #first or a number of layers, such as #8"
            )
        self._sums_cls, self._takes_first = "cls" in options, "first" in options
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(source, revision=revision or "main")
            config = transformers.AutoConfig.from_pretrained(source, revision=revision or "main")
            if depths:
                config.num_hidden_layers = min(config.num_hidden_layers, *depths)
            model = transformers.AutoModel.from_pretrained(
                source, revision=revision or "main", use_safetensors=True, config=config
            )
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
        self._model = model.to(device, torch.bfloat16 if half else torch.float32).eval()
        self._batch_tokens = 2048 if device == "cpu" else 32768
        self._dtype = np.float16 if half else np.float32
        self.name = name
        self.width: int = model.config.hidden_size

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], max_tokens: int = 64) -> Encoded:
        """Encode the beginning of each text, in batches of like length."""
        beginnings = [text[: max_tokens * _CHARS_PER_TOKEN] for text in texts]
        tokens = (
            self._tokenizer(beginnings, truncation=True, max_length=max_tokens).input_ids if texts else []
        )
        lengths = np.array([len(ids) for ids in tokens], np.int64)
        offsets = np.concatenate([[0], lengths.cumsum()])
        ids = np.fromiter((token for text in tokens for token in text), np.int64)
        table = np.empty((len(ids), self.width), self._dtype)
        sentences = np.empty((len(texts), self.width), np.float32)
        encoded = Encoded(
            sentences=sentences, offsets=offsets, ids=ids, rows=np.arange(len(ids)), table=table
        )
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            batch, waiting = np.split(waiting, [max(1, self._batch_tokens // lengths[waiting[0]])])
            positions, real = encoded.positions(batch, max_tokens)
            inputs = (torch.from_numpy(array).to(self._model.device) for array in (ids[positions], real))
            output = self._model(*inputs, output_hidden_states=self._sums_cls)
            states = output.last_hidden_state.float().cpu().numpy()
            table[positions[real]] = states[real]
            if self._sums_cls:
                firsts = torch.stack([layer[:, 0] for layer in output.hidden_states[1:]])
                sentences[batch] = unit(firsts.float().sum(0).cpu().numpy())
            elif self._takes_first:
                sentences[batch] = unit(states[:, 0])
            else:
                sentences[batch] = unit(np.einsum("btw,bt->bw", states, real.astype(np.float32)))
        return encoded
