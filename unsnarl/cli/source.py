"""The FILE argument, and the options that say how to read it."""

import functools
from typing import Any

import click

from unsnarl.cli.options import Command, option


def with_source(command: Command) -> Command:
    """Add FILE and the reading options, and pass them to the command as `source`.

    It goes under `with_settings`, or under `tz_option`, whose zone it takes.
    """

    @click.argument("file", type=click.Path(allow_dash=True, readable=False))
    @option(
        "--date-order",
        type=click.Choice(("dmy", "mdy", "ymd"), case_sensitive=False),
        help="Order of day, month and year in FILE's dates.  [default: what the file proves]",
    )
    @option("--encoding", help="Encoding of FILE, like gb18030.  [default: what its content shows]")
    @functools.wraps(command)
    def wrapper(file: str, date_order: Any, encoding: str | None, **given: Any) -> None:
        from unsnarl.exports import Source

        tz = given["settings"].tz if "settings" in given else given.pop("tz")
        source = Source(file, tz=tz, date_order=date_order, encoding=encoding)
        source.check_standard_output()
        command(source=source, **given)

    return wrapper
