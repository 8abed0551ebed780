"""A platform in memory, with the bot in the test's own process and on the test's clock."""

import asyncio
import time
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime

from tests.plugin.running import Loop, wait_for
from tests.plugin.stages.base import ADMIN, Said, Stage
from unsnarl.plugin.adapters.base import Adapter, Incoming, Limits, Membership
from unsnarl.plugin.options import BotOptions
from unsnarl.plugin.service import serve
from unsnarl.schema import Message
from unsnarl.settings import Settings


class MemoryAdapter(Adapter):
    name = "memory"
    prefix = "/"
    limits = Limits(size=4000, burst=1000, interval=0)
    opens_threads = True

    def __init__(self, heard):
        self.inbox = None
        self.heard = heard
        self.before_send = lambda to: None
        """May raise a `PlatformError`."""
        self.sent = []
        """Each message with its address."""
        self.opened = []
        self.member_of = lambda chat, sender: Membership()

    async def listen(self, inbox):
        self.inbox = inbox
        await asyncio.Event().wait()

    async def send(self, to, lines, key):
        self.before_send(to)
        links = tuple(line.url for line in lines if line.url)
        self.heard[to.person or to.chat].append(said := Said(self.compose(lines), links))
        self.sent.append((to, said))

    def nicknames(self):
        return ("unsnarl",)

    async def membership(self, chat, sender):
        return self.member_of(chat, sender)

    async def open_thread(self, chat, message_id, title):
        self.opened.append((message_id, title))

    async def is_admin(self, chat, sender):
        return sender == ADMIN

    def markup(self, line):
        return line.text

    def link(self, chat, message_id, thread_root):
        return f"{chat}/{message_id}"


class MemoryStage(Stage):
    prefix = "/"

    def __init__(self, folder):
        super().__init__(folder)
        self.adapter = MemoryAdapter(self.heard)
        self.loop = Loop()
        self.callback(self.loop.close)
        self._ahead = 0
        self.set_clock("2026-03-10T12:00:00Z")

    def clock(self):
        return time.time() + self._ahead

    def set_clock(self, moment):
        self._ahead = datetime.fromisoformat(moment).timestamp() - time.time()

    def advance(self, seconds):
        self._ahead += seconds

    def start(self, **options):
        options = BotOptions(**{"store": self.store, "cooldown": 0} | options)
        self.adapter.inbox = None
        work = serve(self.adapter, options, Settings(tz=UTC), self.clock)
        self._task = self.loop.call(asyncio.create_task, work)
        wait_for(lambda: self.adapter.inbox or (self._task.done() and self._task.result()))
        return self

    def stop(self):
        async def stop():
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

        self.loop.run(stop())

    def end(self):
        """Wait for the bot to stop by itself, and return its error."""
        wait_for(self._task.done)
        return self._task.exception()

    def new_chat(self):
        return f"chat{next(self.numbers)}"

    def say(self, chat, who, text, **more):
        """`more` has fields of the `Message` and of its `Incoming`."""
        how = {field.name: more.pop(field.name) for field in fields(Incoming) if field.name in more}
        more = {"id": f"m{next(self.numbers)}", "sender_name": who.title()} | more
        message = Message(group=chat, sender=who, text=text, **more)
        self.loop.call(self.adapter.inbox.receive, Incoming(message, **how))
        return message.id

    def tell(self, chat, who, text, **more):
        """Say something, and return all that the bot then sends, as (address, message)."""
        start = len(self.adapter.sent)
        self.say(chat, who, text, **more)
        self.settle()
        return self.adapter.sent[start:]

    def settle(self):
        """Wait until no answer is under way."""

        async def answered():
            await asyncio.gather(*self.adapter.inbox._answering)

        self.loop.run(answered())

    def exchange(self, chat, who, command, **more):
        sent = self.tell(chat, who, self.prefix + command, **more)
        return [said for to, said in sent if to.person] or [said for _, said in sent]

    def inbox(self, method, *arguments):
        return self.loop.call(getattr(self.adapter.inbox, method), *arguments)

    def edit(self, chat, who, message_id, text, **more):
        self.say(chat, who, text, id=message_id, kind="edit", **more)

    def delete(self, chat, who, message_id):
        self.say(chat, "", "", id=message_id, kind="delete")
