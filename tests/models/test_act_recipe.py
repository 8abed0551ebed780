"""The training data of the shipped `act` classifier."""

import pytest

from recipes.act import write_mixture
from unsnarl.models.classify.acts import ACTS
from unsnarl.models.classify.data import read_labelled
from unsnarl.models.training.corpus import write_split

TRAIN = "train.jsonl.gz"


def save_set(folder, rows):
    """Its test split is unreadable, so a program that opens it fails."""
    for split in ("train", "dev"):
        write_split(folder, split, rows)
    (folder / "test.jsonl.gz").write_bytes(b"\0")
    return folder


@pytest.fixture(scope="module")
def act_sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acts")
    said = [
        text for n in range(100) for text in (f"bob: how do I open port {n}?", f"port {n} is closed here.")
    ]
    chat = save_set(folder / "chat", [{"text": text} for text in said] + [{"kind": "notice", "text": "left"}])
    lines = {"你去钓鱼了": "question", "我哪知道为什么": "irony", "谢谢你": "other", "好的": "thanking"}
    scenes = save_set(folder / "scenes", [{"text": text, "label": label} for text, label in lines.items()])
    write_mixture([chat], [scenes], folder / "out")
    return folder / "out"


def test_chat_is_labelled_before_some_of_it_loses_its_marks(act_sets):
    rows = read_labelled(act_sets / "chat" / TRAIN)
    assert len(rows) == 200
    assert all((label == "question") == ("how" in text) for text, label in rows)
    questions = [text for text, label in rows if label == "question"]
    assert 20 < sum("?" in text for text in questions) < 80
    assert 0 < sum("bob" in text for text in questions) < 50


def test_a_corpus_decides_on_questions_and_the_rules_on_the_rest(act_sets):
    found = dict(read_labelled(act_sets / "scenes" / TRAIN))
    texts = ["你去钓鱼了", "我哪知道为什么", "谢谢你", "好的"]
    assert [found[text] for text in texts] == ["question", "statement", "thanks", "statement"]


def test_made_up_thanks_with_a_setback_are_statements(act_sets):
    rows = read_labelled(act_sets / "courtesies" / TRAIN)
    assert {label for _, label in rows} <= set(ACTS)
    assert {label for text, label in rows if "still fails" in text or "还是不行" in text} == {"statement"}
    assert {label for text, label in rows if "that worked" in text} == {"thanks"}
