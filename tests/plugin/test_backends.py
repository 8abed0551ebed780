"""What the two back ends do across restarts and failures."""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.plugin.conversations import ENGLISH, check_untangled, threads_in
from tests.plugin.running import on_disk, wait_for
from unsnarl.engine import Engine
from unsnarl.schema import Message


def answers(stage, chat):
    with closing(sqlite3.connect(stage.store)) as store:
        query = "SELECT number, parent NOTNULL, act, confidence FROM messages JOIN chats USING (chat)"
        return store.execute(f"{query} WHERE name = ? AND text NOTNULL ORDER BY seq", (chat,)).fetchall()


@pytest.mark.slow
def test_a_restart_changes_no_answer(memory):
    """With no native replies, every link rests on the window."""
    start = memory.clock() - 3600

    def speak(chat, numbers):
        for n in numbers:
            who, text, _ = ENGLISH[n % len(ENGLISH)]
            memory.say(chat, who, text, time=datetime.fromtimestamp(start + 20 * n, UTC))
            if n % 10 == 9:
                memory.ask(chat, who, "search x")

    memory.start()
    speak("steady", range(130))
    speak("restarted", range(120))
    memory.stop()
    memory.start()
    speak("restarted", range(120, 130))
    assert answers(memory, "restarted") == [pytest.approx(row, abs=1e-3) for row in answers(memory, "steady")]
    assert any(has_parent for _, has_parent, _, _ in answers(memory, "restarted")[120:122])


def test_a_message_that_breaks_the_engine_stands_alone(memory, monkeypatch, caplog):
    feed_many = Engine.feed_many

    def fragile(self, messages):
        events = feed_many(self, messages)
        if any("poison" in message.text for message in messages):
            raise ValueError("poison")
        return events

    monkeypatch.setattr(Engine, "feed_many", fragile)
    memory.start().play("c", ENGLISH)
    memory.say("c", "bertil", "poison ivy grows here")
    memory.say("c", "carmen", "one more thing about NTFS", reply_to="m3")
    assert "poison ivy" in memory.ask("c", "emeka", "thread 4")
    assert "one more thing" in memory.ask("c", "emeka", "thread 1")
    assert "the engine failed" in caplog.text
    assert "poison" not in caplog.text


def test_a_failing_command_is_admitted_and_logs_no_chat(memory, monkeypatch, caplog):
    monkeypatch.setattr("unsnarl.plugin.views.Views.answer", lambda self: int(self._request.message.text))
    assert memory.start().ask("c", "annika", "search wombat").startswith("That went wrong")
    assert "search failed with ValueError" in caplog.text
    assert "wombat" not in caplog.text


@pytest.mark.server
def test_removals_travel_both_ways_on_the_stream(memory, worker):
    from unsnarl.streams.client import Connection, Publisher, Subscriber

    connection, chat = Connection(**worker), memory.folder.name
    group = f"memory:{chat}"

    async def stream_until_forget():
        async with Subscriber(connection, from_start=True) as subscriber:
            seen = []
            async for event in subscriber:
                seen += [(event.kind, event.id or event.sender)] * (event.group == group)
                if seen and seen[-1][0] == "forget":
                    break
        return seen

    async def publish(*messages):
        async with Publisher(connection) as publisher:
            await publisher.publish(messages)

    ids = memory.start(**worker).play(chat, ENGLISH)
    memory.ask(chat, "emeka", "threads")
    memory.edit(chat, "annika", ids[0], "never mind")
    memory.delete(chat, "bertil", ids[1])
    memory.ask(chat, "carmen", "optout")
    changes = [("edit", ids[0]), ("delete", ids[1]), ("forget", "carmen")]
    assert (
        asyncio.run(asyncio.wait_for(stream_until_forget(), 240))
        == [("message", one) for one in ids] + changes
    )

    elsewhere = Message(kind="forget", group=chat, sender="annika")
    asyncio.run(publish(elsewhere, Message(kind="forget", group=group, sender="emeka")))
    wait_for(lambda: b"certbot" not in on_disk(memory.store))
    assert "never mind" in memory.ask(chat, "bertil", "thread 1")


@pytest.mark.server
def test_while_kafka_is_away_it_says_so_and_loses_nothing(memory, local_kafka, prefix, monkeypatch):
    from tests.streams.workers import Worker

    monkeypatch.setattr("unsnarl.plugin.responder.CATCH_UP", 0.5)
    options = {"broker": local_kafka.address, "prefix": prefix}
    with Worker(local_kafka.address, prefix, memory.folder):
        memory.start(**options).play("early", ENGLISH)
        check_untangled(memory, "early")
        local_kafka.stop()
        try:
            memory.play("c", ENGLISH)
            memory.say("c", "shy", "wombatglacier")
            [confirmation] = memory.exchange("c", "shy", "forget me")
            assert confirmation.text.endswith("as soon as it can be reached.")
            assert b"wombatglacier" not in on_disk(memory.store)
            memory.stop()
            memory.start(**options)
            [answer] = memory.exchange("c", "emeka", "search certbot")
            assert "letsencrypt" in answer.text
            assert answer.text.endswith("I am behind: this leaves out 7 messages still to be analysed.")
        finally:
            local_kafka.start()
        check_untangled(memory, "c")


@pytest.mark.server
def test_what_no_worker_answered_is_taken_up_by_the_bots_own_engine(memory, broker, prefix):
    memory.start(broker=broker, prefix=prefix).play("c", ENGLISH)
    with closing(sqlite3.connect(memory.store)) as store:
        wait_for(lambda: store.execute("SELECT count(*) FROM outbox").fetchall() == [(0,)])
    memory.stop()
    check_untangled(memory.start(), "c")


@pytest.mark.server
def test_corrections_travel_both_ways_and_reach_the_thread_records(memory, worker):
    from unsnarl.streams.client import Connection, Publisher, Subscriber

    connection, chat = Connection(**worker), f"{memory.folder.name}-corrected"
    group = f"memory:{chat}"

    async def corrected_record():
        async with Subscriber(connection, topic="threads", from_start=True) as subscriber:
            wanted = {"group": group, "title": "Teapots", "message_count": 2}
            while True:
                for record in await subscriber.records():
                    if wanted.items() <= (thread := json.loads(record.value or "{}")).items():
                        return thread

    async def publish(message):
        async with Publisher(connection) as publisher:
            await publisher.publish([message])

    first = memory.start(**worker).say(chat, "bertil", "which glaze suits a porcelain teapot?", reply_to="a")
    memory.say(chat, "carmen", "the kiln is free on Sunday", reply_to="b")
    wait_for(lambda: len(threads_in(memory.ask(chat, "emeka", "threads"))) == 2)
    for command in ("resolved 1", "title 1 Teapots", "merge 1 2"):
        memory.ask(chat, "annika", command)
    assert asyncio.run(asyncio.wait_for(corrected_record(), 240))["status"] == "resolved"
    asyncio.run(publish(Message(kind="correct", group=group, id=first, title="From elsewhere")))
    wait_for(lambda: "#1 From elsewhere" in memory.ask(chat, "emeka", "threads"))
