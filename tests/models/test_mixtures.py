"""The programs that make the shipped text models' training data."""

import random
from itertools import pairwise

import pytest
from click.testing import CliRunner

from tests.models import text_models as shared
from unsnarl.models.classify import acts
from unsnarl.models.classify.data import read_labelled
from unsnarl.models.classify.rules import ACTS
from unsnarl.models.segment import mixture as segment_mixture
from unsnarl.models.tags import mixture as tags_mixture
from unsnarl.models.tags.data import read_tagged
from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.segmentation import read_segmented

TRAIN = "train.jsonl.gz"


def save_set(folder, rows):
    """Its test split is unreadable, so a program that opens it fails."""
    for split in ("train", "dev"):
        write_split(folder, split, rows)
    (folder / "test.jsonl.gz").write_bytes(b"\0")
    return folder


def make(program, output, *arguments):
    result = CliRunner().invoke(program.main, [*map(str, arguments), "-o", output], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return output


@pytest.fixture(scope="module")
def act_sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acts")
    said = [
        text for n in range(100) for text in (f"bob: how do I open port {n}?", f"port {n} is closed here.")
    ]
    chat = save_set(folder / "chat", [{"text": text} for text in said] + [{"kind": "notice", "text": "left"}])
    lines = {"你去钓鱼了": "question", "我哪知道为什么": "irony", "谢谢你": "other", "好的": "thanking"}
    scenes = save_set(folder / "scenes", [{"text": text, "label": label} for text, label in lines.items()])
    return make(acts, folder / "out", chat, "--labelled", scenes)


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


def test_the_taggers_mixture(tmp_path):
    titles = [{"text": f"wireless drops {n}", "tags": ["wireless", "12.04", f"rare{n}"]} for n in range(40)]
    news = [{"text": "the home team won", "tags": ["sport", "football"]}] * 8
    support = ["ann: my wifi drops every few minutes on this laptop", "my wifi", "ok then"]
    posts = save_set(tmp_path / "posts", titles)
    out = make(
        tags_mixture,
        tmp_path / "out",
        *("--tagged", posts, "--categorised", save_set(tmp_path / "news", news)),
        *("--support", save_set(tmp_path / "help", [{"text": text} for text in support]), posts),
        *("--untagged", save_set(tmp_path / "talk", [{"text": "lunch anyone"}] * 20)),
    )
    sets = {folder.name: read_tagged(folder / TRAIN) for folder in out.iterdir()}
    assert {name: {tuple(row.tags) for row in rows} for name, rows in sets.items()} == {
        "posts": {("wireless",)},
        "news": {("sport",)},
        "help": {("wireless",), ()},
        "talk": {()},
    }
    assert all(("wifi" in text) == bool(tags) and "ann" not in text for text, tags in sets["help"])
    assert 0 < sum("lunch" in text or "ok" in text for text, _ in sets["posts"]) < 20
    assert [row.text for row in read_tagged(out / "posts/dev.jsonl.gz")] == [row["text"] for row in titles]


def test_the_segmenters_mixture_has_a_boundary_wherever_the_source_changes(tmp_path):
    rng = random.Random(0)
    articles = [
        {
            "turns": [{"text": f"{subject} {n}"} for n in range(36)],
            "starts": sorted(rng.sample(range(1, 36), 6)),
        }
        for subject in shared.VOCABULARIES
    ]
    messages = [
        {"group": group, "id": n, "sender": "ann", "text": f"{group} {n}", "parents": [n - 1] if n else []}
        for group in "abc"
        for n in range(90)
    ]
    out = make(
        segment_mixture,
        tmp_path / "out",
        *("--articles", save_set(tmp_path / "wiki", articles)),
        *("--chat", save_set(tmp_path / "irc", messages)),
    )
    for article, kept in zip(articles, read_segmented(out / "wiki" / TRAIN), strict=True):
        assert len(kept.turns) == 36
        assert kept.starts
        assert set(kept.starts) <= set(article["starts"])
    for name in ("wiki-spliced", "irc-spliced"):
        items = read_segmented(out / name / TRAIN)
        assert any(item.starts for item in items)
        for item in items:
            places = [turn.text.split() for turn in item.turns]
            for index, ((before, n), after) in enumerate(pairwise(places), 1):
                assert after == [before, str(int(n) + 1)] or index in item.starts
