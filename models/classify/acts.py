"""Makes the training data of `act`: `python -m unsnarl.models.classify.acts DATA... -o DIR`.

Little chat is labelled with acts, so rules label it. They lean on question marks, and the marks are then
taken off a share of the texts, so that the network must learn what else makes a question.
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

TEXTS_PER_SET = 60_000
UNMARKED_SHARE = 0.4
CHINESE_UNMARKED_SHARE = 0.7
PUNCTUATED_SHARE = 0.2
N_COURTESIES = {"train": 5000, "dev": 200}

# Parts of made-up examples, in English and in Chinese.
_AUDIENCE = (
    "all|everyone|everybody|guys|folks|there|people|room|man|mate|again|friends|team|:)|:D|!",
    "大佬|大家|各位|老师|群主|兄弟|朋友们|各位大佬|啊|呀|哈|啦|~|！",
)
_OUTCOMES = (
    "that worked|it works now|got it|ok|great|that fixed it|solved|perfect|will try|makes sense",
    "解决了|可以了|搞定了|好的|明白了|懂了|收到|我试试|已经好了|成功了|原来如此|学到了",
)
_SETBACKS = (
    "but it still fails|but that didn't work|still the same error|but no luck|but it doesn't help|"
    "but I already tried that|still broken|but I get another error",
    "不过还是不行|但是没用|还是报错|可是我试过了|问题还在|还是一样|但还是没解决",
)
_ADDRESS = re.compile(r"^\S+: +|^(?:回复)?@\S+?[ :：]")


def _from_chat(path: Path, chance: random.Random) -> Iterator[Labelled]:
    texts = [text for text in dict.fromkeys(read_texts(path)) if text]
    for text in chance.sample(texts, min(len(texts), TEXTS_PER_SET)):
        # The engine takes members' names out, but not those of people who have yet to speak.
        text = _ADDRESS.sub("", text) if chance.random() < 0.8 else text
        act = act_by_rule(text)
        bare = re.sub(r"[?？，。！]+|[.!]+$", " ", text).strip()
        share = CHINESE_UNMARKED_SHARE if has_chinese(text) else UNMARKED_SHARE
        if text.isascii() and act_by_rule(bare) != act:
            # "in the kitchen?" asks only by its mark: a few of those teach doubt, many would teach nonsense.
            share /= 2
        yield Labelled(bare if bare and chance.random() < share else text, act)


def _from_labelled(path: Path, chance: random.Random) -> Iterator[Labelled]:
    """Subtitles have no punctuation, so some come again with it."""
    for text, label in read_labelled(path):
        act = act_named(label)
        if act != "question":
            # A corpus's thanks and greetings depend on the scene; the rules' do not.
            ruled = act_by_rule(text)
            act = "statement" if ruled == "question" else ruled
        yield Labelled(text, act)
        if chance.random() < PUNCTUATED_SHARE:
            yield Labelled(
                text.replace(" ", "，") + ("？" if act == "question" else chance.choice("。。！")), act
            )


def _courtesies(count: int, chance: random.Random) -> Iterator[Labelled]:
    """Thanks and greetings put together from set phrases, since public Chinese chat has few."""

    def pick(phrases: str) -> str:
        return chance.choice(phrases.split("|"))

    for _ in range(count):
        act, phrases = chance.choice([("thanks", THANKS), ("greeting", GREETINGS)])
        text = pick(phrases)
        chinese = has_chinese(text)
        if chance.random() < 0.6:
            text += ("" if chinese else " ") + pick(_AUDIENCE[chinese])
        comma, roll = "，" if chinese else ", ", chance.random()
        if act == "thanks" and roll < 0.4:
            text = comma.join(chance.sample([text, pick(_OUTCOMES[chinese])], 2))
        elif act == "thanks" and roll < 0.6:
            # Thanks that leave the problem standing must not close a thread.
            text, act = text + comma + pick(_SETBACKS[chinese]), "statement"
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
    for split, n_courtesies in N_COURTESIES.items():
        for name, splits in find_sets(data).items():
            write_split(output / name, split, (row._asdict() for row in _from_chat(splits[split], chance)))
        for name, splits in find_sets(labelled).items():
            rows = _from_labelled(splits[split], chance)
            write_split(output / name, split, (row._asdict() for row in rows))
        write_split(
            output / "courtesies", split, (row._asdict() for row in _courtesies(n_courtesies, chance))
        )


if __name__ == "__main__":
    main()
