"""What the reply model reads of spelling, and the chat that is woven for training it."""

import random
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

from recipes.weaving import weave
from tests.engine.chats import START
from unsnarl import Message
from unsnarl.models.features.grams import gram_cosines, gram_weights, rarest_grams
from unsnarl.models.reply.augmentation import rewoven, thinned
from unsnarl.models.reply.corpus import LabelledMessage
from unsnarl.models.training.segmentation import Segmented, Turn

WEIGHTS = gram_weights([f"what about number {number}" for number in range(200)])


def cosines(*texts):
    grams, scales = rarest_grams(texts, WEIGHTS, 96)
    return gram_cosines(grams[None], scales[None], WEIGHTS)[0].tolist()


@pytest.mark.parametrize(
    ("new", "related", "unrelated"),
    [
        ("try List.foldl", "is fold_left slow?", "is it raining?"),
        ("警方还没通报", "警察抓到人了", "中午吃什么"),
        ("переустановка", "установил", "погода"),
        ("装个ＮＶＩＤＩＡ驱动", "nvidia-smi fails", "docker fails"),
    ],
)
def test_grams_match_parts_of_words(new, related, unrelated):
    itself, near, far = cosines(new, related, unrelated)
    assert itself == pytest.approx(1)
    assert near > 0.05
    assert far == 0


def test_common_grams_count_for_less():
    _, common, rare = cosines("what about kafka", "what about it", "so, kafka")
    assert rare > 5 * common > 0


def test_a_texts_grams_do_not_depend_on_its_neighbours():
    texts = ["ab", "", "cd", "汉", "字", "?!", "\ud800", "x" * 5000, "mixed汉字text"]
    together = rarest_grams(texts, WEIGHTS, 96)[0]
    assert np.array_equal(together, np.concatenate([rarest_grams([text], WEIGHTS, 96)[0] for text in texts]))
    assert cosines("", "", "?!") == [0, 0, 0]


def test_reweaving_moves_threads_whole_and_keeps_their_labels():
    def item(number):
        message = Message(group="g", id=str(number), sender="a", time=START + timedelta(0, number**2))
        return LabelledMessage(message, [[], None, [str(number - 2)]][number % 3], f"t{number // 3}")

    woven = rewoven([item(number) for number in range(30)], seed=1)
    by_id = {one.message.id: one for one in woven}
    assert list(by_id) != [f"g/{number}" for number in range(30)]
    for first in range(0, 30, 3):
        start, middle, end = (by_id[f"g/{first + step}"] for step in range(3))
        assert (start.parents, middle.parents, end.parents) == ([], None, [start.message.id])
        assert start.thread == middle.thread == end.thread
        assert (end.message.time - start.message.time).total_seconds() == (first + 2) ** 2 - first**2


def test_thinning_drops_whole_threads_and_keeps_the_order_of_the_rest():
    def item(number):
        message = Message(group="g", id=str(number), sender="a", time=START + timedelta(0, 7 * number + 1))
        return LabelledMessage(message, [str(number - 2)] if number % 8 > 1 else [])

    seen = {}
    for message, parents, _ in thinned([item(number) for number in range(800)], seed=0):
        assert all(seen[p].time <= message.time for p in parents)
        seen[message.id] = message
    assert 400 < len(seen) < 700
    assert all((str(key) in seen) == (str(key + 6) in seen) for key in range(0, 800, 8))


def test_dialogues_are_woven_into_threads_that_open_on_their_own():
    def topic(number):
        return ["那就好。", f"楼下新开了第{number}家湖南米粉店", "好吃吗？", "很辣"]

    items = [Segmented([Turn(text) for text in topic(n) + topic(n + 1)], [4]) for n in range(40)]
    chat = weave(items, 1000, random.Random(0))
    assert len(chat) == 41 * 3
    seen = {}
    for message in chat:
        assert all(seen[parent]["sender"] != message["sender"] for parent in message["parents"])
        assert message["text"].startswith("楼下") == (not message["parents"])
        seen[message["id"]] = message
    assert any(b["parents"] not in ([], [a["id"]]) for a, b in pairwise(chat))
