"""The `unsnarl` command: finds the subcommand, and turns errors into exit codes."""

import errno
import logging
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from unsnarl.errors import InputError, UnsnarlError
from unsnarl.process import collect_less_often
from unsnarl.terminal import printable

# Each command and its module. Those modules import what is heavy inside the command, to keep --help quick.
_COMMANDS = {
    "annotate": "annotate",
    "threads": "views",
    "summarize": "views",
    "segment": "views",
    "report": "report",
    "worker": "kafka",
    "publish": "kafka",
    "tail": "kafka",
    "bot": "bot",
    "train": "train",
    "evaluate": "train",
    "adapt": "adapt",
}
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"unsnarl.cli.{_COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="unsnarl")
def cli() -> None:
    """Untangle group chats: reply parents, threads, topics and summaries."""


def main() -> None:
    """Run the command line. Bad input exits with 2, any other reported error with 1."""
    logging.basicConfig(format="unsnarl: %(message)s")
    logging.getLogger("unsnarl").setLevel(logging.INFO)
    collect_less_often()
    try:
        try:
            cli(prog_name="unsnarl")
        finally:
            sys.stdout.flush()
    except UnsnarlError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        # Python flushes standard output again as it exits, and would print the same error with a trace.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:
            sys.exit(1)
        subject = error.filename or ("cannot write" if error.errno in _WRITE_ERRORS else "system error")
        _fail(f"{subject}: {error.strerror or error}", 1)


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"unsnarl: {printable(message)}", err=True)
    sys.exit(code)
