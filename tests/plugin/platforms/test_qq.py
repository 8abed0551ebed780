"""What is particular to QQ and to NoneBot."""

import time

import pytest

from tests.plugin.stages import qq
from tests.plugin.stages.base import ADMIN

pytestmark = pytest.mark.slow
PLATFORM = "qq"


def test_mentions_around_a_command(stage, chat):
    at = [qq.at(qq.number("bertil"))]
    image = [{"type": "image", "data": {"file": "a.png"}}]
    message = stage.say(chat, "bertil", "鬣蜥晚上睡在哪里？", after=image)
    assert "睡在哪里？[图片]" in stage.ask(chat, "carmen", "对话", reply_to=message, before=at)
    assert "1 条消息" in stage.ask(chat, "carmen", "总结", after=at)


def test_the_hosts_other_plugins_still_hear(stage, chat):
    stage.say(chat, "bertil", "ping")
    assert stage.hear(chat)[0].text == "pong"


def test_what_the_host_ignores_is_ignored(stage, chat):
    stage.say(chat, "bertil", "blacklisted iguana")
    assert not stage.finds(chat, "carmen", "iguana")


def test_reports_over_http_cannot_get_past_the_hosts_token(stage, chat):
    stage.say(chat, "bertil", "where do iguanas sleep?")
    assert stage.post_unsigned(chat, "bertil", "/forget me") == {401}
    assert stage.finds(chat, "carmen", "iguanas")


def test_messages_keep_their_order_while_nonebot_fetches_a_reply(stage, chat):
    stage.slow_lookups = 0.3
    try:
        first = stage.say(chat, "bertil", "step alpha")
        stage.say(chat, "carmen", "step beta", reply_to=first)
        stage.say(chat, "dmitri", "where is the gamma ray detector?")
        stage.ask(chat, "emeka", "threads")
    finally:
        stage.slow_lookups = 0
    assert "gamma" in stage.ask(chat, "emeka", "summary 1")


def test_mentions_cards_and_forwards_are_shown_as_people_see_them(stage, chat):
    card = {"type": "json", "data": {"data": '{"prompt": "[分享]灯塔开放时间"}'}}
    others = [{"type": "forward", "data": {"id": "1"}}, {"type": "image", "data": {"sub_type": 1}}, card]
    message = stage.say(chat, "bertil", "看这个", before=[qq.at(qq.number("emeka"))], after=others)
    stage.say(chat, "carmen", "", after=[{"type": "poke", "data": {}}])
    answer = stage.ask(chat, "dmitri", "对话", reply_to=message)
    assert "@emeka 看这个[聊天记录][表情][分享]灯塔开放时间" in answer
    assert "1 条消息" in stage.ask(chat, "dmitri", "总结 10")


def test_a_message_whose_id_was_used_before_is_kept_and_can_be_recalled(stage, chat):
    first = stage.say(chat, "bertil", "where do iguanas sleep?", time=int(time.time()) - 86_400)
    assert stage.finds(chat, "dmitri", "iguanas")
    stage.say(chat, "carmen", "geckos sleep on walls", message_id=first)
    assert stage.finds(chat, "dmitri", "geckos")
    stage.delete(chat, "carmen", first)
    assert [stage.finds(chat, "dmitri", word) for word in ("iguanas", "geckos")] == [True, False]


def test_a_private_answer_never_falls_back_to_the_group(stage, chat):
    stage.say(chat, "bertil", "where do iguanas sleep?")
    stage.resolves_once = "dmitri"
    try:
        stage.say(chat, "dmitri", "/unanswered private")
        [answer] = stage.hear(chat)
    finally:
        stage.unresolved.clear()
    assert answer.text.startswith("I could not write to you privately")


def test_the_store_is_in_localstore_and_the_hosts_settings_are_followed(build_stage):
    with build_stage("qq") as stage:
        stage.prefix = "#"
        stage.env |= {"COMMAND_START": '["#", ""]', "NICKNAME": '["小助手"]', "UNSNARL_STORE": None}
        stage.env |= {"SUPERUSERS": f'["onebot:{qq.number("emeka")}"]'}
        chat = stage.start().new_chat()
        stage.say(chat, "bertil", "鬣蜥晚上睡在哪里？")
        assert "21:00" in stage.ask(chat, "emeka", "日报 21:00")
        for text in ("总结 20", "小助手，总结 20"):
            start = len(stage.poll(chat))
            stage.say(chat, "carmen", text)
            assert "鬣蜥" in stage.hear(chat, start)[0].text
        stage.bot.stop()

        # Where the first release kept it, and under the name by which that was loaded.
        store = stage.folder / "localstore/nonebot_plugin_unsnarl/unsnarl-qq.sqlite"
        store.rename(stage.folder / store.name)
        stage.arguments = lambda: ["nonebot", "unsnarl.plugin.nonebot_plugin_unsnarl"]
        assert "21:00" in stage.start().ask(chat, ADMIN, "日报")
        assert not store.exists()


def test_a_host_that_takes_unsigned_reports_over_http_is_refused(build_stage):
    with build_stage("qq") as stage:
        stage.env |= {"ONEBOT_API_ROOTS": f'{{"{qq.ACCOUNT}": "http://127.0.0.1:{stage.port}/"}}'}
        stage.await_bot = lambda: None
        stage.start().bot.wait()
        assert "set ONEBOT_SECRET" in stage.bot.output


def test_qq_has_a_host_of_its_own(build_stage):
    with build_stage("qq") as stage:
        from websockets import InvalidHandshake

        stage.arguments = lambda: ["bot", "qq", "--port", stage.port]
        stage.env = {"UNSNARL_QQ_TOKEN": stage.env["ONEBOT_ACCESS_TOKEN"]}
        chat = stage.start().new_chat()
        stage.say(chat, "bertil", "where do iguanas sleep?")
        assert "iguanas" in stage.ask(chat, "carmen", "unanswered")
        with pytest.raises(InvalidHandshake):
            stage.connect("wrong")
        assert stage.post_unsigned(chat, "bertil", "/forget me") == {401}
        assert stage.bot.stop() == 0
        assert "iguanas" not in stage.bot.output
