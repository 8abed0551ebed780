"""`unsnarl adapt` up to the training, which has tests of its own."""

import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from unsnarl.cli.main import cli
from unsnarl.errors import InputError
from unsnarl.plugin.store.export import read_store

pytestmark = pytest.mark.slow


class TrainingStartedError(Exception):
    """Ends the command, and carries the records that it would train on."""


@pytest.fixture
def adapt(tmp_path, monkeypatch):
    def stop(records, *rest):
        raise TrainingStartedError(list(records))

    monkeypatch.setattr("unsnarl.models.reply.adapting.adapt", stop)
    rows = [
        {"group": group, "id": n, "sender": f"{group}{n}", "text": f"{group} remark"}
        for group in ("pupils", "staff")
        for n in range(3)
    ]
    (tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(*options, typed="", file=tmp_path / "chat.jsonl"):
        return CliRunner().invoke(cli, ["adapt", str(file), "-o", str(tmp_path / "out"), *options], typed)

    return run


def labels(result):
    assert isinstance(result.exception, TrainingStartedError), result.exception
    return [(r.group, r.id, r.parent) for r in result.exception.args[0] if r.kind == "correct"]


def test_nothing_is_sent_without_the_option(adapt, configured):
    assert labels(adapt("--yes")) == [] == configured.requests


def test_the_option_needs_an_endpoint(adapt):
    assert "UNSNARL_LLM_URL" in str(adapt("--llm").exception)


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_it_says_what_would_go_where_and_sends_nothing_without_consent(adapt, configured, typed):
    result = adapt("--llm", typed=typed)
    assert "6 messages of 2 groups" in result.stderr
    assert f"some-model at 127.0.0.1:{configured.server_port}" in result.stderr
    assert isinstance(result.exception, InputError) and configured.requests == []


def test_a_group_pays_once(adapt, configured):
    expected = [("staff", "0", None), ("staff", "1", None), ("staff", "2", "0")]
    assert labels(adapt("--llm", "--group", "staff", typed="y\n")) == expected
    assert labels(adapt("--llm", "--group", "staff")) == labels(adapt()) == expected
    (request,) = configured.requests
    assert "pupils" not in request["prompt"]


def test_an_unknown_group_is_named(adapt):
    assert "no group 'staf'; it has 'pupils', 'staff'" in str(adapt("--group", "staf").exception)


def test_the_bots_database_is_a_chat_too(adapt, configured, tmp_path):
    store = tmp_path / "bot.sqlite"
    store.write_bytes(gzip.decompress((Path(__file__).parents[1] / "plugin/store-v1.db.gz").read_bytes()))
    found = labels(adapt("--llm", "--yes", file=store))
    stored = {(message.group, message.id) for message in read_store(store)}
    assert found and {(group, id) for group, id, _ in found} <= stored
