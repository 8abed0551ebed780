"""Splitting, pacing, retrying and the cooldown."""

import asyncio
import time
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.plugin.stages.memory import MemoryAdapter
from unsnarl.plugin.adapters.base import Address, Limits, Line
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.quoting import html_line
from unsnarl.plugin.layout import split
from unsnarl.plugin.limits import Cooldown
from unsnarl.plugin.sender import RateLimitedSender


def adapter_with(**limits):
    adapter = MemoryAdapter(defaultdict(list))
    adapter.limits = Limits(**{"size": 3, "burst": 100, "interval": 0} | limits)
    return adapter


def say(adapter, *answers):
    async def together():
        sender = RateLimitedSender(adapter)
        await asyncio.gather(*(sender.say(Address(chat="c"), [[Line(text)]], text) for text in answers))

    asyncio.run(together())
    return [said.text for said in adapter.heard["c"]]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.text("a <&@汉😀\n\r\x01", max_size=150), max_size=4), max_size=4), st.booleans())
def test_every_message_fits_after_escaping_and_nothing_is_lost(blocks, multiline):
    adapter = adapter_with(size=60, multiline=multiline)
    adapter.markup = html_line
    messages = split([[Line(text, "u") for text in block] for block in blocks], adapter)
    assert all(0 < adapter.measure(adapter.compose(lines)) <= 60 for lines in messages)
    sent = "".join(line.text for lines in messages for line in lines)
    assert sent.replace(" ", "") == "".join(c for block in blocks for text in block for c in text if c > " ")


def test_answers_are_paced_and_never_interleaved():
    start = time.monotonic()
    sent = say(adapter_with(burst=2, interval=0.05), "a1 a2 a3", "b1 b2 b3")
    assert " ".join(sent) == "a1 a2 a3 b1 b2 b3"
    assert time.monotonic() - start >= 4 * 0.05


@pytest.mark.parametrize(
    ("error", "arrived"), [(TryAgainError("away"), ["one", "two"]), (UnconfirmedError("timed out"), ["two"])]
)
def test_only_a_send_that_surely_failed_is_repeated(error, arrived):
    adapter, errors = adapter_with(), [error]

    def fail_once(to):
        if errors:
            raise errors.pop()

    adapter.before_send = fail_once
    assert say(adapter, "one two") == arrived


def test_a_refusal_ends_the_answer():
    def refuse(to):
        raise RefusedError("muted")

    adapter = adapter_with()
    adapter.before_send = refuse
    with pytest.raises(RefusedError):
        say(adapter, "one two")


def test_the_cooldown_holds_back_repeats_people_and_crowds():
    cooldown = Cooldown(4)
    assert [cooldown.admit("a", "ann", "threads", now) for now in (0, 1, 4)] == [0, 3, 0]
    assert [cooldown.admit("b", "ann", n, 0) for n in range(7)] == [0] * 5 + [4, 4]
    assert [cooldown.admit("c", f"guest{n}", "help", 0) for n in range(16)] == [0] * 15 + [2]


def test_a_flood_gets_one_answer_and_one_warning_but_an_optout_still_counts(memory):
    memory.start(cooldown=600)
    memory.say("c", "annika", "ukulele")
    for command in ["/help"] * 20 + [f"/thread {n}" for n in range(10, 20)] + ["/optout"]:
        memory.say("c", "annika", command)
    memory.say("c", "bertil", "/search ukulele")
    memory.settle()
    starts = sorted(said.text[:10] for said in memory.poll("c"))
    assert starts == ["Done: I de"] + ["I have no "] * 4 + ["I untangle", "No message", "Not so fas"]


def test_only_listed_chats_are_served(memory):
    memory.start(chats=("listed", "server"))
    memory.say("unlisted", "annika", "/help")
    memory.say("listed", "annika", "/help")
    memory.say("room", "annika", "/help", community="server")
    assert memory.hear("listed") == memory.hear("room")
    assert memory.poll("unlisted") == []
