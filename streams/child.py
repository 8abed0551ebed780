"""The second process of a worker that runs both agents. Its readiness and metrics show as the first one's."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe
from typing import NamedTuple

from prometheus_client import REGISTRY, Metric

from unsnarl.errors import UnsnarlError

_REPORT_SECONDS = 0.5
_STOP_SECONDS = 25
_NOT_ADDED = ("python_info", "process_start_time_seconds", "process_max_fds")

Report = Callable[[Callable[[], bool]], None]
"""Starts the reports to the parent, given a test of readiness."""


class ChildStatus(NamedTuple):
    is_ready: bool
    metrics: list[Metric]


class ChildProcess:
    """Runs `work(report)`, which must be picklable, and ends with this process however that ends."""

    def __init__(self, work: Callable[[Report], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, childs_end = context.Pipe(duplex=False)
        self._process = context.Process(target=_run_child, args=(work, childs_end), daemon=True)
        self._process.start()
        childs_end.close()
        self.status = ChildStatus(False, [])
        self.error: UnsnarlError | None = None

    def watch(self, on_end: Callable[[], object]) -> None:
        """Follow its reports in a thread, and call `on_end` there once it has ended."""

        def follow() -> None:
            with suppress(EOFError, OSError):
                while isinstance(report := self._pipe.recv(), ChildStatus):
                    self.status = report
                self.error = report and UnsnarlError(report)
                on_end()
                return
            self.error = UnsnarlError("the process that describes threads has died")
            on_end()

        threading.Thread(target=follow, daemon=True).start()

    def collect(self) -> Iterable[Metric]:
        """This process's metrics, with the child's added to them."""
        theirs = {family.name: family for family in self.status.metrics if family.name not in _NOT_ADDED}
        for family in REGISTRY.collect():
            added = theirs[family.name].samples if family.name in theirs else []
            totals = {(sample.name, *sample.labels.items()): sample for sample in family.samples}
            for sample in added:
                ours = totals.get(key := (sample.name, *sample.labels.items()))
                totals[key] = sample._replace(value=sample.value + (ours.value if ours else 0))
            family.samples = list(totals.values())
            yield family

    def stop(self) -> None:
        """Ask it to finish its step and end."""
        self._process.terminate()

    def join(self) -> None:
        self._process.join(_STOP_SECONDS)
        self._process.kill()


def _run_child(work: Callable[[Report], None], pipe: Pipe) -> None:
    """Its last report is None, or the text of its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="unsnarl: %(message)s")
    logging.getLogger("unsnarl").setLevel(logging.INFO)
    sending = threading.Lock()

    def send(report: object) -> None:
        try:
            with sending:
                pipe.send(report)
        except OSError:
            os._exit(1)  # The parent was killed. The journal makes that safe here too.

    def keep_reporting(is_ready: Callable[[], bool]) -> None:
        while True:
            send(ChildStatus(is_ready(), list(REGISTRY.collect())))
            time.sleep(_REPORT_SECONDS)

    def start_reporting(is_ready: Callable[[], bool]) -> None:
        threading.Thread(target=keep_reporting, args=(is_ready,), daemon=True).start()

    try:
        work(start_reporting)
    except UnsnarlError as error:
        send(str(error))
    else:
        send(None)
