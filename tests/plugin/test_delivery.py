"""Where answers go, and what happens to those that wait."""

import threading

import pytest

from tests.plugin.running import wait_for
from unsnarl.plugin.adapters.base import Limits
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError

RECIPE = [("annika", f"step{n:02} " + "of the recipe " * 4, n - 1 if n else None) for n in range(12)]


@pytest.fixture
def stage(local_bot):
    before = dict(vars(local_bot.adapter))
    yield local_bot
    local_bot.adapter.__dict__ = before


@pytest.fixture
def chat(stage):
    stage.play(chat := stage.new_chat(), RECIPE)
    return chat


def test_a_short_answer_is_a_reply_in_the_same_native_thread(stage, chat):
    [(to, _)] = stage.tell(chat, "emeka", "/threads", id="command", thread_root="root")
    assert (to.person, to.reply_to, to.thread_root) == (None, "command", "root")


def test_a_long_answer_goes_to_the_asker_with_one_line_in_the_group(stage, chat):
    [(alone, answer), (group, pointer)] = stage.tell(chat, "emeka", "/thread 1")
    assert (alone.person, alone.ephemeral, group.person) == ("emeka", True, None)
    assert "step11" in answer.text
    assert pointer.text == "That is long, so I sent it to you privately."
    stage.adapter.ephemeral_answers = True
    assert [to.person for to, _ in stage.tell(chat, "emeka", "/thread 1")] == ["emeka"]


def test_an_admin_can_have_long_answers_given_in_the_group(stage, chat):
    stage.ask(chat, "annika", "answers public")
    assert [to.person for to, _ in stage.tell(chat, "emeka", "/thread 1")] == [None]
    assert "Long answers are given in the group" in stage.ask(chat, "emeka", "settings")


def test_where_private_messages_are_refused_the_group_gets_only_the_beginning(stage, chat):
    def refuse_private(to):
        if to.person:
            raise RefusedError("blocked")

    stage.adapter.before_send = refuse_private
    lines = stage.ask(chat, "emeka", "thread 1").splitlines()
    assert len(lines) == 6
    assert "step00" in lines[1]
    assert lines[-1].startswith("I could not write to you privately")
    assert stage.ask(chat, "emeka", "thread 1 private") == lines[-1]


@pytest.mark.parametrize("words", ["thread 1", "", "banana"])
def test_a_slash_command_always_gets_its_one_answer(stage, chat, words):
    [(to, _)] = stage.tell(chat, "emeka", f"/{words}", interaction="slash")
    assert (to.person, to.interaction) == ("emeka", "slash")


def test_attempts_at_commands_are_answered_and_stay_out_of_the_threads(stage):
    chat = stage.new_chat()
    attempts = {"/sumary": "Did you mean /summary?", "unsnarl: banana": "I did not get that"}
    attempts |= {"unsnarl: what did I miss?": "No messages match that."}
    for text, answer in attempts.items():
        assert stage.tell(chat, "emeka", text)[0][1].text.startswith(answer)
    stage.adapter.shares_account = True
    assert stage.tell(chat, "emeka", "what is the weather in Oslo?", addressed=True) == []
    assert stage.ask(chat, "emeka", "threads").startswith("Nothing has been said")


@pytest.mark.parametrize("out_already", [0, 2])
def test_forgetting_withdraws_the_quotations_that_wait(stage, chat, out_already):
    stage.adapter.limits = Limits(size=100, burst=1000, interval=0)
    start, is_held, may_go_on = len(stage.heard["emeka"]), threading.Event(), threading.Event()

    def hold(to):
        if to.person and len(stage.heard["emeka"]) - start >= out_already and not may_go_on.is_set():
            is_held.set()
            raise TryAgainError("slow down")

    stage.adapter.before_send = hold
    stage.say(chat, "emeka", "/thread 1")
    wait_for(is_held.is_set)
    stage.say(chat, "annika", "/forget me")
    assert stage.hear(chat)[0].text.startswith(("Done", "I have no such thread"))
    may_go_on.set()
    stage.settle()
    later = [said.text for said in (*stage.heard["emeka"][start + out_already :], *stage.heard[chat])]
    assert not any("recipe" in text for text in later)
    assert any(text.startswith("I stopped" if out_already else "I have no such thread") for text in later)
