"""`report`: a file's conversations as one HTML page."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import option, with_settings
from unsnarl.cli.source import with_source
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
@click.argument("scope", nargs=-1)
def report(
    settings: Settings, source: "Source", scope: tuple[str, ...], output: Path, language: "Language | None"
) -> None:
    """Write FILE's digests, open questions and threads as one self-contained page.

    SCOPE narrows the page to a count (100), a period (1w, yesterday, 2026-05-01), a person (@ann), a subject
    (docker), or several of these. Periods count back from the group's last message.
    """
    from unsnarl.output import replace_file
    from unsnarl.report.page import write_page
    from unsnarl.threads.loading import load

    source.check_output(output, also_read=settings.dictionary)
    words = " ".join(scope).strip()
    chat = load(source, settings, words)
    if not chat.chosen:
        raise InputError(f"{source.name} has no message{f' in the scope {words!r}' if words else ''}")
    with replace_file(output) as page:
        write_page(page, chat, tz=settings.tz, language=language, scope_words=words)
    log.info("wrote %s, which holds %s", output, "every message in that scope" if words else "the whole chat")
