import json
import os
import subprocess
import sys

import msgspec
import pytest

from tests.engine.chats import SAMPLE, assert_same, tangle
from unsnarl import Event
from unsnarl.schema import to_json

COMMAND = [sys.executable, "-m", "unsnarl"]
GOOD = '{"group": "g", "id": 1, "sender": "a", "text": "hi"}'


def run(*arguments, stdin=b"", python=()):
    command = [sys.executable, *python, *COMMAND[1:], *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True)


def lines(records):
    return b"".join(to_json(record) + b"\n" for record in records)


def test_the_command_gives_the_events_of_the_api(engine):
    records = tangle(4, 600)
    printed = run("annotate", "-", stdin=lines(records)).stdout
    assert_same(msgspec.json.Decoder(Event).decode_lines(printed), engine.feed_many(records))


def test_live_input_is_answered_before_it_ends():
    with subprocess.Popen(
        [*COMMAND, "annotate", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for message in SAMPLE[:2]:
            process.stdin.write(lines([message]))
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == message.id
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"group": "g", "id": 2', "truncated"),
        ('{"group": "g", "id": 2, "text": ""}', "`sender` is missing"),
        (GOOD.replace("}", ', "time": "noon"}'), "time"),
        (GOOD.replace("hi", "x" * 70_000), "64 KB"),
    ],
    ids=["json", "field", "time", "size"],
)
def test_bad_input_exits_with_2_and_names_the_line_and_cause(tmp_path, bad, cause):
    (tmp_path / "chat.jsonl").write_text(f"{GOOD}\n{bad}\n")
    result = run("annotate", tmp_path / "chat.jsonl")
    (message,) = result.stderr.decode().splitlines()
    assert result.returncode == 2
    assert "chat.jsonl, line 2" in message and cause in message


def test_control_codes_are_escaped_in_the_output():
    text = "a\x1b[2Jb\x9b2Jc\u202ed"
    printed = run("annotate", "-", stdin=GOOD.replace('"hi"', json.dumps(text)).encode()).stdout
    assert printed.isascii() and b"\x1b" not in printed
    assert json.loads(printed)["text"] == text


def test_serving_imports_no_torch_and_help_no_numpy():
    def imported(*arguments):
        result = run(*arguments, stdin=lines(SAMPLE), python=["-X", "importtime"])
        assert result.returncode == 0
        return {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}

    assert "numpy" not in imported("--help")
    assert imported("threads", "-") & {"torch", "scipy", "faust", "onnxruntime"} == {"onnxruntime"}


@pytest.mark.slow
def test_a_run_leaves_nothing_in_the_users_folders(tmp_path):
    """onnxruntime would queue telemetry there."""
    kept = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and name != "CI"}
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    done = subprocess.run(
        [*COMMAND, "threads", "-"], input=lines(SAMPLE), env=kept | folders, capture_output=True
    )
    assert done.returncode == 0 and list(tmp_path.iterdir()) == []
