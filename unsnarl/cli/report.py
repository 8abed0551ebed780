"""`report`: a file's conversations as one HTML page."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import option, with_settings
from unsnarl.cli.source import with_source
from unsnarl.cli.views import narrate
from unsnarl.settings import Settings

if TYPE_CHECKING:
    from unsnarl.exports import Source
    from unsnarl.threads.wording import Language

log = logging.getLogger(__name__)


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    required=True,
    help="The page to write.",
)
@option(
    "--language", type=click.Choice(("en", "zh")), help="Of the page's own words.  [default: each chat's]"
)
@with_settings
@with_source
def report(settings: Settings, source: "Source", output: Path, language: "Language | None") -> None:
    """Write FILE's digest, open questions, topics and threads as one self-contained page."""
    from unsnarl.output import replace_file
    from unsnarl.report.page import write_page

    source.check_output(output, also_read=settings.dictionary)
    narrator, groups = narrate(settings, source)
    with replace_file(output) as page:
        write_page(page, narrator, groups, tz=settings.tz, language=language)
    log.info("wrote %s, which holds the whole chat", output)
