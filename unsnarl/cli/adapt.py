"""`unsnarl adapt`: fine-tune the reply model on one group's chat."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import with_settings
from unsnarl.cli.source import with_source
from unsnarl.cli.train import output_option, seed_option
from unsnarl.errors import needs_extra
from unsnarl.settings import Settings

if TYPE_CHECKING:
    from unsnarl.exports import Source


@click.command()
@output_option
@seed_option
@with_settings
@with_source
def adapt(source: "Source", output: Path, seed: int, settings: Settings) -> None:
    """Fine-tune the reply model on the native replies of FILE, and keep it if it is better."""
    with needs_extra("torch"):
        from unsnarl.models.registry import ModelRegistry
        from unsnarl.models.reply.adapting import adapt as adapt_model
    outcome = adapt_model(source, source.name, ModelRegistry(settings), output, seed)
    click.echo(
        f"Learned from {outcome.n_learned:,} native replies; held out the latest {outcome.n_held_out:,}."
    )
    click.echo(f"Accuracy on those: {outcome.before:.1f}% before, {outcome.after:.1f}% after.")
    click.echo(
        f"Saved; use it with --models {output}" if outcome.kept else "No better, so nothing was saved."
    )
