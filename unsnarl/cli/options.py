"""The options that commands share. Each is also an `UNSNARL_*` variable."""

import functools
from collections.abc import Callable
from dataclasses import fields
from datetime import tzinfo
from pathlib import Path
from typing import Any, get_args

import click

from unsnarl.settings import MAX_WINDOW, Device, Profile, Settings, parse_zone

Command = Callable[..., None]


def option(flag: str, *names: str, **attributes: Any) -> Callable[[Command], Command]:
    """A click option that the variable `UNSNARL_<FLAG>` also sets."""
    variable = "UNSNARL_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **attributes)


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> tzinfo | None:
    return None if name is None else parse_zone(name)


def _tags(_context: click.Context, _option: click.Parameter, path: Path | None) -> tuple[object, ...]:
    if path is None:
        return ()
    from unsnarl.models.tags.definitions import read_definitions

    return read_definitions(path)


tz_option = option("--tz", callback=_zone, help="Zone of times that state none.  [default: the local one]")

_SETTINGS = (
    option("--profile", type=click.Choice(get_args(Profile)), default="fast", help="Which models to run."),
    option("--device", type=click.Choice(get_args(Device)), default="auto", help="Where to run them."),
    option(
        "--models",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="A folder from `train` or `adapt`.",
    ),
    option("--window", type=click.IntRange(1, MAX_WINDOW), default=40, help="Candidates for a parent."),
    option(
        "--dictionary",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A jieba user dictionary.",
    ),
    option(
        "--tags",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=_tags,
        help="Your own tags, one a line: `name: word, word`.",
    ),
    tz_option,
)


def with_settings(command: Command) -> Command:
    """Add the shared options, and pass them to the command as `settings`."""

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        settings = Settings(**{field.name: given.pop(field.name) for field in fields(Settings)})
        command(settings=settings, **given)

    for add_option in reversed(_SETTINGS):
        add_option(wrapper)
    return wrapper
