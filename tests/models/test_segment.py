"""MHG-TS: chapters of documents and chat, at any length."""

import json
import random
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest

from tests.models import text_models as shared
from unsnarl.models.segment.config import PeakPicking
from unsnarl.models.segment.features import BLOCK, MARGIN, batch_of, blocks
from unsnarl.models.segment.openings import keyword_features, spelling_features
from unsnarl.models.segment.predictor import Segmenter, boundary_probabilities, choose_starts
from unsnarl.models.segment.scores import boundary_similarity, window_diff

ENGLISH = [
    """Honey bees live in colonies of many thousands of workers around one queen.
    The workers gather nectar and pollen from flowers near the hive.
    Inside the hive the bees turn the nectar into honey and store it in wax combs.
    A queen bee may lay two thousand eggs on a summer day.
    In winter the colony clusters together and lives on its honey.
    Beekeepers take only the combs that the bees can spare.""",
    """The central bank raised interest rates for the third time this year.
    Inflation has stayed well above the target that the bank set itself.
    Higher rates make mortgages and business loans more expensive.
    Several economists warned that the economy could slip into recession.
    The stock market fell and the currency rose after the decision.
    The bank said that rates would stay high until prices settle.""",
    """The home team scored its first goal after only four minutes of the match.
    Their striker headed in a corner while the goalkeeper stood still.
    The visitors won a penalty just before half time and made it level.
    In the second half the referee sent off a defender.
    A late goal gave the home team the match and first place in the league.
    The coach praised his players and the fans in the stadium.""",
]
CHINESE = [
    "受冷空气影响 今天夜间全市将有大雪 气温下降十度左右 "
    "气象台已发布暴雪预警 降雪将持续到明天下午 请市民注意防寒保暖",
    "昨晚的足球联赛中 主队前锋上半场连进两球 客队下半场点球扳回一分 "
    "最终主队赢得比赛 球队升至联赛第一 教练赛后称赞了球员",
    "央行今天宣布下调存款利率 多家银行随后调整贷款利率 股市午后大幅上涨 "
    "银行股涨幅居前 分析师认为降息有利于经济增长",
]


def spliced(n_chapters, rng):
    subjects = [list(shared.VOCABULARIES)[index % 4] for index in range(rng.randrange(4), 99)][:n_chapters]
    chapters = [[shared.sentence(subject, rng) for _ in range(rng.randint(6, 11))] for subject in subjects]
    return [text for chapter in chapters for text in chapter], list(accumulate(map(len, chapters[:-1])))


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(shared.library())


@pytest.mark.parametrize("passages", [[p.split("\n") for p in ENGLISH], [p.split() for p in CHINESE]])
def test_shipped_chapters(segmenter, passages):
    assert segmenter.starts([text.strip() for passage in passages for text in passage]) == [6, 12]


def test_one_subject_is_one_chapter(segmenter):
    assert segmenter.starts(ENGLISH[0].split("\n")) == []
    assert segmenter.starts(["ok"] * 300) == []


@pytest.mark.parametrize("texts", [[], ["one"], ["", ""], shared.ODD_TEXTS])
def test_odd_inputs_give_valid_starts(segmenter, texts):
    assert np.isfinite(segmenter.probabilities(texts)).all()
    assert set(segmenter.starts(texts)) <= set(range(1, len(texts)))


def test_a_long_text_is_read_alike_all_the_way(segmenter):
    """It repeats in step with the blocks, so every block but those at the ends sees the same."""
    stride = BLOCK - 2 * MARGIN
    texts = spliced(30, random.Random(0))[0][:stride] * 30
    inner = segmenter.probabilities(texts)[2 * stride : -2 * stride].reshape(-1, stride)
    assert inner.max() > 0.1
    np.testing.assert_allclose(inner, np.broadcast_to(inner[0], inner.shape), atol=1e-5)


@pytest.mark.parametrize("length", [1, BLOCK, BLOCK + 1, 2 * BLOCK - MARGIN, 1000])
def test_blocks_decide_each_sentence_once_with_context(length):
    places = np.arange(length)
    decided = [places[span][part] for span, part in blocks(length)]
    assert np.concatenate(decided).tolist() == places.tolist()
    for span, part in blocks(length):
        assert span.start == 0 or part.start >= MARGIN
        assert span.stop == length or part.stop <= BLOCK - MARGIN


def test_batching_changes_no_answer(segmenter):
    texts = spliced(9, random.Random(0))[0]
    encoded = shared.library().static.encode(texts)
    spans = [slice(0, 50), slice(50, 53)]
    some = [segmenter._builder.build(texts, encoded.sentences, encoded, span) for span in spans]
    assert batch_of(some).mask.sum(axis=1).tolist() == [50, 3]
    for together, block in zip(boundary_probabilities(segmenter._part, some), some, strict=True):
        [alone] = boundary_probabilities(segmenter._part, [block])
        np.testing.assert_allclose(together[: len(alone)], alone, atol=1e-5)


@pytest.mark.slow
def test_the_graph_equals_the_torch_network(segmenter):
    original = Segmenter(shared.library(kind=shared.TorchLibrary))
    for texts in (spliced(30, random.Random(0))[0], shared.ODD_TEXTS, [""]):
        np.testing.assert_allclose(segmenter.probabilities(texts), original.probabilities(texts), atol=1e-4)


def test_a_peak_counts_the_probabilities_around_it():
    probabilities = np.zeros(200, np.float32)
    probabilities[[0, 40]] = 1, 0.3
    probabilities[120:125] = 0.1, 0.15, 0.2, 0.15, 0.1
    assert choose_starts(probabilities, PeakPicking(threshold=0.5, reach=0.1, easing=0)) == [122]
    assert choose_starts(probabilities, PeakPicking(threshold=0.25, reach=0, easing=0)) == [40]


def test_a_return_to_the_subject_and_a_leap_back_in_time_are_signalled():
    texts = ["Okafor won in 2004.", "She retired in 2011, ticket 120115.", "Okafor was born in 1980."]
    named = np.array([[1], [0], [1]], np.float32)
    assert keyword_features(named, named, np.ones(1, np.float32))["opens_with_subject"].tolist() == [1, 0, 1]
    spelling = spelling_features(texts)
    np.testing.assert_allclose(np.expm1(spelling["log_years_back"]), [0, 0, 31])
    np.testing.assert_allclose(np.expm1(spelling["log_years_ahead"]), [0, 7, 0])


def test_scores():
    assert boundary_similarity([3, 9], [3, 9]) == boundary_similarity([], []) == 1
    assert boundary_similarity([3, 9], [3, 10, 15]) == pytest.approx(1.5 / 3)
    # Of the nine windows of three gaps, three hold gap 6.
    assert window_diff([5], [5, 6], 12) == pytest.approx(3 / 9)


@pytest.mark.training
@pytest.mark.parametrize("options", [[], ["--without", "keywords", "--without", "sentences"]])
def test_training_on_a_users_items(tmp_path, options):
    rng = random.Random(0)
    items = (spliced(rng.randint(2, 4), rng) for _ in range(30))
    rows = [{"turns": [{"text": text} for text in texts], "starts": starts} for texts, starts in items]
    data = shared.save_lines(tmp_path / "items.jsonl", rows)
    models = shared.train("segment", data, tmp_path / "models", "--epochs", 5, *options)
    scores = shared.evaluate("segment", data, "--models", models)
    assert scores["pk"] < 0.05
    assert scores["boundary similarity"] > 0.9


def test_a_folder_of_format_2_answers_as_in_its_release():
    folder = Path(__file__).parent / "stored_v2"
    expected = json.loads((folder / "segment/answers.json").read_bytes())
    found = Segmenter(shared.library(folder)).probabilities(expected["texts"])
    np.testing.assert_allclose(found, expected["probabilities"], atol=1e-5)
