"""`threads`, `summarize` and `segment`: a file's conversations, for people or as JSON Lines."""

import logging
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from unsnarl.cli.options import with_settings
from unsnarl.cli.source import with_source
from unsnarl.errors import InputError
from unsnarl.settings import Settings
from unsnarl.terminal import json_lines

if TYPE_CHECKING:
    from unsnarl.exports import Source
    from unsnarl.schema import Event
    from unsnarl.threads import Digest, ThreadSummary
    from unsnarl.threads.printing import Printer

log = logging.getLogger(__name__)


_MANY_MESSAGES = 5000


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One thread record a line.")
@with_settings
@with_source
@click.argument("scope", nargs=-1)
def threads(settings: Settings, source: "Source", scope: tuple[str, ...], as_json: bool) -> None:
    """Show the threads of FILE as trees, with their titles, tags and status.

    SCOPE keeps the threads that have a message in it: see `summarize`.
    """
    from unsnarl.progress import track
    from unsnarl.threads.loading import load

    chat = load(source, settings, " ".join(scope))
    for place, (group, annotated) in enumerate(chat.groups.items()):
        wanted = {event.thread for event in chat.chosen[group]}
        events = [event for event in annotated if event.thread in wanted]
        names = {name for event in annotated for name in (event.sender, event.sender_name) if name}
        summaries: Iterable[ThreadSummary] = chat.narrator.summaries(events, {group: names})
        if len(events) >= _MANY_MESSAGES and not sys.stdout.isatty():
            summaries = track(summaries, "Describing threads", len(wanted))
        if as_json:
            _write_json(summary.record for summary in summaries)
            continue
        printer = _printer(settings, events)
        _write(["\n" * bool(place) + printer.heading(group, events)])
        _write(line for number, summary in enumerate(summaries) for line in printer.tree(summary, number))
    if scope and not chat.groups:
        log.warning("no message is in that scope")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One {group, text, sources, entries} a line.")
@click.option(
    "--points",
    type=click.IntRange(min=1),
    help="The most points in a digest.  [default: 20 for 250 messages, growing slowly]",
)
@with_settings
@with_source
@click.argument("scope", nargs=-1)
def summarize(
    settings: Settings, source: "Source", scope: tuple[str, ...], points: int | None, as_json: bool
) -> None:
    """Write a digest of each group in FILE: what to know, the open questions, and the other subjects.

    SCOPE narrows it to a count (100), a period (3h, today, since monday, 2026-05-01), a person (@ann), a
    subject (docker), or several of these. Periods count back from the group's last message.
    """
    from unsnarl.threads.loading import load

    chat = load(source, settings, " ".join(scope), topics=False)
    written = 0
    for group, events in chat.groups.items():
        if digest := chat.narrator.digest(events, chat.scopes[group], points=points):
            if as_json:
                _write_json([_digest_record(digest)])
            else:
                _write([""] * bool(written) + list(_printer(settings, events).digest(digest)))
            written += 1
    if not written:
        log.warning("nothing to summarize: no person wrote any text%s", " in that scope" if scope else "")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One {group, first, last, title} a line.")
@with_settings
@with_source
def segment(settings: Settings, source: "Source", as_json: bool) -> None:
    """Part FILE, a chat or a plain-text document, into titled chapters."""
    from unsnarl.exports import UnknownFormatError
    from unsnarl.models.registry import ModelRegistry
    from unsnarl.threads import Narrator, by_group, loading

    try:
        groups = by_group(loading.plain(source))
    except UnknownFormatError:
        groups = by_group(loading.sentences(source.document(), source.path.stem))
        if not groups:
            raise InputError(f"{source.name} holds no text") from None
        log.info("%s is in no known chat format; reading it as a document", source.name)
    narrator = Narrator(ModelRegistry(settings))
    for place, (group, events) in enumerate(groups.items()):
        chapters = narrator.chapters(events)
        if as_json:
            _write_json(chapters)
            continue
        printer = _printer(settings, events)
        _write(["\n" * bool(place) + printer.heading(group, events), ""])
        _write(printer.chapters(chapters, events))


def _digest_record(digest: "Digest") -> dict[str, object]:
    entries = [
        entry._asdict() | {"points": [point._asdict() for point in entry.points]} for entry in digest.entries
    ]
    return {"group": digest.group, "text": digest.text, "sources": digest.sources, "entries": entries}


def _printer(settings: Settings, events: Sequence["Event"]) -> "Printer":
    from unsnarl.threads.printing import Printer
    from unsnarl.threads.wording import language_of

    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    return Printer(language_of(event.text for event in events), settings.tz, columns)


def _write(lines: Iterable[str]) -> None:
    from rich.console import Console

    console = Console()
    coloured = console.color_system is not None and not console.no_color
    sys.stdout.buffer.writelines(f"{line if coloured else click.unstyle(line)}\n".encode() for line in lines)
    sys.stdout.buffer.flush()


def _write_json(records: Iterable[object]) -> None:
    sys.stdout.buffer.writelines(json_lines([record]) for record in records)
