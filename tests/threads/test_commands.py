import json
import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

SAMPLE = str(files("unsnarl") / "sample.jsonl")
MESSAGES = [json.loads(line) for line in files("unsnarl").joinpath("sample.jsonl").read_bytes().splitlines()]
GROUPS = list(dict.fromkeys(message["group"] for message in MESSAGES))

VOLCANO = """\
A volcano is an opening in the crust through which lava and gas escape. Most volcanoes stand where
tectonic plates meet. Magma rises from the mantle and gathers in a chamber below the mountain. When the
pressure of the magma grows, the volcano erupts. Ash from an eruption can darken the sky for days. Lava cools
into basalt rock. Geologists watch active volcanoes for earthquakes and gas."""
FOOTBALL = """\
Football is played by two teams of eleven players. The team that scores more goals wins the match.
A goalkeeper is the only player who may handle the ball. The referee gives a penalty for a foul near the goal.
Clubs play each other in a league every season. The best teams go on to the cup final. Fans fill the stadium
to watch their club play."""


def run(*arguments, stdin=None, **environment):
    command = [sys.executable, "-m", "unsnarl", *map(str, arguments)]
    lines = stdin and "".join(json.dumps(record) + "\n" for record in stdin)
    return subprocess.run(
        command, input=lines, capture_output=True, encoding="utf-8", env=os.environ | environment, check=False
    )


def records(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_every_message_is_in_one_thread_record():
    found = records("threads", SAMPLE)
    assert sum(record["message_count"] for record in found) == len(MESSAGES)
    assert set(found[0]) == {
        *("v", "group", "thread", "topic", "title", "keywords", "tags", "summary", "status"),
        *("participants", "message_count", "first_time", "last_time", "questions"),
    }


def test_the_trees_show_every_message_in_the_chats_own_language():
    output = run("threads", SAMPLE, "--tz", "Asia/Shanghai", PYTHONIOENCODING="cp1252").stdout
    assert all(message["text"] in output for message in MESSAGES)
    assert "17:02" in output
    assert "33 messages" in output
    assert "32 条消息" in output
    assert "\x1b" not in output


def test_a_digest_for_each_group():
    digests = records("summarize", SAMPLE)
    assert [digest["group"] for digest in digests] == GROUPS
    for digest in digests:
        texts = {message["id"]: message for message in MESSAGES if message["group"] == digest["group"]}
        quoted = [texts[source] for source in digest["sources"]]
        for line in digest["text"].splitlines():
            name, _, excerpt = line.partition(": ")
            assert any(name == m["sender_name"] and excerpt.strip("…") in m["text"] for m in quoted)


@pytest.mark.parametrize(
    ("scope", "allowed"),
    [(["4"], {"30", "31", "32", "33"}), (["1h", "@Yuki"], {"33"}), (["3m"], {"31", "32", "33"})],
)
def test_a_scope(scope, allowed):
    sources = records("summarize", SAMPLE, *scope)[0]["sources"]
    assert sources
    assert set(sources) <= allowed


def test_a_wrong_scope_is_bad_input_and_an_empty_one_is_explained():
    wrong, empty = run("summarize", SAMPLE, "2026-13-40"), run("summarize", SAMPLE, "@nobody")
    assert (wrong.returncode, empty.returncode, empty.stdout) == (2, 0, "")
    assert "2026-13-40" in wrong.stderr
    assert "nothing to summarize" in empty.stderr


def test_edited_deleted_and_forgotten_text_is_gone():
    said = [("ann", "the vault code is zebra"), ("bob", "mine is giraffe"), ("cy", "lunch is at the okapi")]
    stream = [
        {"group": "g", "id": n, "sender": sender, "text": text} for n, (sender, text) in enumerate(said)
    ]
    stream += [
        {"group": "g", "kind": "delete", "id": 0},
        {"group": "g", "kind": "forget", "sender": "bob"},
        {"group": "g", "kind": "edit", "id": 2, "text": "lunch is at the canteen"},
    ]
    for command in ("threads", "summarize", "segment"):
        output = run(command, "-", stdin=stream).stdout
        assert "canteen" in output
        assert not re.search("zebra|giraffe|okapi", output)


@pytest.mark.parametrize("command", [["threads"], ["summarize"], ["segment"], ["threads", "--json"]])
def test_control_codes_do_not_reach_a_terminal(command):
    codes = "\x1b]0;title\x07\x1b[2J\x9b2J\r\u202e"
    text = f"where is the {codes} [bold]projector[/bold] cable?"
    stream = [{"group": f"g{codes}", "id": f"1{codes}", "sender": f"ann{codes}", "text": text}]
    output = run(*command, "-", stdin=stream, FORCE_COLOR="1", NO_COLOR="", TERM="xterm").stdout
    assert ("\x1b[0m" in output) == ("--json" not in command)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", re.sub(r"\x1b\[\d+m", "", output))


def test_chapters_cover_each_group_without_gaps():
    chapters = records("segment", SAMPLE)
    for group in GROUPS:
        spans = [range(int(c["first"]), int(c["last"]) + 1) for c in chapters if c["group"] == group]
        assert [str(id) for span in spans for id in span] == [
            m["id"] for m in MESSAGES if m["group"] == group
        ]
    assert all(chapter["title"] for chapter in chapters)


def test_a_document_is_parted_where_its_subject_changes(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text(f"{VOLCANO}\n\n{FOOTBALL}\n", newline="\r\n")
    chapters = records("segment", path)
    assert (chapters[0]["group"], chapters[0]["first"]) == ("notes", "1")
    assert "volcano" in chapters[0]["title"].lower()
    assert "6" in [chapter["first"] for chapter in chapters]


def test_the_manuals_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "summaries.md").read_text("utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", manual)[1], {})
    assert "wifi" in capsys.readouterr().out
