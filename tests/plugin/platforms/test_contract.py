"""What the bot must do on every platform, through the platform's real library."""

import time

import pytest

from tests.plugin.conversations import CHINESE, ENGLISH, check_untangled, threads_in
from tests.plugin.running import on_disk, wait_for
from tests.plugin.stages.base import ADMIN, NOTHING
from tests.plugin.stages.discord import DiscordStage
from tests.plugin.stages.irc import IrcStage
from tests.plugin.stages.matrix import MatrixStage
from tests.plugin.stages.qq import QqStage
from tests.plugin.stages.slack import SlackStage
from tests.plugin.stages.telegram import TelegramStage

STAGES = (IrcStage, MatrixStage, TelegramStage, DiscordStage, SlackStage, QqStage)
HOSTILE = [
    "@everyone @room @bertil_tg bertil <!channel> <@U1> [CQ:at,qq=all]",
    '<b>bold</b> <a href="https://x.test">x</a> &amp; **bold** _it_ `code` [x](https://x.test) ||hidden|| \\',
]


def on(ability=None):
    """Run a test on every platform, or on those that have some ability."""
    able = [stage for stage in STAGES if ability is None or ability in stage.can]
    names = [stage.__name__.removesuffix("Stage").lower() for stage in able]
    marks = {name: pytest.mark.server if name in ("irc", "matrix") else pytest.mark.slow for name in names}
    return pytest.mark.parametrize(
        "stage", [pytest.param(name, marks=marks[name]) for name in names], indirect=True
    )


@on()
def test_interleaved_conversations_are_told_apart(stage, chat):
    stage.play(chat, ENGLISH)
    check_untangled(stage, chat)


@on()
def test_a_chinese_group_is_answered_in_chinese(stage, chat):
    stage.play(chat, CHINESE)
    answer = stage.ask(chat, "emeka", "总结100")
    assert "总结：5 条消息" in answer
    assert "显卡驱动" in answer


@on()
def test_it_speaks_only_when_asked_and_keeps_neither_commands_nor_its_answers(stage, chat):
    stage.say(chat, "bertil", "the summary of those threads would help")
    stage.say(chat, "bertil", stage.prefix + "weather")
    assert stage.ask(chat, "carmen", "help").startswith("I untangle this chat")
    assert stage.poll(chat)[0].text.startswith("I untangle this chat")
    assert stage.ask(chat, "carmen", "search untangle") == NOTHING
    assert stage.ask(chat, "carmen", "search forget") == NOTHING


@on()
def test_one_group_never_sees_another(stage, chat):
    other = stage.new_chat()
    stage.say(chat, "bertil", "where is the zeppelin hangar key?")
    assert "zeppelin" in stage.ask(chat, "bertil", "search hangar")
    for command in ("search hangar", "thread 1", "unanswered"):
        assert "zeppelin" not in stage.ask(other, "bertil", command)


@on()
def test_quoted_text_stays_text_and_pings_nobody(stage, chat):
    for text in HOSTILE:
        stage.say(chat, "carmen", f"trap {text}")
    answer = stage.exchange(chat, "dmitri", "search trap")
    assert not any(said.pings or said.formatted for said in answer)
    shown = " ".join(said.text for said in answer).replace("\u200b", "")
    assert all(text in shown for text in HOSTILE)


@on()
def test_a_long_answer_is_split_and_arrives_whole(stage, chat):
    for number in range(8):
        stage.say(chat, "carmen", f"long{number} " + "<&*😀汉" * 32 + f" end{number}")
    answer = stage.exchange(chat, "dmitri", "search long0") + stage.exchange(chat, "dmitri", "search 汉")
    shown = "".join(said.text for said in answer)
    assert all(f"long{number}" in shown for number in range(8))
    assert shown.count("😀") == shown.count("汉") >= 9 * 24


@on()
def test_a_private_answer_goes_to_the_asker_alone(stage, chat):
    stage.say(chat, "bertil", "which glaze suits a porcelain teapot?")
    assert "porcelain" in stage.ask(chat, "carmen", "unanswered")
    public = stage.poll(chat)
    stage.say(chat, "dmitri", stage.prefix + "unanswered private")
    wait_for(lambda: any("porcelain" in said.text for said in stage.poll("dmitri")), 30)
    assert stage.poll(chat) == public


@on()
def test_a_private_chat_is_answered_about_the_group_while_one_is_in_it(stage, chat):
    stage.say(chat, "bertil", "which glaze suits a stoneware gravy boat?")
    stage.say(chat, "dmitri", "good morning")
    assert stage.finds(chat, "dmitri", "stoneware")
    stage.ask_privately("dmitri", f"chats {stage.title(chat)}")
    assert "gravy" in stage.ask_privately("dmitri", "search stoneware")
    stage.remove(chat, "dmitri")
    assert "gravy" not in stage.ask_privately("dmitri", "search stoneware")


@on("newcomers")
def test_a_newcomer_gets_nothing_that_the_platform_hides(stage):
    chat = stage.new_chat(visible_history=False)
    stage.say(chat, "bertil", "the wifi password is marmot")
    assert stage.finds(chat, "bertil", "marmot")
    stage.join_late(chat, "emeka")
    stage.say(chat, "bertil", "the door code is gopher")
    assert not stage.finds(chat, "emeka", "marmot")
    assert stage.finds(chat, "emeka", "gopher")
    stage.ask(chat, ADMIN, "history open")
    assert stage.finds(chat, "emeka", "marmot")


@on()
def test_it_answers_to_its_name(stage, chat):
    stage.say(chat, "bertil", "which glaze suits a porcelain teapot?")
    stage.ask(chat, "carmen", "threads")
    start = len(stage.poll(chat))
    stage.mention(chat, "carmen", "unanswered")
    stage.hear(chat, start)
    wait_for(lambda: any("porcelain" in said.text for said in stage.poll(chat)[start:]), 30)
    assert not stage.finds(chat, "carmen", "unanswered")


@on("reply")
def test_an_answer_is_a_reply(stage, chat):
    command = stage.say(chat, "carmen", stage.prefix + "unanswered")
    assert stage.hear(chat)[0].reply_to == command


@on("slash")
def test_a_slash_command_is_answered_to_the_asker_alone(stage, chat):
    stage.say(chat, "bertil", "which glaze suits a porcelain teapot?")
    stage.slash(chat, "carmen", "search", "glaze")
    [answer] = stage.hear(chat)
    assert ("porcelain" in answer.text, answer.only_for, answer.pings) == (True, "carmen", False)
    stage.slash(chat, "bertil", "forget", "me")
    assert stage.hear(chat, 1)[0].text.startswith("Done")
    assert not stage.finds(chat, "carmen", "glaze")


@on("threads")
def test_a_question_gets_a_native_thread_once_an_admin_asks_for_them(stage, chat):
    stage.say(chat, "bertil", "how do I renew an expired letsencrypt certificate with certbot?")
    stage.ask(chat, ADMIN, "autothread on")
    start = len(stage.poll(chat))
    question = stage.say(chat, "carmen", "does anyone know how to mount an NTFS partition with write access?")
    [opened] = stage.hear(chat, start)
    assert opened.thread == question
    assert "ntfs" in opened.text.lower()


@on("history")
def test_history_is_read_on_joining_and_its_commands_are_not_answered(stage):
    chat = stage.new_chat(with_bot=False)
    question = stage.say(chat, "bertil", "where is the zeppelin hangar key?")
    for number in range(12):
        stage.say(chat, "carmen", f"heron number {number}")
    stage.say(chat, "carmen", "it is under the flowerpot", reply_to=question)
    stage.say(chat, "dmitri", "my locker code is narwhal")
    stage.say(chat, "dmitri", stage.prefix + "forget me")
    stage.say(chat, "carmen", stage.prefix + "help")
    stage.invite(chat)
    assert "flowerpot" in stage.ask(chat, "carmen", "thread", reply_to=question)
    assert not stage.finds(chat, "carmen", "narwhal")
    assert not any(said.text.startswith(("I untangle", "Done")) for said in stage.poll(chat))


@on("block")
def test_a_refused_private_answer_is_not_given_in_public(stage, chat):
    stage.blocked.add("emeka")
    stage.say(chat, "bertil", "which glaze suits a porcelain teapot?")
    assert stage.ask(chat, "emeka", "unanswered private").startswith("I could not write to you privately")
    stage.blocked.clear()


@on()
def test_only_admins_schedule_the_digest(stage, chat):
    assert stage.ask(chat, "bertil", "digest 21:00").startswith("Only an admin")
    assert "21:00 (Asia/Shanghai)" in stage.ask(chat, ADMIN, "digest 21:00 Asia/Shanghai")
    assert stage.ask(chat, ADMIN, "digest off").startswith("No digest")


@on()
def test_forgotten_text_leaves_the_answers_and_the_file(stage, chat):
    stage.say(chat, "carmen", "my locker code is quokkafjord")
    assert "quokkafjord" in stage.ask(chat, "carmen", "search locker")
    assert stage.ask(chat, "carmen", "forget me").startswith("Done")
    assert stage.ask(chat, "carmen", "search locker") == NOTHING
    wait_for(lambda: b"quokkafjord" not in on_disk(stage.store))


@on("reply")
def test_thread_as_a_reply_shows_that_conversation(stage, chat):
    ids = stage.play(chat, CHINESE)
    answer = stage.ask(chat, "emeka", "thread", reply_to=ids[3])
    assert [text in answer for _, text, _ in CHINESE] == [False, True, False, True, False]
    assert "fallback" not in answer


@on("edit")
def test_an_edit_replaces_the_text(stage, chat):
    message = stage.say(chat, "bertil", "the ferry leaves at noon")
    stage.edit(chat, "bertil", message, "the ferry leaves at dawn")
    answer = stage.ask(chat, "carmen", "search ferry")
    assert (answer.count("dawn"), answer.count("noon")) == (1, 0)


@on("delete")
def test_a_deleted_message_leaves_the_answers_and_the_file(stage, chat):
    message = stage.say(chat, "bertil", "is my password wombatglacier?")
    assert "wombatglacier" in stage.ask(chat, "carmen", "unanswered")
    stage.delete(chat, "bertil", message)
    assert stage.ask(chat, "carmen", "unanswered") == "No question is waiting for an answer."
    wait_for(lambda: b"wombatglacier" not in on_disk(stage.store))


@on("link")
def test_points_link_to_their_messages(stage, chat):
    message = stage.say(chat, "bertil", "which glaze suits a porcelain teapot?")
    stage.ask(chat, "carmen", "threads")
    [answer] = stage.exchange(chat, "carmen", "summary 10")
    assert answer.links == (stage.link(chat, message),)


@on("throttle")
def test_a_request_to_pause_is_honoured(stage, chat):
    stage.pause, before = 1, len(stage.send_times)
    assert len(stage.exchange(chat, "carmen", "help")) == 1
    refused, repeated = stage.send_times[before : before + 2]
    assert repeated - refused >= 0.99


@on()
def test_it_comes_back_after_losing_the_connection(stage, chat):
    stage.say(chat, "bertil", "harbour news before the storm")
    assert "before" in stage.ask(chat, "carmen", "search harbour")
    stage.interrupt()
    stage.say(chat, "bertil", "harbour news after the storm")
    answer = stage.ask(chat, "carmen", "search harbour")
    assert (answer.count("before"), answer.count("after")) == (1, 1)


@on()
def test_it_stops_cleanly_logs_no_chat_and_remembers_after_a_restart(stage, chat):
    ids = stage.play(chat, ENGLISH[:2])
    regretted = stage.say(chat, "carmen", "the ferry leaves at noon")
    assert len(threads_in(stage.ask(chat, "emeka", "unanswered"))) >= 1
    code = stage.bot.stop()
    # Somebody else's host ends by the signal, as uvicorn does.
    assert code == (-15 if isinstance(stage, QqStage) else 0)
    assert not any(word in stage.bot.output for word in ("NTFS", "Traceback", "only-for-tests")), (
        stage.bot.output
    )
    if "backlog" in stage.can:
        stage.say(chat, "dmitri", "said while the NTFS bot was away")
        stage.say(chat, "dmitri", stage.prefix + "help")
    if "amends" in stage.can:
        stage.delete(chat, "bertil", ids[1])
        stage.edit(chat, "carmen", regretted, "the ferry leaves at dawn")
    time.sleep(1)
    stage.start()
    answer = stage.ask(chat, "emeka", "search NTFS")
    assert answer.count("write access") == 1
    assert answer.count("was away") == ("backlog" in stage.can)
    assert not any(said.text.startswith("I untangle") for said in stage.poll(chat))
    assert (
        stage.finds(chat, "emeka", "duplex")
        == stage.finds(chat, "emeka", "noon")
        == ("amends" not in stage.can)
    )


@pytest.mark.server
@pytest.mark.parametrize("platform", ["irc", "matrix"])
def test_interleaved_conversations_through_kafka(running, worker, platform):
    stage = running(platform)
    stage.bot.stop()
    stage.start("--broker", worker["broker"], "--prefix", worker["prefix"])
    try:
        chat = stage.new_chat()
        stage.play(chat, ENGLISH)
        check_untangled(stage, chat)
    finally:
        stage.bot.stop()
        stage.start()
