import json
import os
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.threads.chats import START
from unsnarl import Engine
from unsnarl.cli import views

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


SAID = {
    "club": [
        ("Ann", "Does anyone know why my docker container exits right after it starts?", None),
        ("Bob", "you need to keep the process in the foreground, docker stops when it ends", 0),
        ("Rosa", "Reminder: membership fees are due this Friday, 45 each", None),
        ("Yuki", "I will pay my fees tomorrow", 2),
    ],
    "班级": [("小林", "请问打印机怎么连？", None), ("老王", "先装驱动，然后在设置里添加就行", 0)],
}
MESSAGES = [
    {"group": group, "id": str(n), "sender": sender, "text": text, "reply_to": parent}
    | {"time": (START + timedelta(hours=n)).isoformat()}
    for group, lines in SAID.items()
    for n, (sender, text, parent) in enumerate(lines)
]
# A correction starts the second thread, whatever the reply model thinks.
CHAT = [*MESSAGES[:3], {"kind": "correct", "group": "club", "id": "2", "parent": None}, *MESSAGES[3:]]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def run(*arguments, stdin=CHAT, **environment):
    """In a process of its own, for what depends on the terminal and on exit codes."""
    command = [sys.executable, "-m", "unsnarl", *map(str, arguments)]
    options = {"capture_output": True, "encoding": "utf-8", "env": os.environ | environment}
    return subprocess.run(command, input=as_lines(stdin), check=False, **options)


@pytest.fixture
def show(tmp_path):
    def show(command, *arguments, chat=CHAT, path=tmp_path / "chat.jsonl"):
        if chat:
            path.write_text(as_lines(chat))
        result = CliRunner().invoke(getattr(views, command), [str(path), *arguments], catch_exceptions=False)
        return (
            [json.loads(line) for line in result.stdout.splitlines()]
            if "--json" in arguments
            else result.stdout
        )

    return show


def test_every_message_is_in_one_thread_record(show):
    found = show("threads", "--json")
    assert [record["message_count"] for record in found] == [2, 2, 2]
    assert found[0]["questions"] == [{"id": "0", "status": "answered", "answer": "1"}]


@pytest.mark.slow
def test_the_trees_show_every_message_in_the_chats_own_language():
    output = run("threads", "-", "--tz", "Asia/Shanghai", PYTHONIOENCODING="cp1252").stdout
    assert all(message["text"] in output for message in MESSAGES)
    assert all(words in output for words in ("17:00", "4 messages", "2 条消息"))
    assert "\x1b" not in output


def test_a_digest_for_each_group_quotes_its_sources(show):
    digests = show("summarize", "--json")
    assert [digest["group"] for digest in digests] == list(SAID)
    assert digests[0]["sources"][0] == "2"
    for digest in digests:
        for point in (point for entry in digest["entries"] for point in entry["points"]):
            assert (point["name"], point["text"]) == SAID[digest["group"]][int(point["sources"][0])][:2]
            assert f"{point['name']}: {point['text']}" in digest["text"]


@pytest.mark.parametrize(
    ("scope", "sources"),
    [(["1"], {"3"}), (["90m", "@Yuki"], {"3"}), (["1w", "docker"], {"0", "1"}), (["--points", "1"], {"2"})],
)
def test_a_scope(show, scope, sources):
    assert set(show("summarize", "--json", *scope)[0]["sources"]) == sources


def test_threads_in_a_scope_are_shown_whole(show):
    assert [(record["thread"], record["message_count"]) for record in show("threads", "--json", "@Yuki")] == [
        ("2", 2)
    ]


@pytest.mark.parametrize(("place", "year"), [(0, "2206"), (5, "2206"), (0, "2027")])
def test_one_wrong_date_does_not_empty_a_period(show, place, year):
    wrong = {"group": "club", "id": "x", "sender": "Zed", "text": "hello", "time": f"{year}-01-01T00:00:00Z"}
    sources = show("summarize", "--json", "1d", chat=[*CHAT[:place], wrong, *CHAT[place:]])[0]["sources"]
    assert "2" in sources
    assert "x" not in sources


def test_a_scope_annotates_only_its_messages_and_their_lead_in(show, monkeypatch):
    fed, feed_many = [], Engine.feed_many
    monkeypatch.setattr(Engine, "feed_many", lambda self, batch: fed.extend(batch) or feed_many(self, batch))
    chat = [{"group": "g", "id": n, "sender": "Ann", "text": f"item {n}"} for n in range(2000)]
    assert {int(source) for source in show("summarize", "--json", "5", chat=chat)[0]["sources"]} <= set(
        range(1995, 2000)
    )
    assert len(fed) < 300


@pytest.mark.parametrize("bridged", [False, True])
def test_a_person_costs_only_the_talk_around_them(show, monkeypatch, bridged):
    fed, feed_many = [], Engine.feed_many
    monkeypatch.setattr(Engine, "feed_many", lambda self, batch: fed.extend(batch) or feed_many(self, batch))
    chat = [{"group": "g", "id": n, "sender": f"user{n % 3}", "text": f"item {n}"} for n in range(4000)]
    chat[500] |= {"sender": "Rosalind", "text": "Reminder: membership fees are due this Friday, 45 each"}
    chat[1500] |= {"text": "Can I pay the fees by bank transfer?", "reply_to": 500}
    chat[2500] |= {"text": "@Rosalind the hall is booked for Saturday at 10"}
    if bridged:
        chat = [line | {"sender": "relay", "text": f"<{line['sender']}> {line['text']}"} for line in chat]
    assert {"500", "1500", "2500"} <= set(show("summarize", "--json", "@Rosalind", chat=chat)[0]["sources"])
    assert len(fed) < 1000


@pytest.mark.slow
def test_a_wrong_scope_is_bad_input_and_an_empty_one_is_explained():
    wrong, empty = run("summarize", "-", "2026-13-40"), run("summarize", "-", "@nobody")
    assert (wrong.returncode, empty.returncode, empty.stdout) == (2, 0, "")
    assert "2026-13-40" in wrong.stderr
    assert "nothing to summarize" in empty.stderr


def test_edited_deleted_and_forgotten_text_is_gone(show):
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
        output = show(command, chat=stream)
        assert "canteen" in output
        assert not re.search("zebra|giraffe|okapi", output)


@pytest.mark.slow
@pytest.mark.parametrize("command", [["threads"], ["summarize"], ["segment"], ["threads", "--json"]])
def test_control_codes_do_not_reach_a_terminal(command):
    codes = "\x1b]0;title\x07\x1b[2J\x9b2J\r\u202e"
    text = f"where is the {codes} [bold]projector[/bold] cable?"
    stream = [{"group": f"g{codes}", "id": f"1{codes}", "sender": f"ann{codes}", "text": text}]
    output = run(*command, "-", stdin=stream, FORCE_COLOR="1", NO_COLOR="", TERM="xterm").stdout
    assert ("\x1b[0m" in output) == ("--json" not in command)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", re.sub(r"\x1b\[\d+m", "", output))


def test_chapters_cover_each_group_without_gaps(show):
    chapters = show("segment", "--json")
    for group, lines in SAID.items():
        spans = [range(int(c["first"]), int(c["last"]) + 1) for c in chapters if c["group"] == group]
        assert [id for span in spans for id in span] == list(range(len(lines)))
    assert all(chapter["title"] for chapter in chapters)


def test_a_document_is_parted_where_its_subject_changes(show, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text(f"{VOLCANO}\n\n{FOOTBALL}\n", newline="\r\n")
    chapters = show("segment", "--json", chat=None, path=path)
    assert (chapters[0]["group"], chapters[0]["first"]) == ("notes", "1")
    assert "volcano" in chapters[0]["title"].lower()
    assert "6" in [chapter["first"] for chapter in chapters]


def test_the_manuals_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "summaries.md").read_text("utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", manual)[1], {})
    assert re.search("(?m)^(chat|answered|resolved|unanswered) ", capsys.readouterr().out)
