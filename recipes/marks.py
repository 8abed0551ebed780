"""Builds the shipped `marks` model from data/chat: `python -m recipes.marks DATA OUTPUT`."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from recipes.labelled_chat import LabelledChat, read_chats
from recipes.made_up_threads import MADE_UP, made_up_chats, with_mistakes
from recipes.marks_structure import examples_of, fit_structure
from recipes.marks_text import TextStage, train_text_stage
from unsnarl.engine import Engine
from unsnarl.models.classify.config import ACT
from unsnarl.models.classify.features import GraphBuilder
from unsnarl.models.classify.predictor import Classifier
from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.features.marks import CHAT, FOLLOWER, MESSAGE, REVISION
from unsnarl.models.marks.config import MARKS, MarksConfig
from unsnarl.models.marks.network import MarksNetwork
from unsnarl.models.networks import save_model

CARD = """# Marks (BERT_BGCN, character n-grams and the reply structure)

Tells which messages ask, answer, settle, matter to a reader, or are noise or outdated. Scores and limits are in
docs/models/marks.md.

It is trained on the train splits of these chats. Their labels are model-labelled, following
recipes/data/chat/guide.md. docs/data.md has each set's source.

| Set | Messages | Licence |
| --- | --- | --- |
{rows}

```sh
python -m recipes.marks DATA models/weights/fast
```
"""
_LICENCES = {
    MADE_UP: "Questions and answers from the sets above, with stock replies; labelled by construction",
    "en-everyday": "This project's; model-written",
    "zh-everyday": "This project's; model-written",
    "en-gitter-freecodecamp": "BSD-3-Clause",
}


def build(data: Path, output: Path) -> None:
    """Train on the train splits, threaded by the shipped reply model, and write `output/marks`."""
    engine = Engine()
    chats = list(read_chats(data, "train", engine))
    chats += made_up_chats(chats, Classifier(engine.library, ACT))
    train(chats, train_text_stage(engine.library.static, chats), engine.library.static, output)


def train(chats: Sequence[LabelledChat], text: TextStage, encoder: StaticEncoder, output: Path) -> None:
    """Train the second stage over the first, and save both."""
    features = {each.name: each.names for each in (MESSAGE, FOLLOWER, CHAT, REVISION)}
    config = MarksConfig(model="marks", text=text.config, features=features)
    chance = random.Random(0)
    data = examples_of(
        [*chats, *(with_mistakes(chat, chance) for chat in chats)], text.held_out, encoder, config
    )
    torch.manual_seed(0)
    network = MarksNetwork(config)
    network.text = text.network
    fit_structure(network, data)

    builder, encoded = GraphBuilder(text.config, text.arrays), encoder.encode(["is it on today?", "yes"])
    states = np.zeros((*data.mask[:2].shape, config.width), np.float32)
    examples = {
        "text": builder.graphs(encoded, np.arange(2), builder.ends(encoded)),
        "message": [data.messages[:2]],
        "question": [states[:, 0], states, data.pairs[:2], data.mask[:2]],
        "chat": [states[:, 0], data.chat[:2]],
        "revision": [np.zeros((2, len(REVISION.names)), np.float32)],
    }
    save_model(output / MARKS, config, network, examples=examples, card=_card(chats), arrays=text.arrays)


def _card(chats: Sequence[LabelledChat]) -> str:
    sizes: dict[str, set[tuple[str, str | None]]] = {}
    for chat in chats:
        sizes.setdefault(chat.name, set()).update(
            (event.group, event.id) for event in chat.events if event.id in chat.gold
        )
    rows = (
        f"| {name} | {len(ids):,} | {_LICENCES.get(name, 'None stated')} |" for name, ids in sizes.items()
    )
    return CARD.format(rows="\n".join(rows))


if __name__ == "__main__":
    import sys

    build(*map(Path, sys.argv[1:]))
