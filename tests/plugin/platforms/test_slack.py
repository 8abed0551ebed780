"""What is particular to Slack."""

import pytest
import yaml

from tests.plugin.running import ROOT, on_disk, wait_for
from tests.plugin.stages import slack
from unsnarl.plugin.commands import MENU

pytestmark = pytest.mark.slow
PLATFORM = "slack"


def test_mentions_threads_and_tombstones(stage, chat):
    root = stage.say(chat, "bertil", "where do iguanas sleep?")
    stage.push(chat, user=slack.user("carmen"), text="<@U1> on a branch", ts=f"{root}1", thread_ts=root)
    assert "iguanas" in stage.ask(chat, "dmitri", "thread", reply_to=root)
    stage.push(
        chat, subtype="message_changed", message={"subtype": "tombstone", "ts": root, "text": "deleted"}
    )
    answer = stage.ask(chat, "dmitri", "thread", reply_to=root)
    assert "carmen: @bertil on a branch" in answer
    assert "iguanas" not in answer
    assert stage.poll(chat)[-2].thread == root


def test_a_long_answer_is_shown_in_place_to_the_asker_alone(stage, chat):
    root = stage.say(chat, "bertil", "where do iguanas sleep?")
    for number in range(15):
        stage.say(chat, "carmen", f"on branch number {number}", reply_to=root)
    [answer] = stage.exchange(chat, "dmitri", "thread 1")
    assert ("number 14" in answer.text, answer.only_for) == (True, "dmitri")


def test_a_reply_to_an_older_message_is_found_after_an_outage(stage, chat):
    root = stage.say(chat, "bertil", "where do iguanas sleep?")
    for number in range(101):
        stage.say(chat, "carmen", f"heron number {number}")
    stage.bot.stop()
    stage.say(chat, "dmitri", "on a warm branch", reply_to=root)
    stage.start()
    assert stage.finds(chat, "carmen", "branch")


@pytest.mark.parametrize("event", ["channel_deleted", "group_deleted"])
def test_a_deleted_channel_is_erased(stage, chat, event):
    stage.say(chat, "bertil", "the exam answers are in the okapidrawer")
    assert stage.finds(chat, "carmen", "okapidrawer")
    stage.push(chat, type=event)
    wait_for(lambda: b"okapidrawer" not in on_disk(stage.store))


def test_shared_messages_and_attachments_keep_their_words_and_are_no_commands(stage, chat):
    stage.say(chat, "bertil", "", attachments=[{"is_share": True, "text": "see the timetable"}])
    stage.say(chat, "bertil", "", attachments=[{"title": "build 12", "text": "linker failure"}])
    stage.say(chat, "bertil", "", attachments=[{"is_share": True, "text": "!forget me"}])
    assert all(stage.finds(chat, "carmen", word) for word in ("timetable", "linker"))


def test_the_manifest_in_the_manual_asks_for_what_the_bot_uses():
    page = (ROOT / "docs/platforms/slack.md").read_text()
    manifest = yaml.safe_load(page.split("```yaml")[1].split("```")[0])
    events, scopes = (
        manifest["settings"]["event_subscriptions"]["bot_events"],
        manifest["oauth_config"]["scopes"]["bot"],
    )
    assert {"group_deleted", "message.mpim"} <= set(events)
    assert {"commands", "groups:read", "mpim:history"} <= set(scopes)
    names = {entry["command"][1:] for entry in manifest["features"]["slash_commands"]}
    assert names - {command.name for command in MENU} == {"unsnarl"}
