"""Training and scoring segmenters."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor

from unsnarl.errors import InputError
from unsnarl.models.arrays import Floats
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.features.segment import SENTENCE_FEATURES
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.networks import as_part, save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.segment.config import MAX_TOKENS, PeakPicking, SegmentConfig
from unsnarl.models.segment.features import Block, BlockBuilder, batch_of, blocks, stack
from unsnarl.models.segment.network import PARTS, SegmenterNetwork
from unsnarl.models.segment.predictor import Segmenter, boundary_probabilities, choose_starts
from unsnarl.models.segment.scores import segment_scores
from unsnarl.models.training.corpus import describe, left_out, read_splits, shuffled_batches
from unsnarl.models.training.datasets import find_split
from unsnarl.models.training.job import Job
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.models.training.segmentation import Segmented, pk, read_segmented

MAX_WORDS = 12_000
MIN_WORD_COUNT = 20
MAX_COMMON_WORDS = 1000
"""With vectors for rarer words too, the network overfits."""
SENTENCES_PER_SET = 80_000
"""A larger set gives each epoch a sample of this size."""
WORD_DROPOUT_PROB = 0.2
POLY_EPSILON = 0.5
CUE_PENALTY = 3e-4
USUAL_LENGTH = 15
MAX_WEIGHT = 8
LEARNING_RATE = 3e-3
# Among equals, as on a small dev set, the first of each wins.
PICKINGS = [
    PeakPicking(*choice)
    for choice in product((0.5, 0.55, 0.45, 0.6), (0.15, 0.2, 0.1, 0.25), (0.5, 0.6, 0.7, 0.4))
]


class LabelledBlock(NamedTuple):
    """A block with its labels."""

    block: Block
    decided: slice
    starts: Floats
    """[sentences], 1 where a chapter opens."""
    weight: float


def train(job: Job) -> None:
    """Train a segmenter into `segment`. Every set counts alike in the choice of epoch and threshold."""
    without = left_out(job, PARTS)
    sets = read_splits(job, read_segmented)
    if not any(any(item.starts) for items, _ in sets.values() for item in items):
        raise InputError(f"{', '.join(sets)}: no training item has a boundary in `starts`")
    encoder, static = job.encoder("#cls"), job.library.static
    words = {
        name: [static.encode(_texts(items), MAX_TOKENS) for items in parts] for name, parts in sets.items()
    }
    lexicon = Lexicon.of(
        np.concatenate([parts[0].ids for parts in words.values()]), MAX_WORDS, MIN_WORD_COUNT
    )
    config = SegmentConfig(
        model="segment",
        encoder=encoder.name,
        encoder_width=encoder.width,
        keyword_width=static.width,
        n_words=len(lexicon),
        n_common_words=min(len(lexicon), MAX_COMMON_WORDS),
        features={SENTENCE_FEATURES.name: SENTENCE_FEATURES.names},
        without=without,
    )
    builder = BlockBuilder(config, lexicon)
    training, dev = (
        [_examples(sets[name][side], words[name][side], encoder, builder) for name in sets] for side in (0, 1)
    )
    pools = [[example for item in items for example in item] for items in training]

    def batches(generator: np.random.Generator) -> list[list[LabelledBlock]]:
        chosen = []
        for pool in pools:
            share = SENTENCES_PER_SET / sum(len(example.starts) for example in pool)
            chosen += [example for example in pool if generator.random() < share]
        lengths = np.array([len(example.starts) for example in chosen])
        size = int(np.clip(len(chosen) // 50, 2, 16))
        return [[chosen[index] for index in batch] for batch in shuffled_batches(lengths, size, generator)]

    def predicted(network: SegmenterNetwork) -> list[list[Floats]]:
        return [[_probabilities(network, item) for item in items] for items in dev]

    def mean_pk(found: list[list[Floats]], picking: PeakPicking) -> float:
        errors = [
            [pk(item.starts, choose_starts(p, picking), len(p)) for item, p in zip(items, ps, strict=True)]
            for (_, items), ps in zip(sets.values(), found, strict=True)
        ]
        return float(np.mean([np.mean(of_set) for of_set in errors]))

    torch.manual_seed(job.seed)
    network = SegmenterNetwork(config).to(job.library.torch_device)
    epochs = job.epochs or int(np.clip(math.ceil(10_000 / sum(map(len, pools))), 4, 30))
    fit(
        network,
        Schedule(epochs=epochs, learning_rate=LEARNING_RATE, seed=job.seed),
        batches=batches,
        loss=_poly_loss,
        score=lambda network: 1 - mean_pk(predicted(network), config.peak_picking),
    )
    found = predicted(network)
    config = msgspec.structs.replace(
        config, peak_picking=min(PICKINGS, key=lambda picking: mean_pk(found, picking))
    )
    scores = {
        name: segment_scores(sets[name][1], [choose_starts(p, config.peak_picking) for p in ps])
        for name, ps in zip(sets, found, strict=True)
    }
    save_model(
        job.output / "segment",
        config,
        network,
        examples={"segmenter": batch_of([pools[0][0].block, pools[0][-1].block])},
        card=describe("Segmenter", job, {name: len(items) for name, (items, _) in sets.items()}, scores),
        arrays={"lexicon": lexicon.ids},
    )


def evaluate(
    data: Sequence[Path], split: str, library: ModelRegistry, name: str | None
) -> dict[str, dict[str, float]]:
    """Pk, WindowDiff and boundary similarity on each set."""
    segmenter, scores = Segmenter(library), {}
    for set_name, path in find_split(data, split).items():
        if not (items := read_segmented(path)):
            raise InputError(f"{path}: no examples")
        scores[set_name] = segment_scores(items, [segmenter.starts(_texts([item])) for item in items])
    return scores


def _texts(items: Sequence[Segmented]) -> list[str]:
    return [turn.text.strip() for item in items for turn in item.turns]


def _examples(
    items: Sequence[Segmented], static: EncodedWords, encoder: Encoder, builder: BlockBuilder
) -> list[list[LabelledBlock]]:
    """Each item's blocks."""
    texts = _texts(items)
    sentences = (static if encoder.name == "static" else encoder.encode(texts, MAX_TOKENS)).sentences
    examples, offset = [], 0
    for item in items:
        starts = np.isin(np.arange(len(item.turns)), item.starts).astype(np.float32)
        # Long chapters have few boundaries, which count for more.
        weight = float(np.clip(len(starts) / (starts[1:].sum() + 1) / USUAL_LENGTH, 1, MAX_WEIGHT))
        of_item = []
        for span, decided in blocks(len(starts)):
            among_all = slice(offset + span.start, offset + span.stop)
            block = builder.build(texts, sentences, static, among_all)
            of_item.append(LabelledBlock(block, decided, starts[span], weight))
        examples.append(of_item)
        offset += len(starts)
    return examples


def _probabilities(network: SegmenterNetwork, item: Sequence[LabelledBlock]) -> Floats:
    found = boundary_probabilities(as_part(network.segmenter), [example.block for example in item])
    return np.concatenate([row[example.decided] for row, example in zip(found, item, strict=True)])


def _poly_loss(network: SegmenterNetwork, batch: list[LabelledBlock]) -> Tensor:
    """Poly-1 (Leng et al., 2022): cross-entropy plus a share of the wrong class's probability."""
    arrays = [*batch_of([example.block for example in batch]), stack([example.starts for example in batch])]
    sentences, words, *rest, mask, starts = tensors(arrays, network)
    words = words * (torch.rand(words.shape, device=words.device) > WORD_DROPOUT_PROB)
    logits = network.segmenter(sentences, words, *rest, mask)
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, starts, reduction="none")
    missed = 1 - (-entropy).exp()
    losses = (
        (entropy + POLY_EPSILON * missed) * mask * mask.new_tensor([[example.weight] for example in batch])
    )
    cues = network.segmenter.cues
    return losses[:, 1:].sum() / mask.sum() + (CUE_PENALTY * cues.weight.square().sum() if cues else 0)
