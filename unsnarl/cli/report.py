"""`report`: a file's conversations as one HTML page."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import option, with_settings
from unsnarl.cli.source import with_source
from unsnarl.cli.views import narrate
from unsnarl.errors import InputError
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
    from unsnarl.report.page import write_page

    if not output.parent.is_dir():
        raise InputError(f"{output}: the folder {output.parent} does not exist")
    if output.exists() and source.path.exists() and output.samefile(source.path):
        raise InputError(f"{output} is the chat itself; give the page another name")
    narrator, groups = narrate(settings, source)
    try:
        # Describing the threads can take minutes, and an interruption must leave an earlier page whole.
        with TemporaryFile() as draft:
            write_page(draft, narrator, groups, tz=settings.tz, language=language)
            draft.seek(0)
            with output.open("wb") as page:
                shutil.copyfileobj(draft, page)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}") from None
    log.info("wrote %s, which holds the whole chat", output)
