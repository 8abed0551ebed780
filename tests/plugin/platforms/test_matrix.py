"""What is particular to Matrix, on Synapse."""

import pytest

from tests.plugin.running import on_disk, wait_for
from tests.plugin.stages.base import ADMIN, NOTHING
from tests.plugin.stages.matrix import EncryptingClient

pytestmark = pytest.mark.server
PLATFORM = "matrix"


def test_fills_the_gap_after_time_away(stage, chat):
    secret = stage.say(chat, "bertil", "iguanapassword")
    stage.ask(chat, "bertil", "search x")
    stage.bot.kill()
    stage.delete(chat, "bertil", secret)
    for number in range(25):
        stage.say(chat, "bertil", f"heron number {number}")
    stage.start()
    assert "25 messages" in stage.ask(chat, "bertil", "summary 100")
    wait_for(lambda: b"iguanapassword" not in on_disk(stage.store))


def test_edits_by_others_redacted_edits_and_malformed_events(stage, chat):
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


def test_it_answers_inside_a_thread_and_knows_the_admins_of_older_rooms_after_a_quiet_restart(stage):
    chat = stage.new_chat(room_version="10")
    root = stage.say(chat, "bertil", "where do iguanas sleep?")
    command = stage.send(
        chat, "carmen", {"body": "!thread", "m.relates_to": {"rel_type": "m.thread", "event_id": root}}
    )
    [answer] = stage.hear(chat)
    assert ("iguanas sleep" in answer.text, answer.thread, answer.reply_to) == (True, root, command)
    stage.call(ADMIN, "PUT", f"/profile/@{ADMIN}:test/displayname", {"displayname": ADMIN})
    stage.restart()
    assert "09:00" in stage.ask(chat, ADMIN, "digest 9")


def test_a_direct_chat_is_not_recorded(stage):
    chat = stage.new_chat(is_direct=True)
    stage.say(chat, ADMIN, "pangolinsecret")
    stage.say(chat, ADMIN, "!help")
    wait_for(lambda: any("I untangle" in said.text for said in stage.poll(chat)))
    assert b"pangolinsecret" not in on_disk(stage.store)


def test_an_upgraded_room_keeps_its_history_and_optouts_for_those_who_were_there(stage):
    old = stage.new_chat(room_version="10")
    question = stage.say(old, "bertil", "where do iguanas sleep?")
    stage.ask(old, "carmen", "optout")
    new = stage.call(ADMIN, "POST", f"/rooms/{old}/upgrade", {"new_version": "11"})["replacement_room"]
    stage.await_join(new)
    stage.say(new, "carmen", "my locker code is narwhal")
    answer = stage.exchange(new, "bertil", "search iguanas")
    assert stage.link(old, question) in answer[0].links
    assert not stage.finds(new, "bertil", "narwhal")
    assert not stage.finds(new, "emeka", "iguanas")
    assert "(1 message)" in stage.ask(new, "bertil", "forget me")


def test_a_room_cannot_make_itself_the_successor_of_another(stage, chat):
    message = stage.say(chat, "bertil", "where do iguanas sleep?")
    claim = {"predecessor": {"room_id": chat, "event_id": message}}
    other = stage.new_chat(room_version="10", creation_content=claim)
    assert not stage.finds(other, ADMIN, "iguanas")
    assert stage.finds(chat, ADMIN, "iguanas")


def test_an_encrypted_room_is_read_and_answered_also_after_a_restart_and_with_late_keys(stage):
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    chat = stage.new_chat(initial_state=[encryption])
    with EncryptingClient(stage, ADMIN) as admin:
        admin.say(chat, "where do iguanas sleep?")
        admin.say(chat, "!unanswered")
        admin.hear(chat, "iguanas sleep")
        assert not stage.events(chat), "nothing of the bot's is in the clear"

        stage.bot.stop()
        for number in range(22):
            admin.say(chat, f"heron number {number}")
        stage.start()
        admin.say(chat, "!summary 100")
        admin.hear(None, "23 messages")

        with admin.keys_held_back(chat):
            admin.say(chat, "does the ferry leave at dawn?")
            stage.bot.until(lambda: "has not given the bot the key" in stage.bot.output)
        admin.say(chat, "!summary 1 private")
        direct = admin.hear(None, "dawn")
        assert direct != chat

    keys = stage.call(ADMIN, "POST", "/keys/query", {"device_keys": {stage.user: []}})
    [device] = keys["device_keys"][stage.user].values()
    assert keys["self_signing_keys"][stage.user]["keys"].keys() <= device["signatures"][stage.user].keys()
    assert stage.store.with_name("bot.sqlite.keys").stat().st_mode & 0o077 == 0


def test_a_device_whose_keys_are_elsewhere_is_left_alone_and_the_room_is_told(stage):
    keys, encryption = stage.store.with_name("bot.sqlite.keys"), {"algorithm": "m.megolm.v1.aes-sha2"}
    query = (ADMIN, "POST", "/keys/query", {"device_keys": {stage.user: []}})
    before = stage.call(*query)["device_keys"]
    stage.bot.stop()
    moved = keys.rename(stage.folder / "elsewhere")
    try:
        stage.start()
        chat = stage.new_chat(initial_state=[{"type": "m.room.encryption", "content": encryption}])
        assert "encrypted" in stage.hear(chat)[0].text
        assert stage.call(*query)["device_keys"] == before
    finally:
        stage.bot.stop()
        keys.rename(stage.folder / "unused")
        moved.rename(keys)
        stage.start()


def test_waits_out_the_homeservers_rate_limit(stage):
    chat, path = stage.new_chat(), f"/_synapse/admin/v1/users/{stage.user}/override_ratelimit"
    stage.call(ADMIN, "POST", path, {"messages_per_second": 1, "burst_count": 1})
    try:
        for _ in range(4):
            stage.say(chat, "bertil", "!help")
        wait_for(lambda: len(stage.poll(chat)) == 4)
    finally:
        stage.call(ADMIN, "DELETE", path)
