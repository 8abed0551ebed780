"""Makes the training data of the shipped tagger: `python -m unsnarl.models.tags.mixture ... -o DIR`.

The public tagged texts are titles, and a thread is talk. So some titles are set among small talk, support
chat is tagged by rule with the subjects that it names, and everyday talk is added with no tag.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from unsnarl.models.encoders.distill import read_texts
from unsnarl.models.tags.data import Tagged, read_tagged
from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.datasets import find_sets
from unsnarl.text import has_chinese, words

MIN_TAG_COUNT = 4
CHATTY_SHARE = 0.25
UNTAGGED_PER_SET = 2500
NAMED_PER_TAG = 150
MIN_LIFT = 8
"""A tag's name stands for the tag if it is this many times commoner in support chat than in everyday talk."""

# What people type when they mean a tag.
_SPELLINGS = {
    "apt": "apt-get aptitude",
    "command-line": "terminal cli",
    "drivers": "driver",
    "grub2": "grub",
    "hard-drive": "hdd harddrive",
    "networking": "network eth0 dhcp",
    "package-management": "synaptic repository repositories packages ppa",
    "partitioning": "partition partitions",
    "permissions": "chmod chown",
    "printing": "printer cups",
    "sound": "audio sound",
    "system-installation": "installer livecd",
    "wireless": "wifi wlan0 ndiswrapper",
    "xorg": "xorg.conf xserver",
}


def _names(examples: Sequence[Tagged], support: Sequence[str], everyday: Sequence[str]) -> dict[str, str]:
    """The words that stand for a tag."""
    tags = {tag for row in examples for tag in row.tags}
    inside, outside = (
        Counter(word for text in texts for word in words(text)) for texts in (support, everyday)
    )
    scale = MIN_LIFT * inside.total() / outside.total()
    spelled = {
        word: tag for tag, spellings in _SPELLINGS.items() for word in spellings.split() if tag in tags
    }
    return {tag: tag for tag in tags if inside[tag] > scale * outside[tag]} | spelled


def _named(texts: Sequence[str], names: dict[str, str]) -> Iterator[Tagged]:
    counts: Counter[str] = Counter()
    for text in texts:
        said = words(text)
        tags = sorted({names[word] for word in said if word in names})
        if len(said) > 6 and any(counts[tag] < NAMED_PER_TAG for tag in tags):
            counts.update(tags)
            yield Tagged(text, tags)


def _common_tags(examples: Sequence[Tagged]) -> set[str]:
    """Release numbers are left out: they date, and a thread seldom tells them."""
    counts = Counter(tag for row in examples for tag in row.tags)
    return {
        tag for tag, count in counts.items() if count >= MIN_TAG_COUNT and not re.fullmatch(r"[\d.]+", tag)
    }


def _passages(turns: Sequence[str], count: int, chance: random.Random) -> list[Tagged]:
    starts = chance.sample(range(len(turns)), min(count, len(turns)))
    passages = (turns[start : start + chance.choice([1, 1, 2, 4, 8])] for start in starts)
    return [Tagged(chance.choice("\n ").join(passage), []) for passage in passages]


def _among_talk(row: Tagged, talk: dict[bool, list[str]], chance: random.Random) -> Tagged:
    if chance.random() > CHATTY_SHARE:
        return row
    before, after = (
        chance.choices(talk[has_chinese(row.text)], k=chance.randint(0, most)) for most in (1, 5)
    )
    return Tagged(chance.choice("\n ").join([*before, row.text, *after]), row.tags)


_SET = click.Path(exists=True, path_type=Path)


@click.command()
@click.option("--tagged", multiple=True, type=_SET, help="A set whose common tags are kept.")
@click.option("--categorised", multiple=True, type=_SET, help="A set of which each text's first tag is kept.")
@click.option("--support", nargs=2, multiple=True, type=_SET, help="Chat, and a tagged set on its subject.")
@click.option("--untagged", multiple=True, type=_SET, help="Talk or prose that no tag fits.")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
def main(
    tagged: Sequence[Path],
    categorised: Sequence[Path],
    support: Sequence[tuple[Path, Path]],
    untagged: Sequence[Path],
    output: Path,
) -> None:
    """Write each set's train and dev splits under DIR."""
    chance = random.Random(0)
    sets: dict[str, dict[str, list[Tagged]]] = {}
    for name, splits in find_sets([*tagged, *categorised]).items():
        most = 1 if name in find_sets(categorised) else None
        read = {
            s: [Tagged(text, tags[:most]) for text, tags in read_tagged(splits[s])] for s in ("train", "dev")
        }
        common = _common_tags(read["train"])
        sets[name] = {
            split: [Tagged(text, kept) for text, tags in rows if (kept := [t for t in tags if t in common])]
            for split, rows in read.items()
        }
    everyday: list[str] = []
    for name, splits in find_sets(untagged).items():
        train, dev = (list(read_texts(splits[split])) for split in ("train", "dev"))
        sets[name] = {
            "train": _passages(train, UNTAGGED_PER_SET, chance),
            "dev": _passages(dev, UNTAGGED_PER_SET // 10, chance),
        }
        everyday += train
    short = [text for text in everyday if len(text) < (12 if has_chinese(text) else 40)]
    for chat, subject in support:
        [(name, splits)] = find_sets([chat]).items()
        said = {
            s: [re.sub(r"^\S+[:,] ", "", text) for text in read_texts(splits[s])] for s in ("train", "dev")
        }
        names = _names(sets[subject.name]["train"], said["train"], list(filter(str.isascii, everyday)))
        sets[name] = {split: list(_named(chance.sample(t, len(t)), names)) for split, t in said.items()}
        asides = [text for text in said["train"] if len(text) < 25 and names.keys().isdisjoint(words(text))]
        sets[name]["train"] += _passages(asides, UNTAGGED_PER_SET, chance)
        short += asides
    talk = {chinese: [text for text in short if has_chinese(text) == chinese] for chinese in (False, True)}
    for name, parts in sets.items():
        write_split(
            output / name, "train", (_among_talk(row, talk, chance)._asdict() for row in parts["train"])
        )
        write_split(output / name, "dev", (row._asdict() for row in parts["dev"]))


if __name__ == "__main__":
    main()
