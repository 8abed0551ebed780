"""`unsnarl bot`: how it starts, and what it says when it cannot."""

import re
import shlex
import sys
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from deploy.local_kafka import free_port
from tests.plugin.running import ROOT, Process
from tests.plugin.stages.irc import start_ngircd
from unsnarl.cli.bot import bot
from unsnarl.cli.main import cli
from unsnarl.errors import InputError
from unsnarl.plugin.commands import ALIASES

CLOSED = f"http://127.0.0.1:{free_port()}"


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Runs `unsnarl bot` in this process, and gives the error that ends it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return lambda *arguments, **env: CliRunner(env=env).invoke(cli, list(map(str, arguments))).exception


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "arguments"),
    [
        ("pydle", ["irc", "--server", "127.0.0.1", "--channel", "#a"]),
        ("nio", ["matrix", "--homeserver", CLOSED]),
        ("aiogram", ["telegram", "--api-url", CLOSED]),
        ("discord", ["discord", "--api-url", CLOSED]),
        ("aiohttp", ["slack", "--api-url", CLOSED]),
        ("nonebot", ["qq"]),
    ],
)
def test_a_missing_extra_names_the_install_command(tmp_path, library, arguments):
    script = f"import sys; sys.modules[{library!r}] = None; from unsnarl.cli.main import main; main()"
    process = Process([sys.executable, "-c", script, "bot", *arguments], tmp_path / "log")
    assert process.wait() == 1
    assert process.output.endswith(f"pip install '.[{arguments[0]}]'\n")


@pytest.mark.server
@pytest.mark.parametrize(
    ("platform", "variable", "token"),
    [
        ("telegram", "UNSNARL_TELEGRAM_TOKEN", "42:wrong"),
        ("discord", "UNSNARL_DISCORD_TOKEN", "wrong"),
        ("slack", "UNSNARL_SLACK_APP_TOKEN", "xapp-wrong"),
        ("matrix", "UNSNARL_MATRIX_TOKEN", "wrong"),
    ],
)
def test_a_missing_or_wrong_token_is_named_but_not_shown(running, refusal, platform, variable, token):
    stage = running(platform)
    for value in ("", token):
        error = refusal(*stage.arguments(), **stage.env | {variable: value})
        assert isinstance(error, InputError)
        assert variable in str(error)
        assert token not in str(error)


@pytest.mark.server
def test_irc_checks_the_certificate_and_the_password(refusal, tmp_path):
    trustme = pytest.importorskip("trustme")
    pytest.importorskip("pydle")
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    more = (
        f"[Global]\nPassword = sesame\n[SSL]\nCertFile = {tmp_path}/cert.pem\nKeyFile = {tmp_path}/key.pem\n"
    )
    arguments = ["bot", "irc", "--server", "127.0.0.1", "--port", port, "--channel", "lobby"]
    trusting = {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
    with ExitStack() as stack:
        start_ngircd(stack, tmp_path, f"{more}Ports = {port}\n")
        assert "CERTIFICATE_VERIFY_FAILED" in str(refusal(*arguments))
        assert "check UNSNARL_IRC_PASSWORD" in str(refusal(*arguments, **trusting))
        env = trusting | {"UNSNARL_IRC_PASSWORD": "sesame"}
        process = Process([sys.executable, "-m", "unsnarl", *arguments], tmp_path / "bot.log", env)
        stack.callback(process.kill)
        process.until(lambda: "joined #lobby as unsnarl" in process.output)
    assert (tmp_path / f"unsnarl-irc-127.0.0.1-{port}.sqlite").exists()


def test_the_manual_has_every_command_and_its_examples_parse():
    pages = [ROOT / "docs/bot.md", *ROOT.glob("docs/platforms/*.md")]
    manual = "".join(page.read_text() for page in pages)
    for name, aliases in ALIASES.items():
        chinese = [word for word in aliases if not word.isascii()]
        assert f"`{name}" in manual
        assert not chinese or any(f"`{word}" in manual for word in chinese), name
    examples = [shlex.split(line) for line in re.findall(r"\$ unsnarl bot (.*)", manual)]
    assert {platform for platform, *_ in examples} == set(bot.commands)
    for platform, *arguments in examples:
        bot.commands[platform].make_context(platform, arguments)
