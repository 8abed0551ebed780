"""What the page holds."""

import json
import subprocess
import sys
from datetime import date, timedelta, timezone

import pytest
from msgspec.structs import replace

from tests.report.chats import PER_DAY, data_in, narrator, season, write_report
from tests.threads.chats import chat
from unsnarl.report.display import display_names, display_text
from unsnarl.report.page import write_page
from unsnarl.report.periods import opening_period
from unsnarl.threads import Scope
from unsnarl.threads.loading import LoadedChat

MONDAY = (date(2026, 3, 2) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("counts", "unit", "days"),
    [
        ({0: 500, 1: 500}, "day", [1]),
        ({5: 500, 6: 500, 7: 3}, "day", [6]),
        ({0: 500, 7: 15, 8: 15, 9: 15}, "week", [7, 8, 9]),
        ({0: 500, 31: 15, 40: 15, 50: 15}, "month", [31, 40, 50]),
        ({0: 500, 100: 20, 200: 20}, "range", [100, 200]),
        ({0: 500, 1: 500, 65_000: 1}, "day", [1]),
        ({0: 100, 1: 100}, "all", [0, 1]),
        ({}, "all", []),
    ],
)
def test_it_opens_on_the_latest_period_with_enough_to_read(counts, unit, days):
    period = opening_period({MONDAY + day: count for day, count in counts.items()})
    assert (period.unit, [day - MONDAY for day in period.days]) == (unit, days)


def test_each_day_and_week_has_the_digest_of_its_own_messages(tmp_path):
    events = season(8)
    data = data_in(write_report(tmp_path / "page.html", events))
    digests = {(first - MONDAY, last - MONDAY): entries for first, last, entries in data["digests"]}
    assert set(digests) == {(0, 6), (0, 7), *((day, day) for day in range(8))}
    analysis = narrator().analyse(events)
    for first, last in (3, 3), (0, 6):
        digest = analysis.digest(events[first * PER_DAY : (last + 1) * PER_DAY])
        texts = [point[3] for entry in digests[first, last] for point in data["entries"][entry][2]]
        assert texts == [point.text for point in digest.points] != []


def test_days_are_those_of_the_given_zone(tmp_path):
    data = data_in(write_report(tmp_path / "page.html", season(1), timezone(timedelta(hours=8))))
    assert {last - MONDAY for _, last, _ in data["digests"]} == {0, 1}


def test_a_thread_cut_by_the_scope_shows_nothing_of_the_rest(tmp_path):
    events = chat(
        ("t", "Ann", "What is the alarm code of the boathouse?"),
        ("t", "Bob", "The boathouse alarm code is 4417"),
        ("t", "Cleo", "I will bring the paddles on Sunday"),
    )
    scope = Scope(since=events[2].time)
    with (tmp_path / "page.html").open("wb") as file:
        write_page(file, LoadedChat(narrator(), {"g": events}, {"g": events[2:]}, {"g": scope}))
    page = (tmp_path / "page.html").read_text().lower()
    assert "paddles" in page
    assert [word for word in ("boathouse", "alarm", "4417") if word in page] == []


def test_namesakes_are_told_apart():
    events = chat(*(("t", name, "hi") for name in ("Sam", "Sam", "Sam (1)", "Bo")))
    names = display_names(replace(event, sender=event.id) for event in events)
    assert list(names.values()) == ["Sam (2)", "Sam (3)", "Sam (1)", "Bo"]


def test_discord_markup_is_readable():
    text = "<:wave:123> <a:party:45> <@7> <@8> <b>\x1b"
    assert display_text(text, {"7": "Ann"}) == ":wave: :party: @Ann <@8> <b>"


@pytest.mark.slow
def test_the_command_keeps_only_the_scope(tmp_path):
    lines = [
        (1, "ann", "The old door code is 4417"),
        (9, "bob", "The docker image fails to build on my laptop"),
        (9, "cleo", "Who is bringing cake to the picnic?"),
    ]
    records = [
        {"group": "g", "id": n, "sender": sender, "text": text, "time": f"2026-03-0{day}T{10 + 5 * n}:00:00Z"}
        for n, (day, sender, text) in enumerate(lines)
    ]
    records += [{"kind": "correct", "group": "g", "id": n, "parent": None} for n in (1, 2)]
    path, page = tmp_path / "chat.jsonl", tmp_path / "page.html"
    path.write_text("\n".join(map(json.dumps, records)))

    def report(*scope):
        command = [sys.executable, "-m", "unsnarl", "report", path, *scope, "--tz", "UTC", "-o", page]
        return subprocess.run(command, capture_output=True, text=True)

    for scope, kept in (("3d", {"1", "2"}), ("docker", {"1"}), ("@cleo", {"2"})):
        assert report(scope).returncode == 0
        assert kept <= {row[0] for row in data_in(page)["messages"]}
        assert "4417" not in page.read_text()
    refused = report("2020-01-01")
    assert refused.returncode == 2
    assert "no message in the scope" in refused.stderr
    assert "cake" in page.read_text()
