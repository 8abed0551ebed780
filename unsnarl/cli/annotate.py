"""`unsnarl annotate`."""

import sys
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import with_settings
from unsnarl.cli.source import with_source
from unsnarl.settings import Settings

if TYPE_CHECKING:
    from unsnarl.exports import Source


@click.command()
@with_settings
@with_source
def annotate(source: "Source", settings: Settings) -> None:
    """Print one annotated event a line, for each message of FILE."""
    from unsnarl.engine import BATCH_SIZE, FEED_SIZE, Engine
    from unsnarl.terminal import json_lines

    source.progress = not sys.stdout.isatty()
    engine = Engine(settings)
    for batch in source.batches(BATCH_SIZE, FEED_SIZE):
        sys.stdout.buffer.write(json_lines(engine.feed_many(batch)))
        sys.stdout.buffer.flush()
