"""`unsnarl train` and `evaluate`."""

import json
import logging
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from unsnarl.cli.options import option, with_settings
from unsnarl.errors import needs_extra
from unsnarl.settings import Settings

_model = click.argument("model", type=click.Choice(("reply", "topic", "segment", "classify", "tags")))
_data = click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
_folder = click.Path(file_okay=False, writable=True, path_type=Path)
output_option = click.option(
    "-o", "--output", required=True, type=_folder, help="The folder to write, for --models."
)
_name = click.option("--name", help="A classifier's key in `labels`.  [default: the data's name]")
seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="For the random numbers.")


@click.command()
@_model
@_data
@output_option
@_name
@seed_option
@click.option("--epochs", type=click.IntRange(1), help="Passes over the data.  [default: by model and data]")
@click.option("--encoder", "encoder_name", help="A transformers encoder, as NAME[@REVISION] or a folder.")
@click.option("--without", multiple=True, help="Leave a part out of the network, for an ablation.")
@click.option("--votes", is_flag=True, help="For tags: keep hashed training texts, whose nearest vote.")
@option("--cache", type=_folder, help="Keep a transformer's vectors here between runs.")
@click.option("-v", "--verbose", is_flag=True, help="Log every dev score.")
@with_settings
def train(model: str, without: tuple[str, ...], verbose: bool, settings: Settings, **given: Any) -> None:
    """Train MODEL on DATA: files, or folders with train and dev splits."""
    logging.getLogger("unsnarl").setLevel(logging.DEBUG if verbose else logging.INFO)
    with needs_extra("torch"):
        from unsnarl.models.registry import ModelRegistry
        from unsnarl.models.training.job import Job

        training = import_module(f"unsnarl.models.{model}.training")
    training.train(Job(library=ModelRegistry(settings), without=frozenset(without), **given))
    click.echo(f"Saved; use it with --models {given['output']}", err=True)


@click.command()
@_model
@_data
@_name
@click.option("--split", type=click.Choice(("train", "dev", "test")), default="test", help="Of a folder.")
@click.option("--no-names", is_flag=True, help="For reply: take the members' names out of the texts.")
@click.option("--intervals", is_flag=True, help="For reply and topic: add 95% bootstrap intervals.")
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each data set.")
@with_settings
def evaluate(
    model: str,
    data: tuple[Path, ...],
    name: str | None,
    split: str,
    no_names: bool,
    intervals: bool,
    as_json: bool,
    settings: Settings,
) -> None:
    """Score MODEL on labelled DATA."""
    with needs_extra("torch"):
        from unsnarl import evaluation
        from unsnarl.models.registry import ModelRegistry

        if model == "reply":
            scores = evaluation.evaluate_replies(
                data, split, settings, names=not no_names, intervals=intervals
            )
        elif model == "topic":
            scores = evaluation.evaluate_topics(data, split, settings, intervals=intervals)
        else:
            scores = import_module(f"unsnarl.models.{model}.training").evaluate(
                data, split, ModelRegistry(settings), name
            )
    for set_name, figures in scores.items():
        if as_json:
            click.echo(json.dumps({"data": set_name, **figures}, ensure_ascii=False))
        else:
            shown = (f"{metric} {value:.{3 if value < 1 else 1}f}" for metric, value in figures.items())
            click.echo(f"{set_name}: {', '.join(shown)}")
