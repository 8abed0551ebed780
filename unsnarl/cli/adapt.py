"""`unsnarl adapt`: fine-tune the reply model on one group's chat."""

import logging
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import with_settings
from unsnarl.cli.source import with_source
from unsnarl.cli.train import output_option, seed_option
from unsnarl.errors import InputError, needs_extra
from unsnarl.settings import Settings

if TYPE_CHECKING:
    from unsnarl.exports import Source
    from unsnarl.schema import Message
    from unsnarl.threads.llm import Llm
    from unsnarl.threads.llm.sheets import Sheet

log = logging.getLogger(__name__)


@click.command()
@output_option
@click.option("--group", "groups", multiple=True, help="Learn from this group only. May be repeated.")
@click.option("--llm", "use_llm", is_flag=True, help="First have the LLM at UNSNARL_LLM_URL label the chat.")
@click.option(
    "--llm-messages",
    type=click.IntRange(1),
    default=10_000,
    help="How many of the latest messages it labels.",
)
@click.option("-y", "--yes", is_flag=True, help="Send them without asking first.")
@seed_option
@with_settings
@with_source
def adapt(
    source: "Source",
    output: Path,
    groups: tuple[str, ...],
    use_llm: bool,
    llm_messages: int,
    yes: bool,
    seed: int,
    settings: Settings,
) -> None:
    """Fine-tune the reply model on FILE, a chat or the bot's database, and keep it if it is better.

    It learns from native replies, from corrections and, with --llm, from an LLM's labels. Those are kept in the
    output folder, and later runs use them without sending those messages again.
    """
    from unsnarl.threads.llm import Llm
    from unsnarl.threads.llm.label_file import FILE_NAME, LabelFile

    llm = Llm.from_environment() if use_llm else None
    if use_llm and llm is None:
        raise InputError("--llm needs UNSNARL_LLM_URL and UNSNARL_LLM_MODEL; see docs/llm.md")
    with needs_extra("torch"):
        from unsnarl.models.registry import ModelRegistry
        from unsnarl.models.reply import adapting
    library = ModelRegistry(settings)
    records = _read(source, groups)
    if llm or (output / FILE_NAME).exists():
        records = list(records)
        label_file = LabelFile(output / FILE_NAME, records)
        if llm and (sheets := label_file.unlabelled_sheets(min(llm_messages, adapting.MAX_MESSAGES))):
            _ask_permission(llm, sheets, yes)
            label_file.fill(llm, sheets)
        corrections = list(label_file.corrections())
        log.info("using %s of the LLM's labels from %s", f"{len(corrections):,}", label_file.path)
        records = chain(records, corrections)
    outcome = adapting.adapt(records, source.name, library, output, seed)
    click.echo(f"Learned from {outcome.n_learned:,} labels; held out the latest {outcome.n_held_out:,}.")
    click.echo(f"Accuracy on those: {outcome.before:.1f}% before, {outcome.after:.1f}% after.")
    click.echo(
        f"Saved; use it with --models {output}" if outcome.kept else "No better, so nothing was saved."
    )


def _read(source: "Source", groups: Sequence[str]) -> Iterable["Message"]:
    from unsnarl.plugin.store.export import is_store, read_store

    records = read_store(source.path) if is_store(source.path) else source
    if not groups:
        return records
    found = set()
    chosen = []
    for record in records:
        found.add(record.group)
        if record.group in groups:
            chosen.append(record)
    if missing := set(groups) - found:
        listed = ", ".join(map(repr, sorted(found)[:20]))
        raise InputError(f"{source.name} has no group {min(missing)!r}; it has {listed or 'none'}")
    return chosen


def _ask_permission(llm: "Llm", sheets: Sequence["Sheet"], yes: bool) -> None:
    """Say what would be sent to whom, and go on only with the user's consent."""
    from unsnarl.terminal import printable
    from unsnarl.threads.llm.sheets import INSTRUCTIONS, estimate_tokens

    sent = {(message.group, message.id) for sheet in sheets for message in sheet.messages}
    groups = sorted({group for group, _ in sent})
    n_tokens = sum(estimate_tokens(INSTRUCTIONS) + sheet.n_tokens for sheet in sheets)
    whose = repr(groups[0]) if len(groups) == 1 else f"{len(groups):,} groups (--group chooses among them)"
    notice = (
        f"This sends {len(sent):,} messages of {whose}, with their senders' names, to {llm.model} at {llm.host}.\n"
        f"Requests: {len(sheets):,}, with about {round(n_tokens, -2):,} input tokens in all. "
        "One whose answer is unusable is sent once more, in smaller parts."
    )
    click.echo(printable(notice), err=True)
    try:
        if not yes:
            click.confirm("Send them?", abort=True, err=True)
    except click.Abort:
        hint = "" if sys.stdin.isatty() else "; --yes sends without asking"
        raise InputError(f"nothing was sent{hint}") from None
