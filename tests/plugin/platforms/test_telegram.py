"""What is particular to Telegram."""

from dataclasses import replace

import pytest

from tests.plugin.running import wait_for
from tests.plugin.stages import telegram
from tests.plugin.stages.base import ADMIN, NOTHING
from tests.plugin.stages.inbox import listening
from unsnarl.plugin.adapters.base import Address, Line
from unsnarl.plugin.adapters.errors import RefusedError

pytestmark = pytest.mark.slow
PLATFORM = "telegram"


def test_each_telegram_forum_topic_is_a_group(stage):
    forum = stage.new_chat()
    stage.say(f"{forum}/5", "bertil", "where do iguanas sleep?")
    assert "iguanas" in stage.ask(f"{forum}/5", "carmen", "search iguanas")
    assert stage.ask(f"{forum}/5", "carmen", "thread").startswith("Reply to a message")
    assert stage.ask(f"{forum}/6", "carmen", "search iguanas") == NOTHING
    assert "(1 message)" in stage.ask(f"{forum}/6", "bertil", "forget me")


def test_handles_captions_and_commands_for_other_bots(stage, chat):
    photo = [{"file_id": "f", "file_unique_id": "u", "width": 1, "height": 1}]
    stage.push("message", chat, "bertil", photo=photo, caption="the iguana enclosure is finished")
    stage.push("message", chat, "bertil", new_chat_members=[telegram.user("carmen")])
    stage.say(chat, "carmen", "/help@other_bot")
    answer = stage.ask(chat, "carmen", "summary@Unsnarl_Bot @Bertil_TG")
    assert "1 message" in answer
    assert "iguana enclosure" in answer


def test_a_telegram_update_that_cannot_be_read_blocks_no_other(stage, chat):
    stage.say(chat, "bertil", "from the future", forward_origin={"type": "time_machine", "date": 1})
    stage.say(chat, "bertil", "iguana")
    assert "iguana" in stage.ask(chat, "carmen", "search iguana")


def test_the_menu_is_registered_in_both_languages(stage):
    assert {"summary", "search", "help"} <= stage.menus[None].keys() == stage.menus["zh"].keys()
    assert not stage.menus["zh"]["summary"].isascii()


def test_a_group_that_becomes_a_supergroup_keeps_its_history_optouts_and_digest(stage):
    old = stage.new_basic_group()
    first = stage.say(old, "bertil", "where do iguanas sleep?")
    stage.ask(old, "carmen", "optout")
    stage.ask(old, ADMIN, "digest 21:00")
    new = stage.migrate(old)
    stage.say(new, "carmen", "my locker code is narwhal")
    stage.say(new, "bertil", "geckos sleep on walls", message_id=first)
    assert stage.exchange(new, "bertil", "search geckos")[0].links[0] == stage.link(new, first)
    assert not stage.finds(new, "bertil", "narwhal")
    assert not stage.finds(new, "emeka", "iguanas")
    assert "21:00" in stage.ask(new, ADMIN, "digest")
    stage.restart("--chat", new)
    try:
        assert stage.finds(new, "bertil", "iguanas")
    finally:
        stage.restart()
    assert "(2 messages)" in stage.ask(new, "bertil", "forget me")


def test_a_silent_member_who_was_never_seen_to_join_sees_all(stage):
    chat = stage.new_basic_group()
    stage.say(chat, "bertil", "the wifi password is marmot")
    stage.join_late(chat, "emeka")
    assert stage.finds(chat, "carmen", "marmot")
    assert not stage.finds(chat, "emeka", "marmot")


def test_a_bot_that_may_not_look_members_up_still_knows_admins_and_answers_in_the_group(stage, chat):
    stage.settings[chat]["has_hidden_members"] = True
    stage.say(chat, "bertil", "where do tuataras sleep?")
    assert "21:00" in stage.ask(chat, ADMIN, "digest 21:00")
    assert stage.finds(chat, "bertil", "tuataras")
    assert "sleep" not in stage.ask_privately("bertil", "search tuataras")


def test_a_long_answer_is_ephemeral_for_someone_who_has_no_private_chat(build_stage, monkeypatch):
    """The adapter alone, since only Telegram's own server is trusted with this."""
    with build_stage("telegram") as stage:
        from unsnarl.plugin.adapters.telegram import adapter as module

        monkeypatch.setattr(module, "PRODUCTION", module.TelegramAPIServer.from_base(stage.url))
        stage.blocked.add("emeka")
        to = Address(chat=stage.new_chat(), person=str(telegram.user("emeka")["id"]))
        with listening(module.TelegramAdapter(telegram.TOKEN)) as (adapter, loop):
            wait_for(lambda: stage.menus)
            loop.run(adapter.send(replace(to, ephemeral=True), [Line("long")], "1"))
            with pytest.raises(RefusedError):
                loop.run(adapter.send(to, [Line("asked for in private")], "2"))
        assert [(said.text, said.only_for) for said in stage.poll(to.chat)] == [("long", "emeka")]


def test_comments_are_a_thread_under_their_post_and_are_answered_there(stage, chat):
    stage.settings[chat]["linked_chat_id"] = -1009
    stage.remove(chat, "carmen")
    channel = {"sender_chat": {"id": -1009, "type": "channel", "title": "news"}, "is_automatic_forward": True}
    post = stage.say(chat, ADMIN, "the iguana enclosure opens on Monday", **channel)
    under = {"message_thread_id": post, "reply_to_message": telegram.message(chat, post) | channel}
    comment = stage.say(chat, "bertil", "are tickets free?", **under)
    [answer] = stage.exchange(chat, "carmen", "thread", **under)
    assert "enclosure" in answer.text
    assert f"{stage.link(chat, comment)}?thread={post}" in answer.links
    assert answer.reply_to


def test_forwards_are_no_commands_and_anonymous_admins_differ_by_title(stage, chat):
    group = {"sender_chat": telegram.message(chat, 0)["chat"] | {"title": "room"}}
    stage.say(chat, "bertil", "where do iguanas sleep?")
    stage.say(
        chat,
        "bertil",
        "/forget me",
        forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "x"},
    )
    stage.say(chat, ADMIN, "fees are due", author_signature="treasurer", **group)
    stage.say(chat, ADMIN, "minutes are out", author_signature="secretary", **group)
    assert "(1 message)" in stage.ask(chat, ADMIN, "forget me", author_signature="treasurer", **group)
    assert "21:00" in stage.ask(chat, ADMIN, "digest 21:00", author_signature="secretary", **group)
    assert stage.finds(chat, "carmen", "iguanas")
    assert stage.finds(chat, "carmen", "minutes")


def test_polls_checklists_venues_and_rich_messages_keep_their_words(stage, chat):
    poll = {
        "id": "1",
        "question": "lunch at the wharf?",
        "type": "regular",
        "total_voter_count": 0,
        "options": [],
    }
    flags = ("is_closed", "is_anonymous", "allows_multiple_answers", "allows_revoting", "members_only")
    paragraph = {"type": "paragraph", "text": ["see the ", {"type": "bold", "text": "timetable"}]}
    for content in (
        {"poll": poll | dict.fromkeys(flags, False)},
        {"checklist": {"title": "packing", "tasks": [{"id": 1, "text": "binoculars"}]}},
        {"venue": {"location": {"latitude": 0, "longitude": 0}, "title": "lighthouse", "address": "pier 4"}},
        {"rich_message": {"blocks": [paragraph]}},
    ):
        stage.push("message", chat, "bertil", **content)
    assert all(
        stage.finds(chat, "carmen", word) for word in ("wharf", "binoculars", "lighthouse", "timetable")
    )
