"""The progress bar for a large export, shown only when standard error is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial

from unsnarl.files import File


@contextmanager
def bar(description: str, total: int, *, wanted: bool) -> Iterator[Callable[[int], None]]:
    """A bar that disappears when the block ends, and a function to set how much is done."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results must stay on standard output, which rich would draw above the bar.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total)
        yield lambda done: progress.update(task, completed=done)


def watched(files: list[File], show: Callable[[int], None]) -> Iterator[File]:
    """The files, each of which moves the bar on as it is read."""
    before = 0
    for listed in files:
        file = copy(listed)  # Its cached head is freed with the copy.
        file.on_read = partial(_show_sum, show, before)
        yield file
        before += file.size


def _show_sum(show: Callable[[int], None], before: int, position: int) -> None:
    show(before + position)
