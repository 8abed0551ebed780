"""A person gets only what the platform would show them."""

import pytest

from tests.plugin.conversations import ENGLISH
from unsnarl.plugin.adapters.base import Membership
from unsnarl.plugin.adapters.errors import TryAgainError

READING = ["summary", "summary 100", "summary ntfs", "summary @annika", "threads", "threads ntfs", "thread 1"]
READING += ["unanswered", "topics", "tags", "tag ntfs", "search ntfs", "search certbot"]
SECRETS = ("ntfs", "certbot", "printer", "annika")


@pytest.fixture
def stage(local_bot):
    yield local_bot
    local_bot.adapter.member_of = lambda chat, sender: Membership()


@pytest.fixture
def chat(stage):
    stage.play(chat := stage.new_chat(), ENGLISH)
    return chat


def only_in(*chats, **membership):
    return lambda chat, sender: Membership(**membership) if chat in chats else None


def test_an_outsider_gets_nothing_and_cannot_make_the_bot_speak(stage, chat):
    stage.adapter.member_of = only_in()
    for command in ("thread 1 private", "help", "sumary", "resolved 1", "digest", "optout"):
        assert stage.tell(chat, "mallory", f"/{command}") == []
    [(to, said)] = stage.tell(chat, "mallory", "/thread 1", interaction="slash")
    assert (to.interaction, said.text) == ("slash", "I answer only the members of this chat.")


def test_nothing_is_shown_while_the_platform_cannot_say_who_is_a_member(stage, chat):
    def away(chat, sender):
        raise TryAgainError("away")

    stage.adapter.member_of = away
    assert stage.ask(chat, "emeka", "thread 1").startswith("I could not check")


def test_a_newcomer_reads_from_when_they_joined_until_an_admin_opens_the_history(stage, chat):
    stage.adapter.member_of = only_in(chat, sees_history=False)
    stage.ask(chat, "annika", "tag add ntfs")
    assert "ntfs (1)" in stage.ask(chat, "annika", "tags")
    stage.inbox("present", chat, ["newcomer"])
    for command in READING:
        answer = stage.ask(chat, "newcomer", command)
        assert "since you joined" in answer
        assert not any(word in answer.lower() for word in SECRETS), command
    assert stage.ask(chat, "newcomer", "history open").startswith("Only an admin")
    stage.ask(chat, "annika", "history open")
    assert "ntfs-3g" in stage.ask(chat, "newcomer", "thread 1")


def test_of_a_thread_that_goes_on_a_newcomer_sees_only_the_new_part(stage):
    chat = stage.new_chat()
    stage.adapter.member_of = only_in(chat, sees_history=False)
    ids = stage.play(chat, ENGLISH)
    stage.ask(chat, "annika", "title 1 The ntfs secret")
    stage.inbox("present", chat, ["newcomer"])
    stage.say(chat, "newcomer", "remember to unmount the drive before a reboot", reply_to=ids[4])
    for command in [*READING, "search unmount"]:
        answer = stage.ask(chat, "newcomer", command)
        assert not any(word in answer.lower() for word in SECRETS), command
    assert "1 message · Newcomer" in stage.ask(chat, "newcomer", "thread 1")
    assert stage.ask(chat, "newcomer", "title 1 Mine now").startswith("Only the person who asked")


def test_the_platforms_own_join_time_counts(stage, chat):
    stage.adapter.member_of = only_in(chat, sees_history=False, joined=stage.clock() - 3600)
    assert "ntfs-3g" in stage.ask(chat, "lurker", "thread 1")


def test_a_clock_that_went_back_shows_a_newcomer_no_more(stage, chat):
    stage.adapter.member_of = only_in(chat, sees_history=False)
    stage.advance(-3600)
    try:
        assert "ntfs" not in stage.ask(chat, "newcomer", "search partition").lower()
    finally:
        stage.advance(3600)


def test_a_private_chat_answers_about_the_groups_that_the_platform_confirms(stage, chat):
    def privately(text):
        return "\n".join(said.text for _, said in stage.tell("dm", "emeka", text, private=True))

    other = f"#{stage.new_chat()}"
    stage.say(other, "emeka", "where is the zeppelin hangar key?")
    stage.adapter.member_of = only_in(chat)
    assert "ntfs-3g" in privately("thread 1")
    assert "zeppelin" not in privately(f"search hangar {other}")
    stage.adapter.member_of = only_in(chat, other)
    assert "zeppelin" in privately(f"thread 1 {other}")
    assert f"2. {other} ✓" in privately("chats")
    assert f"1. {chat} ✓" in privately("chats 1")
    assert privately("thread 1").startswith(f"In {chat} ")
    stage.adapter.member_of = only_in(chat, other, confirmed=False)
    assert privately("thread 1").startswith("Ask in the group")


def test_of_many_chats_a_private_command_means_the_one_last_written_in_or_the_one_named(stage):
    chats = [f"#{stage.new_chat()}" for _ in range(25)]
    stage.adapter.member_of = only_in(*chats)
    stage.say(chats[3], "wanderer", "where is the zeppelin hangar key?")
    for one in chats:
        stage.inbox("present", one, ["wanderer"])
    for text, meant in (("threads", chats[3]), (f"threads {chats[0]}", chats[0])):
        [(_, said)] = stage.tell("dm", "wanderer", text, private=True)
        assert said.text.startswith(f"In {meant} ")


def test_a_chat_is_served_under_its_new_id_too(memory):
    memory.start(chats=("new",))
    assert memory.tell("old", "annika", "/help") == []
    memory.inbox("migrate", "old", "new")
    assert memory.ask("old", "annika", "help").startswith("I untangle")
