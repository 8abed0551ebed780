"""People put the bot right, through both back ends."""

import re

import pytest
from msgspec import UNSET

from tests.plugin.conversations import threads_in
from tests.plugin.running import on_disk, wait_for
from unsnarl.plugin.store.export import is_store, read_store

# Replies to messages that the bot never saw keep the threads apart, whatever the models think.
SCRIPT = [
    ("bertil", "which glaze suits a porcelain teapot?", "a"),
    ("carmen", "how do I renew a passport from abroad?", "b"),
    ("dmitri", "the consulate renews passports by post", 1),
    ("emeka", "by the way the kiln is free on Sunday", 2),
    ("dmitri", "good, I will fire my mugs then", 3),
]


@pytest.fixture
def stage(either_bot):
    return either_bot


@pytest.fixture
def chat(stage):
    return stage.new_chat()


@pytest.fixture
def ids(stage, chat):
    ids = []
    for who, text, parent in SCRIPT:
        ids.append(stage.say(chat, who, text, reply_to=parent if isinstance(parent, str) else ids[parent]))
    stage.ask(chat, "emeka", "threads")
    return ids


def speakers(stage, chat, number):
    return re.findall(r"^\d+\. \S+ (\w+):", stage.ask(chat, "emeka", f"thread {number}"), re.MULTILINE)


def test_the_asker_resolves_and_reopens_by_reply_by_number_or_bare(stage, chat, ids):
    def is_open():
        return "porcelain" in stage.ask(chat, "emeka", "unanswered")

    assert stage.ask(chat, "emeka", "resolved 1").startswith("Only the person who asked")
    assert is_open()
    for who, words, more in (("bertil", "", {"reply_to": ids[0]}), ("annika", "#1", {}), ("bertil", "", {})):
        assert stage.ask(chat, who, f"resolved {words}", **more) == "#1 is marked as resolved."
        assert not is_open()
        assert threads_in(stage.ask(chat, "emeka", "threads"))[1].strip().endswith("resolved")
        stage.ask(chat, who, f"reopen {words}", **more)
        assert is_open()


def test_a_title_is_shown_found_and_removed_with_its_message(stage, chat, ids):
    assert stage.ask(chat, "dmitri", "title 2 Mine").startswith("Only the person who asked")
    stage.ask(chat, "carmen", "title 2 Quokkafjord papers")
    stage.ask(chat, "carmen", "title 2027 wombatglacier papers", reply_to=ids[2])
    assert "#2 2027 wombatglacier papers ·" in stage.ask(chat, "emeka", "threads")
    assert "from abroad" in stage.ask(chat, "emeka", "search wombatglacier")
    stage.ask(chat, "carmen", "forget me")
    assert "wombatglacier" not in stage.ask(chat, "emeka", "threads")
    wait_for(lambda: not re.search(b"Quokkafjord|wombatglacier", on_disk(stage.store)))


def test_of_titles_in_quick_succession_the_last_stands(stage, chat, ids):
    for number in range(8):
        stage.ask(chat, "carmen", f"title 2 Passport take{number}")
        assert f"#2 Passport take{number} ·" in stage.ask(chat, "emeka", "threads")


def test_a_split_takes_the_replies_along_and_later_ones_too(stage, chat, ids):
    assert stage.ask(chat, "bertil", "split 2 3").startswith("Only the person who asked")
    assert stage.ask(chat, "emeka", "split", reply_to=ids[3]).endswith("now thread #3.")
    stage.say(chat, "annika", "leave a shelf for my bowls", reply_to=ids[4])
    assert speakers(stage, chat, 2) == ["Carmen", "Dmitri"]
    assert speakers(stage, chat, 3) == ["Emeka", "Dmitri", "Annika"]
    assert stage.ask(chat, "annika", "split 3 1") == "That message already starts its thread."


def test_a_merge_keeps_the_earlier_number_and_passes_over_deleted_messages(stage, chat, ids):
    stage.delete(chat, "dmitri", ids[2])
    assert stage.ask(chat, "emeka", "merge 1 2").startswith("Only the person who asked")
    assert stage.ask(chat, "carmen", "merge 1", reply_to=ids[1]) == "#2 is now part of #1."
    assert speakers(stage, chat, 1) == ["Bertil", "Carmen", "Emeka", "Dmitri"]
    assert list(threads_in(stage.ask(chat, "emeka", "threads"))) == [1]


@pytest.mark.parametrize(
    "command", ["resolved", "resolved soon", "title", "title 1", "split 1", "split 1 9", "merge", "merge 1"]
)
def test_an_incomplete_correction_is_explained(stage, chat, ids, command):
    assert f"/{command.split()[0]} 12" in stage.ask(chat, "annika", command)


def test_a_forum_post_has_its_title_and_is_answered_in_its_thread(stage, chat):
    post = stage.say(
        chat, "bertil", "Teapot glaze\nwhich glaze suits a porcelain teapot?", title="Teapot glaze"
    )
    stage.say(chat, "carmen", "use a celadon glaze, it suits porcelain best", thread_root=post)
    answer = stage.ask(chat, "emeka", "thread", thread_root=post)
    assert answer.startswith("#1 Teapot glaze · 2 messages")
    assert stage.ask(chat, "bertil", "solved", thread_root=post) == "#1 is marked as resolved."


def test_the_store_gives_its_messages_and_then_its_corrections(stage, chat, ids):
    for command in ("resolved 1", "title 2 Passports", "split 2 3"):
        stage.ask(chat, "annika", command)
    records = [record for record in read_store(stage.store) if record.group == chat]
    assert [(one.id, one.text) for one in records[:5]] == [
        (one, line[1]) for one, line in zip(ids, SCRIPT, strict=True)
    ]
    assert [(one.kind, one.id, one.status, one.title, one.parent) for one in records[5:]] == [
        ("correct", ids[0], "resolved", UNSET, UNSET),
        ("correct", ids[1], UNSET, "Passports", UNSET),
        ("correct", ids[3], UNSET, UNSET, None),
    ]
    assert not is_store(stage.folder)
