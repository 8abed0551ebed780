"""What several adapters share: reading history, paging, the proxy."""

import asyncio
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace

import pytest

from deploy.local_kafka import free_port
from tests.plugin.stages.inbox import NotingInbox
from unsnarl.plugin.adapters.backfill import Backfill, FetchedHistory
from unsnarl.plugin.adapters.base import Incoming
from unsnarl.plugin.adapters.errors import TryAgainError
from unsnarl.schema import Message


def said(second, thread_root=None):
    time = datetime.fromtimestamp(second, UTC)
    return Incoming(Message(group="a", id=str(second), sender="ann", time=time, thread_root=thread_root))


def after_a_live_message(inbox, fetch, live):
    """What the inbox gets, as (kind, id, backlog), when a message is a connection's first event."""

    async def run():
        backfill = Backfill(inbox, fetch)
        async with backfill.turn("a", live.message.id):
            inbox.receive(live)
        await backfill.close()

    start = len(inbox.received)
    asyncio.run(run())
    return [(one.message.kind, one.message.id, one.backlog) for one in inbox.received[start:]]


def test_history_comes_first_and_a_live_command_in_it_is_still_answered():
    async def fetch(chat, gap):
        return FetchedHistory([said(10), said(20)], {})

    assert after_a_live_message(NotingInbox(), fetch, said(20))[:2] == [
        ("message", "10", True),
        ("message", "20", False),
    ]


def test_a_message_counts_as_deleted_only_where_the_history_is_complete():
    inbox = NotingInbox()
    inbox.received += [said(10), said(20), said(30, thread_root="10"), said(40)]

    async def fetch(chat, gap):
        return FetchedHistory([said(25), said(40)], {None: 15})

    got = after_a_live_message(inbox, fetch, said(50))
    assert [record for record in got if record[0] == "delete"] == [("delete", "20", False)]
    assert ("message", "25", True) not in got, "it was left out before, as after an opt-out"


def test_a_gap_that_could_not_be_read_is_read_later_though_live_messages_went_ahead():
    inbox = NotingInbox()
    inbox.receive(said(10))

    async def fail(chat, gap):
        raise TryAgainError("away")

    async def fetch(chat, gap):
        return FetchedHistory([said(10), said(20), said(30)], {})

    assert after_a_live_message(inbox, fail, said(30)) == [("message", "30", False)]
    assert ("message", "20", True) in after_a_live_message(inbox, fetch, said(40))


@pytest.mark.slow
def test_matrix_goes_on_past_an_empty_page():
    """The specification allows one; Synapse gives one where it has hidden every event of a page."""
    nio = pytest.importorskip("nio")
    from unsnarl.plugin.adapters.matrix.timeline import TimelineReader

    def event(number):
        source = {
            "type": "m.room.message",
            "event_id": f"${number}",
            "sender": "@ann:test",
            "origin_server_ts": 1,
        }
        return nio.Event.parse_event(source | {"content": {"msgtype": "m.text", "body": "hello"}})

    async def room_messages(room, start, until, limit):
        chunk, end = {"c": ([], "b"), "b": ([event(2), event(1)], None)}[start]
        return SimpleNamespace(chunk=chunk, end=end)

    inbox, rooms = NotingInbox(), {"!a": nio.MatrixRoom("!a", "@bot:test")}
    inbox.serves = lambda chat: True
    inbox.remember("joined !a", "yes")
    reader = TimelineReader(
        SimpleNamespace(rooms=rooms, user_id="@bot:test", room_messages=room_messages), inbox
    )
    room = SimpleNamespace(state=[], timeline=nio.Timeline([event(3)], limited=True, prev_batch="c"))
    asyncio.run(
        reader.read(SimpleNamespace(rooms=SimpleNamespace(join={"!a": room}), to_device_events=[]), "a", 0)
    )
    assert [one.message.id for one in inbox.received] == ["$1", "$2", "$3"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("platform", "library"), [("discord", "discord"), ("telegram", "aiogram"), ("matrix", "nio")]
)
def test_https_proxy_is_used(monkeypatch, platform, library):
    pytest.importorskip(library)
    if platform == "discord":
        monkeypatch.setattr("discord.http.Route.BASE", "")
    target, asked = f"127.0.0.1:{free_port()}", []

    async def refuse(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 503 Away\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async def run():
        async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
            monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            monkeypatch.setenv("no_proxy", "")
            arguments = ("42:token", f"https://{target}")[:: -1 if platform == "matrix" else 1]
            adapter = getattr(
                import_module(f"unsnarl.plugin.adapters.{platform}"), f"{platform.title()}Adapter"
            )
            with pytest.raises(TryAgainError):
                await adapter(*arguments).listen(NotingInbox())

    asyncio.run(run())
    assert asked[0].startswith(f"CONNECT {target} ".encode())
