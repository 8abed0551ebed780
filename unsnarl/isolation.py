"""Finding the one input that makes a batch fail, so that it does not hold up the others."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from unsnarl.errors import UnsnarlError

T = TypeVar("T")
R = TypeVar("R")


def isolate_failures(
    items: Sequence[T],
    process: Callable[[Sequence[T]], list[R]],
    on_failure: Callable[[T, Exception], list[R]],
) -> list[R]:
    """The results of `process`, in order. A batch that fails is halved, down to the items that fail alone.

    For each of those, `on_failure` gives the results, if any. `process` must leave no trace when it raises.
    An `UnsnarlError`, such as damaged state or an unusable model, is no fault of an item and passes through.
    """
    if not items:
        return []
    try:
        return process(items)
    except UnsnarlError:
        raise
    except Exception as error:
        if len(items) == 1:
            return on_failure(items[0], error)
    half = len(items) // 2
    return isolate_failures(items[:half], process, on_failure) + isolate_failures(
        items[half:], process, on_failure
    )
