"""Dialogues with labelled topic starts, encoded once, and varied afresh for each epoch."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unsnarl.files import File
from unsnarl.intake import Intake
from unsnarl.models.arrays import Array, Ints
from unsnarl.models.encoders.base import Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.features.storing import store_messages
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.corpus import read_labelled
from unsnarl.models.reply.examples import replay
from unsnarl.models.reply.scores import fully_linked, gold_threads
from unsnarl.models.training.segmentation import Segmented, Turn, read_segmented
from unsnarl.phrases import FAREWELLS, FILLERS, THANKS
from unsnarl.schema import Message
from unsnarl.window import Group

_THREADS_PER_ITEM = 4
_TURNS_PER_THREAD = 24
_STRETCH = 50
_MAX_CHAT_ITEMS = 400
_UNRELATED_COSINE = 0.25
_WEIGHTY = 6.0
"""Summed word weights: about eight content words."""


class Dialogue(NamedTuple):
    """Each turn's row, and whether it opens a topic."""

    rows: Ints
    starts: Array


class ChatStretch(Segmented, frozen=True):
    """An item made from labelled group chat."""


def read_dialogues(path: Path) -> list[Segmented]:
    """Items with `turns` and `starts`; or labelled chat, whose threads are its topics."""
    file = File.on_disk(path)
    with file.named_in_errors():
        if not path.is_dir() and '"turns"' in file.head:
            return [item for item in read_segmented(path) if len(item.turns) > 1]
    chat = read_labelled(path)
    gold = gold_threads(chat)
    threads: defaultdict[Hashable, list[Turn]] = defaultdict(list)
    streams: defaultdict[str, list[tuple[Turn, bool]]] = defaultdict(list)
    for index, (entry, *_) in replay(chat, Intake(1, ModelRegistry().static.idf)).items():
        if gold[index] is not None:
            threads[gold[index]].append(Turn(entry.content))
            streams[entry.message.group].append((Turn(entry.content), chat[index].parents == []))
    return [*_end_to_end(threads.values()), *(_as_written(streams.values()) if fully_linked(chat) else ())]


def _end_to_end(threads: Iterable[list[Turn]]) -> list[Segmented]:
    """Whole threads, one after another: the context that a message has inside its thread."""
    long = [turns[:_TURNS_PER_THREAD] for turns in threads if len(turns) > 2]
    items = [long[start : start + _THREADS_PER_ITEM] for start in range(0, len(long), _THREADS_PER_ITEM)]
    return [
        ChatStretch([turn for turns in item for turn in turns], list(accumulate(map(len, item[:-1]))))
        for item in items[:: len(items) // _MAX_CHAT_ITEMS + 1]
    ]


def _as_written(streams: Iterable[list[tuple[Turn, bool]]]) -> list[Segmented]:
    """Stretches of the chat with its threads mixed: the context in which a start is judged."""
    stretches = [turns[i : i + _STRETCH] for turns in streams for i in range(0, len(turns) - 1, _STRETCH)]
    return [
        ChatStretch([turn for turn, _ in turns], [i for i, (_, starts) in enumerate(turns) if starts and i])
        for turns in stretches[:: len(stretches) // _MAX_CHAT_ITEMS + 1]
    ]


class EncodedTurns:
    """The distinct texts of some items. Text i has row i + 1."""

    def __init__(self, library: ModelRegistry, encoder: Encoder, items: Sequence[Segmented]) -> None:
        texts = list(
            dict.fromkeys(
                [*FILLERS, *THANKS, *FAREWELLS, *(turn.text.strip() for item in items for turn in item.turns)]
            )
        )
        self._row = {text: index + 1 for index, text in enumerate(texts)}
        intake = Intake(1, library.static.idf)
        entries = [intake.admit(Group(""), Message(group="", text=text))[0] for text in texts]
        contents = [entry.content for entry in entries]
        words = library.static.encode(contents, MESSAGE_TOKENS)
        self.encoded = words if encoder is library.static else encoder.encode(contents)
        self.cache = FeatureCache()
        self.cache.put(self.cache.assign(entries), topic_embedding=self.encoded.sentences)
        store_messages(self.cache, entries, words)

    def dialogue(self, item: Segmented) -> Dialogue:
        """An item as it stands."""
        rows = np.array([self._row[turn.text.strip()] for turn in item.turns])
        return Dialogue(rows, np.isin(np.arange(len(rows)), item.starts))

    def vary(self, dialogue: Dialogue, others: Sequence[Dialogue], random: np.random.Generator) -> Dialogue:
        """Perhaps interrupted, with another's end before it, its beginning cut off, or fillers put in."""
        rows, starts = dialogue
        if random.random() < 0.35:
            rows, starts = self._interrupt(dialogue, others[int(random.integers(len(others)))], random)
        if random.random() < 0.4:
            before = others[int(random.integers(len(others)))]
            tail = slice(-random.integers(2, 9), None)
            closing = [self._row[random.choice(turns)] for turns in (THANKS, FAREWELLS)][
                : 2 * random.integers(2)
            ]
            rows = np.concatenate([before.rows[tail], np.array(closing, int), rows])
            starts = np.concatenate([before.starts[tail], np.zeros(len(closing), bool), [True], starts[1:]])
        elif random.random() < 0.4:
            first = random.integers(len(rows) // 2)
            rows, starts = rows[first:], starts[first:]
        if random.random() < 0.3:
            at = random.integers(1, len(rows) + 1, 2)
            rows, starts = (
                np.insert(rows, at, random.integers(len(FILLERS), size=2) + 1),
                np.insert(starts, at, False),
            )
        return Dialogue(rows, starts)

    def _interrupt(self, dialogue: Dialogue, other: Dialogue, random: np.random.Generator) -> Dialogue:
        """Break off for a weighty, unrelated turn from the middle of another dialogue.

        The sets' own topics mostly open with a question or a greeting. In a group any remark can open one.
        """
        end = random.integers(len(dialogue.rows) // 2, len(dialogue.rows)) + 1
        embeddings = self.cache["static_embedding"]
        nearness = (embeddings[other.rows] @ embeddings[dialogue.rows[:end][-4:]].T).max(axis=1)
        substance = self.cache["word_weights"][other.rows].sum(axis=1)
        fitting = np.flatnonzero((nearness < _UNRELATED_COSINE) & (substance > _WEIGHTY))
        if not len(fitting):
            return dialogue
        first = random.choice(fitting)
        return Dialogue(
            np.concatenate([dialogue.rows[:end], other.rows[first : first + 4]]),
            np.concatenate([dialogue.starts[:end], [True], other.starts[first + 1 : first + 4]]),
        )
