"""Builds the shipped `titles` model from the titles of data/chat. It needs `marks`, so build that first."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from recipes.labelled_chat import LabelledChat, read_chats, units
from unsnarl.engine import Engine
from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.features.titles import WORD
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.marks.predictor import MarksPredictor
from unsnarl.models.networks import save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.titles.config import TITLES, WORD_OUTPUTS, TitlesConfig
from unsnarl.models.titles.network import Network
from unsnarl.models.titles.predictor import WordInputs
from unsnarl.models.training.corpus import shuffled_batches
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.settings import Settings
from unsnarl.text import has_chinese
from unsnarl.threads.glossary import Glossary, Members
from unsnarl.threads.passages import MessageParser
from unsnarl.threads.title_words import TitleSource, TitleWords, WordTable

MAX_WORDS = 4000
EPOCHS = 6
CARD = """# Titles

Tags each word of a message with how likely it is to stand in the thread's title, and where. It is trained on the
model-labelled titles of the chats that the card of `marks` lists. Scores and limits are in docs/models/marks.md.

```sh
python -m recipes.titles DATA models/weights/fast
```
"""


def build(data: Path, output: Path) -> None:
    """Train on the train splits, and write `output/titles`."""
    registry = ModelRegistry(Settings(models=output))
    train(list(read_chats(data, "train", Engine(registry.settings))), registry, output)


def train(chats: Sequence[LabelledChat], registry: ModelRegistry, output: Path) -> None:
    """Train on annotated chats."""
    glossary, marks = Glossary(registry.static.idf), MarksPredictor(registry)
    table, columns = WordTable(registry, glossary), WORD.select(WORD.names)
    parts = []
    for chat in chats:
        sources, titles = titled_threads(chat, marks)
        members = Members({event.sender or "" for event in chat.events}, glossary)
        words = table.read(sources, MessageParser(glossary, members))
        parts.append(
            (np.diff(words.offsets), words.ids, columns.stack(words.features), word_targets(words, titles))
        )
    lengths, ids, features, targets = map(np.concatenate, zip(*parts, strict=True))
    inputs, lexicon = WordInputs(np.append(0, lengths.cumsum()), ids, features), Lexicon.of(ids, MAX_WORDS, 4)
    config = TitlesConfig(model="titles", n_words=len(lexicon), features={WORD.name: WORD.names})

    def loss(network: Network, batch: Ints) -> Tensor:
        positions, _, arrays = inputs.padded(batch, registry.static.table, lexicon)
        vectors, own, values, mask, gold = tensors([*arrays, targets[positions]], network)
        logits = network.tagger(vectors, own * (torch.rand_like(mask) > 0.2), values, mask)
        # Where a word stands in a title is known only for those that stand there.
        weights = torch.cat([mask[..., None], (mask * (gold[..., 0] == 1))[..., None].expand(-1, -1, 3)], -1)
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, gold, weights)

    torch.manual_seed(0)
    network = Network(config)
    schedule = Schedule(epochs=EPOCHS, learning_rate=8e-3, weight_decay=0.1)
    fit(
        network, schedule, batches=lambda random: shuffled_batches(lengths, 48, random), loss=loss, score=None
    )
    sample = inputs.padded(np.argsort(-lengths)[:2], registry.static.table, lexicon)[2]
    save_model(
        output / TITLES,
        config,
        network,
        examples={"tagger": sample},
        card=CARD,
        arrays={"lexicon": lexicon.ids},
    )


def titled_threads(chat: LabelledChat, marks: MarksPredictor) -> tuple[list[TitleSource], list[str]]:
    """The engine's threads, each with the title of the labelled conversation that most of it is."""
    events = [event for event in chat.events if event.id in chat.gold]
    found = marks.mark(events).in_thread
    threads: dict[str | None, list[int]] = {}
    for place, event in enumerate(events):
        threads.setdefault(event.thread, []).append(place)
    sources, titles = [], []
    for places in threads.values():
        labels = [chat.gold[events[place].id] for place in places]
        if title := Counter(label.title for label in labels[:12]).most_common(1)[0][0]:
            texts = [events[place].text or "" for place in places]
            sources.append(
                TitleSource(texts, *(found[name][places].tolist() for name in ("central", "asks", "notable")))
            )
            titles.append(title)
    return sources, titles


def word_targets(words: TitleWords, titles: Sequence[str]) -> Floats:
    """[words, `WORD_OUTPUTS`]"""
    targets = np.zeros((len(words.plain), len(WORD_OUTPUTS)), np.float32)
    for thread, start, end in zip(words.threads, words.offsets, words.offsets[1:], strict=False):
        title = titles[thread].lower()
        wanted, tight = units(title), title.replace(" ", "")
        for index in range(start, end):
            word = words.plain[index]
            if own := units(word):
                share = (own & wanted).total() / own.total()
                joined = word + words.plain[index + 1] if index + 1 < end else "\n"
                is_last = title.endswith(word if has_chinese(word) else " " + word)
                targets[index] = share, title.startswith(word), is_last, joined in tight
    return targets


if __name__ == "__main__":
    import sys

    build(*map(Path, sys.argv[1:]))
