"""What the bot must do on every platform, through the platform's real library."""

import pytest

from tests.plugin.conversations import CHINESE, ENGLISH, check_untangled, threads_in
from tests.plugin.running import on_disk, wait_for
from tests.plugin.stages.base import ADMIN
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
    return pytest.mark.parametrize("stage", names, indirect=True)


@pytest.fixture
def stage(request, running):
    return running(request.param)


@pytest.fixture
def chat(stage):
    return stage.new_chat()


@on()
def test_interleaved_conversations_are_told_apart(stage, chat):
    stage.play(chat, ENGLISH)
    check_untangled(stage, chat)


@on()
def test_a_chinese_group_is_answered_in_chinese(stage, chat):
    stage.play(chat, CHINESE)
    answer = stage.ask(chat, "emeka", "总结100")
    assert answer.startswith("总结：5 条消息")
    assert "显卡驱动" in answer


@on()
def test_it_speaks_only_when_asked_and_keeps_neither_commands_nor_its_answers(stage, chat):
    stage.say(chat, "bertil", "the summary of those threads would help")
    stage.say(chat, "bertil", stage.prefix + "weather")
    assert stage.ask(chat, "carmen", "help").startswith("I untangle this chat")
    assert stage.poll(chat)[0].text.startswith("I untangle this chat")
    assert stage.ask(chat, "carmen", "search untangle") == "No messages match that."
    assert stage.ask(chat, "carmen", "search forget") == "No messages match that."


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
    stage.hear("dmitri")
    wait_for(lambda: any("porcelain" in said.text for said in stage.poll("dmitri")), 30)
    assert stage.poll(chat) == public
    count = len(stage.poll("dmitri"))
    stage.say_privately("dmitri", stage.prefix + "summary")
    assert stage.hear("dmitri", count)[0].text.startswith("Ask in the group")


@on("block")
def test_a_refused_private_answer_is_not_given_in_public(stage, chat):
    stage.blocked.add("emeka")
    stage.say(chat, "bertil", "which glaze suits a porcelain teapot?")
    assert stage.ask(chat, "emeka", "unanswered private").startswith("I could not write to you privately")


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
    assert stage.ask(chat, "carmen", "search locker") == "No messages match that."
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
    stage.play(chat, ENGLISH[:2])
    assert len(threads_in(stage.ask(chat, "emeka", "unanswered"))) >= 1
    code = stage.bot.stop()
    # Somebody else's host ends by the signal, as uvicorn does.
    assert code == (-15 if isinstance(stage, QqStage) else 0)
    assert not any(word in stage.bot.output for word in ("NTFS", "Traceback", "only-for-tests")), (
        stage.bot.output
    )
    if "backlog" in stage.can:
        stage.say(chat, "dmitri", "said while the NTFS bot was away")
    stage.start()
    answer = stage.ask(chat, "emeka", "search NTFS")
    assert answer.count("write access") == 1
    assert answer.count("was away") == ("backlog" in stage.can)
