"""Makes the training data of `act`: `python -m unsnarl.models.classify.acts DATA... -o DIR`.

Little chat is labelled with acts, so rules label it. They lean on question marks, and the marks are then taken
off a share of the texts, so that the network must learn what else makes a question.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import click

from unsnarl.models.classify.data import Labelled, read_labelled
from unsnarl.models.classify.rules import GREETINGS, THANKS, act_by_rule, act_named
from unsnarl.models.encoders.distill import read_texts
from unsnarl.models.text import has_chinese
from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.datasets import find_sets

TEXTS_PER_SET = 110_000
UNMARKED_SHARE = 0.4
LABELLED_REPEATS = 3
N_COURTESIES = 6000

_AUDIENCE = {
    False: "all|everyone|everybody|guys|folks|there|people|room|man|mate|again|friends|team|:)|:D|!".split(
        "|"
    ),
    True: "大佬|大家|各位|老师|群主|兄弟|朋友们|各位大佬|啊|呀|哈|啦|~|！".split("|"),
}
_OUTCOMES = {
    False: "that worked|it works now|got it|ok|great|that fixed it|solved|perfect|will try|makes sense".split(
        "|"
    ),
    True: "解决了|可以了|搞定了|好的|明白了|懂了|收到|我试试|已经好了|成功了|原来如此|学到了".split("|"),
}

_ADDRESS = re.compile(r"^\S+: +|^(?:回复)?@\S+?[ :：]")


def _from_chat(path: Path, chance: random.Random) -> Iterator[Labelled]:
    texts = [text for text in read_texts(path) if text]
    for text in chance.sample(texts, min(len(texts), TEXTS_PER_SET)):
        # The engine takes members' names out, but not those of people who have yet to speak.
        text = _ADDRESS.sub("", text) if chance.random() < 0.8 else text
        act = act_by_rule(text)
        bare = re.sub(r"[?？]+", " ", text).strip()
        if act == "question":
            # "in the kitchen?" asks only by its mark; a few of those teach doubt, many would teach nonsense.
            share = UNMARKED_SHARE if act_by_rule(bare) == act else UNMARKED_SHARE / 2
            text = bare if bare and chance.random() < share else text
        elif chance.random() < UNMARKED_SHARE:
            text = text.rstrip(".。!！") or text
        yield Labelled(text, act)


def _from_labelled(path: Path, chance: random.Random, repeats: int) -> Iterator[Labelled]:
    """Subtitles have no punctuation, so the last of several repeats gets some."""
    for text, label in read_labelled(path):
        act = act_named(label)
        if act != "question":
            # A corpus's thanks and greetings depend on the scene; the rules' do not.
            ruled = act_by_rule(text)
            act = "statement" if ruled == "question" else ruled
        yield from [Labelled(text, act)] * max(1, repeats - 1)
        if repeats > 1:
            yield Labelled(
                text.replace(" ", "，") + ("？" if act == "question" else chance.choice("。。！")), act
            )


def _courtesies(chance: random.Random) -> Iterator[Labelled]:
    """Thanks and greetings put together from set phrases, since public Chinese chat has few."""
    for _ in range(N_COURTESIES):
        act, phrases = chance.choice([("thanks", THANKS), ("greeting", GREETINGS)])
        text = chance.choice(phrases.split("|"))
        chinese = has_chinese(text)
        if chance.random() < 0.6:
            text += ("" if chinese else " ") + chance.choice(_AUDIENCE[chinese])
        if act == "thanks" and chance.random() < 0.5:
            text = ("，" if chinese else ", ").join(
                chance.sample([text, chance.choice(_OUTCOMES[chinese])], 2)
            )
        yield Labelled(text, act)


@click.command()
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--labelled", multiple=True, type=click.Path(exists=True, path_type=Path), help="A set with acts."
)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
def main(data: tuple[Path, ...], labelled: tuple[Path, ...], output: Path) -> None:
    """Label the train and dev splits of the chat sets in DATA, and write each as a set under DIR."""
    chance = random.Random(0)
    for split in ("train", "dev"):
        for name, splits in find_sets(data).items():
            write_split(output / name, split, (row._asdict() for row in _from_chat(splits[split], chance)))
        for name, splits in find_sets(labelled).items():
            rows = _from_labelled(splits[split], chance, LABELLED_REPEATS if split == "train" else 1)
            write_split(output / name, split, (row._asdict() for row in rows))
        write_split(output / "courtesies", split, (row._asdict() for row in _courtesies(chance)))


if __name__ == "__main__":
    main()
