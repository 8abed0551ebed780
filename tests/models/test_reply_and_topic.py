"""Training, scoring and adapting through the command line, on made-up chat; and the torch path."""

import json
import random
import shutil
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest
import torch
from click.testing import CliRunner
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from tests.engine.chats import SAMPLE, START, assert_same, tangle
from unsnarl import Engine, InputError, Settings
from unsnarl.cli.main import cli
from unsnarl.errors import ModelError
from unsnarl.models.encoders import RETRIEVER
from unsnarl.models.registry import SHIPPED, ModelRegistry

STORED = Path(__file__).parent / "stored_v2" / "threads"
SUBJECTS = [
    "wifi driver kernel laptop router signal",
    "pizza cheese oven dinner tomato dough",
    "football goal referee league striker match",
    "火车 车票 高铁 车站 座位 行李",
    "guitar chord melody concert drummer song",
]


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return path


def about(subject, rng):
    return " ".join(rng.sample(SUBJECTS[subject].split(), 3))


def threaded(count, seed):
    """Each message follows the last one on its subject; now and then a question starts the subject afresh."""
    rng, latest = random.Random(seed), {}
    for number in range(count):
        subject = rng.randrange(len(SUBJECTS))
        starts = subject not in latest or rng.random() < 0.15
        yield {
            "group": f"g{seed}",
            "id": number,
            "sender": f"user{rng.randrange(9)}",
            "time": START + timedelta(0, 20 * number),
            "text": about(subject, rng) + " ?" * starts,
            "parents": [] if starts else [latest[subject]],
        }
        latest[subject] = number


@pytest.fixture(scope="module")
def replies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "made-up"
    for seed, (split, count) in enumerate({"train": 1200, "dev": 250, "test": 250}.items()):
        write(folder / f"{split}.jsonl", threaded(count, seed))
    return folder


@pytest.mark.training
def test_a_trained_reply_model_has_learned_its_data(replies, tmp_path):
    run("train", "reply", replies, "-o", tmp_path, "--epochs", 4)
    scores = json.loads(run("evaluate", "reply", replies, "--models", tmp_path, "--json", "--intervals"))
    assert scores["link_f1"] > 80 and scores["link_f1_margin"] < 20
    assert "made-up" in (tmp_path / "reply" / "README.md").read_text()


@pytest.mark.training
def test_ablations_train_and_serve_and_a_seed_gives_the_same_weights(tmp_path):
    data = write(tmp_path / "chat.jsonl", threaded(120, 0))
    without = ["--without", "adaptive", "--without", "hgat", "--without", "siamese"]
    for name in "ab":
        run("train", "reply", data, "-o", tmp_path / name, "--epochs", 1, *without)
    first, second = ((tmp_path / name / "reply" / "model.safetensors").read_bytes() for name in "ab")
    assert first == second and b"lstm" not in first and b"node_level" not in first
    assert json.loads(run("evaluate", "reply", data, "--models", tmp_path / "a", "--json"))["link_f1"] > 20


@pytest.mark.training
def test_a_trained_topic_model_has_learned_its_data(tmp_path):
    def item(rng):
        lengths = [rng.randint(3, 6) for _ in range(3)]
        subjects = rng.sample(range(len(SUBJECTS)), 3)
        turns = [{"text": about(s, rng)} for s, n in zip(subjects, lengths, strict=True) for _ in range(n)]
        return {"turns": turns, "starts": [lengths[0], lengths[0] + lengths[1]]}

    rng = random.Random(0)
    for split, count in {"train": 200, "dev": 20, "test": 20}.items():
        write(tmp_path / "talks" / f"{split}.jsonl", [item(rng) for _ in range(count)])
    run("train", "topic", tmp_path / "talks", "-o", tmp_path / "out", "--epochs", 3)
    assert (
        json.loads(run("evaluate", "topic", tmp_path / "talks", "--models", tmp_path / "out", "--json"))["pk"]
        < 0.15
    )


def with_a_habit(count):
    """In this group a reply always answers the message three before it."""
    chat = [{**record, "parents": None} for record in threaded(count, 5)]
    for record in chat[3::2]:
        record |= {"reply_to": record["id"] - 3, "text": "re " + record["text"]}
    return chat


def habit_found(models):
    """How many of 100 such replies a model finds without their native links."""
    hidden = [{**r, "time": r["time"].isoformat(), "reply_to": None} for r in with_a_habit(1200)[-200:]]
    return sum(
        e.parent == str(int(e.id) - 3) for e in Engine(Settings(models=models)).feed_many(hidden)[1::2]
    )


@pytest.mark.training
def test_adapting_learns_a_groups_habit_and_still_starts_threads(tmp_path):
    printed = run("adapt", write(tmp_path / "chat.jsonl", with_a_habit(1200)), "-o", tmp_path / "out")
    assert "before" in printed and "Saved" in printed
    assert habit_found(tmp_path / "out") > habit_found(None) + 20
    engines = (Engine(Settings(models=models)) for models in (None, tmp_path / "out"))
    starts = [sum(event.parent is None for event in engine.feed_many(SAMPLE)) for engine in engines]
    assert starts[1] >= 0.6 * starts[0]


@pytest.mark.training
def test_adapting_learns_starts_from_corrections(tmp_path):
    chat = list(threaded(900, 3))
    corrections = [
        {"kind": "correct", "group": r["group"], "id": r["id"], "parent": (r["parents"] or [None])[0]}
        for r in chat
    ]
    assert "Saved" in run("adapt", write(tmp_path / "chat.jsonl", chat + corrections), "-o", tmp_path / "out")
    unseen = write(tmp_path / "unseen.jsonl", threaded(300, 4))
    before, after = (
        json.loads(run("evaluate", "reply", unseen, "--json", *models))
        for models in ([], ["--models", tmp_path / "out"])
    )
    assert after["starts_f1"] > before["starts_f1"] + 10 and after["link_f1"] > before["link_f1"] + 10


@pytest.mark.slow
def test_adapting_needs_native_replies(tmp_path):
    with pytest.raises(InputError, match="0 native replies"):
        run("adapt", write(tmp_path / "chat.jsonl", threaded(100, 0)), "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("models", [None, STORED], ids=["shipped", "format 2"])
def test_the_device_path_answers_as_the_exported_graphs(monkeypatch, models):
    """A GPU runs the features and the networks on torch tensors. Here the CPU does, under another name."""
    records = [*SAMPLE, *tangle(0, 300)]
    exported = Engine(Settings(models=models)).feed_many(records)
    monkeypatch.setattr(ModelRegistry, "torch_device", "cpu:0")
    engine = Engine(Settings(device="cuda", models=models))
    found = engine.feed_many(records[:300])
    for group in list(engine.groups):
        engine.restore(engine.dump(group))
    assert_same(found + engine.feed_many(records[300:]), exported)
    assert torch.is_tensor(engine._annotator.cache["reply_state"])


def require_reranker():
    repository, revision = RETRIEVER.partition("#")[0].split("@")
    try:
        hf_hub_download(repository, "config.json", revision=revision)
    except OSError:
        pytest.skip(f"the model hub does not serve {repository} here")


@pytest.mark.server
def test_the_accurate_profile_is_online_and_resumes_from_the_fast_one():
    require_reranker()
    accurate, fast = Engine(Settings(profile="accurate", device="cpu")), Engine()
    events = accurate.feed_many(SAMPLE)
    assert [e.confidence for e in events] != [e.confidence for e in fast.feed_many(SAMPLE)]
    for group in list(fast.groups):
        fast.drop(group)
        accurate.drop(group)
    fast.replay(SAMPLE[:20], events[:20])
    accurate.restore(fast.dump(SAMPLE[0].group))
    assert_same(list(map(accurate.feed, SAMPLE[20:])), events[20:])


@pytest.mark.server
@pytest.mark.training
def test_a_cross_encoder_trains_and_serves(tmp_path):
    require_reranker()
    data = write(tmp_path / "chat.jsonl", threaded(150, 0))
    run("train", "reply", data, "-o", tmp_path / "out", "--epochs", 1, "--profile", "accurate")
    weights = load_file(tmp_path / "out" / "reply" / "model.safetensors")
    assert all(array.any() for name, array in weights.items() if name.endswith(".up"))
    assert json.loads(run("evaluate", "reply", data, "--models", tmp_path / "out", "--json"))["link_f1"] > 20


def test_folders_of_format_2_give_the_answers_that_they_gave():
    """The release that wrote format 2 trained these on the made-up data above, and recorded the answers."""
    events = Engine(Settings(models=STORED)).feed_many(
        json.loads((STORED / "records.json").read_text("utf-8"))
    )
    parents, confidences, similarities = zip(*json.loads((STORED / "answers.json").read_text()), strict=True)
    assert tuple(event.parent for event in events) == parents
    assert [event.confidence for event in events] == pytest.approx(confidences, abs=1e-4)
    assert [event.topic_score for event in events] == pytest.approx(similarities, abs=1e-4)


@pytest.mark.training
def test_a_folder_of_format_2_can_be_adapted(tmp_path):
    chat = write(tmp_path / "chat.jsonl", with_a_habit(600))
    assert "Saved" in run("adapt", chat, "--models", STORED, "-o", tmp_path / "out")
    assert habit_found(tmp_path / "out") > habit_found(STORED) + 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda features: features["pair"].append("moon_phase"), "does not compute .moon_phase"),
        (lambda features: features["pair"].pop(), "where its weights read"),
        (lambda features: features["message"].pop(), "where its weights read"),
        (lambda features: features.pop("thread"), "lists no thread features"),
    ],
)
def test_a_config_whose_features_do_not_fit_is_refused(tmp_path, change, cause):
    path = shutil.copytree(SHIPPED / "fast" / "reply", tmp_path / "reply") / "config.json"
    config = json.loads(path.read_text())
    change(config["features"])
    path.write_text(json.dumps(config))
    with pytest.raises(ModelError, match=cause):
        Engine(Settings(models=tmp_path))


def test_a_wrong_model_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no model"):
        Engine(Settings(models=tmp_path))
    config = shutil.copytree(SHIPPED / "fast" / "topic", tmp_path / "topic") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(ModelError, match="newer than this release"):
        Engine(Settings(models=tmp_path))
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 1}))
    with pytest.raises(ModelError, match="train it again"):
        Engine(Settings(models=tmp_path))


def test_the_shipped_weights_fit_their_budget_and_have_cards():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 40_000_000
    cards = [path.with_name("README.md") for path in files if path.name == "config.json"]
    assert len(cards) >= 8 and all("licence" in card.read_text("utf-8").lower() for card in cards)
