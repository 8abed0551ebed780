"""Builds the static vectors. Every other model rests on them, users' too, so the shipped ones stay as they are.

Each word starts as the teacher's vector for it alone. Then the vectors are trained so that their sum over a
text points where the teacher's vector for that text does.
"""

import gzip
import json
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from unsnarl.models.arrays import Floats, unit
from unsnarl.models.encoders import TEACHER
from unsnarl.models.encoders.transformer import TransformerEncoder
from unsnarl.models.encoders.vocabulary import SPECIAL_WORDS, Tokens, Vocabulary
from unsnarl.models.training.cache import CachedEncoder
from unsnarl.models.training.datasets import find_split
from unsnarl.progress import track
from unsnarl.text import chinese_cutter, words

SETS = (
    *("reply/ubuntu-irc", "reply/zh-woven", "reply/en-telegram-hyperdbg", "reply/en-discord-nous"),
    *("reply/en-slack-chatterjee", "topics/wiki_sections", "topics/tiage", "topics/dact_disjoint"),
    *("tags/stackoverflow", "tags/askubuntu_small", "tags/tnews", "classes/cped", "classes/waimai"),
)
WIDTH = 128
N_WORDS = 64_000
N_DICTIONARY_WORDS = 16_000
TEXTS_PER_SET = 45_000
# Other alphabets get a vector for each letter, and emoji one each.
SYMBOLS = [*range(0xE0, 0x100), *range(0x430, 0x450), *range(0x3041, 0x30F7), *range(0x1F300, 0x1F650)]


def read_texts(path: Path) -> Iterator[str]:
    """The texts of a gzipped JSON Lines file of messages, dialogues or documents."""
    with gzip.open(path) as lines:
        for record in map(json.loads, lines):
            if record.get("kind") != "notice":
                yield from (turn["text"].strip() for turn in record.get("turns", [record]))


def choose_words(corpora: list[list[str]]) -> tuple[list[str], Floats]:
    """The vocabulary and its inverse document frequencies.

    A word's frequency is the larger of its English and Chinese ones, so that neither language's common words
    look rare for the other's bulk.
    """
    counts: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    spread: Counter[str] = Counter()
    totals = [1, 1]
    for texts in corpora:
        seen: Counter[str] = Counter()
        for text in texts:
            distinct = set(words(text[:512]))
            seen.update(distinct)
            counts[text.isascii()].update(distinct)
            totals[text.isascii()] += 1
        # The root favours words of many sets over one set's nicknames.
        spread.update({word: round(count**0.5 * 10) for word, count in seen.items() if count > 1})
    common = Counter(chinese_cutter(None).FREQ).most_common(N_DICTIONARY_WORDS)
    usable = (word for word, _ in spread.most_common() if len(word) <= 20 and "://" not in word)
    ordered = [*SPECIAL_WORDS, *map(chr, SYMBOLS), *(word.lower() for word, _ in common), *usable]
    chosen = list(dict.fromkeys(ordered))[:N_WORDS]
    rates = [
        max((count[word] + 1) / total for count, total in zip(counts, totals, strict=True)) for word in chosen
    ]
    return chosen, -np.log(np.array(rates, np.float32))


def fit_vectors(start: Floats, tokens: Tokens, targets: Floats, epochs: int = 6) -> Floats:
    """Move the word vectors until each text's sum has the direction of its target."""
    bag = nn.EmbeddingBag.from_pretrained(torch.tensor(start), freeze=False, mode="sum", sparse=True)
    optimiser = torch.optim.SparseAdam(bag.parameters(), lr=6e-3)
    texts = np.split(tokens.ids, tokens.offsets[1:-1])
    for epoch in track(range(epochs), "Distilling"):
        optimiser.param_groups[0]["lr"] = 6e-3 * (1 - epoch / epochs)
        for batch in torch.randperm(len(texts)).split(1024):
            ids = [texts[index] for index in batch.tolist()]
            sums = bag(torch.tensor(np.concatenate(ids)), torch.tensor(np.cumsum([0, *map(len, ids[:-1])])))
            loss = 1 - torch.cosine_similarity(sums, torch.tensor(targets[batch.numpy()])).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    vectors: Floats = bag.weight.detach().numpy()
    return vectors


def build(data: Path, output: Path) -> None:
    """Distil static vectors on the train splits of `SETS`, into a folder beside the profile's `output`."""
    output = output.parent / "static"
    torch.manual_seed(0)
    corpora = [
        list(dict.fromkeys(read_texts(path)))
        for path in find_split([data / name for name in SETS], "train").values()
    ]
    known, idf = choose_words(corpora)
    texts = [
        t for corpus in corpora for t in random.Random(0).sample(corpus, min(len(corpus), TEXTS_PER_SET))
    ]
    teacher = CachedEncoder(TransformerEncoder(TEACHER, "cpu", half=True), None)
    sentences = teacher.encode(texts).sentences
    alone = teacher.encode(["", "", "https://example.org", "42", *known[len(SPECIAL_WORDS) :]]).sentences

    centre = sentences.mean(axis=0)
    axes = np.linalg.eigh(np.cov(sentences.T))[1][:, ::-1][:, :WIDTH].astype(np.float32)
    start = unit((alone - alone.mean(axis=0)) @ axes) * np.minimum(idf / 8, 1)[:, None] ** 2
    vectors = fit_vectors(start, Vocabulary(known).tokenize(texts, 64, {}), (sentences - centre) @ axes)

    directions = unit(vectors) * WIDTH**0.5
    scales = np.abs(directions).max(axis=1) / 127
    output.mkdir(parents=True, exist_ok=True)
    (output / "vocabulary.txt").write_text("\n".join(known), "utf-8")
    (output / "config.json").write_text(
        json.dumps({"format": 1, "teacher": TEACHER, "width": WIDTH}, indent=2)
    )
    stored = {
        "vectors": np.round(directions / scales[:, None]).astype(np.int8),
        "scales": scales.astype(np.float32),
        "weights": np.linalg.norm(vectors, axis=1).astype(np.float16),
        "idf": idf.astype(np.float16),
    }
    save_file(stored, output / "model.safetensors")
