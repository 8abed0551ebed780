"""The training data of the shipped segmenter."""

import random
from itertools import pairwise

import pytest

from tests.models import text_models as shared
from unsnarl.models.training.corpus import write_split
from unsnarl.models.training.segmentation import read_segmented

pytestmark = pytest.mark.training

TRAIN = "train.jsonl.gz"


def save_set(folder, rows):
    for split in ("train", "dev"):
        write_split(folder, split, rows)
    return folder


def test_the_segmenters_mixture_has_a_boundary_wherever_the_source_changes(tmp_path):
    from recipes.segment import write_mixture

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
    out = tmp_path / "out"
    write_mixture([save_set(tmp_path / "wiki", articles)], [], [save_set(tmp_path / "irc", messages)], out)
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
