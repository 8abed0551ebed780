"""The endings of an encoder's name, and the text models on a tiny transformer."""

import random

import numpy as np
import pytest
import torch
import transformers

from tests.models import text_models as shared
from unsnarl.models.segment.config import SegmentConfig


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(shared.VOCABULARIES.values()).split()]
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return folder


def test_the_endings_choose_a_layer_and_the_sum_of_cls(bert):
    first, second, deeper, summed, leading = (
        shared.library().encoder(f"{bert}{ending}").encode(["tulip anchor"])
        for ending in ("#1", "", "#9", "#cls", "#first")
    )
    assert not np.allclose(first.table, second.table)
    np.testing.assert_array_equal(deeper.table, second.table)
    total = first.table[0] + second.table[0]
    np.testing.assert_allclose(summed.sentences[0], total / np.linalg.norm(total), atol=1e-5)
    np.testing.assert_allclose(
        leading.sentences[0], second.table[0] / np.linalg.norm(second.table[0]), atol=1e-5
    )


@pytest.mark.parametrize(("model", "metric"), [("segment", "pk"), ("classify", "accuracy"), ("tags", "p@1")])
def test_each_model_trains_and_serves(bert, tmp_path, model, metric):
    rng, rows = random.Random(0), []
    for subject in ["garden", "money"] * 20:
        turns = [{"text": shared.sentence(about, rng)} for about in [subject] * 5 + ["sailing"] * 5]
        rows.append({**turns[0], "label": subject, "tags": [subject], "turns": turns, "starts": [5]})
    data = shared.save_lines(tmp_path / "rows.jsonl", rows)
    models = shared.train(model, data, tmp_path / "models", "--encoder", bert, "--epochs", 4)
    score = shared.evaluate(model, data, "--models", models)[metric]
    if model == "segment":
        assert score < 0.1
        assert shared.library(models).load("segment", SegmentConfig).config.encoder.endswith("#cls")
    else:
        assert score > 90
