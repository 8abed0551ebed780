"""A stage is a platform as its users meet it, with the bot on it. Every server is on loopback."""

import itertools
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.plugin.running import Loop, Process, wait_for

PEOPLE = ("annika", "bertil", "carmen", "dmitri", "emeka")
ADMIN = PEOPLE[0]
NOTHING = "No messages match that."
# The answer to a bare `forget`, which changes nothing.
_FULL_STOP = ("To have me delete", "要删除")


@dataclass
class Said:
    """A message of the bot's, as a client shows it."""

    text: str
    links: tuple = ()
    pings: bool = False
    formatted: bool = False
    """Whether any of it but the links shows as more than text."""
    reply_to: object = None
    thread: object = None
    only_for: str | None = None
    """Who alone sees it in the chat."""


class Stage(ExitStack):
    """Subclasses give `arguments`, `new_chat`, `say`, `remove`, and whatever else the platform can do.

    With "history" in `can`, `new_chat(with_bot=False)` makes a chat that the bot enters on `invite`.
    """

    prefix = "!"
    connected = "connected to"
    """What the bot logs once it hears."""
    can = frozenset()

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.store = folder / "bot.sqlite"
        self.heard = defaultdict(list)
        """By chat, or by person for what came privately."""
        self.numbers = itertools.count(1)
        self.removed = set()
        """Each chat and person who is no longer in it."""
        self.env = {}
        self.bot = None

    def start(self, *options):
        """Start the bot in a process of its own."""
        script = Path(__file__).parents[1] / "hurried.py"
        env = {"UNSNARL_STORE": str(self.store), "UNSNARL_COOLDOWN": "0", "UNSNARL_TZ": "UTC"} | self.env
        env = {name: value for name, value in env.items() if value is not None}
        command = [sys.executable, "-P", script, *self.arguments(), *options]
        self.bot = Process(command, self.folder / "bot.log", env)
        self.callback(self.bot.kill)
        self.await_bot()
        return self

    def await_bot(self):
        self.bot.until(lambda: self.connected in self.bot.output)

    def title(self, chat):
        """What its members call a chat."""
        return chat

    def remove(self, chat, who):
        self.removed.add((chat, who))

    def poll(self, chat):
        """What the bot has said in a chat, or privately to a person."""
        return list(self.heard[chat])

    def hear(self, chat, start=0):
        """Wait for the bot to say something more."""
        return wait_for(lambda: self.poll(chat)[start:])

    def exchange(self, chat, who, command, **more):
        """All that answers a command, in the chat and then privately. A second command marks the end."""
        start, private = len(self.poll(chat)), len(self.poll(who))
        self.say(chat, who, self.prefix + command, **more)
        self.hear(chat, start)
        self.say(chat, who, self.prefix + "forget")
        wait_for(lambda: self.poll(chat)[-1].text.startswith(_FULL_STOP))
        return self.poll(chat)[start:-1] + self.poll(who)[private:]

    def ask_privately(self, who, text):
        """The answer in a private chat."""
        start = len(self.poll(who))
        self.say_privately(who, text)
        self.hear(who, start)
        self.say_privately(who, "forget")
        wait_for(lambda: self.poll(who)[-1].text.startswith(_FULL_STOP))
        return "\n".join(said.text for said in self.poll(who)[start:-1]).replace("\u200b", "")

    def ask(self, chat, who, command, **more):
        """The answer as people read it, once the bot has caught up."""

        def answer():
            text = "\n".join(said.text for said in self.exchange(chat, who, command, **more))
            return "I am behind" not in text and "分析有延迟" not in text and text.replace("\u200b", "")

        return wait_for(answer)

    def finds(self, chat, who, word, **more):
        """Whether a search shows someone a message with that word."""
        return word in self.ask(chat, who, f"search {word}", **more)

    def restart(self, *options):
        self.bot.stop()
        self.start(*options)

    def play(self, chat, script):
        """Say each (who, text, index of the line that it answers), and return the ids."""
        ids = []
        for who, text, parent in script:
            ids.append(self.say(chat, who, text, reply_to=None if parent is None else ids[parent]))
        return ids


class WebStage(Stage):
    """A platform played by a web server that follows its API's documentation."""

    def __init__(self, folder):
        from aiohttp import web

        super().__init__(folder)
        self.loop = Loop()
        self.callback(self.loop.close)
        self.sockets = []
        self.pause = 0
        """Seconds to ask for at the next send."""
        self.send_times = []
        self.blocked = set()
        """People who take no private messages."""
        app = web.Application()
        app.add_routes(self.routes(web))
        runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        self.loop.run(runner.setup())
        self.loop.run(web.TCPSite(runner, "127.0.0.1", 0).start())
        self.callback(lambda: self.loop.run(runner.cleanup()))
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"

    def throttled(self):
        """Count a send, and give the pause that it must be refused with, if any."""
        self.send_times.append(time.monotonic())
        pause, self.pause = self.pause, 0
        return pause
