"""G-RNN: the shipped tags, and users' own sets."""

import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

from tests.models import text_models as shared
from unsnarl.errors import InputError
from unsnarl.models.folder import read_weights
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.data import Tagged, read_tagged
from unsnarl.models.tags.excerpt import thread_text
from unsnarl.models.tags.features import Document
from unsnarl.models.tags.knn import KnnTagger
from unsnarl.models.tags.knn_training import build_knn_index
from unsnarl.models.tags.mentions import MentionFinder
from unsnarl.models.tags.predictor import Tagger
from unsnarl.models.tags.scores import ranking_scores
from unsnarl.models.training.corpus import positive_pmi

FITTING = {
    "How do I sort a pandas dataframe by two columns?": "pandas",
    "NullPointerException in my Spring controller": "java",
    "hi all\nmy wifi drops every few minutes on this laptop\nany ideas": "wireless",
    "grub shows no menu after I installed the new kernel": "grub2",
    "python怎么读取json文件": "python",
    "湖人队昨晚的比赛赢了吗，詹姆斯得了多少分": "体育运动",
    "期中考试改到下周三了\n范围是前五章": "考试",
    "周六聚餐去哪\n火锅吧\n好": "吃喝",
    "anyone up for football on saturday": "sports",
}
UNFITTING = [
    "",
    "ok",
    "哈哈哈",
    "can someone clean the windows this weekend\nand the rust on the gate",
    "I love Monty Python",
    "the driver was late again\nhow did he react",
    "这些问题我们集中考虑一下",
]


@pytest.fixture(scope="module")
def tagger():
    return Tagger(shared.library())


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    rng, rows = random.Random(0), ["text,tags"]
    for _ in range(120):
        subjects = rng.sample(list(shared.VOCABULARIES), rng.randint(1, 2))
        rows.append(
            f'{" ".join(shared.sentence(subject, rng) for subject in subjects)},"{", ".join(subjects)}"'
        )
    path = tmp_path_factory.mktemp("data") / "posts.csv"
    path.write_text("\n".join(rows), "utf-8")
    return path


def test_shipped_tags(tagger):
    for (text, tag), found in zip(FITTING.items(), tagger.tag(list(FITTING)), strict=True):
        assert tag in found, text
        assert len(found) <= 3


def test_no_tag_when_none_fits(tagger):
    assert tagger.tag(UNFITTING) == [[]] * len(UNFITTING)
    assert tagger.tag([]) == []


def test_a_language_is_tagged_only_where_it_is_named(tagger):
    [tags] = tagger.tag(
        ["How do I make an async method of my class library return a task?\nin python, use asyncio"]
    )
    assert tags == ["python"]


def test_one_weak_cue_is_not_enough_and_a_false_cue_hides_a_real_one():
    config = TagsConfig(
        model="tags",
        tags=["cars", "pets"],
        cues={"cars": ["spare-tyre"], "pets": ["猫", "puppy"]},
        weak_cues={"cars": ["oil", "engine"]},
        false_cues=("熊猫",),
    )
    texts = ["oil, more oils", "engine oil", "two spare tyres", "a spare", "看熊猫", "小猫 and puppies"]
    assert [list(MentionFinder(config).find(text)) for text in texts] == [[], [0], [0], [], [], [1]]


def test_a_thread_is_read_without_links_names_and_placeholders():
    texts = ["[图片]", None, "@python see https://example.org/java\nplease", "```\nimport docker\n```ok"]
    assert thread_text(texts).split() == ["see", "please", "ok"]
    assert thread_text(itertools.repeat("and so on")).count("\n") < 100


def test_batching_changes_no_answer(tagger):
    texts = [*FITTING, *UNFITTING, *shared.ODD_TEXTS] * 2
    alone = np.concatenate([tagger.probabilities([text]) for text in texts])
    np.testing.assert_allclose(tagger.probabilities(texts), alone, atol=1e-5)


@pytest.mark.slow
def test_the_graph_equals_the_torch_network(tagger):
    original = Tagger(shared.library(kind=shared.TorchLibrary))
    for texts in ([*FITTING, *shared.ODD_TEXTS], [""]):
        np.testing.assert_allclose(tagger.probabilities(texts), original.probabilities(texts), atol=1e-4)


@pytest.mark.training
def test_a_users_own_set_replaces_the_shipped_one(posts, tmp_path):
    own = Tagger(shared.library(shared.train("tags", posts, tmp_path, "--epochs", 8)))
    one, two, none = own.tag(
        ["the pension and the taxes", "compost weeds roses 医生 手术 病人", "see you all tomorrow"]
    )
    assert (one, sorted(two), none) == (["money"], ["garden", "医院"], [])
    assert not [name for name in read_weights(tmp_path / "tags") if name.startswith("text_")]


def test_the_nearest_training_texts_vote():
    def document(*nodes):
        return Document(np.array(nodes, np.int64), np.ones(len(nodes), np.float32), None, None)

    # Term 0 is in every text, so it tells nothing.
    texts = [document(0, 1, 2), document(0, 2, 3), document(0, 4)] * 4
    targets = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0]] * 4, bool)
    knn = KnnTagger(build_knn_index(texts, targets, 6), 3)
    logits = knn.logits([document(0, 1, 2), document(3), document(0, 4), document(0, 5), document()])
    assert [np.flatnonzero(row > 0).tolist() for row in logits] == [[0], [1, 2], [], [], []]


@pytest.mark.training
def test_it_learns_without_the_gcn_and_scores_the_votes_apart(posts, tmp_path):
    shared.train("tags", posts, tmp_path, "--without", "gcn", "--votes", "--epochs", 5)
    weights = read_weights(tmp_path / "tags")
    assert "text_nodes" in weights
    assert not [name for name in weights if "gcn" in name]
    scores = shared.evaluate("tags", posts, "--models", tmp_path)
    assert scores["p@1"] > 90
    assert scores["f1@3 without votes"] > 55


@pytest.mark.training
def test_data_with_no_tag_is_refused(tmp_path):
    data = shared.save_lines(tmp_path / "bare.jsonl", [{"text": "hello", "tags": []}] * 5)
    with pytest.raises(InputError, match="no training row has a tag"):
        shared.train("tags", data, tmp_path / "out")


@pytest.mark.parametrize(
    "cell", [["c#", "a b"], "c#, a b", "c#|a b", "['c#', 'a b']", "<c#><a b>", "c#、a b、c#"]
)
def test_ways_to_write_a_list_of_tags(tmp_path, cell):
    data = shared.save_lines(tmp_path / "rows.jsonl", [{"text": "t", "tags": cell}])
    assert read_tagged(data) == [Tagged("t", ["c#", "a b"])]


def test_a_name_inside_a_longer_one_is_told_apart():
    finder = MentionFinder(TagsConfig(model="tags", tags=["cream", "ice-cream", "烤鸭", "eggs"]))
    found = finder.find("Two ice creams\n和北京烤鸭")
    assert {tag: (m.mentioned, m.in_title, m.nested) for tag, m in found.items()} == {
        0: (False, False, True),
        1: (True, True, False),
        2: (True, False, False),
    }


def test_scores_are_means_over_the_texts():
    probabilities = np.array([[0.9, 0.8, 0.7, 0.1], [0.1, 0.2, 0.3, 0.4], [0.5, 0.5, 0.5, 0.5]])
    examples = [Tagged("", ["a", "d"]), Tagged("", ["c"]), Tagged("", [])]
    scores = ranking_scores(probabilities, "abcd", examples)
    assert scores["p@1"] == 50
    assert scores["r@3"] == 75
    assert scores["f1@3"] == pytest.approx(100 * (2 / 5 + 2 / 4) / 2)


def test_pmi_joins_the_words_that_go_together():
    texts = [[1, 2, 5]] * 10 + [[3, 4, 5]] * 10 + [[0, 5, 0]] * 10
    left, right, pmi = positive_pmi(np.ravel(texts), np.arange(0, 91, 3), 6, window=20)
    assert sorted(zip(left, right, strict=True)) == [(1, 2), (2, 1), (3, 4), (4, 3)]
    assert (pmi > 0.9).all()


def test_a_folder_of_format_2_answers_as_in_its_release():
    folder = Path(__file__).parent / "stored_v2"
    expected = json.loads((folder / "tags/answers.json").read_bytes())
    found = Tagger(shared.library(folder)).probabilities(expected["texts"])
    np.testing.assert_allclose(found, expected["probabilities"], atol=1e-5)
