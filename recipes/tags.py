"""Builds the shipped tagger.

The tags and their cues are in data/tags/cues.txt. The network learns which of the tags that a thread has cues of
it is about: from the everyday chats' model-labelled tags, from other chats' titles, and from tagged questions.
"""

import gzip
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from unsnarl.models.registry import ModelRegistry
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.data import Tagged, read_tagged
from unsnarl.models.tags.excerpt import thread_text
from unsnarl.models.tags.mentions import MentionFinder
from unsnarl.models.training.corpus import write_split
from unsnarl.text import has_chinese

OWN_DATA = Path(__file__).parent / "data"
EVERYDAY_CHATS = ("en-everyday", "zh-everyday")
TITLED_CHATS = (
    *("zh-irc-ubuntu-cn", "en-gitter-freecodecamp", "en-telegram-hyperdbg", "en-telegram-quoxent"),
    *("en-discord-eliza", "en-discord-nous", "en-discord-code4rena", "en-discord-ethereum"),
)
QUESTIONS = ("stackoverflow", "askubuntu_small")
CATEGORIES = {
    "news_car": "cars",
    "news_entertainment": "film-tv",
    "news_finance": "investing",
    "news_game": "games",
    "news_house": "housing",
    "news_sports": "sports",
    "news_stock": "investing",
    "news_travel": "travel",
}
MAX_PER_TAG = 200
"""Of the questions and headlines, so that they do not outweigh the chats."""
N_MADE_UP_PER_TAG = 24
EPOCHS = 3


class CueList(NamedTuple):
    """The contents of cues.txt."""

    template: TagsConfig
    technical: frozenset[str]


class TitledThread(NamedTuple):
    """A labelled conversation."""

    group: str
    id: str
    title: str
    texts: list[str]


def read_cues(path: Path = OWN_DATA / "tags/cues.txt") -> CueList:
    """The tags with their cues and Chinese names, in a config of the shipped widths."""
    _, *parts = re.split(r"^\[(\w+)\]$", path.read_text("utf-8").replace("\n  ", " "), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    cues, weak_cues, chinese_names, technical = {}, {}, {}, set()
    for section in ("everyday", "technical"):
        for line in sections[section].strip().splitlines():
            names, listed = line.split(": ")
            name, _, chinese = names.partition("/")
            cues[name] = [cue for cue in listed.split() if not cue.startswith("~")]
            weak_cues[name] = [cue[1:] for cue in listed.split() if cue.startswith("~")]
            if chinese:
                chinese_names[name] = chinese
            if section == "technical":
                technical.add(name)
    template = TagsConfig(
        model="tags",
        tags=sorted(cues),
        cues=cues,
        weak_cues=weak_cues,
        false_cues=tuple(sections["false"].split()),
        chinese_names=chinese_names,
        n_terms=10_000,
        n_words=5_000,
        graph_width=32,
        word_width=16,
        state_width=64,
        max_bytes=180,
        max_tokens=28,
        min_best_prob=0.65,
        min_other_prob=0.65,
    )
    return CueList(template, frozenset(technical))


def read_threads(path: Path) -> list[TitledThread]:
    """The titled conversations of a labelled chat. A set may lack the split."""
    threads: dict[tuple[str, str], TitledThread] = {}
    found = []
    thread: TitledThread | None
    for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines() if path.exists() else ()):
        if "title" in row:
            found.append(TitledThread(row["group"], row["id"], row["title"], []))
            thread = found[-1]
        elif not row.get("parents") or not (thread := threads.get((row["group"], row["parents"][0]))):
            continue
        threads[row["group"], row["id"]] = thread
        thread.texts.append(row.get("text") or "")
    return found


def read_everyday_tags() -> dict[tuple[str, str], list[str]]:
    """The tags of the everyday chats' train threads, by group and first message. They were labelled by title."""
    rows = map(json.loads, (OWN_DATA / "tags/everyday.jsonl").read_bytes().splitlines())
    return {(row["group"], first): tags for row in rows for first, tags in row["threads"].items()}


def _everyday_threads(name: str, split: str) -> list[TitledThread]:
    """Only the train split is tagged, so every eighth group of it serves as dev."""
    threads = read_threads(OWN_DATA / "chat" / name / "train.jsonl.gz")
    held_out = sorted({thread.group for thread in threads})[3::8]
    return [thread for thread in threads if (thread.group in held_out) == (split == "dev")]


class MixtureBuilder:
    """Makes tagged texts of each kind of source."""

    def __init__(self, cues: CueList) -> None:
        self._cues, self._finder, self._rng = cues, MentionFinder(cues.template), random.Random(0)
        template = cues.template
        every_cue = {tag: template.cues[tag] + template.weak_cues[tag] for tag in template.tags}
        self._title_finder = MentionFinder(msgspec.structs.replace(template, cues=every_cue))

    def tags_in(self, text: str) -> list[str]:
        """The tags that a text has cues of."""
        return [self._cues.template.tags[index] for index in self._finder.find(text)]

    def tags_of_title(self, title: str) -> list[str]:
        """The same, where one weak cue is enough: a title has no word to spare."""
        return [self._cues.template.tags[index] for index in self._title_finder.find(title)]

    def tags_of_thread(self, thread: TitledThread) -> list[str]:
        """The tags of its title, and the languages and products that its first message names."""
        named = self.tags_in(thread_text(thread.texts[:1]))
        proper_names = [tag for tag in named if tag not in self._cues.template.chinese_names]
        return sorted({*self.tags_of_title(thread.title), *proper_names})

    def from_thread(self, thread: TitledThread, tags: list[str], n_variants: int) -> Iterator[Tagged]:
        """The thread whole; with some replies dropped; and with a stray cue, which must not earn a tag."""
        yield Tagged(thread_text(thread.texts), tags)
        first, *replies = thread.texts
        for variant in range(n_variants):
            texts = [first, *(text for text in replies if self._rng.random() < 0.5)]
            if variant % 2 == 0:
                index = self._rng.choice([0, self._rng.randrange(len(texts))])
                texts[index] = self._insert(self._stray_cues(first), texts[index])
            yield Tagged(thread_text(texts), tags)

    def from_questions(self, rows: Iterable[Tagged]) -> Iterator[Tagged]:
        """Technical questions, with the technical tags that their text or their own tags have cues of."""
        for text, given in rows:
            tags = self.tags_of_title("\n".join([text, *given]))
            yield Tagged(text, [tag for tag in tags if tag in self._cues.technical])

    def from_headlines(self, rows: Iterable[Tagged]) -> Iterator[Tagged]:
        """Headlines that have cues of their category and of nothing else."""
        for text, (category, *_) in rows:
            if category in CATEGORIES and self.tags_in(text) == [CATEGORIES[category]]:
                yield Tagged(text, [CATEGORIES[category]])

    def made_up(self, small_talk: Sequence[str]) -> Iterator[Tagged]:
        """Two or three cues of one tag among small talk, so that every cue is learned."""
        by_language = [
            [text for text in small_talk if has_chinese(text) == chinese] for chinese in (False, True)
        ]
        for tag in self._cues.template.tags:
            for index in range(max(N_MADE_UP_PER_TAG, len(self._cues.template.cues[tag]))):
                texts = self._rng.choices(by_language[index % 2], k=self._rng.randint(1, 5))
                for line in (0, *self._rng.choices(range(len(texts)), k=self._rng.randint(1, 2))):
                    cue = self._cue(tag, texts[line]) or self._rng.choice(self._cues.template.cues[tag])
                    texts[line] = self._insert(cue, texts[line])
                yield Tagged("\n".join(texts), [tag])

    def balanced(self, rows: Iterable[Tagged], small_talk: Sequence[str]) -> Iterator[Tagged]:
        """Up to `MAX_PER_TAG` rows of each cued tag, half of them followed by small talk, as in a thread."""
        talk = defaultdict(list)
        for text in small_talk:
            talk[has_chinese(text)].append(text)
        counts: Counter[str] = Counter()
        for text, tags in rows:
            if any(counts[tag] < MAX_PER_TAG for tag in self.tags_in(text)):
                counts.update(self.tags_in(text))
                replies = self._rng.choices(talk[has_chinese(text)], k=self._rng.choice([0, 0, 2, 4]))
                yield Tagged("\n".join([text, *replies]), tags)

    def _cue(self, tag: str, beside: str) -> str | None:
        """A random cue in the language of a text."""
        cues = [cue for cue in self._cues.template.cues[tag] if has_chinese(cue) == has_chinese(beside)]
        return self._rng.choice(cues).replace("-", " ") if cues else None

    def _stray_cues(self, beside: str) -> str:
        """One cue of a random tag, or two of its weak ones, in the language of a text."""
        tag = self._rng.choice(self._cues.template.tags)
        weak = [cue for cue in self._cues.template.weak_cues[tag] if has_chinese(cue) == has_chinese(beside)]
        if len(weak) > 1 and self._rng.random() < 0.3:
            return " ".join(self._rng.sample(weak, 2)).replace("-", " ")
        return self._cue(tag, beside) or ""

    def _insert(self, cue: str, text: str) -> str:
        words = text.split()
        words.insert(self._rng.randint(0, min(len(words), 12)), cue)
        return " ".join(words)


def write_mixture(cues: CueList, data: Path, output: Path) -> None:
    """Write the train and dev splits of each source under `output`."""
    builder, labelled = MixtureBuilder(cues), read_everyday_tags()
    for split in ("train", "dev"):
        sets: dict[str, list[Tagged]] = {}
        small_talk: list[str] = []
        for name in (*EVERYDAY_CHATS, *TITLED_CHATS):
            if name in EVERYDAY_CHATS:
                threads = _everyday_threads(name, split)
                tags = [labelled.get((thread.group, thread.id), []) for thread in threads]
            else:
                threads = read_threads(data / "chat" / name / f"{split}.jsonl.gz")
                tags = [builder.tags_of_thread(thread) for thread in threads]
            n_variants = 0 if split == "dev" else 3 if name in EVERYDAY_CHATS else 1
            for thread, its_tags in zip(threads, tags, strict=True):
                rows = builder.from_thread(thread, its_tags, n_variants)
                sets.setdefault(name if name in EVERYDAY_CHATS else "other-chats", []).extend(rows)
            texts = (thread_text([text]) for thread in threads for text in thread.texts[1:])
            small_talk += (
                text for text in texts if 0 < len(text.encode()) < 40 and not builder.tags_in(text)
            )
        for name in (*QUESTIONS, "tnews"):
            given = read_tagged(data / "tags" / name / f"{split}.jsonl.gz")
            rows = builder.from_questions(given) if name in QUESTIONS else builder.from_headlines(given)
            sets[name] = list(builder.balanced(rows, small_talk))
        sets["made-up"] = list(builder.made_up(small_talk))[:: 1 if split == "train" else 20]
        for name, examples in sets.items():
            write_split(output / name, split, (row._asdict() for row in examples if row.text))


def build(data: Path, output: Path) -> None:
    """Train the shipped tagger into `output / "tags"`."""
    from unsnarl.models.tags.training import train_tagger
    from unsnarl.models.training.job import Job

    cues = read_cues()
    with TemporaryDirectory() as folder:
        write_mixture(cues, data, Path(folder))
        job = Job(
            data=(Path(folder),),
            output=output,
            library=ModelRegistry(),
            epochs=EPOCHS,
            without=frozenset({"subwords"}),
        )
        train_tagger(job, cues.template)
