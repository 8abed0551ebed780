"""An inbox that only takes notes, for trying an adapter or one of its parts without the bot."""

import asyncio
from contextlib import contextmanager

from tests.plugin.running import Loop
from unsnarl.plugin.adapters.base import SeenMessage


class NotingInbox:
    def __init__(self):
        self.received = []
        notes = {}
        self.recall, self.remember = notes.get, notes.__setitem__

    def receive(self, incoming):
        self.received.append(incoming)

    def recent(self, chat, limit):
        messages = [one.message for one in self.received if one.message.kind == "message"]
        seen = [SeenMessage(one.id, one.time.timestamp(), one.thread_root) for one in messages]
        return sorted(seen, key=lambda one: -one.time)[:limit]

    def serves(self, chat, community=None):
        return False

    def horizon(self):
        return 0

    def chats(self):
        return ()

    def menu(self):
        return ()

    def present(self, chat, senders, community=None):
        pass


@contextmanager
def listening(adapter):
    loop = Loop()
    try:
        task = loop.call(asyncio.create_task, adapter.listen(NotingInbox()))
        yield adapter, loop
        assert not task.done()
    finally:
        loop.close()
