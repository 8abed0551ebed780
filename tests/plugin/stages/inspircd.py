"""A real InspIRCd with Anope's services: SASL, accounts, message tags, channel history and forwarding."""

import os
import shutil
from pathlib import Path

from deploy.local_kafka import free_port
from tests.kafka import unavailable
from tests.plugin.running import Process, is_listening, wait_for
from tests.plugin.stages.irc import IrcClient

_MODULES = """botmode cap chanhistory hidechans ircv3 ircv3_accounttag ircv3_batch ircv3_ctctags ircv3_msgid
ircv3_servertime nonotice redirect sasl services_account spanningtree uhnames"""
_SERVER = """
<server name="irc.test" description="test" network="test">
<admin name="test" nick="test" email="test@irc.test">
<bind address="127.0.0.1" port="{port}" type="clients">
<bind address="127.0.0.1" port="{link}" type="servers">
<connect allow="*" resolvehostnames="no" useident="no" fakelag="off" threshold="100000" commandrate="1000000"
         localmax="100" globalmax="100" recvq="64K">
<pid file="{folder}/inspircd.pid">
<path datadir="{folder}" logdir="{folder}" runtimedir="{folder}">
<dns server="127.0.0.1" sourceip="127.0.0.1">
<link name="services.test" ipaddr="127.0.0.1" port="{link}" allowmask="127.0.0.1" sendpass="link" recvpass="link">
<uline server="services.test">
<sasl target="services.test" requiressl="no">
<chanhistory prefixmsg="no" bots="yes">
"""
_SERVICES = """
uplink {{ host = "127.0.0.1"; port = {link}; password = "link" }}
serverinfo {{ name = "services.test"; description = "test"; pid = "{folder}/anope.pid"; motd = "none" }}
module {{ name = "inspircd3" }}
networkinfo {{ networkname = "test"; nicklen = 31; userlen = 10; hostlen = 64; chanlen = 32 }}
options {{
  casemap = "rfc1459"; seed = 12345678; updatetimeout = 5m; expiretimeout = 30m; readtimeout = 5s
  warningtimeout = 4h; timeoutcheck = 1s; retrywait = 1s
}}
service {{ nick = "NickServ"; user = "services"; host = "services.test"; gecos = "test" }}
module {{ name = "enc_sha256" }}
module {{ name = "m_sasl" }}
module {{ name = "nickserv"; client = "NickServ"; forceemail = no }}
module {{ name = "ns_register"; registration = "none" }}
module {{ name = "ns_identify" }}
command {{ service = "NickServ"; name = "REGISTER"; command = "nickserv/register" }}
command {{ service = "NickServ"; name = "IDENTIFY"; command = "nickserv/identify" }}
"""
PASSWORD = "only-for-tests"


class IrcNetwork:
    """It lives as long as `stack`."""

    def __init__(self, stack, folder):
        self._stack = stack
        self.port = free_port()
        places = {"port": self.port, "link": free_port(), "folder": folder}
        modules = "".join(f'<module name="{name}">\n' for name in _MODULES.split())
        (folder / "inspircd.conf").write_text(_SERVER.format(**places) + modules)
        (folder / "services.conf").write_text(_SERVICES.format(**places))
        server = self._start(
            folder, "inspircd", "--nofork", "--runasroot", "--config", folder / "inspircd.conf"
        )
        server.until(lambda: is_listening(self.port))
        folders = [f"--{kind}dir={folder}" for kind in ("conf", "db", "log")]
        services = self._start(folder, "anope", "--nofork", "--modulesdir=/usr/lib/anope", *folders)
        watcher = self.connect("watcher")

        def linked():
            watcher.do("ISON NickServ")
            return any(" 303 " in line and "NickServ" in line for line in watcher.lines)

        services.until(linked)

    def connect(self, nick):
        client = IrcClient(self.port, nick)
        self._stack.callback(client.close)
        return client

    def register(self, nick):
        """A connection that is logged in to a new account."""
        client = self.connect(nick)
        client.send(f"PRIVMSG NickServ :REGISTER {PASSWORD}")
        wait_for(lambda: any(" 900 " in line for line in client.lines))
        return client

    def _start(self, folder, name, *arguments):
        if not (program := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
            unavailable(f"{name} is not installed")
        process = Process([program, *arguments], Path(folder, f"{name}.log"))
        self._stack.callback(process.kill)
        return process
