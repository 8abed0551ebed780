"""What is particular to Discord."""

import pytest

from tests.plugin.running import on_disk, wait_for
from tests.plugin.stages import discord
from tests.plugin.stages.inbox import listening
from unsnarl.plugin.adapters.base import Address, Line

pytestmark = pytest.mark.slow
PLATFORM = "discord"


def test_a_question_is_answered_in_its_thread_and_that_goes_when_the_thread_does(stage, chat):
    question = stage.say(chat, "bertil", "how do I mount an NTFS partition with write access?")
    thread = stage.new_thread(chat, "NTFS", on=question)
    answer = stage.say(thread, "carmen", "install ntfs-3g and mount the partition with the rw option")
    [shown] = stage.exchange(thread, "dmitri", "thread")
    assert shown.links[-2:] == (stage.link(chat, question), stage.link(thread, answer))
    assert "NTFS" not in stage.ask(chat, "dmitri", "unanswered")
    stage.dispatch("THREAD_DELETE", {"id": thread, "parent_id": chat, "type": discord.PUBLIC_THREAD})
    assert "rw option" not in (left := stage.ask(chat, "dmitri", "search partition"))
    assert "write access" in left


def test_a_forum_has_one_list_of_open_questions_also_for_posts_made_while_the_bot_was_away(stage):
    forum = stage.new_chat(kind=discord.FORUM)
    first = stage.new_post(forum, "bertil", "How do I renew an expired certificate?", "certbot fails for me")
    doomed = stage.new_post(forum, "bertil", "Is my password narwhal?", "asking for a friend")
    assert stage.finds(first, "dmitri", "narwhal")
    stage.bot.stop()
    second = stage.new_post(
        forum, "carmen", "Why does my printer jam on duplex pages?", "it is a laser printer"
    )
    stage.channels[second]["thread_metadata"]["archived"] = True
    del stage.channels[doomed]
    stage.edit(first, "bertil", first, "acme fails for me")
    stage.start()
    answer = stage.exchange(first, "dmitri", "unanswered")
    assert {link for said in answer for link in said.links} == {
        stage.link(post, post) for post in (first, second)
    }
    assert [stage.finds(first, "dmitri", word) for word in ("narwhal", "certbot", "acme")] == [
        False,
        False,
        True,
    ]


def test_a_private_thread_is_kept_apart_and_goes_with_its_channel(stage, chat):
    thread = stage.new_thread(chat, "staff", kind=discord.PRIVATE_THREAD)
    stage.say(thread, "bertil", "the exam answers are in the okapidrawer")
    stage.say(thread, "emeka", "noted")
    assert stage.finds(thread, "emeka", "okapidrawer")
    assert not stage.finds(chat, "carmen", "okapidrawer")
    stage.removed.add((thread, "emeka"))
    assert "exam" not in stage.ask_privately("emeka", "search okapidrawer")
    stage.channels[thread]["thread_metadata"]["archived"] = True
    stage.dispatch("THREAD_UPDATE", stage.channels[thread])
    stage.dispatch("CHANNEL_DELETE", stage.channels.pop(chat))
    del stage.channels[thread]
    wait_for(lambda: b"okapidrawer" not in on_disk(stage.store))


def test_a_thread_that_was_stored_as_a_chat_of_its_own_still_hears_of_deletions(stage, chat):
    thread = stage.new_thread(chat, "pets")
    stage.restart("--chat", f"{discord.SERVER}/{thread}")
    message = stage.say(thread, "bertil", "my locker code is wallabyridge")
    assert stage.finds(thread, "carmen", "wallabyridge")
    stage.restart()
    stage.delete(thread, "bertil", message)
    assert not stage.finds(thread, "carmen", "wallabyridge")
    wait_for(lambda: b"wallabyridge" not in on_disk(stage.store))


def test_someone_who_may_not_read_the_history_gets_none(stage, chat):
    stage.deny(chat, "emeka", discord.READ_HISTORY)
    stage.say(chat, "bertil", "the wifi password is marmot")
    assert not stage.finds(chat, "emeka", "marmot")
    assert stage.finds(chat, "carmen", "marmot")


def test_a_session_that_cannot_be_resumed_loses_nothing(stage, chat):
    stage.say(chat, "bertil", "harbour news before the storm")
    assert stage.finds(chat, "carmen", "harbour")
    sessions = stage.bot.output.count(stage.connected)
    stage.interrupt(resumable=False)
    stage.say(chat, "bertil", "the lighthouse is down")
    stage.bot.until(lambda: stage.bot.output.count(stage.connected) > sessions)
    assert stage.finds(chat, "carmen", "lighthouse")


def test_bulk_deletion(stage, chat):
    ids = [stage.say(chat, "bertil", f"iguana {word}") for word in ("alpha", "beta", "gamma")]
    stage.dispatch("MESSAGE_DELETE_BULK", {"ids": ids[:2], "channel_id": chat})
    assert [stage.finds(chat, "carmen", word) for word in ("alpha", "beta", "gamma")] == [False, False, True]


def test_a_discord_pin_is_no_message_and_a_forward_no_reply(stage, chat):
    reference = {"message_id": stage.say(chat, "bertil", "where do iguanas sleep?"), "channel_id": chat}
    stage.say(chat, "carmen", "", type=6, message_reference=reference)
    assert stage.ask(chat, "carmen", "thread", message_reference=reference).startswith("Reply to a message")
    assert "1 message" in stage.ask(chat, "carmen", "summary 10")


def test_forwards_polls_and_embeds_keep_their_words(stage, chat):
    snapshot = {"type": 0, "embeds": [], "attachments": [], "timestamp": None, "edited_timestamp": None}
    poll = {"question": {"text": "lunch at the wharf?"}, "answers": [], "expiry": "2099-01-01T00:00:00+00:00"}
    stage.say(chat, "bertil", "", embeds=[{"title": "build 12", "description": "linker failure"}])
    stage.say(chat, "bertil", "", poll=poll | {"allow_multiselect": False, "layout_type": 1})
    for text in ("see the timetable", "!forget me"):
        stage.say(chat, "bertil", "", message_snapshots=[{"message": snapshot | {"content": text}}])
    assert all(stage.finds(chat, "carmen", word) for word in ("linker", "wharf", "timetable"))


def test_only_the_named_channel_is_served_with_its_threads_and_removal_erases_it(stage, chat):
    other = stage.new_chat()
    stage.restart("--chat", f"{discord.SERVER}/{chat}")
    try:
        stage.say(stage.new_thread(chat, "pets"), "bertil", "where do capybaras sleep?")
        assert stage.finds(chat, "carmen", "capybaras")
        stage.slash(other, "carmen", "summary")
        assert stage.hear(other)[0].text.startswith("I am not switched on")
        stage.dispatch("GUILD_DELETE", {"id": str(discord.SERVER)})
        wait_for(lambda: b"capybaras" not in on_disk(stage.store))
    finally:
        stage.restart()


def test_a_digest_reaches_a_forum_and_is_not_repeated_once_its_nonce_has_lapsed(stage, monkeypatch):
    """The adapter alone, since a digest cannot be made to fall due here."""
    from discord.http import Route

    from unsnarl.plugin.adapters.discord import DiscordAdapter

    monkeypatch.setattr(Route, "BASE", Route.BASE)
    monkeypatch.setattr("unsnarl.plugin.adapters.discord.adapter._NONCE_SECONDS", 0)
    forum = stage.new_chat(kind=discord.FORUM)
    stage.bot.stop()
    try:
        with listening(DiscordAdapter(discord.TOKEN, f"{stage.url}/api")) as (adapter, loop):
            wait_for(adapter.nicknames)
            for day in ("monday", "tuesday", "tuesday"):
                loop.run(adapter.send(Address(chat=f"{discord.SERVER}/{forum}"), [Line(day)], day))
                stage.nonces.clear()
    finally:
        stage.start()
    [post] = [key for key, channel in stage.channels.items() if channel.get("parent_id") == forum]
    assert [said.text for said in stage.poll(post)] == ["monday", "tuesday"]
