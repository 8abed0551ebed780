"""Rebuilds shipped weights: `python -m recipes DATA [MODEL...]`, or `make weights DATA=… MODELS=…`."""

import logging
from importlib import import_module
from pathlib import Path

import click

from unsnarl.errors import UnsnarlError
from unsnarl.models.registry import SHIPPED

MODELS = ("topic", "reply", "act", "marks", "titles", "tags", "segment")
"""In the order in which they rest on each other. All rest on `static`, which is built only when it is named."""


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("models", nargs=-1, type=click.Choice(("static", *MODELS)))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default=SHIPPED / "fast", help="A profile's folder."
)
def main(data: Path, models: tuple[str, ...], output: Path) -> None:
    """Rebuild MODELS, or all of them, from the data sets in DATA."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("unsnarl").setLevel(logging.INFO)
    for model in ("static", *MODELS):
        if model in (models or MODELS):
            click.echo(f"Building {model}", err=True)
            try:
                import_module(f"recipes.{model}").build(data, output)
            except (UnsnarlError, OSError) as error:
                raise click.ClickException(f"{model}: {error}") from error


if __name__ == "__main__":
    main()
