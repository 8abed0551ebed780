"""Native threads, where an admin has turned them on."""

from datetime import UTC, datetime

from tests.plugin.running import wait_for

QUESTION = "How do I renew an expired letsencrypt certificate with certbot? It fails with a timeout error."


def test_a_new_question_gets_one_thread_and_nothing_else_does(memory):
    memory.start()
    memory.say("off", "emeka", QUESTION)
    memory.say("c", "emeka", QUESTION, reply_to="before it was on")
    assert memory.ask("c", "bertil", "autothread on").startswith("Only an admin")
    memory.ask("c", "annika", "autothread on")
    memory.say(
        "c",
        "emeka",
        QUESTION,
        reply_to="history",
        backlog=True,
        time=datetime.fromtimestamp(memory.clock(), UTC),
    )
    memory.say("c", "emeka", QUESTION, thread_root="a native thread")
    for n, text in enumerate(["good morning!", "hi", "hello all, how are you?", "lol", "haha", "hey", "lol"]):
        memory.say("c", f"guest{n}", text, reply_to="banter")
    question = memory.say("c", "emeka", QUESTION, reply_to="new")
    [(message_id, title)] = wait_for(lambda: memory.adapter.opened)
    assert message_id == question
    assert "cert" in title.lower()

    memory.say("c", "emeka", "it still fails, how can I see the certbot log?", reply_to=question)
    plan = [
        "The spring exhibition moves to Sunday 14 April, at 10:00. Please bring your pieces by Friday.",
        "I can bring the display tables and the lamps for the exhibition",
        "I will print the posters with the new date",
        "We have decided on a budget of 300 euros for the catering",
        "My van is free on Sunday morning for the transport",
        "The town hall opens at eight for setting up",
    ]
    first = memory.say("c", "annika", plan[0], reply_to="plan")
    for who, text in zip(["bertil", "carmen", "annika", "dmitri", "carmen"], plan[1:], strict=True):
        memory.say("c", who, text, reply_to=first)
    wait_for(lambda: memory.adapter.opened[1:])
    assert [message_id for message_id, _ in memory.adapter.opened] == [question, first]
