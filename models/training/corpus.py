"""Preparing a corpus of labelled texts: its splits, its batches and its word graph."""

import gzip
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from scipy import sparse

from unsnarl.errors import InputError
from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.training.datasets import find_sets
from unsnarl.models.training.job import Job

T = TypeVar("T")

HELD_OUT_SHARE = 0.1


def read_splits(job: Job, read: Callable[[Path], list[T]]) -> dict[str, tuple[list[T], list[T]]]:
    """The train and dev examples of each set. A set that lacks one of the two gives up part of the other."""
    sets = {}
    for name, splits in find_sets(job.data).items():
        parts = [read(splits[split]) for split in ("all", "train", "dev") if split in splits]
        if len(parts) == 1:
            shuffled = random.Random(job.seed).sample(parts[0], len(parts[0]))
            n_held = math.ceil(len(shuffled) * HELD_OUT_SHARE)
            parts = [shuffled[n_held:], shuffled[:n_held]]
        if parts and not all(parts):
            raise InputError(f"{name}: too few examples to learn from some and check on others")
        if parts:
            sets[name] = parts[0], parts[1]
    if not sets:
        raise InputError(f"{', '.join(map(str, job.data))}: no train split; expected a file like train.jsonl")
    return sets


def write_split(folder: Path, split: str, examples: Iterable[object]) -> None:
    """Write examples where `read_splits` finds them."""
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(folder / f"{split}.jsonl.gz", "wb") as file:
        file.write(msgspec.json.Encoder().encode_lines(examples))


def left_out(job: Job, parts: Sequence[str]) -> tuple[str, ...]:
    """The parts that an ablation leaves out, which must be among those that the network can do without."""
    if unknown := job.without - set(parts):
        raise InputError(f"cannot train without {', '.join(sorted(unknown))}; choose from {', '.join(parts)}")
    return tuple(sorted(job.without))


def shuffled_batches(
    lengths: Ints, size: int, generator: np.random.Generator, spread: float = 0.3
) -> list[Ints]:
    """One epoch's batches of indexes, each of roughly one length, so that little is spent on padding."""
    order = np.argsort(lengths * generator.uniform(1 - spread, 1 + spread, len(lengths)))
    batches = np.array_split(order, math.ceil(len(order) / size))
    return [batches[index] for index in generator.permutation(len(batches))]


def positive_pmi(
    nodes: Ints, offsets: Ints, n_nodes: int, *, window: int, min_count: int = 5
) -> tuple[Ints, Ints, Floats]:
    """The pairs of words that share windows more often than by chance, in both orders, and their PMI.

    Text i is nodes[offsets[i]:offsets[i + 1]]; node 0 is left out. Windows slide by half their length.
    PMI is normalised to at most 1 (Bouma, 2009).
    """
    stride = window // 2
    lengths = np.diff(offsets)
    n_windows = np.maximum(1, (lengths - 1) // stride)
    texts = np.repeat(np.arange(len(lengths)), lengths)
    step = (np.arange(len(nodes)) - offsets[texts]) // stride
    first = (n_windows.cumsum() - n_windows)[texts]
    windows = np.concatenate([first + np.clip(step - back, 0, n_windows[texts] - 1) for back in (0, 1)])
    total = int(n_windows.sum())
    holds = sparse.csr_array((np.tile(nodes > 0, 2), (windows, np.tile(nodes, 2))), (total, n_nodes))
    holds = holds.astype(np.float32)
    alone, pairs = holds.sum(axis=0) / total, (holds.T @ holds).tocoo()
    common = (pairs.data >= min_count) & (pairs.row != pairs.col)
    left, right, together = pairs.row[common], pairs.col[common], pairs.data[common] / (total + 1)
    pmi = np.log(together / (alone[left] * alone[right])) / -np.log(together)
    kept = pmi > 0
    return left[kept].astype(np.int64), right[kept].astype(np.int64), pmi[kept].astype(np.float32)


def describe(
    title: str, job: Job, sizes: Mapping[str, int], scores: Mapping[str, Mapping[str, float]]
) -> str:
    """A model's card: what it learned from, and its scores on each set's dev part."""
    metrics = list(dict.fromkeys(metric for row in scores.values() for metric in row))
    rows = [["Data", "Training examples", *metrics], ["---"] * (len(metrics) + 2)]
    rows += [
        [name, str(size), *(f"{scores[name][m]:.3f}" if m in scores[name] else "" for m in metrics)]
        for name, size in sizes.items()
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    without = f", without {' and '.join(sorted(job.without))}" if job.without else ""
    return f"# {title}\n\nTrained with seed {job.seed}{without}. The scores are on dev data.\n\n{table}\n"
