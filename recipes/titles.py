"""Builds the shipped `titles` model from the titles of data/chat. It needs `marks`, so build that first."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from recipes.labelled_chat import LabelledChat, read_chats, units
from recipes.phrase_labels import PhraseLabeller
from unsnarl.engine import Engine
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.features.titles import WORD
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.marks.predictor import MarksPredictor
from unsnarl.models.networks import save_model, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.titles.config import MAX_PHRASE_WORDS, TITLES, TitlesConfig
from unsnarl.models.titles.network import TitlesNetwork
from unsnarl.models.titles.predictor import WordInputs
from unsnarl.models.training.corpus import shuffled_batches
from unsnarl.models.training.loop import Schedule, fit
from unsnarl.settings import Settings
from unsnarl.threads.glossary import Glossary, Members
from unsnarl.threads.passages import MessageParser
from unsnarl.threads.title_words import TitleSource, TitleWords, WordKind, WordTable

MAX_WORDS = 3500
EPOCHS = 5
CARD = """# Titles

Tags each word of a message with how likely it is to stand in the thread's title, and each run of words with
whether it reads as a phrase. The first is trained on the model-labelled titles of the chats that the card of `marks`
lists; the second on what spaCy's `en_core_web_sm` (MIT) and jieba's dictionary (MIT) say of the same chats.
Scores and limits are in docs/models/marks.md.

```sh
pip install spacy && python -m spacy download en_core_web_sm
python -m recipes.titles DATA models/weights/fast
```
"""


def build(data: Path, output: Path) -> None:
    """Train on the train splits, and write `output/titles`."""
    registry = ModelRegistry(Settings(models=output))
    train(list(read_chats(data, "train", Engine(registry.settings))), PhraseLabeller(), registry, output)


def train(
    chats: Sequence[LabelledChat], labeller: PhraseLabeller, registry: ModelRegistry, output: Path
) -> None:
    """Train on annotated chats."""
    glossary, marks = Glossary(registry.static.idf), MarksPredictor(registry)
    table, columns = WordTable(registry, glossary), WORD.select(WORD.names)
    parts = []
    for chat in chats:
        members = Members({event.sender or "" for event in chat.events}, glossary)
        sources, titles = titled_threads(chat, marks, MessageParser(glossary, members))
        words = table.read(sources)
        labels = *word_targets(words, titles), labeller.labels(words), _judged(words)
        parts.append((np.diff(words.offsets), words.ids, columns.stack(words.features), *labels))
    lengths, ids, features, *labels = map(np.concatenate, zip(*parts, strict=True))
    inputs, lexicon = WordInputs(np.append(0, lengths.cumsum()), ids, features), Lexicon.of(ids, MAX_WORDS, 4)
    config = TitlesConfig(model="titles", n_words=len(lexicon), features={WORD.name: WORD.names})

    def loss(network: TitlesNetwork, batch: Ints) -> Tensor:
        positions, _, arrays = inputs.padded(batch, registry.static.table, lexicon)
        vectors, own, values, mask = tensors(arrays, network)
        gold, known, phrases, judged = tensors(
            [each[positions].astype(np.float32) for each in labels], network
        )
        logits, phrase_logits = network.tagger(vectors, own * (torch.rand_like(mask) > 0.4), values, mask)
        word_loss = binary_loss(logits, gold, known * mask)
        return 2 * word_loss + binary_loss(phrase_logits, phrases, (judged * mask[..., None])[..., None])

    torch.manual_seed(0)
    network = TitlesNetwork(config)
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


def titled_threads(
    chat: LabelledChat, marks: MarksPredictor, parser: MessageParser
) -> tuple[list[TitleSource], list[str]]:
    """The labelled conversations, each with its title if it has one."""
    events = [
        replace(e, parent=gold.parent, thread=gold.thread)
        for e in chat.events
        if (gold := chat.gold.get(e.id))
    ]
    found = marks.mark(events).in_thread
    threads: dict[str | None, list[int]] = {}
    for place, event in enumerate(events):
        threads.setdefault(event.thread, []).append(place)
    groups = list(threads.values())
    titles = [chat.gold[events[places[0]].id].title for places in groups]
    # More messages, with no title, teach what a phrase is.
    extra = [[place] for place, event in enumerate(events) if len((event.text or "").encode()) > 40][::3]
    sources = [
        TitleSource(
            [events[place].text or "" for place in places],
            *(found[name][places].tolist() for name in ("central", "asks", "notable")),
            parser,
        )
        for places in groups + extra
    ]
    return sources, titles + [""] * len(extra)


def word_targets(words: TitleWords, titles: Sequence[str]) -> tuple[Floats, Floats]:
    """For each word, how much of it is in its thread's title, and whether there is a title."""
    targets, known = np.zeros((2, len(words.plain)), np.float32)
    for thread, start, end in zip(words.threads, words.offsets, words.offsets[1:], strict=False):
        if wanted := units(titles[thread]):
            known[start:end] = 1
            targets[start:end] = [
                (own & wanted).total() / max(own.total(), 1) for own in map(units, words.plain[start:end])
            ]
    return targets, known


def _judged(words: TitleWords) -> Array:
    """[words, lengths]: the runs that a title could use, which lie within a clause."""
    ends = np.arange(len(words.kinds))[:, None] + np.arange(1, MAX_PHRASE_WORDS + 1)
    breaks = np.append(0, np.cumsum(words.kinds == WordKind.BREAK))
    unbroken = breaks.take(ends, mode="clip") == breaks[:-1, None]
    may_start = np.isin(words.kinds, (WordKind.CONTENT, WordKind.OPENER, WordKind.NEGATION))
    return (
        unbroken
        & may_start[:, None]
        & (ends <= np.repeat(words.offsets[1:], np.diff(words.offsets))[:, None])
    )


if __name__ == "__main__":
    import sys

    build(*map(Path, sys.argv[1:]))
