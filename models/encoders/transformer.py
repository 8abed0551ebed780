"""A `transformers` encoder: the `accurate` profile."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import transformers
from torch import Tensor

from unsnarl.errors import ModelError
from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.encoders.base import MAX_TOKENS, Encoded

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
                source, revision=revision or "main", use_safetensors=True, config=config, dtype=torch.float32
            )
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
        self.model = model.to(device, torch.bfloat16 if half else torch.float32).eval()
        self._batch_tokens = 768 if device == "cpu" else 32768
        self._dtype = np.float16 if half else np.float32
        self.name = name
        self.width: int = model.config.hidden_size

    def tokenize(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> list[list[int]]:
        """The ids of the beginning of each text."""
        beginnings = [text[: max_tokens * _CHARS_PER_TOKEN] for text in texts]
        return self._tokenizer(beginnings, truncation=True, max_length=max_tokens).input_ids if texts else []

    def run(self, tokens: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """One batch's sentence embeddings, and its tokens' states [texts, tokens, width], on the device."""
        longest = max(map(len, tokens))
        ids = torch.tensor([text + [0] * (longest - len(text)) for text in tokens], device=self.model.device)
        mask = torch.arange(longest, device=ids.device) < ids.new_tensor(list(map(len, tokens)))[:, None]
        output = self.model(ids, mask, output_hidden_states=self._sums_cls)
        states = output.last_hidden_state
        if self._sums_cls:
            sentences = torch.stack([layer[:, 0] for layer in output.hidden_states[1:]]).float().sum(0)
        else:
            sentences = (
                states[:, 0].float() if self._takes_first else (states.float() * mask[..., None]).sum(1)
            )
        return torch.nn.functional.normalize(sentences, dim=-1), states

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Floats:
        """The sentence embeddings alone. The tokens' states never leave the device."""
        tokens = self.tokenize(texts)
        sentences = np.empty((len(texts), self.width), np.float32)
        for batch in self.batches(tokens):
            sentences[batch] = self.run([tokens[index] for index in batch])[0].cpu().numpy()
        return sentences

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> Encoded:
        """Encode the beginning of each text."""
        tokens = self.tokenize(texts, max_tokens)
        offsets = np.cumsum([0, *map(len, tokens)])
        ids = np.fromiter((token for text in tokens for token in text), np.int64)
        table = np.empty((len(ids), self.width), self._dtype)
        sentences = np.empty((len(texts), self.width), np.float32)
        encoded = Encoded(
            sentences=sentences, offsets=offsets, ids=ids, rows=np.arange(len(ids)), table=table
        )
        for batch in self.batches(tokens):
            pooled, states = self.run([tokens[index] for index in batch])
            positions, mask = encoded.positions(batch, max_tokens)
            sentences[batch] = pooled.cpu().numpy()
            table[positions[mask]] = states.float().cpu().numpy()[mask]
        return encoded

    def batches(self, tokens: Sequence[list[int]]) -> Iterator[Ints]:
        """All indexes, in batches of texts of like length, so that little is spent on padding."""
        lengths = np.array(list(map(len, tokens)), np.int64)
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            batch, waiting = np.split(waiting, [max(1, self._batch_tokens // lengths[waiting[0]])])
            yield batch
