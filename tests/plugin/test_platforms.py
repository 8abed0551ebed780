"""What is particular to one platform."""

import pytest

from tests.plugin.conversations import ENGLISH, check_untangled
from tests.plugin.running import on_disk, wait_for
from tests.plugin.stages import qq, slack, telegram
from tests.plugin.stages.base import ADMIN

NOTHING = "No messages match that."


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


def test_irc_actions_colours_and_control_codes(running):
    stage = running("irc")
    chat = stage.new_chat()
    stage.say(chat, "bertil", "\x01ACTION feeds the \x02\x0304,01iguana\x0f\x01")
    stage.say(chat, "bertil", "\x01VERSION iguana\x01")
    stage.say(chat.upper(), "bertil", "iguana \x01DCC SEND x\x01 \x07")
    answer = stage.ask(chat, "carmen", "search iguana").splitlines()[1:]
    assert [line.partition(": ")[2] for line in answer] == ["iguana DCC SEND x", "* bertil feeds the iguana"]


def test_an_irc_optout_follows_a_change_of_nick(running):
    stage = running("irc")
    chat = stage.new_chat()
    stage.ask(chat, "emeka", "optout")
    stage.clients["emeka"].do("NICK emeka_afk")
    stage.say(chat, "emeka", "iguana")
    stage.clients["emeka"].do("NICK emeka")
    assert stage.ask(chat, "carmen", "search iguana") == NOTHING


def test_matrix_fills_the_gap_after_time_away(running):
    stage = running("matrix")
    chat = stage.new_chat()
    secret = stage.say(chat, "bertil", "iguanapassword")
    stage.ask(chat, "bertil", "search x")
    stage.bot.kill()
    stage.delete(chat, "bertil", secret)
    for number in range(25):
        stage.say(chat, "bertil", f"heron number {number}")
    stage.start()
    assert stage.ask(chat, "bertil", "summary 100").startswith("Summary of 25 messages")
    wait_for(lambda: b"iguanapassword" not in on_disk(stage.store))


def test_matrix_edits_by_others_redacted_edits_and_malformed_events(running):
    stage = running("matrix")
    chat = stage.new_chat()
    message = stage.say(chat, "bertil", "iguana one")
    stage.edit(chat, "carmen", message, "iguana forged")
    stage.send(
        chat,
        "carmen",
        {"body": "x", "m.new_content": [], "m.relates_to": {"m.in_reply_to": 1}},
    )
    assert "iguana one" in stage.ask(chat, "carmen", "search iguana")
    stage.delete(chat, "bertil", stage.edit(chat, "bertil", message, "iguana two"))
    assert stage.ask(chat, "carmen", "search iguana") == NOTHING


def test_matrix_answers_inside_a_thread_and_knows_admins_of_older_rooms(running):
    stage = running("matrix")
    chat = stage.new_chat(room_version="10")
    inside = {"rel_type": "m.thread", "event_id": stage.say(chat, "bertil", "where do iguanas sleep?")}
    stage.send(chat, "carmen", {"body": "!thread", "m.relates_to": inside})
    assert "iguanas sleep" in stage.hear(chat)[0].text
    assert stage.events(chat)[0]["content"]["m.relates_to"] == inside
    assert "09:00" in stage.ask(chat, ADMIN, "digest 9")


def test_a_matrix_direct_chat_is_not_recorded(running):
    stage = running("matrix")
    chat = stage.new_chat(is_direct=True)
    stage.say(chat, ADMIN, "pangolinsecret")
    stage.say(chat, ADMIN, "!threads")
    assert stage.hear(chat)[0].text.startswith("Ask in the group")
    assert b"pangolinsecret" not in on_disk(stage.store)


def test_matrix_waits_out_the_homeservers_rate_limit(running):
    stage = running("matrix")
    chat, path = stage.new_chat(), f"/_synapse/admin/v1/users/{stage.user}/override_ratelimit"
    stage.call(ADMIN, "POST", path, {"messages_per_second": 1, "burst_count": 1})
    try:
        for _ in range(4):
            stage.say(chat, "bertil", "!help")
        wait_for(lambda: len(stage.poll(chat)) == 4)
    finally:
        stage.call(ADMIN, "DELETE", path)


def test_each_telegram_forum_topic_is_a_group(running):
    stage = running("telegram")
    forum = stage.new_chat()
    stage.say(f"{forum}/5", "bertil", "where do iguanas sleep?")
    assert "iguanas" in stage.ask(f"{forum}/5", "carmen", "search iguanas")
    assert stage.ask(f"{forum}/5", "carmen", "thread").startswith("Reply to a message")
    assert stage.ask(f"{forum}/6", "carmen", "search iguanas") == NOTHING
    assert "(1 message)" in stage.ask(f"{forum}/6", "bertil", "forget me")


def test_telegram_handles_captions_and_commands_for_other_bots(running):
    stage = running("telegram")
    chat = stage.new_chat()
    photo = [{"file_id": "f", "file_unique_id": "u", "width": 1, "height": 1}]
    stage.push("message", chat, "bertil", photo=photo, caption="the iguana enclosure is finished")
    stage.push("message", chat, "bertil", new_chat_members=[telegram.user("carmen")])
    stage.say(chat, "carmen", "/help@other_bot")
    answer = stage.ask(chat, "carmen", "summary@Unsnarl_Bot @Bertil_TG")
    assert answer.startswith("Summary of 1 message")
    assert "iguana enclosure" in answer


def test_a_telegram_update_that_cannot_be_read_blocks_no_other(running):
    stage = running("telegram")
    chat = stage.new_chat()
    stage.say(chat, "bertil", "from the future", forward_origin={"type": "time_machine", "date": 1})
    stage.say(chat, "bertil", "iguana")
    assert "iguana" in stage.ask(chat, "carmen", "search iguana")


def test_discord_bulk_and_thread_deletions(running):
    stage = running("discord")
    chat = stage.new_chat()
    ids = [stage.say(chat, "bertil", f"iguana {word}") for word in ("one", "two", "three")]
    stage.dispatch("MESSAGE_DELETE_BULK", {"ids": ids[:2], "channel_id": chat})
    assert stage.ask(chat, "carmen", "search iguana").count("iguana") == 1
    stage.dispatch("THREAD_DELETE", {"id": chat, "parent_id": "1", "type": 11})
    assert stage.ask(chat, "carmen", "search iguana") == NOTHING


def test_a_discord_pin_is_no_message_and_a_forward_no_reply(running):
    stage = running("discord")
    chat = stage.new_chat()
    reference = {"message_id": stage.say(chat, "bertil", "where do iguanas sleep?"), "channel_id": chat}
    stage.say(chat, "carmen", "", type=6, message_reference=reference)
    assert stage.ask(chat, "carmen", "thread", message_reference=reference).startswith("Reply to a message")
    assert stage.ask(chat, "carmen", "summary 10").startswith("Summary of 1 message")


def test_slack_mentions_threads_and_tombstones(running):
    stage = running("slack")
    chat = stage.new_chat()
    root = stage.say(chat, "bertil", "where do iguanas sleep?")
    stage.push(chat, user=slack.user("carmen"), text="<@U1> on a branch", ts=f"{root}1", thread_ts=root)
    assert "iguanas" in stage.ask(chat, "dmitri", "thread", reply_to=root)
    stage.push(
        chat, subtype="message_changed", message={"subtype": "tombstone", "ts": root, "text": "deleted"}
    )
    answer = stage.ask(chat, "dmitri", "thread", reply_to=root)
    assert "carmen: @bertil on a branch" in answer
    assert "iguanas" not in answer
    assert stage.posts[-2]["thread_ts"] == root


def test_qq_mentions_around_a_command(running):
    stage = running("qq")
    chat = stage.new_chat()
    at = [{"type": "at", "data": {"qq": str(qq.number("bertil"))}}]
    image = [{"type": "image", "data": {"file": "a.png"}}]
    message = stage.say(chat, "bertil", "鬣蜥晚上睡在哪里？", after=image)
    assert "睡在哪里？[图片]" in stage.ask(chat, "carmen", "对话", reply_to=message, before=at)
    assert stage.ask(chat, "carmen", "总结", after=at).startswith("总结：1 条消息")


def test_the_hosts_other_plugins_still_hear(running):
    stage = running("qq")
    chat = stage.new_chat()
    stage.say(chat, "bertil", "ping")
    assert stage.hear(chat)[0].text == "pong"
