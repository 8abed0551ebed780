"""IRC as a large network has it: SASL, accounts, tags, replayed history, forwarding."""

import socket
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from tests.plugin.running import ROOT, Process, wait_for
from tests.plugin.stages.inspircd import PASSWORD, IrcNetwork

pytestmark = pytest.mark.server
pytest.importorskip("pydle")


def start_bot(stack, folder, port, *options, **env):
    command = [
        sys.executable,
        "-P",
        ROOT / "tests/plugin/hurried.py",
        "bot",
        "irc",
        "--no-tls",
        "--cooldown",
        0,
    ]
    bot = Process([*command, "--server", "127.0.0.1", "--port", port, *options], folder / "bot.log", env)
    stack.callback(bot.kill)
    return bot


def ask(client, channel, command):
    """What the bot says until it has answered a second command, which marks the end."""
    start = len(client.heard())
    client.do(f"PRIVMSG {channel} :!{command}")
    wait_for(lambda: client.heard()[start:])
    client.do(f"PRIVMSG {channel} :!forget")
    wait_for(lambda: "To have me delete" in client.heard()[-1])
    return " ".join(client.heard()[start:]).replace("\u200b", "")


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    with ExitStack() as stack:
        folder = tmp_path_factory.mktemp("network")
        network = IrcNetwork(stack, folder)
        network.register("unsnarl").quit()
        network.ann = ann = network.register("ann")
        ann.do("JOIN #quiet,#members,#history,#full,#overflow")
        ann.do("MODE #quiet +T\r\nMODE #members +R\r\nMODE #history +H 10:1h\r\nMODE #full +lL 1 #overflow")
        ann.do("PRIVMSG #history :where do iguanas sleep?\r\nPRIVMSG #history :!help")
        options = ["--channel", "#quiet,#members,#history,#full", "--operator", "ann"]
        network.bot = bot = start_bot(
            stack, folder, network.port, *options, UNSNARL_IRC_SASL_PASSWORD=PASSWORD
        )
        bot.until(lambda: "joined #history" in bot.output)
        yield network


def test_it_logs_in_before_joining_and_names_its_operator(network):
    assert "joined #members" in network.bot.output
    network.ann.do("WHOIS unsnarl")
    assert any(" 330 ann unsnarl unsnarl " in line for line in network.ann.lines)
    assert any(" 311 " in line and "run by ann" in line for line in network.ann.lines)
    assert PASSWORD not in network.bot.output


def test_a_wrong_password_stops_it_and_is_not_shown(network, tmp_path):
    with ExitStack() as stack:
        options = ["--channel", "#members", "--nick", "other", "--account", "unsnarl"]
        bot = start_bot(stack, tmp_path, network.port, *options, UNSNARL_IRC_SASL_PASSWORD="hunter2")
        assert bot.wait() == 2
    assert "check UNSNARL_IRC_SASL_PASSWORD" in bot.output
    assert "hunter2" not in bot.output


def test_replayed_history_is_stored_and_its_commands_are_not_answered(network):
    assert "iguanas sleep" in ask(network.ann, "#history", "search iguanas")
    assert not any("I untangle" in line for line in network.ann.heard("#history"))


def test_it_stays_out_of_a_channel_that_it_is_forwarded_to(network):
    wait_for(
        lambda: any(
            ":unsnarl" in line and " PART " in line and "#overflow" in line for line in network.ann.lines
        )
    )
    assert "#full sends the bot on to #overflow" in network.bot.output


def test_a_channel_that_blocks_notices_is_answered_all_the_same(network):
    assert "I untangle" in ask(network.ann, "#quiet", "help")


def test_a_refused_line_is_logged(network):
    network.ann.do("MODE #members +m\r\nPRIVMSG #members :!help")
    wait_for(lambda: "cannot write to #members" in network.bot.output)


def test_an_account_is_one_person_under_any_nick_and_its_name_alone_is_not(network):
    bob = network.register("bob")
    bob.do("JOIN #quiet\r\nPRIVMSG #quiet :my locker code is narwhal")
    bob.quit()
    impostor = network.connect("bob")
    impostor.do("JOIN #quiet")
    assert "narwhal" not in ask(impostor, "#quiet", "search narwhal")
    assert "(0 messages)" in ask(impostor, "#quiet", "forget me")
    bob = network.connect("traveller")
    bob.do(
        f"JOIN #quiet\r\nPRIVMSG #quiet :hello from the train\r\nPRIVMSG NickServ :IDENTIFY bob {PASSWORD}"
    )
    wait_for(lambda: any(" 900 " in line for line in bob.lines))
    assert "(2 messages)" in ask(bob, "#quiet", "forget me")


def test_a_split_capability_list_chathistory_and_a_network_that_demands_sasl(tmp_path):
    """No server at hand does these, so this one is scripted from the IRCv3 specifications."""
    earlier = (datetime.now(UTC) - timedelta(seconds=20)).isoformat().replace("+00:00", "Z")
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(240)
        bot = start_bot(stack, tmp_path, server.getsockname()[1], "--channel", "#a")
        connection = stack.enter_context(server.accept()[0])
        connection.settimeout(120)
        lines = stack.enter_context(connection.makefile("r", encoding="utf-8"))

        def expect(word, *answers):
            line = next(line for line in lines if word in line)
            connection.sendall("".join(f"{answer}\r\n" for answer in answers).encode())
            return line

        offered = ["message-tags", "account-tag", "batch", "server-time", "draft/chathistory"]
        expect("CAP LS", f":s CAP * LS * :{' '.join(offered[:2])}", f":s CAP * LS :{' '.join(offered[2:])}")
        request = expect("CAP REQ", f":s CAP * ACK :{' '.join(offered)}")
        assert sorted(request.partition(":")[2].split()) == sorted(offered)
        expect(
            "CAP END",
            ":s 001 unsnarl :hi",
            ":s 005 unsnarl CHATHISTORY=50 :are supported",
            ":s 422 unsnarl :none",
        )
        expect("JOIN #a", ":unsnarl!u@h JOIN #a", ":s 353 unsnarl = #a :unsnarl ann")
        expect(
            "CHATHISTORY LATEST #a * 50",
            ":s BATCH +b chathistory #a",
            f"@batch=b;msgid=1;time={earlier} :ann!a@h PRIVMSG #a :where do iguanas sleep?",
            f"@batch=b;msgid=2;time={earlier} :ann!a@h PRIVMSG #a :!help",
            ":s BATCH -b",
            "@msgid=3 :ann!a@h PRIVMSG #a :!unanswered",
        )
        expect("MODE #a", ":s 324 unsnarl #a +nt")
        assert expect("NOTICE").startswith("@+reply=3;+draft/reply=3 NOTICE #a ")
        connection.sendall(b"ERROR :Closing Link: (SASL access only)\r\n")
        connection.shutdown(socket.SHUT_WR)
        assert bot.wait() == 2
    assert "set UNSNARL_IRC_SASL_PASSWORD" in bot.output
