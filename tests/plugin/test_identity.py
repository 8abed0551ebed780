"""Opt-outs and forgetting follow the person: through renames, history that is read late, and bridges."""

import re
from datetime import UTC, datetime

import pytest


@pytest.fixture
def stage(local_bot):
    return local_bot


@pytest.fixture
def chat(stage):
    return stage.new_chat()


def kept(stage, chat):
    return sorted(re.findall(r"ukulele (\w+)", stage.ask(chat, "emeka", "search ukulele")))


def past(stage, seconds):
    return {"time": datetime.fromtimestamp(stage.clock() - seconds, UTC), "backlog": True}


def test_an_optout_follows_a_reconnection_and_a_rename(stage, chat):
    stage.ask(chat, "ann", "optout")
    connected = stage.clock()
    stage.say(chat, "ann_", "ukulele lookalike", lookalike="ann")
    assert stage.ask(chat, "ann_", "optin", lookalike="ann").startswith("A name like yours")
    stage.say(chat, "guest7", "ukulele before")
    stage.inbox("alias", "ann", "guest7", connected)
    stage.say(chat, "ann", "ukulele after")
    stage.inbox("alias", "ann_away", "ann", connected)
    stage.say(chat, "ann_away", "ukulele away")
    assert kept(stage, chat) == []
    stage.ask(chat, "ann_away", "optin")
    stage.inbox("alias", "ann", "ann_away", connected)
    stage.say(chat, "ann", "ukulele again")
    assert kept(stage, chat) == ["again"]


def test_an_optout_under_a_new_name_covers_the_old_one(stage, chat):
    connected = stage.clock()
    stage.say(chat, "bea", "ukulele one")
    stage.inbox("alias", "bea_lunch", "bea", connected)
    assert "(1 message)" in stage.ask(chat, "bea_lunch", "optout")
    stage.say(chat, "bea", "ukulele tomorrow")
    assert kept(stage, chat) == []


def test_a_borrowed_name_gives_no_hold_on_its_owners_messages(stage, chat):
    stage.say(chat, "cat", "ukulele earlier")
    connected = stage.clock()
    stage.say(chat, "cat", "ukulele borrowed")
    stage.inbox("alias", "mal", "cat", connected)
    stage.say(chat, "cat", "ukulele later")
    assert "(1 message)" in stage.ask(chat, "mal", "optout")
    stage.say(chat, "cat", "ukulele last")
    assert kept(stage, chat) == ["earlier", "last", "later"]


def test_a_private_optout_covers_every_chat_and_an_optin_only_its_own(stage, chat):
    other, later = stage.new_chat(), stage.new_chat()
    for one in (chat, other):
        stage.say(one, "dora", "ukulele old")
    [(_, said)] = stage.tell("dm", "dora", "optout", private=True)
    assert "in all my chats (2 messages)" in said.text
    stage.say(later, "dora", "ukulele elsewhere")
    stage.ask(chat, "dora", "optin")
    for one in (chat, other):
        stage.say(one, "dora", "ukulele new")
    assert [kept(stage, one) for one in (chat, other, later)] == [["new"], [], []]


def test_history_that_is_read_late_brings_nothing_back(stage, chat):
    stage.ask(chat, "annika", "forget me")
    stage.ask(chat, "bertil", "optout")
    stage.say(chat, "bertil", "/optin", **past(stage, 100))
    stage.say(chat, "bertil", "ukulele unwanted")
    stage.ask(chat, "bertil", "optin")
    for who in ("annika", "bertil", "carmen"):
        stage.say(chat, who, f"ukulele {who}", **past(stage, 50))
    assert kept(stage, chat) == ["carmen"]


def test_commands_in_the_history_are_obeyed_but_never_answered(stage, chat):
    stage.say(chat, "annika", "ukulele forgotten", **past(stage, 30))
    assert stage.tell(chat, "annika", "/forget me", **past(stage, 20)) == []
    assert stage.tell(chat, "annika", "/threads", **past(stage, 15)) == []
    stage.say(chat, "annika", "ukulele since", **past(stage, 10))
    assert kept(stage, chat) == ["since"]


def test_a_forwarded_command_is_nobodys(stage, chat):
    stage.say(chat, "annika", "ukulele kept")
    assert stage.tell(chat, "annika", "/forget me", forwarded=True) == []
    assert kept(stage, chat) == ["kept"]


def test_a_deleted_native_thread_takes_only_its_own_messages(stage, chat):
    root = stage.say(chat, "annika", "ukulele outside")
    stage.say(chat, "bertil", "ukulele inside", thread_root=root)
    stage.inbox("erase", chat, root)
    assert kept(stage, chat) == ["outside"]


@pytest.fixture
def bridged(stage, chat):
    """The admin's account relays three people."""
    for name in ("uma", "vic", "wes") * 2:
        stage.say(chat, "annika", f"<{name}> ukulele {name}")
    assert "uma: ukulele uma" in stage.ask(chat, "emeka", "search ukulele")
    return chat


def test_a_relayed_person_is_a_speaker_of_their_own(stage, bridged):
    answer = stage.ask(bridged, "emeka", "summary @vic")
    assert answer.startswith("Summary of 2 messages")
    assert "Annika" not in answer


def test_a_relayed_optout_concerns_that_person_alone(stage, bridged):
    [(_, said)] = stage.tell(bridged, "annika", "<uma> /optout", bot=True)
    assert "(2 messages)" in said.text
    stage.say(bridged, "annika", "<uma> ukulele again")
    [(_, said)] = stage.tell(bridged, "annika", "/optout")
    assert "through a bridge without a name" in said.text
    assert kept(stage, bridged) == ["vic", "vic", "wes", "wes"]


@pytest.mark.parametrize("command", ["<uma> /history open", "/digest 21:00", "<annika> /title 1 Mine"])
def test_a_relayed_command_has_nobodys_rights(stage, bridged, command):
    [(_, said)] = stage.tell(bridged, "annika", command)
    assert said.text.startswith("Only")


def test_quoting_a_command_is_no_command(stage, chat):
    stage.say(chat, "bertil", "ukulele kept")
    assert stage.tell(chat, "bertil", "<carmen> /forget me") == []
    assert kept(stage, chat) == ["kept"]
