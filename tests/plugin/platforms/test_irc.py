"""What is particular to IRC, on ngircd."""

import pytest

from tests.plugin.stages.base import ADMIN, NOTHING

pytestmark = pytest.mark.server
PLATFORM = "irc"


def test_actions_colours_and_control_codes(stage, chat):
    stage.say(chat, "bertil", "\x01ACTION feeds the \x02\x0304,01iguana\x0f\x01")
    stage.say(chat, "bertil", "\x01VERSION gecko\x01")
    stage.say(chat.upper(), "bertil", "axolotl \x01DCC SEND x\x01 \x07")
    assert "* bertil feeds the iguana" in stage.ask(chat, "carmen", "search iguana")
    assert "axolotl DCC SEND x" in stage.ask(chat, "carmen", "search axolotl")
    assert stage.ask(chat, "carmen", "search gecko") == NOTHING


def test_someone_outside_the_channel_gets_nothing(stage, chat):
    stage.say(chat, "bertil", "where do iguanas sleep?")
    stage.clients[ADMIN].do(f"MODE {chat} +k-n sesame")
    outsider = stage.arrive(chat, "mallory")
    outsider.do(f"PRIVMSG {chat} :!thread 1 private")
    assert "iguanas" not in stage.ask_privately("mallory", "search iguanas")
    assert stage.finds(chat, "carmen", "iguanas")
    assert not any("iguanas" in line for line in outsider.heard())
    stage.clients[ADMIN].do(f"MODE {chat} -k sesame")


def test_a_newcomer_sees_nothing_from_before_and_a_lurker_does(stage, chat):
    stage.arrive(chat, "lurker")
    stage.say(chat, "bertil", "the wifi password is marmot")
    stage.arrive(chat, "newbie")
    assert not stage.finds(chat, "newbie", "marmot")
    assert stage.finds(chat, "lurker", "marmot")


def test_an_absent_members_nick_does_not_open_their_history_from_another_host(stage, chat):
    stage.arrive(chat, "olga")
    stage.say(chat, "bertil", "the wifi password is marmot")
    stage.clients["olga"].quit()
    stranger = stage.arrive(chat, "olga", source="127.0.0.2")
    assert not stage.finds(chat, "olga", "marmot")
    stranger.do("NICK oleg")
    assert not stage.finds(chat, "olga", "marmot")
    stranger.quit()
    stage.arrive(chat, "olga")
    assert stage.finds(chat, "olga", "marmot")


def test_an_optout_follows_renames_and_reconnections(stage, chat):
    ann = stage.arrive(chat, "ann")
    stage.ask(chat, "ann", "optout")
    ann.do(f"NICK sleepy\r\nPRIVMSG {chat} :iguana one")
    ann.quit()
    ann = stage.arrive(chat, "ann_")
    ann.do(f"PRIVMSG {chat} :iguana two\r\nNICK ann\r\nPRIVMSG {chat} :iguana three")
    assert not stage.finds(chat, "carmen", "iguana")
    stage.ask(chat, "ann_", "optin")
    ann.do(f"NICK ann_\r\nPRIVMSG {chat} :iguana four")
    assert stage.finds(chat, "carmen", "iguana")


def test_forgetting_follows_reconnections_renames_and_a_restart(stage, chat):
    bob = stage.arrive(chat, "bob")
    bob.do(f"PRIVMSG {chat} :iguana one\r\nNICK bob|afk\r\nPRIVMSG {chat} :iguana two")
    bob.quit()
    bob = stage.arrive(chat, "bob_")
    bob.do("NICK bob")
    assert "(2 messages)" in stage.ask(chat, "bob_", "forget me")
    bob.do(f"PRIVMSG {chat} :iguana three\r\nNICK robert")
    assert stage.finds(chat, "carmen", "iguana")
    stage.restart()
    assert "(1 message)" in stage.ask(chat, "bob_", "forget me")
    assert not stage.finds(chat, "carmen", "iguana")


def test_whoever_once_held_a_nick_has_no_claim_on_its_owner(stage, chat):
    stage.arrive(chat, "cat").do(f"PRIVMSG {chat} :where do iguanas sleep?")
    stage.clients["cat"].quit()
    stage.clients["mal"] = mal = stage.arrive(chat, "cat")
    mal.do("NICK mal")
    cat = stage.arrive(chat, "cat")
    cat.do(f"PRIVMSG {chat} :geckos sleep on walls")
    mal.do(f"PRIVMSG {chat} :hello")
    cat.do(f"PRIVMSG {chat} :!thread 1 private")
    stage.hear("cat")
    assert "cat: geckos" in stage.ask(chat, "cat", "search geckos")
    assert not stage.poll("mal")
    assert "(1 message)" in stage.ask(chat, "mal", "forget me")
    assert stage.finds(chat, "cat", "iguanas")
    assert stage.finds(chat, "cat", "geckos")
