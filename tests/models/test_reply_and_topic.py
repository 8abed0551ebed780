"""Training, scoring and adapting through the command line, on made-up chat; and the torch path."""

import json
import random
import shutil
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from huggingface_hub import hf_hub_download

from tests.engine.chats import SAMPLE, START, assert_same
from unsnarl import Engine, InputError, Settings
from unsnarl.cli.main import cli
from unsnarl.errors import ModelError
from unsnarl.models.encoders import RETRIEVER
from unsnarl.models.registry import SHIPPED, ModelRegistry

STORED = Path(__file__).parent / "stored_v1"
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


def test_a_trained_reply_model_has_learned_its_data(replies, tmp_path):
    run("train", "reply", replies, "-o", tmp_path, "--epochs", 4)
    scores = json.loads(run("evaluate", "reply", replies, "--models", tmp_path, "--json", "--intervals"))
    assert scores["link_f1"] > 80 and scores["link_f1_margin"] < 20
    assert "made-up" in (tmp_path / "reply" / "README.md").read_text()


def test_ablations_train_and_serve_and_a_seed_gives_the_same_weights(tmp_path):
    data = write(tmp_path / "chat.jsonl", threaded(120, 0))
    without = ["--without", "adaptive", "--without", "hgat", "--without", "siamese"]
    for name in "ab":
        run("train", "reply", data, "-o", tmp_path / name, "--epochs", 1, *without)
    first, second = ((tmp_path / name / "reply" / "model.safetensors").read_bytes() for name in "ab")
    assert first == second and b"lstm" not in first and b"node_level" not in first
    assert len(Engine(Settings(models=tmp_path / "a")).feed_many(SAMPLE)) == len(SAMPLE)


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


def test_adapting_learns_a_groups_habit_and_still_starts_threads(tmp_path):
    chat = with_a_habit(1200)
    printed = run("adapt", write(tmp_path / "chat.jsonl", chat), "-o", tmp_path / "out")
    assert "before" in printed and "Saved" in printed

    hidden = [{**record, "time": record["time"].isoformat(), "reply_to": None} for record in chat[-200:]]
    before, after = (Engine(Settings(models=models)) for models in (None, tmp_path / "out"))
    found = [sum(e.parent == str(int(e.id) - 3) for e in x.feed_many(hidden)[1::2]) for x in (before, after)]
    assert found[1] > found[0] + 20
    starts = [sum(event.parent is None for event in x.feed_many(SAMPLE)) for x in (before, after)]
    assert starts[1] >= 0.6 * starts[0]


def test_adapting_needs_native_replies(tmp_path):
    with pytest.raises(InputError, match="0 native replies"):
        run("adapt", write(tmp_path / "chat.jsonl", threaded(100, 0)), "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_torch_networks_answer_as_their_exported_graphs(monkeypatch):
    """A GPU runs the torch networks. Here they run on the CPU, under another name for it."""
    exported = Engine().feed_many(SAMPLE)
    monkeypatch.setattr(ModelRegistry, "torch_device", "cpu:0")
    assert_same(Engine(Settings(device="cuda")).feed_many(SAMPLE), exported)


def test_the_accurate_profile_is_online_and_resumes_from_the_fast_one():
    repository, revision = RETRIEVER.partition("#")[0].split("@")
    try:
        hf_hub_download(repository, "config.json", revision=revision)
    except OSError:
        pytest.skip(f"the model hub does not serve {repository} here")
    settings = Settings(profile="accurate", device="cpu")
    engine = Engine(settings)
    assert (
        engine.library.folder("reply").parent.name == engine.library.folder("topic").parent.name == "accurate"
    )
    events = engine.feed_many(SAMPLE)
    assert_same(list(map(Engine(settings).feed, SAMPLE)), events)
    fast = Engine()
    fast.feed_many(SAMPLE[:3])
    engine.restore(fast.dump(SAMPLE[0].group))
    assert engine.feed(SAMPLE[3]).parent == "2"


def test_folders_of_the_first_format_give_the_answers_that_they_gave():
    """These were trained on the made-up data above, and are never made again."""
    events = Engine(Settings(models=STORED)).feed_many(
        json.loads((STORED / "records.json").read_text("utf-8"))
    )
    expected = json.loads((STORED / "answers.json").read_text())
    assert [event.parent for event in events] == [parent for parent, _ in expected]
    assert [event.topic_score for event in events[1:]] == pytest.approx(
        [s for _, s in expected[1:]], abs=1e-3
    )


def test_a_folder_of_the_first_format_can_be_adapted(tmp_path):
    chat = write(tmp_path / "chat.jsonl", with_a_habit(600))
    assert "Saved" in run("adapt", chat, "--models", STORED, "-o", tmp_path / "out")
    assert len(Engine(Settings(models=tmp_path / "out")).feed_many(SAMPLE)) == len(SAMPLE)


def test_a_wrong_model_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no model"):
        Engine(Settings(models=tmp_path))
    config = shutil.copytree(SHIPPED / "fast" / "topic", tmp_path / "topic") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(ModelError, match="newer than this release"):
        Engine(Settings(models=tmp_path))


def test_the_shipped_weights_fit_their_budget_and_have_cards():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 40_000_000
    cards = [path.with_name("README.md") for path in files if path.name == "config.json"]
    assert len(cards) >= 8 and all("licence" in card.read_text("utf-8").lower() for card in cards)
