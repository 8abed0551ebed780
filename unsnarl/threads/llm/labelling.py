"""Having a chat labelled sheet by sheet, within bounds on cost and time."""

import hashlib
import logging
import math
import time
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from unsnarl.errors import LlmError
from unsnarl.schema import Event
from unsnarl.threads.labels import MessageLabel, label_of, with_labels
from unsnarl.threads.llm.answers import SheetLabels, read_answer
from unsnarl.threads.llm.client import Llm, UnusableAnswerError
from unsnarl.threads.llm.sheets import FULL_SIZE, INSTRUCTIONS, SMALL_SIZE, Sheet

log = logging.getLogger(__name__)

_MIN_MESSAGES = 3
_MAX_PARALLEL = 4
_MAX_FAILURES = 3
_PAUSE_SECONDS = 60
_N_CACHED = 256


class Labeller:
    """Asks one LLM for labels, and remembers its recent answers. It serves one thread at a time."""

    def __init__(self, llm: Llm) -> None:
        self._llm = llm
        self._answers: dict[bytes, str | None] = {}
        """By a hash of the prompt, so an edit, a deletion or another scope never meets an old answer.

        None stands for an unusable answer, which is not paid for twice either.
        """
        self._paused_until = 0.0
        self._n_failures = 0
        """Unusable answers since the last usable one."""
        self._takes_full_size: bool | None = None
        """False if the model has managed small sheets but never a full one; None until that is known."""

    def label(self, messages: Sequence[Event]) -> dict[str, MessageLabel]:
        """Labels for the latest of one group's folded messages. Nothing but these messages is sent.

        It takes at most twice the LLM's time-out. A message that gets no label keeps the local answers.
        """
        is_paused = self._llm.closed.done() or time.monotonic() < self._paused_until
        if is_paused or len(messages) < _MIN_MESSAGES or any(map(label_of, messages)):
            return {}
        latest = messages[-self._llm.max_messages :]
        if len(latest) < len(messages):
            log.warning(
                "the LLM gets the latest %d of %d messages; UNSNARL_LLM_MAX_MESSAGES allows more",
                len(latest),
                len(messages),
            )
        labels: dict[str, MessageLabel] = {}
        outdated: set[str] = set()
        try:
            for _, result in self.label_sheets(list(Sheet(latest).split(FULL_SIZE))[::-1], self._llm.timeout):
                labels |= result.labels
                outdated |= result.outdated
        except LlmError as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            log.warning("the LLM failed (%s); the local answers stand", error)
        return _reconciled(latest, labels, outdated)

    def label_sheets(
        self, sheets: Iterable[Sheet], seconds: float = math.inf
    ) -> Generator[tuple[Sheet, SheetLabels], None, None]:
        """The labels of each sheet as they arrive. No request starts after `seconds`.

        A sheet whose answer is unusable is sent once more as small sheets, in case it overran the model's context.
        If the endpoint fails, or several answers in a row are unusable, this yields the answers that are under way
        and then raises an `LlmError`.
        """
        waiting = deque(sheets)
        running: dict[Future[str], tuple[Sheet, float]] = {}
        failure: LlmError | None = None
        n_parallel = 1
        with self._llm.connect() as ask:
            deadline = time.monotonic() + seconds
            while True:
                if waiting and len(running) < n_parallel and not failure and time.monotonic() < deadline:
                    sheet = waiting.popleft()
                    if self._takes_full_size is False and (parts := _small_parts(sheet)):
                        waiting.extendleft(parts)
                    elif (key := _key(sheet)) not in self._answers:
                        running[ask(INSTRUCTIONS, sheet.prompt)] = sheet, time.monotonic()
                    elif answer := self._answers[key]:
                        yield sheet, read_answer(answer, sheet)
                    else:
                        waiting.extendleft(_small_parts(sheet))
                    continue
                if not running:
                    break
                future = wait([*running, self._llm.closed], return_when=FIRST_COMPLETED).done.pop()
                if self._llm.closed.done():
                    raise LlmError("stopped before it answered")
                sheet, started = running.pop(future)
                try:
                    result = self._accept(sheet, future.result())
                except UnusableAnswerError as error:
                    failure = failure or self._reject(sheet, error, waiting)
                except LlmError as error:
                    failure = failure or error
                else:
                    # A server that answers one at a time must still get through its queue within the time-out.
                    took = max(time.monotonic() - started, 0.001)
                    n_parallel = max(1, min(_MAX_PARALLEL, int(self._llm.timeout / took / 2)))
                    yield sheet, result
        if failure:
            raise failure
        if n_left := sum(len(sheet.targets) for sheet in waiting):
            log.warning("no time was left for the LLM to label %d messages; see UNSNARL_LLM_TIMEOUT", n_left)

    def _accept(self, sheet: Sheet, answer: str) -> SheetLabels:
        result = read_answer(answer, sheet)
        if _small_parts(sheet):
            self._takes_full_size = True
        elif self._n_failures and self._takes_full_size is None:
            self._takes_full_size = False
        self._n_failures = 0
        self._remember(sheet, answer)
        return result

    def _reject(self, sheet: Sheet, error: UnusableAnswerError, waiting: deque[Sheet]) -> LlmError | None:
        """Queue the sheet's small parts. Returns the error if it is time to give up."""
        self._remember(sheet, None)
        self._n_failures += 1
        if self._n_failures >= _MAX_FAILURES:
            self._n_failures = 0
            return error
        parts = _small_parts(sheet)
        waiting.extendleft(parts)
        outcome = "trying shorter stretches" if parts else "the local answers stand"
        log.warning("the LLM failed (%s); %s", error, outcome)
        return None

    def _remember(self, sheet: Sheet, answer: str | None) -> None:
        self._answers[_key(sheet)] = answer
        if len(self._answers) > _N_CACHED:
            del self._answers[next(iter(self._answers))]


def _reconciled(
    messages: Sequence[Event], labels: dict[str, MessageLabel], outdated: set[str]
) -> dict[str, MessageLabel]:
    """Mark the outdated messages, and drop summary lines that another sheet's labels outdate or split."""
    threads = {message.id: message.thread for message in with_labels(messages, labels)}
    return {
        id: label._replace(
            marks=label.marks | {"outdated"} if id in outdated else label.marks,
            lines=tuple(
                (text, sources)
                for text, sources in label.lines
                if outdated.isdisjoint(sources) and all(threads[source] == threads[id] for source in sources)
            ),
        )
        for id, label in labels.items()
    }


def _small_parts(sheet: Sheet) -> list[Sheet]:
    """Empty if the sheet is small already."""
    parts = list(sheet.split(SMALL_SIZE))
    return parts if len(parts[0].messages) < len(sheet.messages) else []


def _key(sheet: Sheet) -> bytes:
    return hashlib.sha256(f"{sheet.messages[0].group!r}\n{sheet.prompt}".encode()).digest()
