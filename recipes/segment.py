"""Builds the shipped segmenter.

No public group chat is labelled with chapters, so stretches and threads of real chat are put end to end.
Articles are spliced likewise, and also kept whole, with only some of their headings marked.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.corpus import read_labelled
from unsnarl.models.segment.training import train
from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.datasets import find_sets
from unsnarl.models.training.job import Job
from unsnarl.models.training.segmentation import Segmented, Turn, read_segmented

CHATS = ("ubuntu-irc", "en-zulip-lean", "en-telegram-hyperdbg", "zh-woven")
SEGMENTED = ("weibo", "qmsum_ami", "qmsum_icsi", "dact_disjoint", "vcsum")
"""Sets that are trained on as they are."""
EPOCHS = 5
MAX_SENTENCES = {"train": 50_000, "dev": 5_000}
MIN_THREAD = 5


def _spliced(
    sources: Sequence[Sequence[str]], lengths: range, total: int, rng: random.Random
) -> Iterator[Segmented]:
    """Items of one to ten passages, each from a source drawn by its size."""
    sizes = list(accumulate(map(len, sources)))
    while total > 0:
        passages = []
        for source in rng.choices(sources, cum_weights=sizes, k=rng.randint(1, 10)):
            length = min(rng.choice(lengths), len(source))
            start = rng.randint(0, len(source) - length)
            passages.append(source[start : start + length])
        turns = [Turn(text) for passage in passages for text in passage]
        total -= len(turns)
        yield Segmented(turns, list(accumulate(map(len, passages[:-1]))))


def _coarser(article: Segmented, rng: random.Random) -> Segmented:
    """The data does not tell sections from subsections, so a random share of the headings stays: the longer an
    article, the smaller."""
    starts = sorted(set(article.starts) - {0})
    count = min(len(starts), round(len(article.turns) ** 0.5 / 2.2))
    return Segmented(article.turns, sorted(rng.sample(starts, count)))


def _chat(path: Path) -> tuple[list[list[str]], list[list[str]]]:
    """The texts of each group, and of each thread that is long enough to be a chapter."""
    groups, threads = defaultdict(list), defaultdict(list)
    roots: dict[tuple[str, str], str] = {}
    for index, (message, parents, thread) in enumerate(read_labelled(path)):
        if message.kind != "message" or not message.text:
            continue
        # Most chats name people far less often than IRC does.
        text = re.sub(r"^\S+[:,] ", "", message.text) if index % 3 else message.text
        parent = parents[0] if parents else str(message.id)
        root = roots[message.group, str(message.id)] = thread or roots.get((message.group, parent), parent)
        groups[message.group].append(text)
        threads[message.group, root].append(text)
    return list(groups.values()), [texts for texts in threads.values() if len(texts) >= MIN_THREAD]


def write_mixture(
    articles: Sequence[Path], prose: Sequence[Path], chats: Sequence[Path], output: Path
) -> None:
    """Write train and dev splits under `output`.

    `articles` have sections of every level marked, `prose` is other segmented text, and `chats` have reply labels.
    """
    rng = random.Random(0)
    for split, most in MAX_SENTENCES.items():
        for name, splits in find_sets(articles).items():
            write_split(output / name, split, (_coarser(a, rng) for a in read_segmented(splits[split])))
        for name, splits in find_sets([*articles, *prose]).items():
            texts = [[turn.text for turn in item.turns] for item in read_segmented(splits[split])]
            total = min(most, sum(map(len, texts)))
            write_split(output / f"{name}-spliced", split, _spliced(texts, range(3, 13), total, rng))
        for name, splits in find_sets(chats).items():
            groups, threads = _chat(splits[split])
            stretches = _spliced(groups, range(15, 60), min(most // 3, sum(map(len, groups))), rng)
            joined = _spliced(threads, range(MIN_THREAD, 40), min(most // 3, sum(map(len, threads))), rng)
            write_split(output / f"{name}-spliced", split, [*stretches, *joined])


def build(data: Path, output: Path) -> None:
    """Train the shipped segmenter into `output / "segment"`."""
    with TemporaryDirectory() as folder:
        chats = [data / "reply" / name for name in CHATS]
        write_mixture([data / "topics/wiki_sections"], [data / "topics/tiage"], chats, Path(folder))
        sets = (Path(folder), *(data / "topics" / name for name in SEGMENTED))
        train(Job(data=sets, output=output, library=ModelRegistry(), epochs=EPOCHS))
