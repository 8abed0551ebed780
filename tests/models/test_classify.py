"""BERT_BGCN: the shipped acts, and users' own classifiers."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from recipes.act_rules import act_by_rule
from tests.models import text_models as shared
from unsnarl import Engine, Settings
from unsnarl.errors import InputError, ModelError
from unsnarl.models.classify.data import read_labelled
from unsnarl.models.classify.grams import Grams
from unsnarl.models.classify.predictor import Classifier
from unsnarl.models.classify.regression import MAX_GRAM_LABELS, fit_grams
from unsnarl.models.folder import read_weights

ACTS = {
    "question": [
        "is the build server down?",
        "how do i mount a usb drive",
        "anyone know why the tests hang",
        "hi, where can I find the logs?",
        "thanks, and how do I undo that?",
        "请问这个怎么装",
        "有人用过redis吗",
        "周末去哪玩",
        "这样改可以？",
    ],
    "thanks": ["thanks!", "thx, that worked", "Thank you so much", "谢谢大佬", "搞定了，多谢"],
    "greeting": ["hi", "Good morning all", "hello everyone!", "大家好", "早上好", "晚安"],
    "statement": [
        "try restarting the service",
        "I know how to do it",
        "hi, my sound is broken since the update",
        "thanks, but it still fails",
        "no thanks",
        "what a day",
        "thanks to the cache it is quick",
        "不用了谢谢",
        "see https://example.org/search?q=grub",
        "我也遇到了",
        "我不知道为什么",
        "哈哈哈",
        "[image]",
        "",
    ],
}
TEXTS = [text for texts in ACTS.values() for text in texts]


def probabilities(classifier, texts):
    return classifier.probabilities(classifier.encoder.encode(texts, classifier.max_tokens))


def predict(classifier, texts):
    return classifier.predict(classifier.encoder.encode(texts, classifier.max_tokens))


@pytest.fixture(scope="module")
def act():
    return Classifier(shared.library(), "act")


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """As a Chinese spreadsheet saves it."""
    rng = random.Random(0)
    rows = [f"{shared.sentence(subject, rng)};{subject}" for subject in [*shared.VOCABULARIES] * 15]
    path = tmp_path_factory.mktemp("data") / "subject.csv"
    path.write_text("\r\n".join(["Text;Label", *rows]), "utf-8-sig")
    return path


@pytest.fixture(scope="module")
def trained(sheet):
    return shared.train("classify", sheet, sheet.parent / "models", "--epochs", 8)


@pytest.mark.parametrize("label", ACTS)
def test_shipped_acts(act, label):
    assert dict(zip(ACTS[label], predict(act, ACTS[label]), strict=True)) == dict.fromkeys(ACTS[label], label)


def test_a_question_deep_in_a_long_message_is_found(act):
    story = "the laptop came back from repair on monday and I put the old disk in again. " * 3
    texts = [story + "should I reinstall? " + story, story + story]
    assert predict(act, texts) == ["question", "statement"]


def test_batching_changes_no_answer(act):
    texts = (TEXTS + shared.ODD_TEXTS) * 3
    alone = np.concatenate([probabilities(act, [text]) for text in texts])
    np.testing.assert_allclose(probabilities(act, texts), alone, atol=1e-5)
    assert predict(act, []) == []


def test_the_graph_equals_the_torch_network(act):
    original = Classifier(shared.library(kind=shared.TorchLibrary), "act")
    texts = TEXTS + shared.ODD_TEXTS
    np.testing.assert_allclose(probabilities(act, texts), probabilities(original, texts), atol=1e-4)


def test_serving_the_text_models_never_imports_torch():
    program = """
import sys
from pathlib import Path
from unsnarl.models.classify.predictor import Classifier
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.segment.predictor import Segmenter
from unsnarl.models.tags.predictor import Tagger
library, texts = ModelRegistry(), ["hello", "my wifi drops"]
Classifier(library, "act").predict(library.static.encode(texts))
Tagger(library).tag(texts), Segmenter(library).starts(texts)
assert not {"torch", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_users_classifier_is_named_after_its_data_and_fills_labels(trained):
    engine = Engine(settings=Settings(models=trained))
    event = engine.feed({"group": "g", "id": "1", "sender": "ann", "text": "the mortgage interest went up"})
    assert event.labels == {"subject": "money"}


def test_evaluate_finds_the_classifier(trained, sheet):
    assert shared.evaluate("classify", sheet, "--models", trained)["accuracy"] > 95


def test_evaluate_refuses_a_classifier_of_other_labels(sheet):
    with pytest.raises(InputError, match="--name"):
        shared.evaluate("classify", sheet)


@pytest.mark.parametrize("part", ["bilstm", "gcn", "grams"])
def test_an_ablation_has_no_such_weights_and_still_learns(sheet, tmp_path, part):
    shared.train("classify", sheet, tmp_path, "--without", part, "--name", "lean", "--epochs", 8)
    assert not [name for name in read_weights(tmp_path / "labels/lean") if part in name]
    assert shared.evaluate("classify", sheet, "--models", tmp_path)["accuracy"] > 90


def test_grams_see_order_and_the_characters_of_words_never_met():
    static = shared.library().static
    texts = ["dog bites man", "man bites dog", "医生 医院 医学", "火车 汽车 车站"]
    weights = fit_grams(static, static.encode(texts * 20), np.tile(np.arange(4), 20), np.ones(4))
    logits = Grams(static).logits(static.encode([*texts[:2], "医疗", "车辆"]), weights)
    assert logits.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_many_labels_do_without_grams(tmp_path):
    rows = [{"text": f"room {label}", "label": label} for label in range(MAX_GRAM_LABELS + 1)] * 3
    shared.train("classify", shared.save_lines(tmp_path / "rooms.jsonl", rows), tmp_path, "--epochs", 1)
    assert "grams" not in read_weights(tmp_path / "labels/rooms")
    assert len(predict(Classifier(shared.library(tmp_path), "labels/rooms"), ["room 1"])) == 1


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("a,x\nb,x\nc,x", [], "labels"),
        ("a,x\nb,\nc,y", [], "line 3: no label"),
        ("a,x", [], "too few"),
        ("a,x\nb,y\nc,x\nd,y", ["--name", "../up"], "cannot name"),
        ("a,x\nb,y\nc,x\nd,y", ["--name", "act"], "must be among"),
        ("a,x\nb,y\nc,x\nd,y", ["--without", "wings"], "choose from"),
    ],
)
def test_bad_training_input_names_its_cause(tmp_path, rows, options, cause):
    (tmp_path / "bad.csv").write_text(f"text,label\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        shared.train("classify", tmp_path / "bad.csv", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_labels_as_people_write_them(tmp_path):
    rows = [
        {"text": "a", "label": label} for label in (1, 0, 1.0, "１", "01", True, " spam ", "Spam", "spam")
    ]
    rows.append({"text": " ", "label": "-"})
    found = read_labelled(shared.save_lines(tmp_path / "rows.jsonl", rows))
    assert [row.label for row in found] == ["1", "0", "1", "1", "01", "true", "spam", "spam", "spam"]


def test_the_rules_agree_with_plain_cases():
    plain = {text: label for label, texts in ACTS.items() for text in texts if text != "周末去哪玩"}
    assert {text: act_by_rule(text) for text in plain} == plain


def test_an_encoder_name_with_a_wrong_ending():
    with pytest.raises(ModelError, match="#cls"):
        shared.library().encoder("some/encoder#deep")


def test_a_classifier_of_the_released_format_answers_as_it_did():
    folder = Path(__file__).parent / "stored_v2"
    expected = json.loads((folder / "labels/mood/answers.json").read_bytes())
    found = probabilities(Classifier(shared.library(folder), "labels/mood"), expected["texts"])
    np.testing.assert_allclose(found, expected["probabilities"], atol=1e-5)
