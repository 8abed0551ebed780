"""Builds the shipped `act` classifier: `python -m recipes.act DATA OUTPUT`.

Little chat is labelled with acts, so rules label it. They lean on question marks, and the marks are then
taken off a share of the texts, so that the network must learn what else makes a question.
"""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from recipes.act_rules import act_by_rule
from recipes.static import read_texts
from unsnarl.models.classify.acts import act_named
from unsnarl.models.classify.config import ACT
from unsnarl.models.classify.data import LabelledText, read_labelled
from unsnarl.models.classify.training import train
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.datasets import find_sets
from unsnarl.models.training.job import Job
from unsnarl.phrases import GREETING_WORDS, SETBACK_WORDS, SOLVED_WORDS, THANKING_WORDS
from unsnarl.text import has_chinese

CHATS = (
    "reply/ubuntu-irc",
    "reply/en-telegram-hyperdbg",
    "reply/en-discord-nous",
    "reply/en-slack-chatterjee",
    "reply/en-zulip-lean",
    "reply/zh-woven",
    "topics/tiage",
    "topics/dact_disjoint",
)
TEXTS_PER_SET = 60_000
UNMARKED_SHARE = 0.4
CHINESE_UNMARKED_SHARE = 0.7
PUNCTUATED_SHARE = 0.2
LOOK_ALIKE_SHARE = 0.3
N_COURTESIES = {"train": 7000, "dev": 300}

# Parts of made-up examples, in English and in Chinese.
_AUDIENCE = (
    "all|everyone|everybody|guys|folks|there|people|room|man|mate|again|friends|team|:)|:D|!",
    "大佬|大家|各位|老师|群主|兄弟|朋友们|各位大佬|啊|呀|哈|啦|~|！",
)
# Statements that borrow the words of another act, each as a first part and a second.
_LOOK_ALIKES = (
    (
        "no|no,|nah|nope,|um no|lol no|not for me|not now,|not today|I'm good|I'm fine,|I'll pass,",
        "thanks|thank you|thx|thanks lol|thanks, not interested|thanks, I have one",
    ),
    (
        "thanks to|all thanks to|no thanks to|it broke thanks to|I'm late thanks to",
        "the update|the rain|that bug|my boss|systemd|this driver|the traffic",
    ),
    ("thank", "god|goodness|heavens|god it's over|god for backups|goodness for that"),
    (
        "what a|wow what a|oh what a|ugh, what a|man what a|haha what a",
        "day|mess|pain|shame|week|night|game|joke|relief|surprise|nightmare|great idea|waste of time|lovely view",
    ),
    ("what an|wow, what an", "idea|honour|idiot|awful day|amazing goal|odd bug|evening"),
    (
        "how|oh how|wow how|aw how",
        "nice|odd|strange|cute|sad|annoying|lovely|convenient|rude|embarrassing|weird|kind of you",
    ),
    (
        "what I mean is|what I did was|what you need is|what matters is|what happened was|what we want is",
        "a clean install|the other file|a reboot|more memory|the old version|something else",
    ),
    (
        "no idea|not sure|I know|that's|I forgot|I see|that explains|it depends on|doesn't matter|I'll show you",
        "why|how|what it does|where it went|who did it|how it works|why it broke|what you mean|which one",
    ),
    ("不用了|不了|不必了|不需要|算了|不要了|我就不去了", "谢谢|，谢谢|，多谢|，谢了"),
    ("不用|不必|别|没事，不用|客气啥，不用", "谢|谢我|谢啦|谢了|说谢谢"),
    ("没|这没|也没|我没|不是|没有", "什么|什么大不了的|什么问题|什么意思|什么好办法|啥|啥事"),
    ("怎么|什么|哪个|哪天|去哪|谁来|吃什么|多少", "都行|都可以|都一样|都无所谓"),
)
_ADDRESS = re.compile(r"^\S+: +|^(?:回复)?@\S+?[ :：]")


def _from_chat(path: Path, chance: random.Random) -> Iterator[LabelledText]:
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
        yield LabelledText(bare if bare and chance.random() < share else text, act)


def _from_labelled(path: Path, chance: random.Random) -> Iterator[LabelledText]:
    """Subtitles have no punctuation, so some come again with it."""
    for text, label in read_labelled(path):
        act = act_named(label)
        if act != "question":
            # A corpus's thanks and greetings depend on the scene; the rules' do not.
            ruled = act_by_rule(text)
            act = "statement" if ruled == "question" else ruled
        yield LabelledText(text, act)
        if chance.random() < PUNCTUATED_SHARE:
            yield LabelledText(
                text.replace(" ", "，") + ("？" if act == "question" else chance.choice("。。！")), act
            )


def _courtesies(count: int, chance: random.Random) -> Iterator[LabelledText]:
    """Thanks and greetings put together from set phrases, since public Chinese chat has few; and look-alikes."""

    def pick(phrases: str) -> str:
        return chance.choice(phrases.split("|"))

    for _ in range(count):
        if chance.random() < LOOK_ALIKE_SHARE:
            first, second = map(pick, chance.choice(_LOOK_ALIKES))
            text = first + second if has_chinese(first) else f"{first} {second}"
            yield LabelledText(text + pick("|||!|."), "statement")
            continue
        act, phrases = chance.choice([("thanks", THANKING_WORDS), ("greeting", GREETING_WORDS)])
        text = pick(phrases)
        chinese = has_chinese(text)
        if chance.random() < 0.6:
            text += ("" if chinese else " ") + pick(_AUDIENCE[chinese])
        comma, roll = "，" if chinese else ", ", chance.random()
        if act == "thanks" and roll < 0.4:
            text = comma.join(chance.sample([text, pick(SOLVED_WORDS[chinese])], 2))
        elif act == "thanks" and roll < 0.6:
            # Thanks that leave the problem standing must not close a thread.
            text, act = text + comma + pick(SETBACK_WORDS[chinese]), "statement"
        yield LabelledText(text, act)


def write_mixture(data: Sequence[Path], labelled: Sequence[Path], output: Path) -> None:
    """Label the train and dev splits of the chat sets in `data`, and write each as a set. `labelled` have acts."""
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


def build(data: Path, output: Path) -> None:
    """Train the shipped classifier of acts into `output / "act"`."""
    with TemporaryDirectory() as folder:
        write_mixture([data / name for name in CHATS], [data / "classes/cped"], Path(folder))
        train(Job(data=(Path(folder),), output=output, library=ModelRegistry(), name=ACT))


if __name__ == "__main__":
    import sys

    build(*map(Path, sys.argv[1:]))
