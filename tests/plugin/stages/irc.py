"""A real ngircd, with a client for each person."""

import re
import shutil
import socket
import threading
from contextlib import suppress

from deploy.local_kafka import free_port
from tests.kafka import unavailable
from tests.plugin.running import Process, Relay, is_listening, wait_for
from tests.plugin.stages.base import ADMIN, PEOPLE, Said, Stage

_CHANNELS = [f"#room{number}" for number in range(40)]
_CONFIG = """[Global]
Name = irc.test
Info = test
Listen = 127.0.0.1
Ports = {port}
MotdPhrase = test
[Limits]
MaxConnectionsIP = 0
MaxJoins = 0
MaxPenaltyTime = 0
[Options]
DNS = no
Ident = no
PAM = no
"""


def start_ngircd(stack, folder, more=""):
    """The port of a server that lives as long as `stack`."""
    if not (program := shutil.which("ngircd") or shutil.which("ngircd", path="/usr/sbin:/usr/local/sbin")):
        unavailable("ngircd is not installed")
    port = free_port()
    (folder / "ngircd.conf").write_text(_CONFIG.format(port=port) + more)
    server = Process([program, "--nodaemon", "--config", folder / "ngircd.conf"], folder / "ngircd.log")
    stack.callback(server.kill)
    server.until(lambda: is_listening(port))
    return port


class IrcClient:
    def __init__(self, port, nick, source="127.0.0.1"):
        self.lines = []
        self._socket = socket.create_connection(("127.0.0.1", port), source_address=(source, 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._read, daemon=True).start()
        self.send(f"NICK {nick}\r\nUSER {nick} 0 * :{nick}")
        wait_for(lambda: any(f" 001 {nick} " in line for line in self.lines))

    def send(self, line):
        self._socket.sendall(f"{line}\r\n".encode())

    def do(self, line):
        """Send a line, and wait until the server has dealt with it."""
        mark = f"mark{len(self.lines)}"
        self.send(f"{line}\r\nPING :{mark}")
        wait_for(lambda: any(line.endswith(mark) for line in self.lines))

    def heard(self, target=r"\S+"):
        """What the bot has written to a channel or nick."""
        pattern = rf"(?:@\S+ )?:unsnarl\S* (?:NOTICE|PRIVMSG) {target} :?(.*)"
        return [found[1] for line in self.lines if (found := re.match(pattern, line))]

    def quit(self):
        self.send("QUIT")
        wait_for(lambda: any(line.startswith("ERROR") for line in self.lines))

    def close(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _read(self):
        with suppress(OSError), self._socket.makefile("rb") as lines:
            for line in lines:
                self.lines.append(line.decode().rstrip("\r\n"))
                if line.startswith(b"PING"):
                    self.send("PONG" + self.lines[-1][4:])


class IrcStage(Stage):
    connected = f"joined {_CHANNELS[-1]}"

    def __init__(self, folder):
        super().__init__(folder)
        self.port = port = start_ngircd(self, folder)
        self._relay = Relay(port)
        self.callback(self._relay.close)
        self._free = iter(_CHANNELS)
        self.clients = {who: IrcClient(port, who) for who in PEOPLE}
        for client in self.clients.values():
            self.callback(client.close)
        # The first to join a channel is its operator.
        self.clients[ADMIN].do(f"JOIN {','.join(_CHANNELS)}")

    def arguments(self):
        server = ["--server", "127.0.0.1", "--port", self._relay.port, "--no-tls", "--nick", "unsnarl"]
        return ["bot", "irc", *server, *(part for channel in _CHANNELS for part in ("--channel", channel))]

    def new_chat(self):
        chat = next(self._free)
        for who in PEOPLE[1:]:
            self.clients[who].do(f"JOIN {chat}")
        return chat

    def arrive(self, chat, nick, **more):
        """A new connection, which `say` knows by the nick that it came with."""
        self.clients[nick] = client = IrcClient(self.port, nick, **more)
        self.callback(client.close)
        client.do(f"JOIN {chat}")
        return client

    def remove(self, chat, who):
        self.clients[who].do(f"PART {chat}")

    def mention(self, chat, who, text):
        self.say(chat, who, f"unsnarl: {text}")

    def say(self, chat, who, text, reply_to=None):
        self.clients[who].do(f"PRIVMSG {chat} :{text}")

    def say_privately(self, who, text):
        self.say("unsnarl", who, text)

    def interrupt(self):
        joins = self.bot.output.count(self.connected)
        self._relay.cut()
        self.bot.until(lambda: self.bot.output.count(self.connected) > joins)

    def poll(self, chat):
        texts = (
            self.clients[ADMIN].heard(chat) if chat.startswith("#") else self.clients[chat].heard(r"[^#]\S*")
        )
        # ngircd marks a line that it had to shorten.
        assert not any(text.endswith("[CUT]") for text in texts)
        return [
            Said(text, pings=bool(re.search(rf"\b({'|'.join(PEOPLE)})\b", text)), formatted=min(text) < " ")
            for text in texts
        ]
