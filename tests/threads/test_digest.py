from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.threads.chats import START, WIFI, chat, filler, marked, thread
from unsnarl.threads import Scope, digest_size, shortlist

HELP = [("wifi", *line.split(": ", 1)) for line in WIFI]
FACTOID = "For a wifi driver that crashes after a kernel update, see the Broadcom wiki"
NOTICE = (
    "fees",
    "Rosa",
    "Reminder: membership fees are due this Friday, 45 each. Please pay by bank transfer",
)
CABLE = ("cable", "Dev", "Does anyone know where the spare projector cable is kept?")


def sections(digest):
    return {name: [p.text for e in entries for p in e.points] for name, entries in digest.sections.items()}


def test_notices_come_first_then_open_questions_then_other_subjects(narrator):
    digest = narrator.digest(chat(*filler(40), *HELP, CABLE, NOTICE))
    found = sections(digest)
    assert list(found) == ["notable", "open", "other"]
    assert (found["notable"], found["open"]) == ([NOTICE[2]], [CABLE[2]])
    assert "wifi" in digest.sections["other"][0].title.lower()
    assert digest.sources[0] == "47"
    assert len(found["other"]) <= 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "Picnic is on Saturday at 2pm in the north park, bring a blanket",
            "Change of plan, the picnic is moved to Sunday 3pm, same park",
        ),
        ("通知：周六下午两点在图书馆开班会，全体都要到", "班会改到周日下午三点，还是图书馆"),
    ],
)
@pytest.mark.parametrize("later_thread", ["plan", "change"])
def test_a_changed_plan_is_given_as_it_now_stands(narrator, old, new, later_thread):
    events = chat(("plan", "Rosa", old), *filler(30), (later_thread, "Rosa", new))
    digest = narrator.digest(events)
    assert sections(digest)["notable"] == [new]
    assert not any(day in line for line in digest.lines() for day in ("Saturday", "周六"))
    assert narrator.analyse(events).superseded_by("0") == "31"


def test_only_the_last_version_of_a_sign_up_list_is_shown(narrator):
    names = ["小林", "老王", "阿杰", "甜甜", "大鹏"]
    lists = [
        (
            "list",
            names[size - 1],
            "#接龙 周日爬山\n" + "\n".join(f"{n}. {x}" for n, x in enumerate(names[:size], 1)),
        )
        for size in range(1, 6)
    ]
    events = chat(*lists, *filler(20))
    digest = narrator.digest(events)
    assert set("01234").intersection(digest.sources) == {"4"}
    assert "大鹏" in sections(digest)["notable"][0]
    assert narrator.digest(events, Scope(until=START + timedelta(minutes=3))).sources == ("2",)


def test_an_echo_is_shown_at_most_once(narrator):
    echo = [("echo", f"P{n}", "明天上午九点全体开会") for n in range(6)]
    assert narrator.digest(chat(*echo, *HELP)).text.count("开会") <= 1


def test_bots_commands_and_noise_are_left_out(narrator):
    automatic = [
        ("wifi", "newsbot", "Broadcom kernel driver advisory published"),
        ("x", "Bob", "/weather Oslo"),
    ]
    assert not {"6", "7"} & set(narrator.digest(chat(*HELP, *automatic)).sources)
    assert narrator.digest(chat(*automatic)) is None
    assert narrator.digest(marked((*NOTICE, "in"), (*CABLE, "q"))).sources == ("1",)


def test_a_bot_that_is_not_marked_as_one_is_known_by_its_ways(narrator):
    lookups = [("wifi", *line) for _ in range(4) for line in (("Cleo", "!driver"), ("oracle", FACTOID))]
    assert "oracle" not in narrator.digest(chat(*HELP[:2], *lookups)).text
    assert "oracle" in narrator.digest(chat(*HELP[:2], *lookups[:2])).text


def test_any_human_text_gets_a_digest(narrator):
    assert narrator.digest(thread("Ann: ok")).text == "Ann: ok"
    assert narrator.digest(thread("Ann: 👍")).sources == ("0",)


def test_a_digest_stays_short_unless_more_is_asked_for(narrator):
    events = marked(*((n, f"P{n % 9}", f"Room {n} is closed for repairs", "i") for n in range(250)))
    assert len(narrator.digest(events).points) == 20
    assert len(narrator.digest(events, points=60).points) == 60
    assert 20 < digest_size(2500) < digest_size(25_000) < 50


def test_a_long_scope_is_sifted_and_keeps_what_matters(narrator, monkeypatch):
    monkeypatch.setattr(shortlist, "MAX_READ", 100)
    events = chat(*filler(400), NOTICE, *filler(400), CABLE, *filler(100))
    digest = narrator.digest(events, points=4)
    assert (sections(digest)["notable"], sections(digest)["open"]) == ([NOTICE[2]], [CABLE[2]])
    assert digest.message_count == len(events)


def test_a_scope_limits_the_points_but_not_the_title_or_status(narrator):
    digest = narrator.digest(thread(*WIFI), Scope(since=START + timedelta(minutes=3)))
    (entry,) = digest.entries
    assert min(digest.sources) == "3"
    assert (entry.status, entry.message_count, digest.message_count) == ("resolved", 6, 3)
    assert "wifi" in entry.title.lower()


def test_a_question_answered_after_the_scope_is_not_open(narrator):
    digest = narrator.digest(thread(*WIFI), Scope(until=START + timedelta(minutes=1)))
    assert (digest.sources, list(digest.sections)) == (("0",), ["other"])


@pytest.mark.parametrize("subject", ["wifi", "wireless", "the crashing drivers"])
def test_a_subject_is_matched_by_word_or_by_meaning(narrator, subject):
    digest = narrator.digest(chat(NOTICE, *HELP, CABLE), Scope(subject=subject))
    assert {entry.thread for entry in digest.entries} == {"1"}


def test_a_reader_first_gets_what_was_said_to_or_about_them(narrator):
    about = ("x", "Rosa", "Ingeborg is bringing the tent, so we only need a stove")
    events = chat(
        ("hi", "Ingeborg", "off to work"), NOTICE, about, ("y", "Dev", "can you drive?"), *filler(9)
    )
    events[3] = replace(events[3], mentions=("ingeborg",))
    for digest in (
        narrator.digest(events, reader="ingeborg"),
        narrator.digest(events, Scope(person="Ingeborg")),
    ):
        assert digest.entries[0].section == "personal"
        assert set(digest.sources[:2]) == {"2", "3"}


def test_a_person_is_otherwise_quoted_alone(narrator):
    digest = narrator.digest(thread(*WIFI), Scope(person="bob"))
    assert {p.name for e in digest.entries if e.section != "personal" for p in e.points} == {"Bob"}
    assert "reinstall" in digest.text


def test_the_language_is_that_of_the_chat(narrator):
    assert narrator.digest(thread(*WIFI)).language == "en"
    assert narrator.digest(thread("小林: Docker 起不来", "老王: docker ps -a", "小林: ok")).language == "zh"
    assert narrator.digest(thread("Ann: [图片]", "Bob: nice shot")).language == "en"


def test_a_scams_link_is_not_passed_on(narrator):
    scam = (
        "x",
        "gift_77",
        "Important: free nitro for all members until Friday, see https://gifts.example/claim",
    )
    assert "gifts.example" not in narrator.digest(chat(*HELP, scam), points=20).text


def test_points_far_from_their_threads_subject_get_a_title_of_their_own(narrator):
    later = [
        ("wifi", "Dev", "Where can I borrow a trailer for the piano?"),
        ("wifi", "Bob", "you can rent a trailer at the garage"),
    ]
    digest = narrator.digest(chat(*HELP, *(("wifi", *line[1:]) for line in filler(20)), *later), points=8)
    titles = {
        source: entry.title.lower() for entry in digest.entries for p in entry.points for source in p.sources
    }
    assert "wifi" in titles["0"]
    assert "trailer" in titles["27"]
