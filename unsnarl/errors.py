"""The errors unsnarl raises on purpose. Each says what was found and what to do about it."""

from collections.abc import Iterator
from contextlib import contextmanager


class UnsnarlError(Exception):
    """Base of all errors that are reported to the user as one line."""


class InputError(UnsnarlError):
    """A record, file or option is wrong."""


class OutputError(UnsnarlError):
    """A result cannot be written."""


class ModelError(UnsnarlError):
    """A model folder, an encoder or a device cannot be used."""


class StateError(UnsnarlError):
    """Stored state is damaged, or comes from a later release."""


class LlmError(UnsnarlError):
    """The LLM cannot be reached, or gives no usable answer."""


class MissingExtraError(UnsnarlError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed; in unsnarl's checkout, run: pip install '.[{extra}]'"
        ) from error
