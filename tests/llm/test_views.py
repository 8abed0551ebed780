"""The LLM's labels through the narrator, the commands and the bot."""

import json

import pytest
from click.testing import CliRunner

from tests.llm.endpoint import HIKE, HIKE_LABELS, messages, refusal
from tests.plugin.running import wait_for
from tests.plugin.stages.memory import MemoryStage
from unsnarl.cli.main import cli
from unsnarl.models.registry import ModelRegistry
from unsnarl.schema import to_json
from unsnarl.threads import Narrator, Scope

WIFI_LINE = "Dev: suggests reinstalling the Broadcom driver and rebooting"


@pytest.fixture(scope="module")
def library():
    return ModelRegistry()


@pytest.fixture(autouse=True)
def _labels_the_hike(endpoint):
    endpoint.respond = lambda request: HIKE_LABELS


@pytest.fixture
def run(configured, tmp_path):
    """Runs a command on the chat, which follows some older talk."""

    def run(command, *options):
        lines = [
            {
                "group": "g",
                "id": "old",
                "sender": "zoe",
                "text": "my salary is late",
                "time": "2026-01-01T00:00:00Z",
            }
        ]
        fields = ("group", "id", "sender", "sender_name", "time", "text")
        lines += [{name: getattr(message, name) for name in fields} for message in messages(*HIKE)]
        lines.append({"kind": "correct", "group": "g", "id": "m1", "parent": None})
        (tmp_path / "chat.jsonl").write_bytes(b"\n".join(map(to_json, lines)))
        arguments = [command, str(tmp_path / "chat.jsonl"), "today", "--tz", "UTC", *map(str, options)]
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        (request,) = configured.requests
        assert "salary" not in request["prompt"] and "Zoe" not in request["prompt"]
        return result.stdout

    return run


def test_the_digest_is_written_from_the_labels(library, llm):
    digest = Narrator(library, llm).digest(messages(*HIKE))
    sections = {
        name: [p.sources[0] for e in entries for p in e.points] for name, entries in digest.sections.items()
    }
    assert (sections["notable"], sections["open"]) == (["m6"], ["m8"])
    assert [entry.title for entry in digest.sections["other"]] == ["Wifi driver crash after kernel update"]
    assert "Saturday" not in digest.text


def test_messages_outside_the_scope_are_not_sent(library, llm, endpoint):
    Narrator(library, llm).digest(messages(*HIKE), Scope(ids=frozenset({"m2", "m4", "m5"})))
    assert "Broadcom" in endpoint.requests[0]["prompt"] and "hike" not in str(endpoint.requests)


@pytest.mark.parametrize("response", ["I cannot help with that.", refusal(400, "no"), refusal(401, "no")])
def test_the_local_digest_stands_if_the_llm_fails(library, llm, endpoint, response):
    endpoint.respond = lambda request: response
    assert Narrator(library, llm).digest(messages(*HIKE)) == Narrator(library).digest(messages(*HIKE))


def test_threads(run):
    records = {record["thread"]: record for record in map(json.loads, run("threads", "--json").splitlines())}
    assert {thread: record["message_count"] for thread, record in records.items()} == {
        "m1": 3,
        "m2": 4,
        "m8": 1,
    }
    assert records["m2"]["questions"] == [{"id": "m2", "status": "resolved", "answer": "m4"}]
    assert WIFI_LINE in records["m2"]["summary"]["text"].splitlines()


def test_summarize(run):
    assert "Wifi driver crash after kernel update" in run("summarize")


def test_report(run, tmp_path):
    run("report", "-o", tmp_path / "page.html")
    assert "Wifi driver crash after kernel update" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.slow
def test_the_bot_sends_one_chat_and_only_for_a_summary(configured, tmp_path, caplog):
    with MemoryStage(tmp_path) as stage:
        stage.start()
        chat = stage.new_chat()
        stage.say(stage.new_chat(), "zoe", "my salary is late")
        for line in HIKE:
            stage.say(chat, *line.split(": ", 1))
        stage.ask(chat, "fay", "threads")
        assert configured.requests == []
        answer = stage.ask(chat, "fay", "summary 1d")
        assert "Wifi driver crash after kernel update" in answer and "LLM" in answer
        assert "salary" not in str(configured.requests)

        configured.requests.clear()
        configured.respond = lambda request: None
        stage.say(chat, "fay", "/summary 5")
        wait_for(lambda: configured.requests)
    assert "stopped before it answered" in caplog.text
